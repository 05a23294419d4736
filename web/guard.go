package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/auth"
)

// subprotocol is what a browser offers beside "bearer.<token>", so that the
// server has something other than the token to echo.
const subprotocol = "sayso.v1"

type signIn struct {
	learner auth.Learner
	expires time.Time
}

type signInKey struct{}

func signedIn(ctx context.Context) signIn {
	who, _ := ctx.Value(signInKey{}).(signIn)
	return who
}

// guard checks the origin and the token of everything under /v1/, so that no
// route can forget to.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		// A page that could be framed could have its Approve button covered by something else.
		header.Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		if !strings.HasPrefix(r.URL.Path, "/v1/") {
			next.ServeHTTP(w, r)
			return
		}
		header.Set("Cache-Control", "no-store")
		if origin := r.Header.Get("Origin"); origin != "" {
			if !s.allows(origin, r.Host) {
				writeProblem(w, huma.Error403Forbidden(fmt.Sprintf("the origin %q is not in allowed_origins", origin)))
				return
			}
			header.Set("Access-Control-Allow-Origin", origin)
			header.Add("Vary", "Origin")
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
				header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
				header.Set("Access-Control-Max-Age", "600")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		who, err := s.authenticate(r)
		if err != nil {
			header.Set("WWW-Authenticate", "Bearer")
			writeProblem(w, huma.Error401Unauthorized(err.Error()))
			return
		}
		if limit := s.Engine.Limits.RequestBody; r.ContentLength > int64(limit) {
			writeProblem(w, huma.NewError(http.StatusRequestEntityTooLarge, fmt.Sprintf("the limit of a request body is %v", limit)))
			return
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), signInKey{}, who)))
	})
}

func (s *Server) allows(origin, host string) bool {
	parsed, err := url.Parse(origin)
	return err == nil && strings.EqualFold(parsed.Host, host) || slices.Contains(s.AllowedOrigins, strings.ToLower(origin))
}

func (s *Server) authenticate(r *http.Request) (who signIn, err error) {
	token := bearerToken(r)
	if token == "" {
		return who, fmt.Errorf("the request has no %q header", "Authorization: Bearer")
	}
	if who.learner, who.expires, err = s.Tokens.Verify(token); err != nil {
		return who, err
	}
	if _, ok := s.Engine.Workspaces[who.learner.Workspace]; !ok {
		return who, fmt.Errorf("the token is for workspace %q, which this server does not have", who.learner.Workspace)
	}
	return who, nil
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	for _, offered := range websocket.Subprotocols(r) {
		if token, ok := strings.CutPrefix(offered, "bearer."); ok {
			return token
		}
	}
	return ""
}

func writeProblem(w http.ResponseWriter, problem huma.StatusError) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.GetStatus())
	_ = json.NewEncoder(w).Encode(problem) // the client may have left
}
