package main

import (
	"cmp"
	"context"
	"log/slog"
	"os"

	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/batch"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/logs"
)

// settings are the flags that say which server a command is about.
type settings struct {
	Config string `help:"The YAML configuration file." placeholder:"FILE" env:"SAYSO_CONFIG"`
	Data   string `help:"The folder for the database and the secret key. The default is the configuration's, or ./data." placeholder:"DIR"`
}

func (s settings) load() (config.Config, error) {
	cfg, err := config.Load(s.Config, os.Getenv)
	cfg.Data = cmp.Or(s.Data, cfg.Data)
	return cfg, err
}

type serveCmd struct {
	Settings settings `embed:""`
	Listen   string   `help:"The HTTP address. The default is 127.0.0.1:8080." placeholder:"HOST:PORT"`
	Demo     bool     `help:"Add a study planner and a tutor, and print a link that signs in."`
}

func (*serveCmd) Help() string {
	return "The first start prints a link that sets up the first account. Flags win over SAYSO_ variables, and those over the configuration file."
}

func (c *serveCmd) Run(ctx context.Context) error {
	cfg, err := c.Settings.load()
	if err != nil {
		return err
	}
	cfg.Listen = cmp.Or(c.Listen, cfg.Listen)
	log, err := logs.New(os.Stderr, cfg.LogFormat, cfg.LogLevel)
	if err != nil {
		return err
	}
	slog.SetDefault(log) // for the libraries that take no logger
	stop, err := batch.Start()
	if err != nil {
		return err
	}
	defer stop()
	return app.Serve(ctx, cfg, c.Demo, os.Stdout, log)
}
