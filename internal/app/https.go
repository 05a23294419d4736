package app

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"github.com/sayso-voice/sayso/internal/certs"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/socket"
)

// secure puts TLS on listener, and serves tls.redirect if that is set.
func (a *App) secure(listener net.Listener, cfg config.Config, log *slog.Logger, undo *cleanups) (_ net.Listener, err error) {
	var settings *tls.Config
	var plain http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// An API client is told, not redirected: it has just sent its token in the clear.
		if r.Method != http.MethodGet && r.Method != http.MethodHead || r.Header.Get("Authorization") != "" {
			http.Error(w, "Use "+BaseURL(cfg), http.StatusBadRequest)
			return
		}
		http.Redirect(w, r, BaseURL(cfg)+r.URL.RequestURI(), http.StatusFound) //nolint:gosec // the host is our own
	})
	if cfg.TLS.Certificate != "" {
		if settings, err = certs.FromFiles(cfg.TLS.Certificate, cfg.TLS.Key, log); err != nil {
			return nil, err
		}
		settings.NextProtos = []string{"h2", "http/1.1"}
	} else {
		manager := certs.FromACME(cfg.TLS.ACME, a.Engine.DB, a.Vault)
		if settings = manager.TLSConfig(); cfg.TLS.Redirect != "" {
			plain = manager.HTTPHandler(plain)
		}
	}
	if cfg.TLS.Redirect != "" {
		redirects, err := net.Listen("tcp", cfg.TLS.Redirect)
		if err != nil {
			return nil, fmt.Errorf("cannot listen on tls.redirect: %w", err)
		}
		serveHTTP(redirects, plain, log, undo)
	}
	return socket.Secure(listener, settings), nil
}
