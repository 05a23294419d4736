package config

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Retention says how long records are kept. Zero is for ever.
type Retention struct {
	Threads   Days `yaml:"threads" json:"threads" doc:"Days after a thread's last message; 0 is for ever."`
	Audit     Days `yaml:"audit" json:"audit" doc:"Days that tool calls, their cards and admins' changes are kept."`
	Usage     Days `yaml:"usage" json:"usage" doc:"Days that each learner's usage is kept."`
	Timelines Days `yaml:"timelines" json:"timelines" doc:"Days that each call's timeline is kept."`
}

// Days is a period. It has no smaller unit, so that 6m is never read as six minutes.
type Days int

// Duration is the period's length.
func (d Days) Duration() time.Duration { return time.Duration(d) * 24 * time.Hour }

var daysPattern = regexp.MustCompile(`^(?:([1-9]\d{0,3})(?:d|days?)|([1-9]\d?)(?:y|years?)|forever)$`)

func parseDays(plain string) (Days, bool) {
	match := daysPattern.FindStringSubmatch(plain)
	if match == nil {
		return 0, false
	}
	days, _ := strconv.Atoi(match[1])
	years, _ := strconv.Atoi(match[2])
	return Days(days + 365*years + (years+3)/4), true // never short of a leap day
}

// Store is the database's place: its URL, or else the data folder.
func (c Config) Store() string { return cmp.Or(c.Database, c.Data) }

func (p *problems) data(c Config) {
	if scheme, _, _ := strings.Cut(c.Database, "://"); c.Database != "" && (scheme != "postgres" && scheme != "postgresql" || scheme == c.Database) {
		p.add("database", "expected a URL such as postgres://user:password@host/name; leave it out for SQLite in the data folder")
	}
}
