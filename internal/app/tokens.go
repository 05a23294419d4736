package app

import (
	"context"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
)

// IssueToken signs a token for the server that cfg describes, which need not be
// running. If cfg lists workspaces, the learner's must be one of them or in the database.
func IssueToken(cfg config.Config, learner auth.Learner, ttl time.Duration) (string, error) {
	if len(cfg.Workspaces) > 0 {
		if err := CheckWorkspace(context.Background(), cfg, learner.Workspace); err != nil {
			return "", err
		}
	}
	key, err := auth.LoadKey(cfg.SecretKey, cfg.Data)
	if err != nil {
		return "", err
	}
	tokens, err := auth.NewTokens(key)
	if err != nil {
		return "", err
	}
	return tokens.Issue(learner, ttl)
}

func hasWorkspace(cfg config.Config, name string) bool {
	return slices.ContainsFunc(cfg.Workspaces, func(w config.Workspace) bool { return w.Name == name })
}
