package main

import (
	"errors"
	"io"
	"maps"
	"strings"
	"testing"
	"time"
)

func TestSoakTellsBadRunsFromGood(t *testing.T) {
	before := rest{metrics{"go_goroutines": 20, "process_open_fds": 20, `sayso_card_seconds_count{outcome="expired"}`: 1}, 10, 100}
	good := func() *spell {
		p := newSpell(100, 3*time.Minute)
		p.samples = []metrics{{`sayso_calls{transport="webrtc"}`: 50, `sayso_calls{transport="websocket"}`: 49}}
		p.rest = rest{maps.Clone(before.metrics), 11, 110}
		for metric, labels := range map[string]string{"call_seconds_count": "hangup dropped", "card_seconds_count": "approved denied expired cancelled",
			"provider_failures_total": "dropped", "frames_total": "concealed"} {
			for label := range strings.FieldsSeq(labels) {
				p.rest.metrics["sayso_"+metric+`{outcome="`+label+`"}`]++
			}
		}
		for _, l := range []*loss{&p.up, &p.down} {
			l.packets.Store(100)
			l.lost.Store(5)
		}
		p.bargeIns.Store(1)
		p.slowReads.Store(1)
		p.runs = map[int64][]time.Time{}
		for card := range int64(3) {
			at := p.began.Add(time.Duration(card) * time.Minute)
			p.approved[card], p.runs[card] = at, []time.Time{at.Add(time.Millisecond)}
			p.timed("Reply", at, at.Add(time.Millisecond))
		}
		return p
	}
	for want, spoil := range map[string]func(*spell){
		"":                       func(*spell) {},
		"Goroutines: 26":         func(p *spell) { p.rest.metrics["go_goroutines"] = 26 },
		"Descriptors: 26":        func(p *spell) { p.rest.metrics["process_open_fds"] = 26 },
		"Descriptors: 0":         func(p *spell) { delete(p.rest.metrics, "process_open_fds") },
		"Live heap":              func(p *spell) { p.rest.heapMiB = 12.1 },
		"Resident memory":        func(p *spell) { p.rest.residentMiB = 126 },
		"Reply, p50 / p95 ms: 1": func(p *spell) { p.delays["Reply"][1][0] = 12 * time.Millisecond },
		"ms: none":               func(p *spell) { p.delays["Reply"] = [2][]time.Duration{{0}} },
		toolDelay:                func(p *spell) { p.runs[2][0] = p.runs[2][0].Add(time.Second) },
		"Calls at once, webrtc":  func(p *spell) { p.samples[0][`sayso_calls{transport="webrtc"}`] = 40 },
		"Cards expired: 0":       func(p *spell) { p.rest.metrics[`sayso_card_seconds_count{outcome="expired"}`] = 1 },
		"Slow readers":           func(p *spell) { p.slowReads.Store(0) },
		"going down":             func(p *spell) { p.down = loss{} },
		"card 7 ran without":     func(p *spell) { p.runs[7] = p.runs[1] },
		"card 1 ran without":     func(p *spell) { p.runs[1] = p.runs[0] },
		"ran 2 times":            func(p *spell) { p.runs[1] = append(p.runs[1], p.runs[2]...) },
		"did not run":            func(p *spell) { delete(p.runs, 1) },
		"a call failed":          func(p *spell) { p.fail(errors.New("a call failed")) },
	} {
		p := good()
		spoil(p)
		if err := errors.Join(report(io.Discard, p.findings(before)), p.faults()); (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
