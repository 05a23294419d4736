// Package otlp sends spans to an OpenTelemetry receiver. It is apart from observe
// so that only the whole server links the SDK.
package otlp

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"regexp"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// flushTime bounds what a receiver that is away adds to a shutdown.
const flushTime = 3 * time.Second

// Open returns where to make spans, and a function that sends the last of them.
// Spans wait in a bounded queue, and past it are dropped. dial, if set, replaces the network.
func Open(ctx context.Context, settings config.Traces, node string, dial upstream.DialFunc, log *slog.Logger) (_ trace.TracerProvider, flush func(), _ error) {
	if settings.URL == "" {
		return noop.NewTracerProvider(), func() {}, nil
	}
	address, err := url.Parse(settings.URL)
	if err != nil {
		return nil, nil, err
	}
	address.Path = cmp.Or(address.Path, config.TracesPath)
	options := []otlptracehttp.Option{otlptracehttp.WithEndpointURL(address.String())}
	if len(settings.Headers) > 0 {
		options = append(options, otlptracehttp.WithHeaders(settings.Headers))
	}
	if dial != nil {
		options = append(options, otlptracehttp.WithHTTPClient(&http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}))
	}
	self, err := resource.New(ctx, resource.WithAttributes(attribute.String("service.name", "sayso"), attribute.String("service.instance.id", node)),
		resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		log.Warn("part of OTEL_RESOURCE_ATTRIBUTES is left out, since it is not name=value")
	}
	client, err := otlptracehttp.New(ctx, options...)
	if err != nil {
		return nil, nil, err
	}
	patient, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	provider := sdk.NewTracerProvider(sdk.WithResource(self), sdk.WithBatcher(&exporter{SpanExporter: client, patient: patient, log: log}))
	return provider, func() {
		defer giveUp()
		defer time.AfterFunc(flushTime, giveUp).Stop()
		_ = provider.Shutdown(context.WithoutCancel(ctx)) // the exporter has logged any failure
	}, nil
}

// exporter logs an outage once, without the receiver's own words, which may repeat a header.
type exporter struct {
	sdk.SpanExporter
	patient context.Context
	log     *slog.Logger
	failing atomic.Bool
}

var refusal = regexp.MustCompile(`failed to send to \S+: (\d{3}) `)

func (e *exporter) ExportSpans(ctx context.Context, spans []sdk.ReadOnlySpan) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.patient, cancel)()
	err := e.SpanExporter.ExportSpans(ctx, spans)
	switch wasFailing := e.failing.Swap(err != nil); {
	case err == nil && wasFailing:
		e.log.Info("traces are being exported again")
	case err != nil && !wasFailing:
		cause := cmp.Or(upstream.Gist(err.Error()), "the receiver did not take them")
		if status := refusal.FindStringSubmatch(err.Error()); status != nil {
			cause = "HTTP " + status[1]
		}
		e.log.Warn("spans are dropped, since they cannot be exported", "cause", cause)
	}
	return nil
}
