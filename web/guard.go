package web

import (
	"cmp"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/web/api"
)

// subprotocol is what a browser offers beside "bearer.<token>", so that the
// server has something other than the token to echo.
const subprotocol = "sayso.v1"

const bodyTime = 30 * time.Second

// ServeHTTP checks the origin, token and role that a path calls for, and then routes.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	// A page that could be framed could have its Approve button covered by something else.
	header.Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'self'")
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	scheme := "http://"
	if r.TLS != nil {
		scheme = "https://"
	}
	caller := api.Caller{BaseURL: cmp.Or(s.PublicURL, scheme+r.Host), Address: clientAddress(r, s.TrustedProxies)}
	if r.ContentLength != 0 {
		// A body held back would keep its token's rights after they were revoked.
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(bodyTime))
	}

	if strings.HasPrefix(r.URL.Path, api.Prefix) {
		header.Set("Cache-Control", "no-store")
		if origin := r.Header.Get("Origin"); origin != "" {
			if !s.allows(origin, r.Host) {
				s.Router.Refuse(w, fault.New(fault.Forbidden, "the origin %q is not in allowed_origins", origin))
				return
			}
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Expose-Headers", "Retry-After")
			header.Add("Vary", "Origin")
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Methods", "GET, POST, PUT, PATCH, DELETE")
				header.Set("Access-Control-Allow-Headers", "Authorization, Content-Type")
				if r.URL.Path == api.MCPPath { // MCP names some of its headers after a tool's arguments
					header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
				}
				header.Set("Access-Control-Max-Age", "600")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		}
		refusal := s.admit(r, &caller)
		if err := cmp.Or(s.throttle(r, caller), refusal); err != nil {
			s.Router.Refuse(w, err)
			return
		}
	} else if readsDatabase(r.URL.Path) {
		if err := s.throttle(r, caller); err != nil {
			s.Router.Refuse(w, err)
			return
		}
	}
	s.Router.Mux.ServeHTTP(w, r.WithContext(api.WithCaller(r.Context(), caller)))
}

// clientAddress is the nearest hop that is not a trusted proxy. Hops beyond it are the client's own word.
func clientAddress(r *http.Request, trusted []netip.Prefix) string {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	address := peer.Addr().Unmap()
	for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values("X-Forwarded-For"), ","), ",")) {
		before, err := netip.ParseAddr(strings.TrimSpace(hop))
		if err != nil || !slices.ContainsFunc(trusted, func(proxy netip.Prefix) bool { return proxy.Contains(address) }) {
			break
		}
		address = before.Unmap()
	}
	return address.String()
}

func (s *Server) allows(origin, host string) bool {
	return s.isOwn(origin, host) || slices.Contains(s.AllowedOrigins, strings.ToLower(origin))
}

func (s *Server) isOwn(origin, host string) bool {
	parsed, err := url.Parse(origin)
	return err == nil && strings.EqualFold(parsed.Host, host) || origin == s.PublicURL
}

// admit fills in who the caller is, or says why they may not go on.
func (s *Server) admit(r *http.Request, caller *api.Caller) (err error) {
	if limit := s.Engine.Limits.RequestBody; r.ContentLength > int64(limit) {
		return fault.New(fault.TooLarge, "the limit of a request body is %v", limit)
	}
	if !api.NeedsToken(r.URL.Path) {
		return nil
	}
	if caller.Token = bearerToken(r); caller.Token == "" {
		return fault.New(fault.Unauthorized, "the request has no %q header", "Authorization: Bearer")
	}
	verify := s.Verify
	if r.URL.Path == api.MCPPath {
		verify = s.VerifyMCP
	}
	if caller.Learner, caller.Expires, err = verify(r.Context(), caller.Token); err != nil {
		return err
	}
	if origin := r.Header.Get("Origin"); caller.Learner.Site != "" && origin != "" && !s.isOwn(origin, r.Host) {
		return fault.New(fault.Forbidden, "a site's token works only in this server's own pages")
	}
	if !s.Engine.Directory.HasWorkspace(caller.Learner.Workspace) {
		return fault.New(fault.Unauthorized, "the token is for workspace %q, which this server does not have", caller.Learner.Workspace)
	}
	if strings.HasPrefix(r.URL.Path, api.AdminPrefix) && !caller.Learner.Role.Administers() {
		return fault.New(fault.Forbidden, "only an admin or owner of the workspace may do this")
	}
	return nil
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
