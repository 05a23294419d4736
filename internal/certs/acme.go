package certs

import (
	"context"
	"database/sql"
	"errors"

	"golang.org/x/crypto/acme"
	"golang.org/x/crypto/acme/autocert"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
)

// FromACME orders a domain's certificate at its first visit, and renews it.
func FromACME(settings config.ACME, db *store.DB, secrets *vault.Vault) *autocert.Manager {
	return &autocert.Manager{
		Prompt: autocert.AcceptTOS, Email: settings.Email, HostPolicy: autocert.HostWhitelist(settings.Domains...),
		Client: &acme.Client{DirectoryURL: settings.Directory}, Cache: cache{db, secrets, settings.Directory},
	}
}

// cache is in the database, so that nodes share certificates and any of them can answer a challenge.
type cache struct {
	db      *store.DB
	secrets *vault.Vault
	// directory keeps authorities apart, or a trial's untrusted certificate would outlive the trial.
	directory string
}

func (c cache) row(name string) string { return "certificate:" + c.directory + " " + name }

func (c cache) Get(ctx context.Context, name string) ([]byte, error) {
	var sealed string
	err := c.db.QueryRowContext(ctx, `SELECT sealed FROM certificates WHERE name = $1`, c.row(name)).Scan(&sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, autocert.ErrCacheMiss
	} else if err != nil {
		return nil, err
	}
	data, err := c.secrets.Unseal(c.row(name), sealed)
	if err != nil { // its key was lost, and autocert orders afresh only after a miss
		return nil, autocert.ErrCacheMiss
	}
	return data, nil
}

func (c cache) Put(ctx context.Context, name string, data []byte) error {
	return c.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO certificates (name, sealed) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET sealed = $2`,
			c.row(name), c.secrets.Seal(c.row(name), data))
		return err
	})
}

func (c cache) Delete(ctx context.Context, name string) error {
	return c.db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM certificates WHERE name = $1`, c.row(name))
		return err
	})
}
