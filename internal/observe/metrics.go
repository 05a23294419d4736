package observe

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/store"
)

// Bucket bounds, in seconds.
var (
	clockBuckets   = []float64{.001, .002, .005, .01, .02, .05, .1, .25, 1}
	requestBuckets = []float64{.005, .025, .1, .5, 2.5, 10}
	replyBuckets   = []float64{.05, .1, .25, .5, .75, 1, 1.5, 2, 3, 5, 10, 30}
	humanBuckets   = []float64{1, 2.5, 5, 10, 20, 45, 90, 180, 600}
	lengthBuckets  = []float64{5, 15, 60, 180, 600, 1800, 3600, 7200}
)

// metrics are a server's own. Every label's values come from the code or the operator's configuration.
type metrics struct {
	registry *prometheus.Registry

	live, transports, cardsOpen                               *prometheus.GaugeVec
	frames, failures, failovers, refusals, requests           *prometheus.CounterVec
	callLengths, agents, turns, cards, tools, requestDuration *prometheus.HistogramVec
	setUp, firstSound, lateness                               prometheus.Observer
}

func newMetrics(db *store.DB, node *cluster.Node) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		collectors.NewDBStatsCollector(db.DB, "read"))
	own := promauto.With(prometheus.WrapRegistererWithPrefix("sayso_", registry))
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return own.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return own.NewCounterVec(prometheus.CounterOpts{Name: name + "_total", Help: help}, labels)
	}
	seconds := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return own.NewHistogramVec(prometheus.HistogramOpts{Name: name + "_seconds", Help: help, Buckets: buckets}, labels)
	}
	health := func(name, help string, up func() bool) {
		own.NewGaugeFunc(prometheus.GaugeOpts{Name: name + "_up", Help: help}, func() float64 {
			if up() {
				return 1
			}
			return 0
		})
	}
	health("database", "Whether the database answers within a second.", func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		return node.InTouch() && db.Ready(ctx) == nil
	})
	if node.Several() {
		health("redis", "Whether Redis is connected.", node.RedisUp)
	}
	m := &metrics{
		registry:        registry,
		live:            gauge("conversations", "Conversations under way.", "kind"),
		transports:      gauge("calls", "Live calls.", "transport"),
		cardsOpen:       gauge("cards_open", "Cards that wait for a learner.", "kind"),
		frames:          counter("frames", "Audio frames from and to callers.", "fate"),
		failures:        counter("provider_failures", "Failures of voice providers and text models.", "provider", "cause"),
		failovers:       counter("provider_failovers", "Moves to the next voice provider or text model.", "kind"),
		refusals:        counter("refusals", "Requests refused, and calls or replies cut short, by a cap or a limit.", "cap"),
		requests:        counter("http_requests", "HTTP requests answered.", "route", "status"),
		requestDuration: seconds("http_response", "Time until a response began.", requestBuckets, "route"),
		callLengths:     seconds("call", "Length of the calls that have ended.", lengthBuckets, "transport", "reason"),
		agents:          seconds("agent", "Time that agents worked on a task.", lengthBuckets, "outcome"),
		turns:           seconds("turn_delay", "From the end of a learner's turn to the reply's first sound or word, or a card.", replyBuckets, "mode"),
		cards:           seconds("card", "Time that cards were open.", humanBuckets, "kind", "outcome"),
		tools:           seconds("tool", "Time that tools ran; zero for one that was not run.", replyBuckets, "outcome"),
		setUp:           seconds("call_setup", "From placing a call until its transport and provider are connected.", replyBuckets).WithLabelValues(),
		firstSound:      seconds("first_sound", "A call's wait for its first sound.", replyBuckets).WithLabelValues(),
		lateness:        seconds("clock_lateness", "The media clock's worst lateness in each second.", clockBuckets).WithLabelValues(),
	}
	// An alert on a rise needs the series to be there before it.
	for _, fate := range []string{"received", "sent", "concealed", "dropped"} {
		m.frames.WithLabelValues(fate)
	}
	for _, kind := range []Kind{Call, Reply, Agent} {
		m.live.WithLabelValues(string(kind))
	}
	m.failovers.WithLabelValues("voice")
	m.failovers.WithLabelValues("model")
	return m
}

// Metrics serves them in Prometheus's format, to anyone or, if token is set, to its bearer.
func (o *Observer) Metrics(token string) http.Handler {
	serve := promhttp.HandlerFor(o.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
	want := sha256.Sum256([]byte(token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimSpace(given)))
		if token != "" && (!strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(got[:], want[:]) != 1) {
			w.Header().Set("Www-Authenticate", "Bearer")
			http.Error(w, "send metrics.token as a bearer token", http.StatusUnauthorized)
			return
		}
		w.Header().Set("Cache-Control", "no-store")
		serve.ServeHTTP(w, r)
	})
}
