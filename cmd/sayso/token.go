package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/auth"
)

type tokenCmd struct {
	Settings  settings      `embed:""`
	Workspace string        `help:"The learner's workspace." required:"" placeholder:"NAME"`
	User      string        `help:"The learner's id." required:"" placeholder:"ID"`
	Email     string        `help:"The learner's email address." placeholder:"ADDRESS"`
	Role      auth.Role     `help:"owner, admin or learner." enum:"owner,admin,learner" default:"learner"`
	TTL       time.Duration `help:"How long the token lasts." default:"720h"`
}

func (*tokenCmd) Help() string {
	return "Give it the server's --config and --data, because only a server with the same key accepts the token. The server need not be running."
}

func (c *tokenCmd) Run() error {
	cfg, err := c.Settings.load()
	if err != nil {
		return err
	}
	learner := auth.Learner{Workspace: strings.TrimSpace(c.Workspace), ID: strings.TrimSpace(c.User), Email: strings.TrimSpace(c.Email), Role: c.Role}
	token, err := app.IssueToken(cfg, learner, c.TTL)
	if err == nil {
		fmt.Println(token)
	}
	return err
}
