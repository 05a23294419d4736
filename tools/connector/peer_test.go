package connector_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"go.uber.org/goleak"

	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/connector"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// The kinds of server.
const (
	stateless = "stateless" // Streamable HTTP, 2026-07-28
	stateful  = "stateful"  // Streamable HTTP with sessions, 2025-11-25
	sse       = "sse"
)

// intercept answers a request in the server's place, and reports whether it did.
type intercept func(w http.ResponseWriter, r *http.Request, m mcptest.Message) bool

// peer is mcp-go's server on an in-memory network, with ways to make it misbehave.
type peer struct {
	*mcptest.Server
	t       *testing.T
	kind    string
	network testkit.Network
	url     string
	dials   atomic.Int64

	mu        sync.Mutex
	handler   http.Handler
	intercept intercept
	down      bool
	conns     []net.Conn
	requests  []request
}

type request struct {
	mcptest.Message
	verb   string
	header http.Header
}

var echo = mcptest.Tool{Name: "echo", Run: func(_ context.Context, args json.RawMessage) (string, error) { return string(args), nil }}

// each runs test on a fake clock against these kinds of server, or against all.
func each(t *testing.T, test func(*testing.T, *peer), kinds ...string) {
	if kinds == nil {
		kinds = []string{stateless, stateful, sse}
	}
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, newPeer(t, kind)) })
		})
	}
}

func newPeer(t *testing.T, kind string) *peer {
	p := &peer{Server: mcptest.New(echo), t: t, kind: kind}
	p.forgetSessions()
	p.url = "http://" + p.network.Serve(t, p.Record(http.HandlerFunc(p.serve))) + "/sse"
	return p
}

func (p *peer) forgetSessions() {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch p.kind {
	case stateless:
		p.handler = server.NewStreamableHTTPServer(p.MCP)
	case stateful:
		p.handler = server.NewStreamableHTTPServer(p.MCP, server.WithStateful(true), server.WithStreamableHTTPProtocolVersions(mcp.LATEST_LEGACY_PROTOCOL_VERSION))
	case sse:
		p.handler = server.NewSSEServer(p.MCP)
	}
}

func (p *peer) serve(w http.ResponseWriter, r *http.Request) {
	m := mcptest.Peek(r)
	p.mu.Lock()
	p.requests = append(p.requests, request{m, r.Method, r.Header.Clone()})
	handler, intercept := p.handler, p.intercept
	p.mu.Unlock()
	switch {
	case intercept != nil && intercept(w, r, m):
	case p.kind == stateful && m.Method == "server/discover":
		http.Error(w, "no session", http.StatusBadRequest) // as a server from before that method does
	default:
		handler.ServeHTTP(w, r)
	}
}

// on answers each request for method, or every request if that is "*", with handle.
func (p *peer) on(method string, handle func(http.ResponseWriter, mcptest.Message)) {
	p.set(func(w http.ResponseWriter, _ *http.Request, m mcptest.Message) bool {
		if method != "*" && m.Method != method {
			return false
		}
		handle(w, m)
		return true
	})
}

func (p *peer) set(i intercept) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.intercept = i
}

func result(body string) func(http.ResponseWriter, mcptest.Message) {
	return func(w http.ResponseWriter, m mcptest.Message) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, body)
	}
}

func status(code int) func(http.ResponseWriter, mcptest.Message) {
	return func(w http.ResponseWriter, _ mcptest.Message) { w.WriteHeader(code) }
}

func hangUp(http.ResponseWriter, mcptest.Message) { panic(http.ErrAbortHandler) }

// endless sends piece until the client stops reading.
func endless(contentType, first, piece string) func(http.ResponseWriter, mcptest.Message) {
	return func(w http.ResponseWriter, _ mcptest.Message) {
		w.Header().Set("Content-Type", contentType)
		for _, err := io.WriteString(w, first); err == nil; {
			_, err = io.WriteString(w, piece)
		}
	}
}

func (p *peer) dial(ctx context.Context, network, address string) (net.Conn, error) {
	p.dials.Add(1)
	p.mu.Lock()
	if p.down {
		address = "nowhere:1"
	}
	p.mu.Unlock()
	conn, err := p.network.Dial(ctx, network, address)
	if err == nil {
		p.mu.Lock()
		p.conns = append(p.conns, conn)
		p.mu.Unlock()
	}
	return conn, err
}

// setDown cuts every connection, and refuses new ones while down.
func (p *peer) setDown(down bool) {
	p.mu.Lock()
	conns := p.conns
	p.down, p.conns = down, nil
	p.mu.Unlock()
	for _, conn := range conns {
		conn.Close()
	}
	synctest.Wait()
}

// seen lists the requests with this JSON-RPC method or HTTP verb, or all for "*".
func (p *peer) seen(what string) (found []request) {
	synctest.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, r := range p.requests {
		if what == "*" || r.Method == what || r.verb == what {
			found = append(found, r)
		}
	}
	return found
}

func (p *peer) connect(config connector.Config) *connector.Connector {
	config.Name, config.URL, config.Dial = "records", p.url+config.URL, p.dial
	if p.kind == sse && config.Transport == "" {
		config.Transport = "sse"
	}
	c := open(p.t, config)
	synctest.Wait()
	return c
}

func (p *peer) wantCalls(n int) {
	p.t.Helper()
	synctest.Wait()
	if got := len(p.Calls()); got != n {
		p.t.Errorf("the server got %d calls, want %d", got, n)
	}
}

func open(t *testing.T, config connector.Config) *connector.Connector {
	t.Helper()
	c, err := connector.New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// outcome is a run as the gate would record it.
type outcome struct{ state, text string }

func run(ctx context.Context, c *connector.Connector, tool, arguments string) outcome {
	return runAs(ctx, c, tools.Request{Tool: tool, Arguments: json.RawMessage(arguments)})
}

func runAs(ctx context.Context, c *connector.Connector, request tools.Request) outcome {
	commits := 0
	request.Commit = func() error { commits++; return nil }
	output, err := c.Run(ctx, request)
	_, notRun := errors.AsType[*tools.NotRunError](err)
	switch {
	case notRun && commits == 0:
		return outcome{"not sent", err.Error()}
	case commits != 1:
		return outcome{fmt.Sprint(commits, " commits"), fmt.Sprint(output, err)}
	case notRun:
		return outcome{"turned away", err.Error()}
	case err != nil:
		return outcome{"unknown", err.Error()}
	case output.Failed:
		return outcome{"failed", output.Text}
	}
	return outcome{"succeeded", output.Text}
}

func (o outcome) want(t *testing.T, state, text string) {
	t.Helper()
	if o.state != state || !strings.Contains(o.text, text) {
		t.Errorf("got %s: %.300s\nwant %s: %.300s", o.state, o.text, state, text)
	}
}

func works(t *testing.T, c *connector.Connector) {
	t.Helper()
	run(t.Context(), c, "echo", `{"a":1}`).want(t, "succeeded", `{"a":1}`)
}

func list(t *testing.T, c *connector.Connector) []tools.Definition {
	t.Helper()
	definitions, err := c.Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return definitions
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "SECRET") {
		t.Errorf("got %v\nwant %s", err, text)
	}
}
