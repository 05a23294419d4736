package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/demo"
	"github.com/sayso-voice/sayso/internal/memnet"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
)

const demoLinkLifetime = 30 * 24 * time.Hour

// ErrTerminated, as the cause of the end of Serve's context, has it drain first.
var ErrTerminated = errors.New("stopped by SIGTERM")

// Serve runs the server until ctx ends. It prints its address to out, with the
// demo's link and the set-up link where they apply.
func Serve(ctx context.Context, cfg config.Config, withDemo bool, out io.Writer, log *slog.Logger) error {
	var undo cleanups
	defer undo.run()

	listener, err := net.Listen("tcp", cfg.Listen)
	if err != nil {
		return fmt.Errorf("cannot listen for HTTP (choose another address with --listen): %w", err)
	}
	undo.add(func() { _ = listener.Close() })
	address := listener.Addr().(*net.TCPAddr).AddrPort()
	address = netip.AddrPortFrom(address.Addr().Unmap(), address.Port())

	options := Options{Log: log}
	options.WebRTC, err = media.NewWebRTC(media.WebRTCConfig{Host: cfg.WebRTC.MediaHost(address.Addr()), Port: cfg.WebRTC.Port, PublicAddresses: cfg.WebRTC.PublicAddresses, Log: log})
	if err != nil {
		return fmt.Errorf("cannot open the media port (choose another with webrtc.port or SAYSO_WEBRTC_PORT): %w", err)
	}
	undo.add(func() { _ = options.WebRTC.Close() })

	var partnerLink string
	if withDemo {
		if err := addDemo(&cfg, &options, &undo); err != nil {
			return err
		}
		if partnerLink, err = addPartner(&cfg, address, log, &undo); err != nil {
			return err
		}
	}
	app, err := New(ctx, cfg, options)
	if err != nil {
		return err
	}
	undo.add(app.Close)
	if err := app.serveMetrics(cfg.Metrics, log, &undo); err != nil {
		return err
	}
	if address.Addr().IsUnspecified() {
		address = netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	}
	cfg.Listen = address.String()
	served := listener
	if cfg.TLS.On() {
		if served, err = app.secure(listener, cfg, log, &undo); err != nil {
			return err
		}
	}
	failed := serveHTTP(served, app, log, &undo)
	undo.add(app.stopping.run) // before the listener stops, so that callers hear why their call ends

	direct := BaseURL(config.Config{Listen: cfg.Listen, TLS: cfg.TLS})
	fmt.Fprintf(out, "Sayso is listening on %s (media port %d)\n", direct, options.WebRTC.Port())
	if err := app.printSetupLink(ctx, out, BaseURL(cfg)); err != nil {
		return err
	}
	if withDemo {
		token, err := app.Tokens.Issue(auth.Learner{Workspace: DemoWorkspace, ID: "learner", Role: auth.RoleOwner}, demoLinkLifetime)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "\nSee the bubble on a partner's site:\n\n  %s\n\nOpen the demo:\n\n  %s/#token=%s\n\n", partnerLink, direct, token)
	}
	select {
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), ErrTerminated) {
			app.Drain(cfg.Drain)
		}
		return nil
	case err := <-failed:
		return err
	}
}

func serveHTTP(listener net.Listener, handler http.Handler, log *slog.Logger, undo *cleanups) <-chan error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn)}
	failed := make(chan error, 1)
	var serving sync.WaitGroup
	serving.Go(func() { failed <- server.Serve(listener) })
	undo.add(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = server.Shutdown(ctx)
		_ = server.Close()
		serving.Wait()
	})
	return failed
}

// DemoWorkspace is the workspace that --demo adds.
const DemoWorkspace = "demo"

// addDemo serves the study planner on an in-memory listener. It has no port, so
// nothing can reach its tools but through the gate, and the network guard stays shut.
func addDemo(cfg *config.Config, options *Options, undo *cleanups) error {
	if hasWorkspace(*cfg, DemoWorkspace) {
		return errors.New(`--demo adds a workspace named "demo", and the configuration already has one`)
	}
	planner, err := demo.NewPlanner(cfg.Data)
	if err != nil {
		return err
	}
	const url = "http://localhost/demo/planner" // mcp-go refuses other hosts on a loopback listener
	listener := memnet.Listen()
	serveHTTP(listener, planner, options.Log, undo)
	options.ConnectorDial = map[string]upstream.DialFunc{url: listener.Dial}
	cfg.Workspaces = append(slices.Clone(cfg.Workspaces), demo.Workspace(*cfg, url))
	return nil
}
