package accounts

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

const mostMCPSecrets = 50 // of one user in one workspace

// MCPSecret lets an outside agent act as its creator on /v1/mcp, and nowhere else.
type MCPSecret struct{ Issued }

// MCPSecretRequest describes a secret to make.
type MCPSecretRequest struct {
	Name string `json:"name" doc:"What approval cards call the agent that holds it."`
	Days int    `json:"expires_in_days,omitempty" minimum:"0" maximum:"3650" doc:"The default is never."`
}

// checkOwnsSecrets refuses those whom a secret would free of their token's bounds.
func checkOwnsSecrets(actor Actor) error {
	if isKey(actor.Token) || actor.Site != "" || actor.Role == auth.RoleAnonymous {
		return fault.New(fault.Forbidden, "MCP secrets are for the workspace's members, not for API keys or a site's visitors")
	}
	return nil
}

// CreateMCPSecret returns a new secret of actor's own, and its text for the only time.
func (s *Service) CreateMCPSecret(ctx context.Context, actor Actor, in MCPSecretRequest) (made MCPSecret, secret string, err error) {
	made.Issued, secret, err = issue(actor, mcpPrefix, in.Name, in.Days)
	if err := cmp.Or(checkOwnsSecrets(actor), err); err != nil {
		return made, "", err
	}
	role := actor.Role
	if isSession(actor.Token) {
		role = ""
	}
	return made, secret, s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		switch names, err := store.Texts(ctx, tx, `SELECT name FROM mcp_secrets WHERE workspace = $1 AND learner = $2`, actor.Workspace, actor.ID); {
		case err != nil:
			return err
		case slices.Contains(names, made.Name):
			return &fault.Error{Kind: fault.Conflict, Field: "name", Message: "you already have a secret with this name"}
		case len(names) >= mostMCPSecrets:
			return fault.New(fault.Conflict, "a member holds at most %d MCP secrets; revoke one first", mostMCPSecrets)
		}
		if err := exec(ctx, tx, `INSERT INTO mcp_secrets (id, workspace, learner, email, role, name, digest, hint, created_at, used_at, expires_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, 0, $10)`, made.ID, actor.Workspace, actor.ID, actor.Email, role, made.Name,
			digest(secret), made.Hint, made.CreatedAt.UnixMicro(), max(made.ExpiresAt.UnixMicro(), 0)); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Learner, "mcp_secret.create", made.Name, map[string]any{"id": made.ID})
	})
}

// selectMCPSecrets finds a workspace's, or only one user's. The arguments of rest begin at $3.
func selectMCPSecrets(ctx context.Context, q store.Querier, workspace, user, rest string, args ...any) ([]MCPSecret, error) {
	return store.All(ctx, q, (*MCPSecret).fields, `SELECT id, name, hint, learner, email, created_at, used_at, expires_at FROM mcp_secrets
		WHERE workspace = $1 AND $2 IN ('', learner) AND `+rest, append([]any{workspace, user}, args...)...)
}

// Whose says which MCP secrets a request is about.
type Whose bool

// Everyones is for admins.
const (
	Own       Whose = false
	Everyones Whose = true
)

// user is the one whose secrets actor asks about, or empty for all.
func (w Whose) user(actor Actor) (string, error) {
	if w == Everyones {
		return "", nil
	}
	return actor.ID, checkOwnsSecrets(actor)
}

// MCPSecrets lists them, newest first.
func (s *Service) MCPSecrets(ctx context.Context, actor Actor, whose Whose, page store.Page) ([]MCPSecret, error) {
	user, err := whose.user(actor)
	if err != nil {
		return nil, err
	}
	return selectMCPSecrets(ctx, s.DB, actor.Workspace, user, `id < $3 ORDER BY id DESC LIMIT $4`, page.Cursor(), page.Limit)
}

// RevokeMCPSecret ends a secret and all that its holder has under way. Its creator's own conversations go on.
func (s *Service) RevokeMCPSecret(ctx context.Context, actor Actor, whose Whose, id string) error {
	user, err := whose.user(actor)
	if err != nil {
		return err
	}
	return s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		secret, err := store.First(selectMCPSecrets(ctx, tx, actor.Workspace, user, `id = $3`, id))
		if err != nil {
			return fmt.Errorf("MCP secret %w", err)
		}
		if err := exec(ctx, tx, `DELETE FROM mcp_secrets WHERE id = $1`, id); err != nil {
			return err
		}
		tx.OnCommit(func() { s.TokensEnded(actor.Workspace) })
		return audit.Record(ctx, tx, actor.Learner, "mcp_secret.revoke", secret.Name, map[string]any{"id": id, "user": secret.Creator})
	})
}
