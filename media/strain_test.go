package media

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyLastingLatenessIsAnOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := NewClock()
		defer clock.Close()
		var work, pause atomic.Int64 // the time that each tick takes, and that the next one does
		for i := range fewStreams {
			s := NewStream(clock)
			defer s.Close()
			if i == 0 {
				s.Listen(16000, func([]int16) {
					s.mic.lull.quiet = 0 // so that every tick comes here
					time.Sleep(time.Duration(work.Swap(0) + pause.Swap(0)))
				})
			}
		}
		for _, step := range []struct {
			what              string
			work, pause, time time.Duration
			want              bool
		}{
			{"a long pause", 0, 20 * time.Second, 21 * time.Second, false},
			{"a busy spell", 45 * time.Millisecond, 0, 6 * time.Second, false},
			{"a rest", 0, 0, 10 * time.Second, false},
			{"lasting lateness", 45 * time.Millisecond, 0, 16 * time.Second, true},
			{"one good second", 0, 0, time.Second, true},
			{"recovery", 0, 0, 5 * time.Second, false},
		} {
			pause.Store(int64(step.pause))
			for end := time.Now().Add(step.time); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
				work.Store(int64(step.work))
			}
			if got := clock.Overloaded(); got != step.want {
				t.Errorf("after %s, overloaded is %v", step.what, got)
			}
		}
		work.Store(0)
		time.Sleep(time.Second)
	})
}
