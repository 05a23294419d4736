// Package doctor checks that a configuration would work, by trying each thing
// that it names. docs/doctor.md describes the checks.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/config"
)

// Doctor examines one configuration.
type Doctor struct {
	Config config.Config
	// Timeout bounds each check.
	Timeout time.Duration
	// Outside replaces the network for providers, models and connectors.
	Outside app.Options
}

// check is one heading of the output.
type check struct {
	title string
	// Checks of one account take turns, because vendors limit concurrent sessions.
	account string
	run     func(context.Context, *report)
}

// Run writes each check's report to out, and returns an error if any failed.
func (d Doctor) Run(ctx context.Context, out io.Writer) error {
	if err := d.Config.Validate(); err != nil {
		return err
	}
	checks := slices.Concat(d.serverChecks(), d.connectorChecks(), d.modelChecks(), d.voiceChecks())
	reports := make([]*report, len(checks))
	latest := map[string]*report{}
	for i, c := range checks {
		r, before := &report{done: make(chan struct{})}, latest[c.account]
		if reports[i] = r; c.account != "" {
			latest[c.account] = r
		}
		go func() {
			defer close(r.done)
			if before != nil {
				<-before.done
			}
			ctx, cancel := context.WithTimeout(ctx, d.Timeout)
			defer cancel()
			c.run(ctx, r)
		}()
	}

	clean := newCleaner(d.Config)
	var counts [verdicts]int
	for i, r := range reports {
		if <-r.done; ctx.Err() == nil {
			counts[r.verdict]++
			r.print(out, checks[i].title, clean)
		}
	}
	switch {
	case ctx.Err() != nil:
		return errors.New("stopped before every check had finished")
	case counts[failed] > 0:
		return fmt.Errorf("%d of %d checks failed", counts[failed], len(checks))
	}
	_, err := fmt.Fprintf(out, "\nAll %d checks passed, %d with a warning.\n", len(checks), counts[warned])
	return err
}

// parts makes connectors, models and providers just as the server does.
func (d Doctor) parts(log slog.Handler) app.Options {
	d.Outside.Log = slog.New(log)
	return d.Outside
}

func (d Doctor) assistants() (all []config.Assistant) {
	for _, workspace := range d.Config.Workspaces {
		all = append(all, workspace.Assistants...)
	}
	return all
}
