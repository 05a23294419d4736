// Package oauth gets and keeps the access tokens of MCP servers: discovery, client
// registration, the authorization code flow with PKCE, and refresh.
//
// golang.org/x/oauth2 makes the token requests. mcp-go's OAuth client is not used:
// it has no step-up, and it keeps a flow's state in one process's memory.
package oauth

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/netguard"
)

const fetchTimeout, largestDocument = 10 * time.Second, 1 << 20

// writes is the key under which this package's take turns, apart from other writes.
const writes = "oauth"

// Service holds the OAuth state of every workspace, in the database.
type Service struct {
	DB    *store.DB
	Node  *cluster.Node
	Vault *vault.Vault
	// Guard and Dial are as in connector.Config.
	Guard *netguard.Guard
	Dial  upstream.DialFunc

	refreshing singleflight.Group
}

// Server is a protected MCP server, and the client to be there.
type Server struct {
	Workspace, URL         string
	ClientID, ClientSecret string // without an id, the client registers itself
	Scopes                 []string
}

// key is what tokens are kept under, so a changed URL finds none to carry along.
func (s Server) key() string { return digest(fmt.Sprintf("%q %q", s.URL, s.ClientID)) }

// Account is one learner's access to a server, or with no User the workspace's.
type Account struct {
	Server
	User string
}

func (a Account) context() string { return grantContext(a.Workspace, a.key(), a.User) }

func grantContext(workspace, server, user string) string {
	return fmt.Sprintf("oauth-grant:%q", []string{workspace, server, user})
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func (s *Service) seal(context string, value any) string {
	plain, _ := json.Marshal(value) // plain structs
	return s.Vault.Seal(context, plain)
}

func (s *Service) unseal(context, sealed string, value any) error {
	plain, err := s.Vault.Unseal(context, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, value)
}

func (s *Service) exec(ctx context.Context, query string, args ...any) error {
	return s.DB.WriteFor(ctx, writes, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, query, args...)
		return err
	})
}

// guarded sends each request through the network guard: a remote server chose its address.
type guarded struct{ *Service }

func (g guarded) RoundTrip(request *http.Request) (*http.Response, error) {
	transport, err := connector.NewTransport(request.URL.String(), g.Guard, g.Dial)
	if err != nil {
		return nil, err
	}
	transport.DisableKeepAlives = true
	return transport.RoundTrip(request)
}

func (s *Service) httpClient() *http.Client {
	client := connector.NewClient(guarded{s})
	client.Timeout = fetchTimeout
	return client
}

// forLibrary makes golang.org/x/oauth2 use the guard.
func (s *Service) forLibrary(ctx context.Context) context.Context {
	return context.WithValue(ctx, oauth2.HTTPClient, s.httpClient())
}

// statusError is an answer that is not the JSON document asked for.
type statusError int

func (e statusError) Error() string {
	return fmt.Sprintf("the answer was HTTP %d and not the expected JSON", int(e))
}

// fetch reads a JSON answer. With a body it posts.
func (s *Service) fetch(ctx context.Context, address string, body io.Reader, answer any) error {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return err
	}
	request.Header.Set("Accept", "application/json")
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := s.httpClient().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 || json.NewDecoder(io.LimitReader(response.Body, largestDocument)).Decode(answer) != nil {
		return statusError(response.StatusCode)
	}
	return nil
}

var standardCode = regexp.MustCompile(`^(invalid|unauthorized|unsupported)_(request|client|grant|grant_type|scope|target|response_type)$|^(access_denied|server_error|temporarily_unavailable)$`)

// knownCode lets only the standard's error codes through, since a server's own words could hold a secret.
func knownCode(code string) string {
	if standardCode.MatchString(code) {
		return code
	}
	return "no standard error code"
}

// describe words a failure with nothing in it that the other side wrote.
func describe(err error) string {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		return fmt.Sprintf("HTTP %d, %s", refusal.Response.StatusCode, knownCode(refusal.ErrorCode))
	}
	if status, ok := errors.AsType[statusError](err); ok {
		return status.Error()
	}
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	switch connector.CauseOf(err) {
	case "blocked":
		return err.Error()
	case "timeout":
		return "it did not answer in time"
	case "tls":
		return "the TLS connection failed"
	case "unreachable":
		return "it could not be reached"
	}
	return "its address or its answer is not valid"
}
