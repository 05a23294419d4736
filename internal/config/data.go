package config

import (
	"cmp"
	"strings"
)

// Store is the database's place: its URL, or else the data folder.
func (c Config) Store() string { return cmp.Or(c.Database, c.Data) }

func (p *problems) data(c Config) {
	if scheme, _, _ := strings.Cut(c.Database, "://"); c.Database != "" && (scheme != "postgres" && scheme != "postgresql" || scheme == c.Database) {
		p.add("database", "expected a URL such as postgres://user:password@host/name; leave it out for SQLite in the data folder")
	}
}
