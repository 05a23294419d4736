package main

import (
	"context"
	"fmt"
	"os"

	"github.com/sayso-voice/sayso/internal/vault"
)

type rotateKeyCmd struct {
	Settings settings `embed:""`
	Lost     bool     `help:"The old key is gone for good. Give up every stored secret, so that the server starts again; all else is kept."`
}

func (*rotateKeyCmd) Help() string {
	return "Stop the server first, on every node. The data folder's own key is replaced for you. If secret_key is configured, leave it as it is, " +
		"and put the new key in the environment variable SAYSO_NEW_SECRET_KEY."
}

func (c *rotateKeyCmd) Run(ctx context.Context) error {
	cfg, err := c.Settings.load()
	if err != nil {
		return err
	}
	done := "The key in the data folder was replaced; back it up. Tokens that the old key signed no longer work."
	if cfg.SecretKey != "" {
		done = "Now set secret_key to the new key and start the server. From that start, the old key and the tokens that it signed no longer work."
	}
	if c.Lost {
		done = "The server will start again. Stored secrets must be entered again, and accounts connected again."
		err = vault.AbandonKey(ctx, cfg.Store(), cfg.Data, cfg.SecretKey)
	} else {
		err = vault.RotateKey(ctx, cfg.Store(), cfg.Data, cfg.SecretKey, os.Getenv("SAYSO_NEW_SECRET_KEY")) // not a flag, which other users could read
	}
	if err == nil {
		fmt.Println(done)
	}
	return err
}
