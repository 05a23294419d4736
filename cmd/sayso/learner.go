package main

import (
	"context"
	"fmt"
	"os"

	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/privacy"
	"github.com/sayso-voice/sayso/internal/store"
)

type learnerCmd struct {
	Export exportCmd `cmd:"" help:"Print all that is stored about a learner, as JSON."`
	Erase  eraseCmd  `cmd:"" help:"Delete all that is stored about a learner."`
}

// subject are the flags that say whose data a command is about.
type subject struct {
	Settings  settings `embed:""`
	Workspace string   `help:"The learner's workspace." required:"" placeholder:"NAME"`
	User      string   `help:"The learner's id or email address." required:"" placeholder:"ID"`
}

// with runs do on the one learner whom the flags name.
func (s subject) with(ctx context.Context, do func(*privacy.Service, auth.Learner, privacy.Holding) error) error {
	cfg, err := s.Settings.load()
	if err != nil {
		return err
	}
	state, _ := store.Inspect(ctx, cfg.Store()) // Attach reports what is wrong
	db, err := store.Attach(ctx, cfg.Store())
	if err != nil {
		return err
	}
	defer db.Close()
	if err := db.CheckCurrent(ctx); err != nil {
		return err
	}
	service, actor := &privacy.Service{DB: db, NoServer: !state.InUse}, accounts.ShellActor(pasted.Trim(s.Workspace))
	found, err := service.Find(ctx, actor.Workspace, s.User)
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		return fmt.Errorf("workspace %q holds nothing about %q", actor.Workspace, s.User)
	case len(found) > 1 && found[0].User != pasted.Trim(s.User):
		var ids []string
		for _, one := range found {
			ids = append(ids, one.User)
		}
		return fmt.Errorf("several learners have that address; pass one of these as --user: %q", ids)
	}
	return do(service, actor, found[0])
}

type exportCmd struct {
	Subject subject `embed:""`
}

func (c *exportCmd) Run(ctx context.Context) error {
	return c.Subject.with(ctx, func(service *privacy.Service, actor auth.Learner, held privacy.Holding) error {
		if err := service.AllowExport(ctx, actor, held.User); err != nil {
			return err
		}
		return service.Export(ctx, os.Stdout, actor.Workspace, held.User)
	})
}

type eraseCmd struct {
	Subject subject `embed:""`
	Yes     bool    `help:"Go ahead. Without it, the command only says what it would erase."`
}

func (*eraseCmd) Help() string {
	return "Their conversations end first, on every node. Backups keep what they hold."
}

func (c *eraseCmd) Run(ctx context.Context) error {
	return c.Subject.with(ctx, func(service *privacy.Service, actor auth.Learner, held privacy.Holding) error {
		what := fmt.Sprintf("%q: %d threads, %d messages, %d tool calls and all else", held.User, held.Records["threads"], held.Records["messages"], held.Records["tool_calls"])
		if !c.Yes {
			return fmt.Errorf("this would erase %s, for good; pass --yes to go ahead", what)
		}
		if err := service.Erase(ctx, actor, held.User); err != nil {
			return err
		}
		fmt.Printf("Erased %s.\n", what)
		return nil
	})
}
