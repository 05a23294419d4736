package outbound_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"go.uber.org/goleak"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/netguard"
	"github.com/sayso-voice/sayso/tools/outbound"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	admin    = auth.Learner{Workspace: "school", ID: "admin", Role: auth.RoleAdmin}
	deputy   = auth.Learner{Workspace: "school", ID: "deputy", Role: auth.RoleAdmin}
	ada      = auth.Learner{Workspace: "school", ID: "ada", Role: auth.RoleLearner}
	bob      = auth.Learner{Workspace: "school", ID: "bob", Role: auth.RoleLearner}
	stranger = auth.Learner{Workspace: "other", ID: "admin", Role: auth.RoleOwner}
)

// rig is a service, and an MCP server with sessions on an in-memory network.
type rig struct {
	*testing.T
	*outbound.Service
	db      *store.DB
	network testkit.Network
	mcp     *mcptest.Server
	handler http.Handler
	saved   []outbound.Target

	mu       sync.Mutex
	requests []request
}

type request struct {
	method string // of JSON-RPC
	header http.Header
	body   string
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, mcp: mcptest.New(mcptest.Tool{Name: "read"}, mcptest.Tool{Name: "write"},
		mcptest.Tool{Name: "echo", Run: func(_ context.Context, args json.RawMessage) (string, error) { return string(args), nil }})}
	r.handler = r.mcp.Record(server.NewStreamableHTTPServer(r.mcp.MCP))
	var err error
	r.db, err = store.Open(t.Context(), t.TempDir())
	r.ok(err)
	t.Cleanup(func() { _ = r.db.Close() })
	secrets, err := vault.Open(t.Context(), r.db, auth.NewKey())
	r.ok(err)
	r.Service = outbound.New(outbound.Options{DB: r.db, Vault: secrets, Dial: r.network.Dial, Guard: netguard.New([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")})})
	r.Connectors = r
	return r
}

func onFakeClock(t *testing.T, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}

func (r *rig) Targets(workspace string) []outbound.Target {
	return slices.DeleteFunc(slices.Clone(r.saved), func(t outbound.Target) bool { return t.Workspace != workspace })
}

// serve returns a target for handler, and notes all that reaches it.
func (r *rig) serve(handler http.Handler) outbound.Target {
	host := r.network.Serve(r, http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		body, _ := io.ReadAll(in.Body)
		in.Body = io.NopCloser(bytes.NewReader(body))
		method := mcptest.Peek(in).Method
		r.mu.Lock()
		r.requests = append(r.requests, request{method, in.Header.Clone(), string(body)})
		r.mu.Unlock()
		if method == string(mcp.MethodServerDiscover) { // hold the client to a revision with sessions
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		handler.ServeHTTP(w, in)
	}))
	return outbound.Target{ID: "id", Workspace: "school", Name: "records", URL: "http://" + host + "/mcp", Owner: admin}
}

func (r *rig) seen(method string) []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(r.requests), func(in request) bool { return method != "" && in.method != method })
}

func (r *rig) open(t outbound.Target) *outbound.Source {
	r.Helper()
	source, err := r.Open(t)
	r.ok(err)
	r.Cleanup(source.Close)
	return source
}

func (r *rig) run(source *outbound.Source, learner auth.Learner, tool, arguments string) (string, error) {
	output, err := source.Run(r.Context(), tools.Request{Learner: learner, Tool: tool, Arguments: json.RawMessage(arguments), Commit: func() error { return nil }})
	return output.Text, err
}

// call runs a tool, and returns the headers that the MCP server got.
func (r *rig) call(source *outbound.Source, learner auth.Learner, tool string) http.Header {
	r.Helper()
	_, err := r.run(source, learner, tool, `{}`)
	r.ok(err)
	calls := r.mcp.Calls()
	return calls[len(calls)-1].Header
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) fails(err error, words string) {
	r.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		r.Fatalf("got %v, want an error with %q", err, words)
	}
}

func (r *rig) equal(got, want any) {
	r.Helper()
	if got != want {
		r.Fatalf("got %v, want %v", got, want)
	}
}

func second[T any](_ T, err error) error { return err }
