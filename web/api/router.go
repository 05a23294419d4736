// Package api is what every group of routes is written with.
package api

import (
	"context"
	"log/slog"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// Who may call a route follows from its path, and is checked before any handler
// runs, so that no route can forget to.
const (
	Prefix       = "/v1/"       // anyone with a token
	PublicPrefix = "/v1/auth/"  // anyone
	AdminPrefix  = "/v1/admin/" // admins and owners
)

// MCPPath is where Sayso is an MCP server. It alone takes MCP secrets.
const MCPPath = "/v1/mcp"

// NeedsToken reports whether a path is only for those who have signed in.
func NeedsToken(path string) bool {
	return strings.HasPrefix(path, Prefix) && !strings.HasPrefix(path, PublicPrefix)
}

// Router collects routes and their OpenAPI description.
type Router struct {
	API huma.API
	Mux *http.ServeMux
	Log *slog.Logger
	// OnRefusal sees each refusal that is sent. It may be replaced before the first request.
	OnRefusal func(error)

	bodyLimit int64
}

// NewRouter returns a router that serves only its own description.
func NewRouter(bodyLimit int64, log *slog.Logger) *Router {
	mux := http.NewServeMux()
	config := huma.DefaultConfig("Sayso", "1")
	config.Info.Description = "Voice calls and text chat in which a gated tool waits for the learner's approval."
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the docs page would load scripts from a CDN
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Transformers = append(config.Transformers, withoutInput)
	return &Router{API: humago.New(mux, config), Mux: mux, Log: log, OnRefusal: func(error) {}, bodyLimit: bodyLimit}
}

// Body is a request or response that has only a body.
type Body[T any] struct{ Body T }

// None is a request or response with nothing in it.
type None = struct{}

// ByID is a request that only names a record.
type ByID struct {
	ID string `path:"id"`
}

// Route adds a JSON operation. With status 204 it has no response body. On a
// public route the learner is the zero value.
func Route[In, Out any](r *Router, status int, method, path, summary string, handle func(context.Context, auth.Learner, *In) (Out, error)) {
	if status == http.StatusNoContent {
		RouteWithHeaders(r, status, method, path, summary, func(ctx context.Context, learner auth.Learner, in *In) (*None, error) {
			_, err := handle(ctx, learner, in)
			return nil, err
		})
		return
	}
	RouteWithHeaders(r, status, method, path, summary, func(ctx context.Context, learner auth.Learner, in *In) (*Body[Out], error) {
		out, err := handle(ctx, learner, in)
		return &Body[Out]{out}, err
	})
}

// RouteWithHeaders is Route for a response with headers of its own: Out has them, and a Body, as huma describes.
func RouteWithHeaders[In, Out any](r *Router, status int, method, path, summary string, handle func(context.Context, auth.Learner, *In) (*Out, error)) {
	operation := Describe(method, path, summary)
	operation.DefaultStatus, operation.MaxBodyBytes = status, r.bodyLimit
	huma.Register(r.API, operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, SignedIn(ctx).Learner, in)
		if err != nil {
			return nil, r.Problem(err)
		}
		return out, nil
	})
}

var pathParameter = regexp.MustCompile(`\{(\w+)\}`)

// Raw adds a route that writes its own response, such as a socket, a download or
// a redirect. An error that serve returns, before it has written, is the answer.
func (r *Router) Raw(method, path, summary string, serve func(http.ResponseWriter, *http.Request) error) {
	operation := Describe(method, path, summary)
	operation.Responses = map[string]*huma.Response{"default": {Description: summary}}
	for _, name := range pathParameter.FindAllStringSubmatch(path, -1) {
		operation.Parameters = append(operation.Parameters, &huma.Param{Name: name[1], In: "path", Required: true, Schema: &huma.Schema{Type: "string"}})
	}
	r.API.OpenAPI().AddOperation(&operation)
	r.Mux.HandleFunc(method+" "+path, func(w http.ResponseWriter, request *http.Request) {
		request.Body = http.MaxBytesReader(w, request.Body, r.bodyLimit)
		if err := serve(w, request); err != nil {
			r.Refuse(w, err)
		}
	})
}

// Describe starts the description of a route.
func Describe(method, path, summary string) huma.Operation {
	operation := huma.Operation{OperationID: huma.GenerateOperationID(method, path, (*None)(nil)), Method: method, Path: path, Summary: summary}
	if NeedsToken(path) {
		operation.Security = []map[string][]string{{"token": {}}}
	}
	return operation
}

// Caller is where a request comes from.
type Caller struct {
	Learner auth.Learner // zero on a public route
	Token   string
	Expires time.Time // of the token; zero if never
	// Address is the client's IP address.
	Address string
	// BaseURL is how browsers reach the server, such as "https://sayso.example".
	BaseURL string
}

type callerKey struct{}

// WithCaller records who a request is from.
func WithCaller(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// SignedIn returns who a request is from.
func SignedIn(ctx context.Context) Caller {
	caller, _ := ctx.Value(callerKey{}).(Caller)
	return caller
}

// Paging is the query of a list that runs newest first.
type Paging struct {
	Before string `query:"before" doc:"The previous page's next."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"200"`
}

// ListPage fetches one row too many, to know whether there is a next page.
func ListPage[T any](p Paging, id func(T) string, list func(store.Page) ([]T, error)) (rows []T, next string, err error) {
	if rows, err = list(store.Page{Before: p.Before, Limit: p.Limit + 1}); len(rows) > p.Limit {
		rows = rows[:p.Limit]
		next = id(rows[p.Limit-1])
	}
	return rows, next, err
}
