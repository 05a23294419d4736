package oauth

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// Disconnect forgets an account's tokens, and asks the authorization server to revoke them.
func (s *Service) Disconnect(ctx context.Context, actor auth.Learner, a Account, name string) error {
	h, unread := s.load(ctx, a)
	err := s.DB.WriteFor(ctx, writes, func(ctx context.Context, tx *store.Tx) error {
		n, err := tx.Change(ctx, `DELETE FROM oauth_grants`+ofAccount, a.Workspace, a.key(), a.User)
		if err != nil || n == 0 {
			return err
		}
		return audit.Record(ctx, tx, actor, "connection.delete", name, map[string]any{"shared": a.User == ""})
	})
	if err == nil && unread == nil && h.RevocationURL != "" && h.Access != "" {
		s.revoke(context.WithoutCancel(ctx), a.current(h.Client), h.grant)
	}
	return err
}

// revoke is RFC 7009, where a refresh token takes its access tokens with it. A failure leaves the tokens to expire.
func (s *Service) revoke(ctx context.Context, c client, g grant) {
	form := url.Values{"token": {cmp.Or(g.Refresh, g.Access)}}
	if c.style() == oauth2.AuthStyleInParams {
		if form.Set("client_id", c.ID); c.Secret != "" {
			form.Set("client_secret", c.Secret)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, g.RevocationURL, strings.NewReader(form.Encode()))
	if err != nil {
		return
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	if c.style() == oauth2.AuthStyleInHeader {
		request.SetBasicAuth(url.QueryEscape(c.ID), url.QueryEscape(c.Secret))
	}
	if response, err := s.httpClient().Do(request); err == nil {
		_ = response.Body.Close()
	}
}

// Prune forgets the tokens of servers that are not among those kept. It spares
// those under a day old, which may be for a connector that is yet to be saved.
func (s *Service) Prune(ctx context.Context, workspace string, kept []Server) error {
	before := store.Now().Add(-24 * time.Hour).UnixMicro()
	keys, err := store.Texts(ctx, s.DB, `SELECT DISTINCT server FROM oauth_grants WHERE workspace = $1 AND created_at < $2`, workspace, before)
	for _, key := range keys {
		if !slices.ContainsFunc(kept, func(server Server) bool { return server.key() == key }) {
			err = errors.Join(err, s.exec(ctx, `DELETE FROM oauth_grants WHERE workspace = $1 AND server = $2 AND created_at < $3`, workspace, key, before))
		}
	}
	return err
}
