package config

import (
	"cmp"
	"reflect"
)

// Cap bounds what one learner, one site or one workspace may use. Zero sets nothing.
type Cap struct {
	Calls        int `yaml:"calls" json:"calls,omitempty" minimum:"0" doc:"Calls at once."`
	CallSeconds  int `yaml:"call_seconds" json:"call_seconds,omitempty" minimum:"0" doc:"The length of one call."`
	IdleSeconds  int `yaml:"idle_seconds" json:"idle_seconds,omitempty" minimum:"0" doc:"How long a call may go without speech."`
	DailyMinutes int `yaml:"daily_minutes" json:"daily_minutes,omitempty" minimum:"0" doc:"Minutes of calls in a day (UTC)."`
	DailyTokens  int `yaml:"daily_tokens" json:"daily_tokens,omitempty" minimum:"0" doc:"Input and output tokens in a day (UTC)."`
}

// Caps are the caps of each learner, of each site and of a whole workspace.
type Caps struct {
	Learner   Cap `yaml:"learner" json:"learner" required:"false"`
	Site      Cap `yaml:"site" json:"site" required:"false"`
	Workspace Cap `yaml:"workspace" json:"workspace" required:"false"`
}

// SiteCaps are the caps of each of one site's learners, and of all of them together.
type SiteCaps struct {
	Learner Cap `yaml:"learner" json:"learner" required:"false"`
	Site    Cap `yaml:"site" json:"site" required:"false"`
}

// Rates bound requests. Zero means the default, which is higher for scripts.
type Rates struct {
	User         int `yaml:"user"`    // requests a minute
	Address      int `yaml:"address"` // requests a minute
	EventStreams int `yaml:"event_streams"`
}

// Or takes from fallback whatever c does not set.
func (c Cap) Or(fallback Cap) Cap {
	return c.merge(fallback, func(own, other int) int { return cmp.Or(own, other) })
}

// Within takes the lower of each value that both set.
func (c Cap) Within(ceiling Cap) Cap {
	return c.merge(ceiling, func(own, other int) int { return min(cmp.Or(own, other), cmp.Or(other, own)) })
}

func (c Cap) merge(d Cap, pick func(own, other int) int) Cap {
	return Cap{pick(c.Calls, d.Calls), pick(c.CallSeconds, d.CallSeconds), pick(c.IdleSeconds, d.IdleSeconds),
		pick(c.DailyMinutes, d.DailyMinutes), pick(c.DailyTokens, d.DailyTokens)}
}

func (p *problems) caps(c Config) {
	p.counts("rates", reflect.ValueOf(c.Rates))
	p.counts("caps", reflect.ValueOf(c.Caps))
	for w, workspace := range c.Workspaces {
		at := index("workspaces", w)
		p.counts(at+".caps", reflect.ValueOf(workspace.Caps))
		for i, site := range workspace.Sites {
			p.counts(index(at+".sites", i)+".caps", reflect.ValueOf(site.Caps))
			p.counts(index(at+".sites", i)+".anonymous", reflect.ValueOf(site.Anonymous))
		}
	}
}

// counts checks every number among settings.
func (p *problems) counts(path string, settings reflect.Value) {
	const most = 1e12 // so that none overflows in a smaller unit
	for field, value := range settings.Fields() {
		switch at := join(path, field.Tag.Get("yaml")); {
		case value.Kind() == reflect.Struct:
			p.counts(at, value)
		case value.CanInt() && value.Int() < 0:
			p.add(at, "must not be negative")
		case value.CanInt() && value.Int() > most:
			p.add(at, "must be at most %d", int64(most))
		}
	}
}
