package config

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// Site is a partner's web site, on whose pages the bubble may appear.
type Site struct {
	Name       string        `yaml:"name"` // unique on the server
	Title      string        `yaml:"title"`
	Enabled    bool          `yaml:"enabled"` // true unless the file says otherwise
	Origins    []string      `yaml:"origins"`
	Assistants []string      `yaml:"assistants"`
	Secret     string        `yaml:"secret" text:"env"`
	JWKSURL    string        `yaml:"jwks_url"`
	TrustEmail bool          `yaml:"trust_email"`
	Anonymous  AnonymousCaps `yaml:"anonymous"`
	Caps       SiteCaps      `yaml:"caps"`
}

// AnonymousCaps say whether a site lets in visitors who have not signed in, and
// bound what they can cost. A cap of zero means its default.
type AnonymousCaps struct {
	Enabled            bool `yaml:"enabled" json:"enabled" required:"false"`
	VisitorsPerAddress int  `yaml:"visitors_per_address" json:"visitors_per_address,omitempty" minimum:"0" doc:"New visitors an hour from one network address. Default 10."`
	VisitorsPerHour    int  `yaml:"visitors_per_hour" json:"visitors_per_hour,omitempty" minimum:"0" doc:"New visitors an hour on the whole site. Default 100."`
	Calls              int  `yaml:"calls" json:"calls,omitempty" minimum:"0" doc:"Calls at once on the whole site. Default 3."`
	CallSeconds        int  `yaml:"call_seconds" json:"call_seconds,omitempty" minimum:"0" maximum:"86400" doc:"The length of one call. Default 300."`
	MessagesPerVisitor int  `yaml:"messages_per_visitor" json:"messages_per_visitor,omitempty" minimum:"0" doc:"Messages, calls and new threads an hour from one visitor. Default 30."`
	MessagesPerDay     int  `yaml:"messages_per_day" json:"messages_per_day,omitempty" minimum:"0" doc:"The same, a day, on the whole site. Default 1000."`
}

// WithDefaults fills in the caps that are zero.
func (c AnonymousCaps) WithDefaults() AnonymousCaps {
	return AnonymousCaps{Enabled: c.Enabled,
		VisitorsPerAddress: cmp.Or(c.VisitorsPerAddress, 10), VisitorsPerHour: cmp.Or(c.VisitorsPerHour, 100),
		Calls: cmp.Or(c.Calls, 3), CallSeconds: cmp.Or(c.CallSeconds, 300),
		MessagesPerVisitor: cmp.Or(c.MessagesPerVisitor, 30), MessagesPerDay: cmp.Or(c.MessagesPerDay, 1000)}
}

func (s *Site) setDefaults() { s.Enabled = true }

var (
	siteNamePattern = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]{0,31}$`) // too short to be a generated id
	hostPattern     = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)*$`)
)

// Origin turns an address as people paste it, such as "School.example/course/7",
// into the origin that a browser would report. The result is safe in a header.
func Origin(pasted string) (string, error) {
	if strings.Contains(pasted, "*") {
		return "", errors.New("wildcards are not allowed; list each origin, such as https://www.school.example")
	}
	scheme, rest, explicit := strings.Cut(pasted, "://")
	if !explicit {
		scheme, rest = "https", strings.TrimPrefix(pasted, "//")
	}
	malformed := errors.New("expected one origin, such as https://school.example")
	u, err := url.Parse(scheme + "://" + rest)
	if err != nil || u.User != nil || u.Scheme != "https" && u.Scheme != "http" || strings.ContainsAny(rest, " ,") {
		return "", malformed
	}
	host, err := idna.Lookup.ToASCII(u.Hostname())
	port, badPort := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16)
	if err != nil || badPort != nil || !hostPattern.MatchString(host) {
		return "", malformed
	}
	if !explicit && (host == "localhost" || host == "127.0.0.1") {
		u.Scheme = "http"
	}
	if port != 0 && port != map[string]uint64{"https": 443, "http": 80}[u.Scheme] {
		host += ":" + strconv.FormatUint(port, 10)
	}
	return u.Scheme + "://" + host, nil
}

func (p *problems) sites(workspaces []Workspace) {
	const shortestSecret = 32
	seen := map[string]bool{}
	for w, workspace := range workspaces {
		var assistants []string
		for _, assistant := range workspace.Assistants {
			assistants = append(assistants, assistant.Name)
		}
		for i, site := range workspace.Sites {
			at := index(index("workspaces", w)+".sites", i)
			if siteNamePattern.MatchString(site.Name) {
				p.name(at, site.Name, seen)
			} else {
				p.add(at+".name", "expected up to 32 small letters, digits, hyphens and underscores")
			}
			if len(site.Origins) == 0 || len(site.Assistants) == 0 {
				p.add(at, "a site needs origins and assistants")
			}
			for j, origin := range site.Origins {
				if _, err := Origin(origin); err != nil {
					p.add(index(at+".origins", j), "%v", err)
				}
			}
			for j, name := range site.Assistants {
				if !slices.Contains(assistants, name) {
					p.add(index(at+".assistants", j), "this workspace has no assistant %s; %s", quote(name), choices(name, assistants))
				}
			}
			switch {
			case site.Secret != "" && site.JWKSURL != "":
				p.add(at, "give secret or jwks_url, not both")
			case site.JWKSURL != "":
				p.url(at+".jwks_url", site.JWKSURL, "https", "http")
			case site.Secret == "" && !site.Anonymous.Enabled:
				p.add(at, "nobody could sign in; give secret or jwks_url, or enable anonymous visitors")
			case site.Secret != "" && len(site.Secret) < shortestSecret:
				p.add(at+".secret", "expected at least %d characters; `openssl rand -hex 32` makes enough", shortestSecret)
			}
		}
	}
}
