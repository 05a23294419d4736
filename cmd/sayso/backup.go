package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/sayso-voice/sayso/internal/backup"
	"github.com/sayso-voice/sayso/internal/store"
)

type backupCmd struct {
	File     string   `arg:"" help:"The file to write, or - for standard output."`
	Settings settings `embed:""`
	Replace  bool     `help:"Overwrite an earlier backup of that name."`
}

func (c *backupCmd) Run(ctx context.Context) error {
	cfg, err := c.Settings.load()
	if err != nil {
		return err
	}
	var done backup.Summary
	report := os.Stdout
	if c.File == "-" {
		report = os.Stderr
		done, err = backup.Write(ctx, cfg, os.Stdout)
	} else {
		done, err = backup.Save(ctx, cfg, c.File, c.Replace)
	}
	if err != nil {
		return err
	}
	key := "The backup does not hold the secret key, and its stored secrets need that: keep it too."
	if done.KeyFile != "" {
		key = "The secret key is in " + done.KeyFile + ". A restore needs both files; store them apart."
	}
	_, err = fmt.Fprintf(report, "Backed up %d rows of %s.\n%s\n", done.Rows, store.Describe(cfg.Store()), key)
	return err
}

type restoreCmd struct {
	File     string   `arg:"" help:"The backup, or - for standard input."`
	Settings settings `embed:""`
	Replace  bool     `help:"Discard the data that is there."`
	Key      string   `help:"The backup's key file. The default is the backup's name and .key." type:"existingfile" placeholder:"FILE"`
	KeyLost  bool     `help:"The key is gone for good. Restore all but the stored secrets."`
}

func (c *restoreCmd) Run(ctx context.Context) error {
	cfg, err := c.Settings.load()
	if err != nil {
		return err
	}
	file := os.Stdin
	if c.File != "-" {
		if file, err = os.Open(c.File); err != nil {
			return err
		}
		defer file.Close()
	}
	done, err := backup.Restore(ctx, cfg, file, backup.RestoreOptions{Replace: c.Replace, KeyFile: cmp.Or(c.Key, backup.KeyFile(c.File)), KeyLost: c.KeyLost})
	if err != nil {
		return fmt.Errorf("cannot restore %s: %w", c.File, err)
	}
	fmt.Printf("Restored and checked %d rows: %s is as it was at %s.\n", done.Rows, store.Describe(cfg.Store()), done.TakenAt.Format(time.RFC3339))
	return nil
}

type moveCmd struct {
	Settings settings `embed:""`
	Replace  bool     `help:"Discard the data that is in PostgreSQL."`
}

func (*moveCmd) Help() string {
	return "Stop the server, and set database in the configuration or SAYSO_DATABASE. The data folder is left as it is."
}

func (c *moveCmd) Run(ctx context.Context) error {
	cfg, err := c.Settings.load()
	if err != nil {
		return err
	}
	done, err := backup.Move(ctx, cfg, c.Replace)
	if err != nil {
		return err
	}
	fmt.Printf("Copied and checked %d rows into %s. Start the server with the same settings.\n", done.Rows, store.Describe(cfg.Database))
	if cfg.SecretKey == "" {
		fmt.Println("The secret key is still secret.key in the data folder. For several nodes, set secret_key to what that holds.")
	}
	return nil
}
