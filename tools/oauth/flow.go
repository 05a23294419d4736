package oauth

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// FlowLifetime is how long someone has to sign in at the authorization server.
const FlowLifetime = 10 * time.Minute

// Start asks for an account to be connected.
type Start struct {
	Account
	Name      string // the connector's, for the audit log
	Challenge Challenge
	Home      Home
	// Starter is who asks, and Token their sign-in, which must still hold at the end.
	Starter auth.Learner
	Token   string
}

// Started is a flow that waits for its callback.
type Started struct {
	URL, State string
	// Proof is for the starter's browser alone to keep. It is in no URL, so a link
	// passed to someone else cannot finish the flow.
	Proof string
}

// flow is what the callback needs.
type flow struct {
	Grant                       grant
	User, Name                  string
	Issuer                      string
	IssuerNamesItself           bool
	RedirectURL                 string
	Verifier, Proof, StartToken string
}

// Start returns where to send the browser. It replaces the starter's last flow for the same server.
func (s *Service) Start(ctx context.Context, start Start) (Started, error) {
	resource, issuer, err := s.discover(ctx, start.URL, start.Challenge)
	if err != nil {
		return Started{}, err
	}
	var more []string
	if held, err := s.load(ctx, start.Account); err == nil {
		more = slices.Concat(held.Scopes, strings.Fields(held.wanted)) // a step up must not lose what was granted
	}
	scopes := scopesFor(start.Server, start.Challenge, resource, issuer, more)
	client, err := s.clientFor(ctx, start.Server, issuer, start.Home, scopes)
	if err != nil {
		return Started{}, err
	}
	f := flow{
		Grant: grant{Client: client, TokenURL: issuer.Token, RevocationURL: issuer.Revocation, Resource: resource.Resource, Scopes: scopes},
		User:  start.User, Name: start.Name, Issuer: issuer.Issuer, IssuerNamesItself: issuer.NamesItself,
		RedirectURL: start.Home.RedirectURL, Verifier: oauth2.GenerateVerifier(), Proof: rand.Text(), StartToken: start.Token,
	}
	state, config := rand.Text(), f.config()
	config.Endpoint.AuthURL = issuer.Authorization
	options := []oauth2.AuthCodeOption{oauth2.S256ChallengeOption(f.Verifier), oauth2.SetAuthURLParam("resource", resource.Resource)}
	if slices.Contains(scopes, offlineAccess) { // OpenID Connect ignores that scope unless consent is asked for
		options = append(options, oauth2.SetAuthURLParam("prompt", "consent"))
	}
	address := config.AuthCodeURL(state, options...)

	now := store.Now()
	if err := s.exec(ctx, `DELETE FROM oauth_flows WHERE expires_at < $1`, now.UnixMicro()); err != nil {
		return Started{}, err
	}
	return Started{URL: address, State: state, Proof: f.Proof}, s.exec(ctx, `INSERT INTO oauth_flows (state, workspace, starter, server, sealed, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (workspace, starter, server) DO UPDATE SET state = $1, sealed = $5, expires_at = $6`,
		digest(state), start.Workspace, start.Starter.ID, start.key(), s.seal("oauth-flow:"+state, f), now.Add(FlowLifetime).UnixMicro())
}

func (f flow) config() *oauth2.Config {
	g := f.Grant
	return &oauth2.Config{ClientID: g.Client.ID, ClientSecret: g.Client.Secret, RedirectURL: f.RedirectURL, Scopes: g.Scopes,
		Endpoint: oauth2.Endpoint{TokenURL: g.TokenURL, AuthStyle: g.Client.style()}}
}

// Finish takes the callback's query and the browser's proof, and stores the tokens.
// A flow has one try. It returns who started it.
func (s *Service) Finish(ctx context.Context, query url.Values, proof string, verify auth.Verifier) (starter auth.Learner, err error) {
	type row struct{ workspace, starter, server, sealed string }
	var r row
	var f flow
	state := query.Get("state")
	const unexpired = `oauth_flows WHERE state = $1 AND expires_at > $2`
	// Anyone may call this, so only a known state gets to queue for the writer.
	if _, err = store.First(store.All(ctx, s.DB, func(n *int) []any { return []any{n} }, `SELECT 1 FROM `+unexpired, digest(state), store.Now().UnixMicro())); err == nil {
		err = s.DB.WriteFor(ctx, writes, func(ctx context.Context, tx *store.Tx) (err error) {
			r, err = store.First(store.All(ctx, tx, func(r *row) []any { return []any{&r.workspace, &r.starter, &r.server, &r.sealed} },
				`DELETE FROM `+unexpired+` RETURNING workspace, starter, server, sealed`, digest(state), store.Now().UnixMicro()))
			return err
		})
	}
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return starter, err
	}
	if s.unseal("oauth-flow:"+state, r.sealed, &f) != nil {
		return starter, fault.New(fault.NotFound, "this link has expired or was already used")
	}
	if subtle.ConstantTimeCompare([]byte(proof), []byte(f.Proof)) != 1 {
		return starter, fault.New(fault.Forbidden, "this browser did not start the connection, or it blocks cookies")
	}
	starter, _, err = verify(ctx, f.StartToken)
	switch {
	case err != nil || starter.Workspace != r.workspace || starter.ID != r.starter || f.User == "" && !starter.Role.Administers():
		return starter, fault.New(fault.Forbidden, "the sign-in that started the connection has ended")
	case (query.Has("iss") || f.IssuerNamesItself) && query.Get("iss") != f.Issuer:
		return starter, fault.New(fault.Forbidden, "the answer is not from the authorization server that was asked")
	case query.Has("error") || query.Get("code") == "":
		return starter, fault.New(fault.Forbidden, "access was not given (%s)", knownCode(query.Get("error")))
	}

	token, err := f.config().Exchange(s.forLibrary(ctx), query.Get("code"), oauth2.VerifierOption(f.Verifier), oauth2.SetAuthURLParam("resource", f.Grant.Resource))
	if err != nil {
		if refusedWith(err, "invalid_client") {
			_ = s.forgetClient(ctx, r.workspace, r.server) // failing that, the next try ends here again
		}
		return starter, unusable("the authorization server gave no token: %s", describe(err))
	}
	renewAt := f.Grant.take(token)
	return starter, s.DB.WriteFor(ctx, writes, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO oauth_grants (workspace, server, learner, sealed, renew_at, wanted, created_at) VALUES ($1, $2, $3, $4, $5, '', $6)
			ON CONFLICT (workspace, server, learner) DO UPDATE SET sealed = $4, renew_at = $5, wanted = '', created_at = $6`,
			r.workspace, r.server, f.User, s.seal(grantContext(r.workspace, r.server, f.User), f.Grant), renewAt, store.Now().UnixMicro())
		if err != nil {
			return err
		}
		return audit.Record(ctx, tx, starter, "connection.create", f.Name, map[string]any{"shared": f.User == ""})
	})
}
