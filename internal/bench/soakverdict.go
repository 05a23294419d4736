package main

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

// What a soak may leave behind, and how much slower its end may be than its start.
const (
	spareGoroutines, spareDescriptors = 5, 5
	spareHeapMiB, spareResidentShare  = 2, 0.25
	spareDelay                        = 10 * time.Millisecond
)

const toolDelay = "Approval to the tool's request"

func replyDelay(transport string, stays bool) string {
	return fmt.Sprintf("Reply, %s, %s calls", transport, map[bool]string{false: "short", true: "long"}[stays])
}

// spell is the record of one stretch of calls.
type spell struct {
	calls  int
	began  time.Time
	length time.Duration

	up, down            loss
	bargeIns, slowReads atomic.Int64

	// Owned by hold.
	samples []metrics // while the calls go on
	rest    rest      // after them
	runs    map[int64][]time.Time

	mu       sync.Mutex
	approved map[int64]time.Time           // just before the click, by the card's number
	delays   map[string][2][]time.Duration // in the first and the last third
	failures []error
}

func newSpell(calls int, length time.Duration) *spell {
	return &spell{calls: calls, began: time.Now(), length: length, approved: map[int64]time.Time{}, delays: map[string][2][]time.Duration{}}
}

func (p *spell) left() time.Duration { return p.length - time.Since(p.began) }

func (p *spell) fail(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil {
		p.failures = append(p.failures, err)
	}
}

func (p *spell) approving(card int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.approved[card] = time.Now()
}

func (p *spell) timed(what string, from, to time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if third := 3 * from.Sub(p.began) / p.length; third == 0 || third == 2 {
		ends := p.delays[what]
		ends[third/2] = append(ends[third/2], to.Sub(from))
		p.delays[what] = ends
	}
}

// loss is one direction of all the WebRTC calls.
type loss struct{ packets, lost atomic.Int64 }

func (l *loss) lose() bool {
	lost := rand.N(100) < lossPercent
	if l.packets.Add(1); lost {
		l.lost.Add(1)
	}
	return lost
}

func (l *loss) percent() float64 { return 100 * float64(l.lost.Load()) / float64(l.packets.Load()) }

// faults gives the first few calls that failed and tools that ran wrongly. The MCP server's own log is the evidence.
func (p *spell) faults() error {
	var all []error
	for card, runs := range p.runs {
		if clicked, ok := p.approved[card]; !ok || runs[0].Before(clicked) {
			all = append(all, fmt.Errorf("the tool of card %d ran without approval", card))
		} else if len(runs) > 1 {
			all = append(all, fmt.Errorf("the tool of card %d ran %d times", card, len(runs)))
		}
	}
	for card := range p.approved {
		if p.runs[card] == nil {
			all = append(all, fmt.Errorf("the tool of card %d was approved and did not run", card))
		}
	}
	return fleet.FirstFew(append(all, p.failures...))
}

// finding is a row of the soak's table.
type finding struct {
	name, before, after, needed string
	good                        bool
}

// findings compares the spell's end with the rest that came before it.
func (p *spell) findings(before rest) (all []finding) {
	returns := func(name string, digits int, from, to, spare float64) {
		show := func(n float64) string { return fmt.Sprintf("%.*f", digits, n) }
		all = append(all, finding{name, show(from), show(to), "at most " + show(from+spare), from > 0 && to > 0 && to <= from+spare})
	}
	returns("Goroutines", 0, before.metrics["go_goroutines"], p.rest.metrics["go_goroutines"], spareGoroutines)
	returns("Descriptors", 0, before.metrics["process_open_fds"], p.rest.metrics["process_open_fds"], spareDescriptors)
	returns("Live heap, MiB", 1, before.heapMiB, p.rest.heapMiB, spareHeapMiB)
	returns("Resident memory, MiB", 0, before.residentMiB, p.rest.residentMiB, spareResidentShare*before.residentMiB)
	return slices.Concat(all, p.drifts(), p.troubles(before))
}

func (p *spell) drifts() (all []finding) {
	for card, runs := range p.runs {
		if clicked, ok := p.approved[card]; ok {
			p.timed(toolDelay, clicked, runs[0])
		}
	}
	const columns = ", p50 / p95 ms"
	for _, name := range slices.Sorted(maps.Keys(p.delays)) {
		first, last := p.delays[name][0], p.delays[name][1]
		row := finding{name: name + columns, before: spread(first, 95), after: spread(last, 95), needed: fmt.Sprint("p50 within +", spareDelay)}
		row.good = len(first) > 0 && len(last) > 0 && last[len(last)/2] <= first[len(first)/2]+spareDelay // spread has sorted them
		all = append(all, row)
	}
	return all
}

// troubles are counted by the server wherever it knows of them.
func (p *spell) troubles(before rest) (all []finding) {
	reaches := func(name string, digits int, n, least float64) {
		all = append(all, finding{name, "", fmt.Sprintf("%.*f", digits, n), fmt.Sprintf("at least %.*f", digits, least), n >= least})
	}
	counted := func(name, metric, label string) {
		reaches(name, 0, p.rest.sum(metric, label)-before.sum(metric, label), 1)
	}
	for _, transport := range soakTransports {
		var live float64
		for _, sample := range p.samples {
			live += sample.sum("sayso_calls", transport) / float64(len(p.samples))
		}
		reaches("Calls at once, "+transport+", on average", 1, live, 0.95*float64(p.calls/2))
	}
	counted("Calls hung up", "sayso_call_seconds_count", "hangup")
	counted("Calls abandoned", "sayso_call_seconds_count", "dropped")
	for _, outcome := range []string{"approved", "denied", "expired", "cancelled"} {
		counted("Cards "+outcome, "sayso_card_seconds_count", outcome)
	}
	reaches("Tools run", 0, float64(len(p.runs)), 1)
	reaches("Barge-ins", 0, float64(p.bargeIns.Load()), 1)
	reaches("Slow readers that held up speech", 0, float64(p.slowReads.Load()), 1)
	counted("Provider drops", "sayso_provider_failures_total", "dropped")
	reaches("Packets lost going up, %", 1, p.up.percent(), lossPercent-1)
	reaches("Packets lost going down, %", 1, p.down.percent(), lossPercent-1)
	counted("Frames concealed", "sayso_frames_total", "concealed")
	return all
}

// report prints the findings, and fails if one is not good.
func report(w io.Writer, findings []finding) (err error) {
	const row = "| %-46v | %13v | %13v | %-16v | %-4v |\n"
	fmt.Fprintf(w, "\n"+row, "", "Before", "After", "Needed", "")
	fmt.Fprintf(w, row, "---", "---", "---", "---", "---")
	for _, f := range findings {
		verdict := "ok"
		if !f.good {
			verdict, err = "FAIL", errors.Join(err, fmt.Errorf("%s: %s, where it must be %s", f.name, f.after, f.needed))
		}
		fmt.Fprintf(w, row, f.name, f.before, f.after, f.needed, verdict)
	}
	return err
}
