package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
)

// IssueToken signs a token for the server that cfg describes, which need not be
// running. If cfg lists workspaces, the learner's must be one of them or in the database.
func IssueToken(cfg config.Config, learner auth.Learner, ttl time.Duration) (string, error) {
	if len(cfg.Workspaces) > 0 {
		if err := CheckWorkspace(context.Background(), cfg, learner.Workspace); err != nil {
			return "", err
		}
	}
	key, err := loadKey(cfg, func() error {
		if _, err := store.Inspect(context.Background(), cfg.Store()); err != nil && store.IsPostgres(cfg.Store()) {
			return fmt.Errorf("%w: %w", store.ErrAway, err)
		}
		return vault.CheckKey(context.Background(), cfg.Store(), nil)
	})
	if err != nil {
		return "", err
	}
	tokens, err := auth.NewTokens(key)
	if err != nil {
		return "", err
	}
	return tokens.Issue(learner, ttl)
}

// loadKey makes a key on first use, but none in place of one that is missing: that
// would pass for the real one. withoutKey tries to open the database's vault with none.
func loadKey(cfg config.Config, withoutKey func() error) ([]byte, error) {
	if key, err := auth.ReadKey(cfg.SecretKey, cfg.Data); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if sealed := withoutKey(); errors.Is(sealed, store.ErrAway) {
		return nil, sealed
	} else if !errors.Is(sealed, vault.ErrWrongKey) {
		return auth.LoadKey(cfg.SecretKey, cfg.Data)
	}
	key, err := auth.ReadKey(cfg.SecretKey, cfg.Data) // a server's first start may have made both meanwhile
	if err != nil {
		return nil, fmt.Errorf("%w. The database's secrets were encrypted with a key, so no new one was made: "+
			"put that file back or set secret_key, or see `sayso rotate-key --help` if it is lost", err)
	}
	return key, nil
}

func hasWorkspace(cfg config.Config, name string) bool {
	return slices.ContainsFunc(cfg.Workspaces, func(w config.Workspace) bool { return w.Name == name })
}
