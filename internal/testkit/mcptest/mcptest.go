// Package mcptest is a real MCP server for tests, which remembers every tool
// call that reaches it.
package mcptest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// Tool is a tool to serve.
type Tool struct {
	Name        string
	Description string
	Schema      string // empty takes any object
	Phrases     []string
	// Run answers a call; its error is a failed result. Nil answers "ok".
	Run func(ctx context.Context, args json.RawMessage) (string, error)
	// Question, if set, is asked first, in whichever way the client's revision has. The
	// call is answered with what came back, such as `accept {"seats":2}` or `decline`.
	Question *Question
}

// Call is a tools/call request as it arrived.
type Call struct {
	Tool      string
	Arguments json.RawMessage
	Header    http.Header
}

// Server speaks Streamable HTTP at any path.
type Server struct {
	// MCP is the server inside, to be served in some other way through Record.
	MCP *server.MCPServer

	handler http.Handler
	mu      sync.Mutex
	calls   []Call
}

// New returns a server with these tools.
func New(tools ...Tool) *Server {
	s := &Server{MCP: server.NewMCPServer("mcptest", "1", server.WithToolCapabilities(true))}
	s.handler = s.Record(server.NewStreamableHTTPServer(s.MCP))
	s.Add(tools...)
	return s
}

// Add adds or replaces tools, and tells the clients that are listening.
func (s *Server) Add(tools ...Tool) {
	for _, tool := range tools {
		definition := mcp.NewToolWithRawSchema(tool.Name, tool.Description, json.RawMessage(cmp.Or(tool.Schema, `{"type":"object"}`)))
		if tool.Phrases != nil {
			definition.Meta = mcp.NewMetaFromMap(map[string]any{"sayso/phrases": tool.Phrases})
		}
		s.MCP.AddTool(definition, func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			if tool.Question != nil {
				return tool.Question.ask(request), nil
			} else if tool.Run == nil {
				return mcp.NewToolResultText("ok"), nil
			}
			text, err := tool.Run(ctx, request.Params.RawArguments)
			if err != nil {
				return mcp.NewToolResultError(err.Error()), nil
			}
			return mcp.NewToolResultText(text), nil
		})
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Record notes each tool call on its way to next, whatever next makes of it.
func (s *Server) Record(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if message := Peek(r); message.Method == string(mcp.MethodToolsCall) {
			s.mu.Lock()
			s.calls = append(s.calls, Call{Tool: message.Params.Name, Arguments: message.Params.Arguments, Header: r.Header.Clone()})
			s.mu.Unlock()
		}
		next.ServeHTTP(w, r)
	})
}

// Calls returns the tool calls so far, in the order of their arrival.
func (s *Server) Calls() []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls)
}

// Message is the part of a JSON-RPC request that tests look at.
type Message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name      string
		Arguments json.RawMessage
		RequestID json.RawMessage
		Cursor    *string
	}
}

// Peek reads the message in a request, if there is one, and leaves it readable.
func Peek(r *http.Request) (message Message) {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	_ = json.Unmarshal(body, &message)
	return message
}
