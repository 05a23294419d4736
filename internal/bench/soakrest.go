package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

const metricsToken = "the-soak-reads-the-metrics" //nolint:gosec // of a server on loopback that lasts one run

// metrics are a server's own figures, by series: a name and its labels.
type metrics map[string]float64

func (s *server) metrics(ctx context.Context) (metrics, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.url+"/metrics", nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+metricsToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	m := metrics{}
	for line := range strings.Lines(string(text)) {
		if cut := strings.LastIndexByte(line, ' '); cut > 0 && line[0] != '#' {
			m[line[:cut]], _ = strconv.ParseFloat(strings.TrimSpace(line[cut:]), 64) // the exposition format has a number there
		}
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the metrics were refused with HTTP %d", response.StatusCode)
	}
	return m, err
}

// sum adds up a metric's series whose labels contain label.
func (m metrics) sum(name, label string) (total float64) {
	for series, value := range m {
		if labels, ok := strings.CutPrefix(series, name+"{"); ok && strings.Contains(labels, label) {
			total += value
		}
	}
	return total
}

// rest is a server with nothing to do.
type rest struct {
	metrics
	heapMiB, residentMiB float64
}

// atRest waits until the server has let go of its last call, and has collected its garbage.
func (s *server) atRest(ctx context.Context) (r rest, err error) {
	const (
		patience    = time.Minute
		lingerTime  = 5 * time.Second // for connections that close after their call
		collections = 3               // the first may be under way, and a sync.Pool takes two to empty
		collected   = "go_gc_duration_seconds_count"
	)
	waitErr := fleet.Until(ctx, patience, "every conversation has ended", func() bool {
		r.metrics, err = s.metrics(ctx)
		return err != nil || r.sum("sayso_conversations", "")+r.sum("sayso_calls", "")+r.sum("sayso_cards_open", "") == 0
	})
	if err := errors.Join(waitErr, err); err != nil {
		return r, err
	}
	sleepUntil(ctx, time.Now().Add(lingerTime))
	// Nothing outside can order a collection, but answering for the metrics makes garbage, which brings one on.
	r.heapMiB = math.Inf(1)
	for enough := r.metrics[collected] + collections + 1; r.metrics[collected] < enough; {
		if r.metrics, err = s.metrics(ctx); err != nil {
			return r, err
		}
		r.heapMiB = min(r.heapMiB, r.metrics["go_memstats_heap_alloc_bytes"]/(1<<20))
	}
	u, err := s.usage()
	r.residentMiB = u.mib
	return r, err
}
