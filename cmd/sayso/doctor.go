package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"github.com/sayso-voice/sayso/internal/doctor"
)

type doctorCmd struct {
	Settings settings      `embed:""`
	Listen   string        `help:"The HTTP address, as given to serve." placeholder:"HOST:PORT"`
	Timeout  time.Duration `help:"The longest that one check may take." default:"45s"`
}

func (*doctorCmd) Help() string {
	return "It is safe beside a running server, and runs no connector's tool. Each provider that has a key gets a short exchange, which it bills."
}

func (c *doctorCmd) Run(ctx context.Context) error {
	if c.Timeout <= 0 {
		return errors.New("--timeout must be more than zero")
	}
	cfg, err := c.Settings.load()
	if err != nil {
		return err
	}
	cfg.Listen = cmp.Or(c.Listen, cfg.Listen)
	return doctor.Doctor{Config: cfg, Timeout: c.Timeout}.Run(ctx, os.Stdout)
}
