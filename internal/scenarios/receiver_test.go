package scenarios

import (
	"encoding/hex"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/observe"
)

// marked is in all that must stay out of logs, metrics, spans and timelines.
const marked = "XYZZY"

const metricsToken = "a-long-token-" + marked

// receiver takes a scene's spans over OTLP.
type receiver struct {
	raw   lockedBuffer
	mu    sync.Mutex
	spans []*tracepb.Span
}

func (r *receiver) join(s *scene) {
	address := s.network.Serve(s, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		var export collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &export); err != nil || request.URL.Path != "/v1/traces" || request.Header.Get("X-Key") != marked {
			s.Errorf("the receiver got %s with %v: %v", request.URL, request.Header, err)
		}
		_, _ = r.raw.Write(body)
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, resource := range export.GetResourceSpans() {
			for _, scope := range resource.GetScopeSpans() {
				r.spans = append(r.spans, scope.GetSpans()...)
			}
		}
	}))
	s.cfg.Traces = config.Traces{URL: "http://" + address, Headers: map[string]string{"X-Key": marked}}
	s.cfg.Metrics.Token = metricsToken
}

func attributeOf(span *tracepb.Span, key string) string {
	for _, attribute := range span.GetAttributes() {
		if attribute.GetKey() == key {
			return attribute.GetValue().GetStringValue()
		}
	}
	return ""
}

// find returns the spans whose ancestry and outcome read like "call > turn > tool: succeeded".
func (r *receiver) find(s *scene, path string, want int) (found []*tracepb.Span) {
	s.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	byID := map[string]*tracepb.Span{}
	for _, span := range r.spans {
		byID[hex.EncodeToString(slices.Concat(span.GetTraceId(), span.GetSpanId()))] = span
	}
	var all []string
	for _, span := range r.spans {
		var names []string
		for at := span; at != nil; at = byID[hex.EncodeToString(slices.Concat(at.GetTraceId(), at.GetParentSpanId()))] {
			names = slices.Insert(names, 0, at.GetName())
		}
		if all = append(all, strings.Join(names, " > ")+": "+attributeOf(span, "sayso.outcome")); all[len(all)-1] == path {
			found = append(found, span)
		}
	}
	if len(found) != want {
		s.Fatalf("%d spans are %q, want %d, among\n%s", len(found), path, want, strings.Join(all, "\n"))
	}
	return found
}

func (s *scene) scrape() string {
	return responseText(s.request(http.MethodGet, "/metrics", "", "Authorization", "Bearer "+metricsToken))
}

func (s *scene) metric(scraped, series string) float64 {
	s.Helper()
	match := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(scraped)
	if match == nil {
		s.Fatalf("there is no %s among\n%s", series, strings.Join(regexp.MustCompile(`(?m)^sayso_\w*[^t{](\{| ).*|^sayso_\w+_count.*`).FindAllString(scraped, -1), "\n"))
	}
	value, err := strconv.ParseFloat(match[1], 64)
	s.check(err)
	return value
}

func (s *scene) wantMetrics(want map[string]float64) {
	s.Helper()
	scraped := s.scrape()
	for series, value := range want {
		equal(s, series, s.metric(scraped, series), value)
	}
}

func (p *person) timeline(id string) (t observe.CallTimeline) {
	p.must("GET", "/v1/admin/timelines/"+id, nil, &t)
	return t
}

// story is a timeline's marks of some kinds, each as "kind name outcome".
func story(t observe.CallTimeline, kinds ...string) string {
	var told []string
	for _, m := range t.Marks {
		if slices.Contains(kinds, string(m.Kind)) {
			told = append(told, strings.TrimSpace(string(m.Kind)+" "+m.Name+" "+m.Outcome))
		}
	}
	return strings.Join(told, "; ")
}
