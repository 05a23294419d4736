package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
)

type accountCmd struct {
	ResetPassword resetPasswordCmd `cmd:"" help:"Print a link that resets a member's password."`
	Invite        inviteCmd        `cmd:"" help:"Print an invitation to a workspace."`
	Operator      operatorCmd      `cmd:"" help:"Let a member create workspaces."`
}

// person are the flags that say whom a command is about.
type person struct {
	Settings settings `embed:""`
	Email    string   `help:"Their email address." required:"" placeholder:"ADDRESS"`
}

// inShell runs do on the server's database, and prints the line that it returns.
func (p person) inShell(ctx context.Context, do func(config.Config, accounts.Shell) (string, error)) error {
	cfg, err := p.Settings.load()
	if err != nil {
		return err
	}
	db, err := store.Attach(ctx, cfg.Store())
	if err != nil {
		return err
	}
	defer db.Close()
	line, err := do(cfg, accounts.Shell{DB: db})
	if err == nil {
		fmt.Println(line)
	}
	return err
}

type resetPasswordCmd struct {
	Person    person `embed:""`
	Workspace string `help:"One of their workspaces, if several accounts have the address." placeholder:"NAME"`
}

func (c *resetPasswordCmd) Run(ctx context.Context) error {
	return c.Person.inShell(ctx, func(cfg config.Config, shell accounts.Shell) (string, error) {
		code, err := shell.ResetPassword(ctx, c.Person.Email, c.Workspace)
		return accounts.InvitationURL(app.BaseURL(cfg), code), err
	})
}

type inviteCmd struct {
	Person    person    `embed:""`
	Workspace string    `help:"The workspace to join." required:"" placeholder:"NAME"`
	Role      auth.Role `help:"owner, admin or learner." enum:"owner,admin,learner" default:"learner"`
}

func (c *inviteCmd) Run(ctx context.Context) error {
	workspace := strings.TrimSpace(c.Workspace)
	return c.Person.inShell(ctx, func(cfg config.Config, shell accounts.Shell) (string, error) {
		if err := app.CheckWorkspace(ctx, cfg, workspace); err != nil {
			return "", err
		}
		code, err := shell.Invite(ctx, workspace, accounts.InvitationRequest{Email: c.Person.Email, Role: c.Role})
		return accounts.InvitationURL(app.BaseURL(cfg), code), err
	})
}

type operatorCmd struct {
	Person    person `embed:""`
	Workspace string `help:"One of their workspaces, if several accounts have the address." placeholder:"NAME"`
	Revoke    bool   `help:"Take the right away instead."`
}

func (c *operatorCmd) Run(ctx context.Context) error {
	return c.Person.inShell(ctx, func(_ config.Config, shell accounts.Shell) (string, error) {
		done := " is now an operator."
		if c.Revoke {
			done = " is no longer an operator."
		}
		return c.Person.Email + done, shell.SetOperator(ctx, c.Person.Email, c.Workspace, !c.Revoke)
	})
}
