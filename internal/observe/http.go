package observe

import (
	"bufio"
	"cmp"
	"context"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

// traced are the routes that get a span: those that run a tool or end a card.
var traced = map[string]bool{"POST /v1/mcp": true, "POST /v1/approvals/{id}/decision": true, "POST /v1/approvals/{id}/answer": true}

// HTTP counts next's responses by the pattern that they have in routes.
func (o *Observer) HTTP(next http.Handler, routes *http.ServeMux) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, route := routes.Handler(r)
		if !strings.Contains(route, " ") { // no pattern, or for some redirects the client's own path
			route = "other"
		}
		answer := &response{ResponseWriter: w, observer: o, route: route, began: time.Now()}
		if traced[route] {
			// A caller's trace is linked, not joined, so that a stranger does not decide what is sampled.
			theirs := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), propagation.HeaderCarrier(r.Header)))
			_, span := o.tracer.Start(context.Background(), route, trace.WithSpanKind(trace.SpanKindServer),
				trace.WithLinks(trace.Link{SpanContext: theirs.WithTraceState(trace.TraceState{})}))
			defer answer.endSpan(span, r.URL.Path)
			r = r.WithContext(context.WithValue(r.Context(), scopeKey{}, request{span}))
		}
		next.ServeHTTP(answer, r)
		answer.begin(http.StatusOK)
	})
}

// request is the scope of a tool that is called over HTTP.
type request struct{ span trace.Span }

func (r request) inside() (trace.Span, *recording) { return r.span, nil }

// response is counted when it begins, since a socket or a stream may last for hours.
type response struct {
	http.ResponseWriter
	observer *Observer
	route    string
	began    time.Time
	status   int
}

func (r *response) begin(status int) {
	if r.status == 0 {
		r.status = status
		r.observer.requests.WithLabelValues(r.route, strconv.Itoa(status)).Inc()
		r.observer.requestDuration.WithLabelValues(r.route).Observe(time.Since(r.began).Seconds())
	}
}

func (r *response) endSpan(span trace.Span, path string) {
	status := cmp.Or(r.status, http.StatusInternalServerError) // the handler panicked
	span.SetAttributes(attribute.Int("http.response.status_code", status))
	// Only a card that was found has an id that the server made.
	if rest, ok := strings.CutPrefix(path, "/v1/approvals/"); ok && status == http.StatusOK {
		id, _, _ := strings.Cut(rest, "/")
		span.SetAttributes(attribute.String(approvalID, id))
	}
	endSpan(span, http.StatusText(status), status >= http.StatusInternalServerError)
}

func (r *response) WriteHeader(status int) {
	if status >= http.StatusOK {
		r.begin(status)
	}
	r.ResponseWriter.WriteHeader(status)
}

func (r *response) Write(p []byte) (int, error) {
	r.begin(http.StatusOK)
	return r.ResponseWriter.Write(p)
}

func (r *response) FlushError() error {
	r.begin(http.StatusOK)
	return http.NewResponseController(r.ResponseWriter).Flush()
}

func (r *response) Flush() { _ = r.FlushError() }

func (r *response) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(r.ResponseWriter).Hijack()
	if err == nil {
		r.begin(http.StatusSwitchingProtocols)
	}
	return conn, buffers, err
}

func (r *response) Unwrap() http.ResponseWriter { return r.ResponseWriter }
