package app

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/netip"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/demo"
	"github.com/sayso-voice/sayso/internal/lti"
	"github.com/sayso-voice/sayso/internal/sites"
	"github.com/sayso-voice/sayso/tools/netguard"
)

// openSites returns the service of course platforms, which holds that of partner sites.
func (a *App) openSites(ctx context.Context, cfg config.Config, options Options, key []byte) (*lti.Service, error) {
	service, err := sites.New(a.Engine, a.Vault, key, &sites.Keys{Guard: netguard.New(cfg.Network.Allow), Dial: options.Dial, Log: options.Log})
	if err != nil {
		return nil, err
	}
	return &lti.Service{DB: a.Engine.DB, Vault: a.Vault, Sites: service}, service.Declare(ctx, cfg.Workspaces)
}

// addPartner serves the demo's partner site, declares it in the workspace that
// addDemo added last, and returns its link. It signs tokens for anyone, so it is
// on loopback wherever the server listens.
func addPartner(cfg *config.Config, server netip.AddrPort, log *slog.Logger, undo *cleanups) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", fmt.Errorf("cannot listen for the demo's partner site: %w", err)
	}
	handler, site := demo.Partner(listener.Addr().String(), BaseURL(config.Config{Listen: server.String(), PublicURL: cfg.PublicURL, TLS: cfg.TLS}))
	serveHTTP(listener, handler, log, undo)
	cfg.Workspaces[len(cfg.Workspaces)-1].Sites = []config.Site{site}
	return site.Origins[0] + "/", nil
}
