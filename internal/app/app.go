// Package app builds a server from its configuration.
package app

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/pion/transport/v5"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/logs"
	"github.com/sayso-voice/sayso/internal/rates"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/outbound"
	"github.com/sayso-voice/sayso/tools/python"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/web"
	"github.com/sayso-voice/sayso/web/accountsapi"
	"github.com/sayso-voice/sayso/web/adminapi"
	"github.com/sayso-voice/sayso/web/auditapi"
	"github.com/sayso-voice/sayso/web/mcpapi"
	"github.com/sayso-voice/sayso/web/privacyapi"
	"github.com/sayso-voice/sayso/web/pythonapi"
	"github.com/sayso-voice/sayso/web/secretsapi"
	"github.com/sayso-voice/sayso/web/sitesapi"
	"github.com/sayso-voice/sayso/web/usageapi"
)

// Options are the parts of the outside world that the caller supplies.
type Options struct {
	Log *slog.Logger
	// WebRTC is the media port. Without one, calls use the WebSocket transport.
	WebRTC *media.WebRTC
	// Dial replaces the network for providers, models and connectors.
	Dial upstream.DialFunc
	// Packets replaces it for a provider's UDP.
	Packets transport.Net
	// ConnectorDial replaces it for the connector with a given URL, such as one that lives in this process.
	ConnectorDial map[string]upstream.DialFunc
	// PasswordCost replaces the work of hashing a password.
	PasswordCost accounts.Cost
	// Timing replaces how quickly nodes judge each other.
	Timing cluster.Timing
}

// App is a whole server but for its listeners.
type App struct {
	http.Handler
	Engine     *realtime.Engine
	Node       *cluster.Node
	Tokens     *auth.Tokens
	Accounts   *accounts.Service
	Vault      *vault.Vault
	Outbound   *outbound.Service
	Workspaces *workspaces.Service
	Python     *python.Service

	limiter *rates.Limiter
	mcp     *mcpapi.Server
	// stopping ends the conversations and live connections. Requests can be answered until cleanups.
	stopping, cleanups cleanups
}

// cleanups run last to first.
type cleanups []func()

func (c *cleanups) add(f func()) { *c = append(*c, f) }

func (c *cleanups) run() {
	for _, f := range slices.Backward(*c) {
		f()
	}
	*c = nil
}

// New opens the data folder, closes what a crash left open, and starts to reach the connectors.
func New(ctx context.Context, cfg config.Config, options Options) (_ *App, err error) {
	a := &App{}
	options.Log = logs.Guard(options.Log)
	defer func() {
		if err != nil {
			a.Close()
		}
	}()
	parts := realtime.Parts{Bus: &bus.Bus{}, Limits: cfg.Limits, Text: cascade.Text(), Log: options.Log}
	if parts.DB, err = store.Open(ctx, cfg.Store()); err != nil {
		return nil, err
	}
	parts.DB.ReportTo(options.Log)
	a.cleanups.add(func() { _ = parts.DB.Close() })
	key, err := loadKey(cfg, func() error { return vault.Opens(ctx, parts.DB, nil) })
	if err != nil {
		return nil, err
	}
	if a.Tokens, err = auth.NewTokens(key); err != nil {
		return nil, err
	}
	a.Node, err = cluster.New(ctx, cluster.Options{Config: cfg, Key: key, DB: parts.DB, Bus: parts.Bus, Timing: options.Timing, Log: options.Log})
	if err != nil {
		return nil, err
	}
	a.cleanups.add(a.Node.Close)
	parts.Approvals = approval.NewService(parts.DB, parts.Bus, cfg.Limits.PendingCards)
	parts.Node, parts.Approvals.Node = a.Node, a.Node
	parts.Gate = tools.NewGate(parts.DB, parts.Bus, parts.Approvals, cfg.Limits, options.Log)
	a.Node.OnOrphans(parts.Gate.Recover)
	a.serveManual(&options)
	if err := a.openWorkspaces(ctx, cfg, options, parts.DB, parts.Bus, key); err != nil {
		return nil, err
	}
	a.openCaps(cfg, &parts, key)
	if err := a.openPython(ctx, parts); err != nil {
		return nil, err
	}
	parts.Directory = a.Workspaces
	parts.Clock = media.NewClock()
	a.cleanups.add(parts.Clock.Close)
	if err := a.openObserver(ctx, cfg, options, &parts); err != nil {
		return nil, err
	}

	a.Engine = realtime.NewEngine(parts)
	a.Node.OnOrphans(a.Engine.CloseOrphans)
	a.openConnecting(parts)
	provider, err := a.openAccounts(ctx, cfg, options, key)
	if err != nil {
		return nil, err
	}
	tool, err := a.openSites(ctx, cfg, options, key)
	if err != nil {
		return nil, err
	}
	verify := a.Workspaces.Verifier(tool.Sites.Verifier(a.Accounts.Verifier(a.Tokens.Verify)))
	verifyMCP := a.Accounts.MCPVerifier(verify)
	server := web.New(web.Options{Engine: a.Engine, Verify: verify, VerifyMCP: verifyMCP, Lasts: a.Accounts.Lasts, WebRTC: options.WebRTC, TURN: cfg.WebRTC.TURN, PublicURL: cfg.PublicURL,
		AllowedOrigins: cfg.AllowedOrigins, TrustedProxies: cfg.TrustedProxies, Rates: cfg.Rates, Limiter: a.limiter, Log: options.Log})
	accountsapi.Mount(server.Router, a.Accounts, provider)
	adminapi.Mount(server.Router, a.Workspaces)
	secretsapi.Mount(server.Router, a.Outbound, verify)
	usageapi.Mount(server.Router, parts.Caps)
	pythonapi.Mount(server.Router, a.Python)
	auditapi.Mount(server.Router, a.Engine)
	privacyapi.Mount(server.Router, a.startPrivacy(ctx, cfg, options))
	sitesapi.Mount(server.Router, tool)
	a.mcp = mcpapi.Mount(server.Router, a.Engine, a.Workspaces, verifyMCP)
	a.Handler = a.observed(server, cfg.Metrics)
	a.stopping.add(server.Close)
	a.stopping.add(a.mcp.Wait)
	a.stopping.add(a.Engine.Close) // first, so that callers hear why their call ends
	a.stopping.add(a.mcp.Stop)
	if err := a.join(ctx, server); err != nil {
		return nil, err
	}
	return a, nil
}

// Close ends every call and releases everything. It may be called again.
func (a *App) Close() {
	a.stopping.run()
	a.cleanups.run()
}

// Drain moves the work under way to other nodes, if there are any. Close follows it.
func (a *App) Drain(grace time.Duration) { a.Engine.Drain(grace, a.mcp.Busy) }
