package accounts

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/rates"
)

func newAttempts() attempts { return attempts{rates.New(nil)} }

// allowed counts how many of n guesses are let through.
func allowed(a attempts, n int, guess func(i int) (email, address string)) (count int) {
	for i := range n {
		if errOf(a.take(guess(i))) == nil {
			count++
		}
	}
	return count
}

func TestGuessesAreLimited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAttempts()
		equal(t, "guesses from one IPv6 network", allowed(a, 99, func(i int) (string, string) { return "ada", fmt.Sprintf("2001:db8::%x", i) }), 10)
		refusal, _ := errors.AsType[*fault.Error](errOf(a.take("ada", "2001:db8::")))
		equal(t, "the wait", refusal.RetryAfter, time.Minute)
		equal(t, "further guesses from all over", allowed(a, 250, func(i int) (string, string) { return "ada", fmt.Sprint("192.0.2.", i) }), 140)
		time.Sleep(time.Minute)
		equal(t, "guesses a minute later", allowed(a, 99, func(i int) (string, string) { return "ada", fmt.Sprint("192.0.2.", i) }), 4)
		equal(t, "guesses at many accounts", allowed(newAttempts(), 2000, func(i int) (string, string) { return fmt.Sprint(i), home }), 1000)
	})
}

func TestAFewAddressesCannotLockAnEmailOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAttempts()
		for range 24 * 60 {
			allowed(a, 20, func(i int) (string, string) { return "ada", fmt.Sprint("203.0.113.", i) })
			allowed(a, 20, func(i int) (string, string) { return "ada", fmt.Sprintf("2001:db8:0:%x::1", i) })
			must(a.take("ada", home))() // her own password, which is right
			time.Sleep(time.Minute)
		}
	})
}

func TestAClassBehindOneAddressGetsIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newAttempts()
		equal(t, "mistyped addresses", allowed(a, 600, func(i int) (string, string) { return fmt.Sprint("slip", i), home }), 600)
		for range 5 { // all at once, and again after every break
			var refunds []func()
			for i := range 300 {
				refunds = append(refunds, must(a.take(fmt.Sprint(i), home)))
			}
			for _, refund := range refunds {
				refund()
			}
		}
	})
}

func TestHashingIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHasher("seed", Cost{MemoryKiB: 8, Passes: 1})
		for range cap(h.hashing) {
			h.hashing <- struct{}{}
		}
		ctx, leave := context.WithCancel(t.Context())
		var crowd sync.WaitGroup
		for range mostWaiting {
			crowd.Go(func() {
				if _, err := h.hash(ctx, "ada", password); !errors.Is(err, context.Canceled) {
					t.Errorf("a hash ran without a slot: %v", err)
				}
			})
		}
		synctest.Wait()
		refusal, _ := errors.AsType[*fault.Error](errOf(h.hash(ctx, "ada", password)))
		equal(t, "the refusal of one more", refusal.Kind, fault.Unavailable)
		leave()
		crowd.Wait()
		<-h.hashing
		equal(t, "two addresses share a hash", must(h.hash(t.Context(), "ada", password)) == must(h.hash(t.Context(), "bea", password)), false)
	})
}

func BenchmarkHash(b *testing.B) {
	h := newHasher("seed", Cost{})
	for b.Loop() {
		must(h.hash(b.Context(), "ada", password))
	}
}
