package rates

import (
	"strconv"
	"testing"
	"testing/synctest"
	"time"
)

var hourly = Rule{Name: "hourly", Burst: 3, Every: time.Hour}

func granted(l *Limiter, tries int, claims ...Claim) (n int) {
	for range tries {
		if _, wait := l.Take(claims...); wait == 0 {
			n++
		}
	}
	return n
}

func TestAllOrNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, narrow, wide := New(nil), Claim{hourly, "ada"}, Claim{PerMinute("wide", 10), "school"}
		if got := [2]int{granted(l, 50, wide, narrow), granted(l, 50, wide)}; got != [2]int{3, 7} {
			t.Errorf("granted %v", got)
		}
		if refused, wait := l.Take(wide, narrow); refused != narrow || wait != time.Hour {
			t.Errorf("%v must wait %v", refused, wait)
		}
		l.Refund(narrow)
		time.Sleep(time.Hour)
		if got := granted(l, 50, narrow); got != 2 {
			t.Errorf("granted %d after a refund and an hour", got)
		}
	})
}

func TestAFloodOfKeysIsBoundedAndFreesNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := New(nil)
		granted(l, 3, Claim{hourly, "ada"})
		for i := range mostKeys + 1000 {
			l.Take(Claim{hourly, strconv.Itoa(i)})
		}
		keys := l.tables[hourly.Name].whole
		if len(keys) != mostKeys || granted(l, 1, Claim{hourly, "ada"}) > 0 || granted(l, 9, Claim{hourly, "late"}) > 3 {
			t.Errorf("%d keys are kept, or a limit was lost", len(keys))
		}
		time.Sleep(4 * time.Hour)
		if l.Take(Claim{hourly, "ada"}); len(keys) != 1 {
			t.Errorf("%d keys are kept when one is in use", len(keys))
		}
	})
}

func BenchmarkTake(b *testing.B) {
	l, rule := New(nil), Rule{Name: "wide", Burst: 1 << 30, Every: time.Nanosecond}
	for b.Loop() {
		l.Take(Claim{rule, "192.0.2.1"}, Claim{rule, "ada"})
	}
}
