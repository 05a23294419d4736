package oauth

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools/connector"
)

var (
	// ErrNotConnected means that someone must go through Start and Finish.
	ErrNotConnected = errors.New("no account is connected")
	// ErrMoreScope means the same, because the server wants more than was granted.
	ErrMoreScope = errors.New("more access is needed")
)

// grant is the sealed part of a connection.
type grant struct {
	Access, Refresh    string
	Client             client
	TokenURL, Resource string
	RevocationURL      string
	Scopes             []string
}

// take stores a token, and returns when to stop using it: early, if it can be renewed.
func (g *grant) take(token *oauth2.Token) (renewAt int64) {
	g.Access, g.Refresh = token.AccessToken, cmp.Or(token.RefreshToken, g.Refresh)
	switch {
	case token.Expiry.IsZero():
		return math.MaxInt64
	case g.Refresh == "":
		return token.Expiry.UnixMicro()
	}
	return token.Expiry.Add(-min(time.Minute, time.Until(token.Expiry)/4)).UnixMicro()
}

// held is a connection as it is stored.
type held struct {
	grant
	sealed, wanted string
	renewAt        int64
}

func (h held) due() bool { return time.Now().UnixMicro() >= h.renewAt }

const ofAccount = ` WHERE workspace = $1 AND server = $2 AND learner = $3`

func (s *Service) load(ctx context.Context, a Account) (held, error) {
	h, err := store.First(store.All(ctx, s.DB, func(h *held) []any { return []any{&h.sealed, &h.renewAt, &h.wanted} },
		`SELECT sealed, renew_at, wanted FROM oauth_grants`+ofAccount, a.Workspace, a.key(), a.User))
	if errors.Is(err, store.ErrNotFound) || err == nil && s.unseal(a.context(), h.sealed, &h.grant) != nil {
		err = ErrNotConnected
	}
	return h, err
}

// update changes a connection, unless its tokens have been replaced since it was read. set's arguments start at $5.
func (s *Service) update(ctx context.Context, a Account, h held, set string, args ...any) error {
	return s.DB.WriteFor(ctx, writes, change(a, h, set, args...))
}

func change(a Account, h held, set string, args ...any) func(context.Context, *store.Tx) error {
	return func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE oauth_grants SET `+set+ofAccount+` AND sealed = $4`, append([]any{a.Workspace, a.key(), a.User, h.sealed}, args...)...)
		return err
	}
}

// Status returns nil, ErrNotConnected or ErrMoreScope, without asking any server.
func (s *Service) Status(ctx context.Context, a Account) error {
	h, err := s.load(ctx, a)
	switch {
	case err != nil:
		return err
	case h.due() && h.Refresh == "":
		return ErrNotConnected
	case h.wanted != "":
		return ErrMoreScope
	}
	return nil
}

// Token returns an access token, refreshed if need be, and every secret of the connection.
func (s *Service) Token(ctx context.Context, a Account) (access string, secrets []string, err error) {
	h, err := s.load(ctx, a)
	if err == nil && h.due() {
		// A refresh token may be good for one use, so the flight outlives a caller who gives up.
		var fresh any
		fresh, err, _ = s.refreshing.Do(a.context(), func() (any, error) { return s.refresh(context.WithoutCancel(ctx), a) })
		h = fresh.(held)
	}
	return h.Access, []string{h.Access, h.Refresh, h.Client.Secret, a.ClientSecret}, err
}

func (s *Service) refresh(ctx context.Context, a Account) (held, error) {
	unlock, err := s.Node.Lock(ctx, fmt.Sprintf("oauth:%x", sha256.Sum256([]byte(a.context()))))
	if err != nil {
		return held{}, err
	}
	defer unlock()
	h, err := s.load(ctx, a) // an earlier flight, on any node, may just have landed
	if err != nil || !h.due() {
		return h, err
	}
	if h.Refresh == "" {
		return h, ErrNotConnected
	}
	h.Client = a.current(h.Client)
	// The library's own refresh cannot name the resource. This type lets the grant be replaced.
	request := clientcredentials.Config{ClientID: h.Client.ID, ClientSecret: h.Client.Secret, TokenURL: h.TokenURL, AuthStyle: h.Client.style(),
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {h.Refresh}, "resource": {h.Resource}}}
	token, err := request.Token(s.forLibrary(ctx))
	// An admin's own client may only have a wrong secret, for which servers give either code.
	switch unregistered := a.ClientID == "" && (refusedWith(err, "invalid_client") || refusedWith(err, "unauthorized_client")); {
	case unregistered, refusedWith(err, "invalid_grant"):
		if unregistered {
			_ = s.forgetClient(ctx, a.Workspace, a.key()) // failing that, Finish does it
		}
		h.Access, h.Refresh = "", ""
		return h, cmp.Or(s.update(ctx, a, h, `sealed = $5`, s.seal(a.context(), h.grant)), ErrNotConnected)
	case err != nil:
		return h, &connector.RefusalError{Cause: "unreachable", Message: "the authorization server did not renew the token: " + describe(err)}
	}
	h.renewAt = h.take(token)
	// The old refresh token may be spent, so the new one must outlast an absence of the database.
	keep := change(a, h, `sealed = $5, renew_at = $6`, s.seal(a.context(), h.grant), h.renewAt)
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	if err = s.Node.Insist(ctx, writes, keep); errors.Is(err, store.ErrAway) {
		s.Node.Mend(writes, keep)
	}
	return h, err
}

// current returns a connection's client with the secret that the admin has entered since.
func (a Account) current(c client) client {
	if a.ClientID != "" {
		c.Secret = a.ClientSecret
	}
	return c
}

func refusedWith(err error, code string) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && refusal.ErrorCode == code
}

// Refused takes note of a 401 or 403 to a request that carried access. It returns
// ErrNotConnected or ErrMoreScope if only a person can mend that.
func (s *Service) Refused(ctx context.Context, a Account, access string, response *http.Response) error {
	h, err := s.load(ctx, a)
	if err != nil {
		return err
	}
	if challenge := ChallengeOf(response.Header); challenge.Error == "insufficient_scope" {
		const mostScopes = 100
		wanted := append(strings.Fields(h.wanted), challenge.Scopes...)
		slices.Sort(wanted)
		if wanted = slices.Compact(wanted); len(wanted) > mostScopes || !reachesBeyond(challenge.Scopes, h.Scopes) {
			return nil // it was all asked for already, so asking again would go round in circles
		}
		return cmp.Or(s.update(ctx, a, h, `wanted = $5`, strings.Join(wanted, " ")), ErrMoreScope)
	}
	if response.StatusCode != http.StatusUnauthorized || h.Access != access {
		return nil
	}
	if err = s.update(ctx, a, h, `renew_at = 0`); err == nil && h.Refresh == "" {
		return ErrNotConnected
	}
	return err
}
