package observe

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/trace/noop"

	"github.com/sayso-voice/sayso/media"
)

func TestLossIsMergedAndCrowdsNothingOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var stats media.Stats
		r := (&Observer{calls: map[string]*recording{}}).record(Subject{Frames: func() media.Stats { return stats }}, noop.Span{})
		lose := func(perSecond ...int64) {
			for _, frames := range perSecond {
				time.Sleep(tick)
				stats.Concealed += frames
				r.sample()
			}
		}
		lose(0, 2, 0, 3, 0, 0, 0, 4)
		const want = `[{"kind":"loss","start_ms":1000,"end_ms":4000,"frames":5},{"kind":"loss","start_ms":7000,"end_ms":8000,"frames":4}]`
		if got, _ := json.Marshal(r.snapshot().Marks); string(got) != want {
			t.Errorf("got %s", got)
		}

		for range mostOfAKind {
			lose(0, 0, 0, 1)
		}
		tool := r.open(toolMark, "slow")
		r.end("hangup")
		r.open(toolMark, "too late").close("succeeded")
		tool.close("unknown")
		got := r.snapshot()
		last, _ := json.Marshal(got.Marks[mostOfAKind:])
		if got.LeftOut != 2 || got.Concealed != 9+mostOfAKind || len(got.Marks) != mostOfAKind+1 || !strings.Contains(string(last), "unknown") {
			t.Errorf("got %+v, ending in %s", got.CallSummary, last)
		}
	})
}
