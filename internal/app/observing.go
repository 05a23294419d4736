package app

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/observe"
	"github.com/sayso-voice/sayso/internal/observe/otlp"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web"
	"github.com/sayso-voice/sayso/web/timelineapi"
)

const metricsPath = "/metrics"

// openObserver sets parts.Observer, and has the gate and the clock report to it.
func (a *App) openObserver(ctx context.Context, cfg config.Config, options Options, parts *realtime.Parts) error {
	traces, flush, err := otlp.Open(ctx, cfg.Traces, a.Node.ID(), options.Dial, options.Log)
	if err != nil {
		return fmt.Errorf("cannot export traces: %w", err)
	}
	a.cleanups.add(flush)
	parts.Observer = observe.New(parts.DB, a.Node, traces, options.Log)
	a.cleanups.add(parts.Observer.Close)
	parts.Gate.Watch, parts.Clock.OnLate = parts.Observer.Tool, parts.Observer.ClockLate
	return nil
}

// observed is server with its requests counted, and with the metrics if a token is all that guards them.
func (a *App) observed(server *web.Server, settings config.Metrics) http.Handler {
	observer := a.Engine.Observer
	timelineapi.Mount(server.Router, observer)
	server.Router.OnRefusal = observer.Refused
	if settings.Token != "" && settings.Listen == "" {
		server.Router.Mux.Handle("GET "+metricsPath, observer.Metrics(settings.Token))
	}
	return observer.HTTP(server, server.Router.Mux)
}

// serveMetrics opens their own listener, if they have one.
func (a *App) serveMetrics(settings config.Metrics, log *slog.Logger, undo *cleanups) error {
	if settings.Listen == "" {
		return nil
	}
	listener, err := net.Listen("tcp", settings.Listen)
	if err != nil {
		return fmt.Errorf("cannot listen for metrics (choose another address with metrics.listen): %w", err)
	}
	routes := http.NewServeMux()
	routes.Handle("GET "+metricsPath, a.Engine.Observer.Metrics(settings.Token))
	serveHTTP(listener, routes, log, undo)
	log.Info("serving metrics", "address", listener.Addr().String())
	return nil
}
