// Package web is Sayso's HTTP surface: the API, its two live connections, and
// the browser app. docs/protocol.md describes it for client authors.
package web

import (
	"context"
	"embed"
	"errors"
	"io/fs"
	"log/slog"
	"net/http"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime"
)

//go:embed dist
var dist embed.FS

// Options is what a Server is built from.
type Options struct {
	Engine *realtime.Engine
	Tokens *auth.Tokens
	WebRTC *media.WebRTC
	// AllowedOrigins may call the API from a browser, besides the server's own.
	AllowedOrigins []string
	Log            *slog.Logger
}

// Server handles every route.
type Server struct {
	Options
	api     huma.API
	handler http.Handler

	// closing ends the live connections, which http.Server does not track.
	closing context.Context
	close   context.CancelFunc
	live    sync.RWMutex // read-locked by each of them
}

// New returns the server's handler.
func New(options Options) *Server {
	mux := http.NewServeMux()
	config := huma.DefaultConfig("Sayso", "1")
	config.Info.Description = "Voice calls and text chat in which a gated tool waits for the learner's approval."
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // the docs page would load scripts from a CDN
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}

	s := &Server{Options: options, api: humago.New(mux, config)}
	s.closing, s.close = context.WithCancel(context.Background())
	s.routeHealth()
	s.routeAssistants()
	s.routeThreads()
	s.routeCalls()
	s.routeApprovals()
	s.routeLive(mux, "/v1/calls/{id}/socket", "The call's WebSocket: control, events and, if chosen, audio", s.serveCallSocket)
	s.routeLive(mux, "/v1/events", "Follow the learner's approvals and one thread, by WebSocket or server-sent events", s.serveEvents)

	files, _ := fs.Sub(dist, "dist") // the name is valid
	app := http.FileServerFS(files)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if _, err := fs.Stat(dist, "dist"+r.URL.Path); err != nil && r.URL.Path != "/" || r.Method != http.MethodGet && r.Method != http.MethodHead {
			writeProblem(w, huma.Error404NotFound("no such route: "+r.Method+" "+r.URL.Path))
			return
		}
		w.Header().Set("Cache-Control", "no-cache")
		app.ServeHTTP(w, r)
	})
	s.handler = s.guard(mux)
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Close ends the live connections and waits for their handlers.
func (s *Server) Close() {
	s.close()
	s.live.Lock()
	s.live.Unlock() //nolint:staticcheck,gocritic // taking the lock is the wait
}

// routeLive adds a route that outlives an ordinary request. OpenAPI can only name it.
func (s *Server) routeLive(mux *http.ServeMux, path, summary string, serve func(context.Context, http.ResponseWriter, *http.Request) error) {
	operation := &huma.Operation{Method: http.MethodGet, Path: path, Summary: summary, Security: needsToken,
		Responses: map[string]*huma.Response{"101": {Description: "A WebSocket of JSON events"}}}
	if path != "/v1/events" {
		operation.Parameters = []*huma.Param{{Name: "id", In: "path", Required: true, Schema: &huma.Schema{Type: "string"}}}
	}
	s.api.OpenAPI().AddOperation(operation)
	mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
		if s.closing.Err() != nil || !s.live.TryRLock() {
			writeProblem(w, s.problem(realtime.ErrClosing))
			return
		}
		defer s.live.RUnlock()
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.closing, cancel)()
		if err := serve(ctx, w, r); err != nil {
			writeProblem(w, s.problem(err))
		}
	})
}

var needsToken = []map[string][]string{{"token": {}}}

// body is a response that has only a body.
type body[T any] struct{ Body T }

// none is a request or response with nothing in it.
type none = struct{}

type byID struct {
	ID string `path:"id"`
}

// route adds an API operation for signed-in learners. One that returns none has no body.
func route[In, Out any](s *Server, status int, method, path, summary string, handle func(context.Context, auth.Learner, *In) (Out, error)) {
	operation := huma.Operation{
		OperationID: huma.GenerateOperationID(method, path, (*body[Out])(nil)), Method: method, Path: path, Summary: summary,
		DefaultStatus: status, Security: needsToken,
		MaxBodyBytes: int64(s.Engine.Limits.RequestBody) + 1, // huma refuses a body of exactly its limit
	}
	call := func(ctx context.Context, in *In) (Out, error) {
		out, err := handle(ctx, signedIn(ctx).learner, in)
		if err != nil {
			return out, s.problem(err)
		}
		return out, nil
	}
	if status == http.StatusNoContent {
		huma.Register(s.api, operation, func(ctx context.Context, in *In) (*none, error) {
			_, err := call(ctx, in)
			return nil, err
		})
		return
	}
	huma.Register(s.api, operation, func(ctx context.Context, in *In) (*body[Out], error) {
		out, err := call(ctx, in)
		return &body[Out]{out}, err
	})
}

// problem is the one place that turns an error into an HTTP answer.
func (s *Server) problem(err error) huma.StatusError {
	if problem, ok := errors.AsType[huma.StatusError](err); ok {
		return problem
	}
	for _, known := range []struct {
		err    error
		status int
	}{
		{store.ErrNotFound, http.StatusNotFound},
		{realtime.ErrInvalid, http.StatusUnprocessableEntity},
		{approval.ErrNoThread, http.StatusUnprocessableEntity},
		{realtime.ErrTooLarge, http.StatusRequestEntityTooLarge},
		{realtime.ErrLimit, http.StatusTooManyRequests},
		{realtime.ErrEnded, http.StatusConflict},
		{approval.ErrEnded, http.StatusConflict},
		{approval.ErrNoExtension, http.StatusConflict},
		{realtime.ErrClosing, http.StatusServiceUnavailable},
		{context.Canceled, http.StatusRequestTimeout},
	} {
		if errors.Is(err, known.err) {
			return huma.NewError(known.status, err.Error())
		}
	}
	s.Log.Error("a request failed", "error", err)
	return huma.Error500InternalServerError("the server could not complete the request; its log says why")
}

func (s *Server) routeHealth() {
	type health struct {
		Status string `json:"status"`
	}
	huma.Get(s.api, "/healthz", func(context.Context, *none) (*body[health], error) {
		return &body[health]{health{"ok"}}, nil
	})
	huma.Get(s.api, "/readyz", func(ctx context.Context, _ *none) (*body[health], error) {
		if s.closing.Err() != nil || s.Engine.DB.PingContext(ctx) != nil {
			return nil, huma.Error503ServiceUnavailable("the server is stopping, or its database is away")
		}
		return &body[health]{health{"ok"}}, nil
	})
}
