package accounts

import (
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
)

// allowances are how many guesses may be made at once, and how soon each comes back.
var allowances = [...]struct {
	burst int
	every time.Duration
}{
	{10, time.Minute},              // at one email from one address, so a guesser shuts out only themselves
	{50, 30 * time.Second},         // at one email from anywhere
	{1000, 500 * time.Millisecond}, // from one address, which a whole school may share
}

// attempts limits guesses at passwords. Keys are hashed into tables of fixed size,
// so memory never grows and a flood of new keys cannot push an old one out. Keys
// that collide share an allowance.
type attempts struct {
	seed  maphash.Seed
	start time.Time

	mu sync.Mutex
	// whole is when, since start, each allowance is whole again.
	whole [len(allowances)][1 << 14]time.Duration
}

func newAttempts() *attempts { return &attempts{seed: maphash.MakeSeed(), start: time.Now()} }

// take counts a guess before it is checked, so that guesses made together cannot
// all slip through. A guess that proves right is given back with refund.
func (a *attempts) take(email, address string) (refund func(), _ error) {
	address = auth.Network(address)
	var slots [len(allowances)]*time.Duration
	for i, key := range [...]string{address + " " + email, email, address} {
		slots[i] = &a.whole[i][maphash.String(a.seed, key)%uint64(len(a.whole[i]))]
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Since(a.start)
	var wait time.Duration
	for i, allowed := range allowances {
		wait = max(wait, *slots[i]-now-time.Duration(allowed.burst-1)*allowed.every)
	}
	if wait > 0 {
		return nil, &fault.Error{Kind: fault.Limit, RetryAfter: wait,
			Message: fmt.Sprintf("too many attempts; try again in %v", (wait + time.Second - 1).Truncate(time.Second))}
	}
	for i, allowed := range allowances {
		*slots[i] = max(*slots[i], now) + allowed.every
	}
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		for i, allowed := range allowances {
			*slots[i] -= allowed.every
		}
	}, nil
}
