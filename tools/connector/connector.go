// Package connector is the MCP client: it offers a remote server's tools as a
// tools.Source, and never sends one call twice.
//
// A Connector keeps one session alive for all its callers. Between mcp-go and
// the network sit two thin layers that correct what the library would do by
// itself: wire, at the level of JSON-RPC, and link, at the level of HTTP.
package connector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/netguard"
)

// firstWait is how long after New a caller of Tools waits for the first list.
const firstWait = 3 * time.Second

var (
	errClosed     = errors.New("the connector is closed")
	errConnecting = errors.New("the server has not answered yet")
)

// Config describes one MCP server.
type Config struct {
	Name, URL string
	Transport string // "http", the default, or "sse"
	Headers   map[string]string
	// Guard judges the address. Nil allows no private range, unless Dial is set.
	Guard *netguard.Guard
	// Dial replaces the guard's dialer, for in-memory networks.
	Dial upstream.DialFunc
	// MaxResultBytes bounds each message from the server. The default is 8 MiB.
	MaxResultBytes int64
	MaxTools       int // default 2000
	Log            *slog.Logger
	// Authorizer, if set, sees every request last.
	Authorizer Authorizer
	// Parent, if set, is another connection to the same server, whose secrets are hidden here too.
	Parent *Connector
	// OnStrayQuestion, if set, hears of each question that the server asks outside a call's stream.
	OnStrayQuestion func()
}

// Authorizer adds what cannot be fixed in Config.Headers.
type Authorizer interface {
	// Authorize completes the headers of a request whose body is final. caller is
	// the zero value outside a tool call. It returns the secrets that the server
	// could echo. An error, best a *RefusalError, stops the request.
	Authorize(request *http.Request, body []byte, caller auth.Learner) (secrets []string, err error)
	// Refused hears of each 401 and 403. The request is not sent again. An error
	// explains the refusal better than its status does.
	Refused(request *http.Request, response *http.Response) error
}

// Connector is a tools.Source. It is safe for concurrent use.
type Connector struct {
	config  Config
	link    *link
	secrets *secrets
	log     *slog.Logger
	born    time.Time

	ctx    context.Context // ends at Close
	cancel context.CancelCauseFunc
	work   sync.WaitGroup // the keeper, and the closing of its old sessions
	wanted chan struct{}  // tells the keeper that a caller waits, so not to back off

	// Only the keeper writes these.
	mu      sync.Mutex
	session *session           // nil while down
	next    *attempt           // the connection attempt that has yet to end
	list    []tools.Definition // sorted by name; nil until known
	failure error              // why the last attempt failed
}

var _ tools.Source = (*Connector)(nil)

// New checks config and starts to connect in the background.
func New(config Config) (*Connector, error) {
	config.MaxResultBytes = cmp.Or(config.MaxResultBytes, 8<<20)
	config.MaxTools = cmp.Or(config.MaxTools, 2000)
	c := &Connector{
		config:  config,
		secrets: &secrets{},
		log:     cmp.Or(config.Log, slog.New(slog.DiscardHandler)).With("connector", config.Name),
		born:    time.Now(),
		wanted:  make(chan struct{}, 1),
		next:    newAttempt(),
	}
	if t := config.Transport; t != "" && t != "http" && t != "sse" {
		return nil, c.named(fmt.Errorf("the transport is http or sse, not %q", t))
	}
	address, err := netguard.Parse(config.URL)
	if err == nil {
		c.secrets = findSecrets(config.Headers, address)
		if config.Parent != nil {
			c.secrets.parent = config.Parent.secrets
		}
		c.link, err = newLink(config, c.secrets)
	}
	if err != nil {
		return nil, c.named(err)
	}
	c.ctx, c.cancel = context.WithCancelCause(context.Background())
	c.work.Go(c.keep)
	return c, nil
}

// Close abandons the calls in flight and ends the session.
func (c *Connector) Close() {
	c.cancel(errClosed)
	c.work.Wait()
	c.link.transport.CloseIdleConnections()
}

// Tools returns the last list that the server gave, even if it is down now.
// It waits only in the first moments after New.
func (c *Connector) Tools(ctx context.Context) ([]tools.Definition, error) {
	for {
		c.mu.Lock()
		list, failure, next := c.list, c.failure, c.next
		c.mu.Unlock()
		if list != nil {
			return list, nil
		}
		if failure != nil {
			return nil, c.named(failure)
		}
		select {
		case <-next.done:
		case <-time.After(firstWait - time.Since(c.born)):
			return nil, c.named(errConnecting)
		case <-ctx.Done():
			return nil, c.named(context.Cause(ctx))
		}
	}
}

// Check reports whether a tool could be sent now, connecting first if need be.
func (c *Connector) Check(ctx context.Context) error {
	s, err := c.acquire(ctx)
	if err != nil {
		return c.named(err)
	}
	s.users.Done()
	return nil
}

// Health returns why the last attempt to connect failed, or nil if it did not. It does no I/O.
func (c *Connector) Health() error {
	c.mu.Lock()
	failure, known := c.failure, c.list != nil
	c.mu.Unlock()
	switch {
	case failure != nil:
		return c.named(failure)
	case !known:
		return c.named(errConnecting)
	}
	return nil
}

// Retry cuts short the wait before the next attempt to connect.
func (c *Connector) Retry() { signal(c.wanted) }

// named makes an error fit to leave the package.
func (c *Connector) named(err error) error {
	const longest = 500 // characters; a server's own wording can be of any length
	return rewordedError{fmt.Sprintf("connector %s: %.*s", c.config.Name, longest, c.secrets.scrub(err.Error())), err}
}
