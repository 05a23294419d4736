// Package mcpapi is Sayso as an MCP server. docs/mcp.md describes it.
//
// No node remembers a client. Each request gets an MCP server of its own, with
// the tools that its user has at that moment, and what one request must know of
// another is in the database.
package mcpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

const instructions = "You act for one user of Sayso. Some tools wait until that user approves them in Sayso, which you cannot do for them: " +
	"tell them to look there. If a call is denied, times out or loses its answer, do not repeat it unless the user asks."

// unnamedAgent is what cards call the holder of a user's own token.
const unnamedAgent = "MCP client"

// Server serves /v1/mcp.
type Server struct {
	engine *realtime.Engine
	verify auth.Verifier

	closing context.Context
	close   context.CancelFunc
	working sync.WaitGroup

	mu    sync.Mutex
	calls map[string]int // under way, by learner
}

// Mount adds the routes. verify is the one that accepts MCP secrets. The caller stops the server, and waits for it.
func Mount(r *api.Router, engine *realtime.Engine, directory *workspaces.Service, verify auth.Verifier) *Server {
	s := &Server{engine: engine, verify: verify, calls: map[string]int{}}
	s.closing, s.close = context.WithCancel(context.Background())
	r.Raw(http.MethodPost, api.MCPPath, "Sayso as an MCP server (Streamable HTTP), acting as the token's user", s.serve)
	for _, method := range []string{http.MethodGet, http.MethodDelete} { // there is no stream to listen to, and no session to end
		r.Mux.HandleFunc(method+" "+api.MCPPath, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Allow", http.MethodPost)
			w.WriteHeader(http.StatusMethodNotAllowed)
		})
	}
	routeManualConnector(r, directory)
	return s
}

// Busy reports whether any call is under way.
func (s *Server) Busy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.calls) > 0
}

// Stop refuses new calls, and cancels those that have not been sent to a tool.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.close() // under the lock, so that no call is about to start
}

// Wait follows Stop, and gives running tools a few seconds to answer.
func (s *Server) Wait() {
	const toolGrace = 5 * time.Second
	defer time.AfterFunc(toolGrace, s.engine.Gate.Abandon).Stop()
	s.working.Wait()
}

// Topic is woken when a workspace's calls should check that they may still go on.
func Topic(workspace string) string { return "mcp:" + workspace }

// message is what must be known of a request before mcp-go reads it.
type message struct {
	ID     mcp.RequestId
	Method mcp.MCPMethod
	Params struct {
		Name      string
		Cursor    string
		RequestID mcp.RequestId
		Meta      struct{ ProgressToken json.RawMessage } `json:"_meta"`
	}
}

// exchange is one HTTP request and its answer.
type exchange struct {
	*Server
	message
	who     api.Caller
	learner auth.Learner // who's, marked as an outside agent
	header  http.Header
	stream  *stream
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	x := &exchange{Server: s, who: api.SignedIn(ctx), header: r.Header, stream: &stream{ResponseWriter: w}}
	if x.learner = x.who.Learner; x.learner.Role == auth.RoleAnonymous {
		return fault.New(fault.Forbidden, "an anonymous visitor cannot use Sayso as an MCP server")
	}
	x.learner.OutsideAgent = cmp.Or(x.learner.OutsideAgent, unnamedAgent)
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return fault.New(fault.TooLarge, "the limit of a request body is %v", s.engine.Limits.RequestBody)
	} else if err != nil {
		return fault.New(fault.Invalid, "the request's body did not arrive whole")
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	_ = json.Unmarshal(body, &x.message) // mcp-go words the refusal
	if x.Method == mcp.MethodToolsCall && s.engine.Draining() {
		return realtime.ErrClosing
	}

	hooks := &server.Hooks{}
	own := server.NewMCPServer("sayso", "1", server.WithTitle("Sayso"), server.WithInstructions(instructions),
		server.WithToolCapabilities(false), server.WithHooks(hooks))
	switch x.Method {
	case mcp.MethodToolsList:
		page, err := x.listTools(ctx)
		if err != nil {
			return x.refuse(http.StatusBadRequest, mcp.INVALID_PARAMS, err.Error())
		}
		hooks.AddAfterListTools(func(_ context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) { *result = page })
	case mcp.MethodToolsCall:
		if tool, found := x.findTool(ctx, x.Params.Name); found {
			own.AddTools(tool)
		}
	case mcp.MethodNotificationCancelled:
		if err := x.cancelRequest(ctx); err != nil {
			return err
		}
	case mcp.MethodSubscriptionsListen:
		return x.refuse(http.StatusNotFound, mcp.METHOD_NOT_FOUND, "this server announces no changes; list the tools again instead")
	}
	w.Header().Set("Access-Control-Expose-Headers", server.HeaderKeySessionID)
	// The token and the check of Origin do the work of mcp-go's check of Host, which would refuse a proxy on loopback.
	server.NewStreamableHTTPServer(own, server.WithSessionIdManager(sessions{}), server.WithDisableLocalhostProtection(true),
		server.WithMaxRequestBodyBytes(int64(len(body))+1), server.WithStreamableHTTPLogger(quiet)).ServeHTTP(x.stream, r)
	return nil
}

// quiet drops what mcp-go has to say, which is of clients that misbehave or leave.
var quiet = slog.New(slog.DiscardHandler)

// refuse uses status only from 2026-07-28 on. To an older client, 404 means that its session is gone.
func (x *exchange) refuse(status, code int, message string) error {
	x.stream.Header().Set("Content-Type", "application/json")
	if mcp.IsModernProtocol(x.header.Get(mcp.HeaderProtocolVersion)) {
		x.stream.WriteHeader(status)
	}
	_ = json.NewEncoder(x.stream).Encode(mcp.NewJSONRPCError(x.ID, code, message, nil)) // the client may have left
	return nil
}

// sessions hands out ids that only tell one client's request ids from another's, so any node takes any.
type sessions struct{}

func (sessions) Generate() string                              { return store.NewID() }
func (sessions) Validate(string) (terminated bool, _ error)    { return false, nil }
func (sessions) Terminate(string) (notAllowed bool, err error) { return true, nil }
