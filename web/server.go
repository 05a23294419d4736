// Package web is Sayso's HTTP surface: the learner's API, its two live
// connections, and the browser's files. The folders below add the other routes.
// docs/protocol.md describes it for client authors.
package web

import (
	"context"
	"log/slog"
	"net/http"
	"net/netip"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/rates"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

// Options is what a Server is built from.
type Options struct {
	Engine *realtime.Engine
	Verify auth.Verifier
	// VerifyMCP takes its place on api.MCPPath.
	VerifyMCP auth.Verifier
	// Lasts follows the sign-in behind a token, which may be given another.
	Lasts  func(ctx context.Context, token string) func(context.Context) bool
	WebRTC *media.WebRTC
	TURN   config.TURN
	// PublicURL is how browsers reach the server. Empty means as each request did.
	PublicURL string
	// AllowedOrigins may call the API from a browser, besides the server's own.
	AllowedOrigins []string
	// TrustedProxies are believed about the client's address.
	TrustedProxies []netip.Prefix
	Rates          config.Rates
	Limiter        *rates.Limiter
	Log            *slog.Logger
}

// Server handles every route.
type Server struct {
	Options
	// Router takes further routes until the server is first used.
	Router *api.Router

	// closing ends the live connections, which http.Server does not track.
	closing context.Context
	close   context.CancelFunc
	live    sync.RWMutex // read-locked by each of them
	streams streamCounts
}

// New returns the server's handler.
func New(options Options) *Server {
	s := &Server{Options: options, Router: api.NewRouter(int64(options.Engine.Limits.RequestBody), options.Log)}
	s.closing, s.close = context.WithCancel(context.Background())
	s.streams.open = map[string]int{}
	s.routeHealth()
	s.routeAssistants()
	s.routeThreads()
	s.routeAgents()
	s.routeCalls()
	s.routeApprovals()
	s.routeLive("/v1/calls/{id}/socket", "The call's WebSocket: control, events and, if chosen, audio", s.routeCallSocket)
	s.routeLive("/v1/events", "Follow the learner's approvals and one thread, by WebSocket or server-sent events", s.serveEvents)
	s.routeFiles()
	return s
}

// Close ends the live connections and waits for their handlers.
func (s *Server) Close() {
	s.close()
	s.live.Lock()
	s.live.Unlock() //nolint:staticcheck,gocritic // taking the lock is the wait
}

// routeLive adds a route that outlives an ordinary request.
func (s *Server) routeLive(path, summary string, serve func(context.Context, http.ResponseWriter, *http.Request) error) {
	s.Router.Raw(http.MethodGet, path, summary, func(w http.ResponseWriter, r *http.Request) error {
		if s.closing.Err() != nil || !s.live.TryRLock() {
			return realtime.ErrClosing
		}
		defer s.live.RUnlock()
		ctx, cancel := context.WithCancel(r.Context())
		defer cancel()
		defer context.AfterFunc(s.closing, cancel)()
		return serve(ctx, w, r)
	})
}

func (s *Server) routeHealth() {
	type health struct {
		Status string `json:"status" enum:"ok,degraded"`
		Detail string `json:"detail,omitempty"`
	}
	api.Route(s.Router, http.StatusOK, http.MethodGet, "/healthz", "Say that the process is up",
		func(context.Context, auth.Learner, *api.None) (health, error) { return health{Status: "ok"}, nil })

	api.Route(s.Router, http.StatusOK, http.MethodGet, "/readyz", "Say that the server can take calls",
		func(ctx context.Context, _ auth.Learner, _ *api.None) (health, error) {
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			switch node := s.Engine.Node; {
			case s.closing.Err() != nil || s.Engine.Draining():
				return health{}, realtime.ErrClosing
			case !node.InTouch() || s.Engine.DB.Ready(ctx) != nil:
				return health{}, fault.New(fault.Unavailable, "the server's database is away, or its disk is full")
			case node.Several() && !node.RedisUp():
				return health{"degraded", "Redis is away, so news from other nodes comes more slowly"}, nil
			}
			return health{Status: "ok"}, nil
		})
}
