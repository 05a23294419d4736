// Package rates limits how often something may be done. Every decision is made
// from memory; several nodes tell each other afterwards what they let through.
package rates

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"sync"
	"time"
)

// mostKeys bounds the memory of one rule, at about 2 MiB.
const mostKeys = 50_000

// Rule allows Burst uses at once, and gives one back Every so often.
type Rule struct {
	Name  string
	Burst int
	Every time.Duration
}

// PerMinute allows n uses a minute, all at once if need be.
func PerMinute(name string, n int) Rule { return Rule{name, n, time.Minute / time.Duration(n)} }

// Claim is one use of a rule by someone.
type Claim struct {
	Rule
	Key string
}

// Limiter keeps the allowances.
type Limiter struct {
	salt  string
	start time.Time

	mu     sync.Mutex
	tables map[string]*table
	untold news // nil unless it is shared
}

// table holds when, since the limiter's start, each key's allowance is whole again.
type table struct {
	whole map[uint64]time.Duration
	// Keys that find the map full share these, so a flood of new keys cannot push an old one out.
	overflow [1 << 12]time.Duration
	sweptAt  time.Duration
}

// New returns a limiter. Keys are kept only as hashes, salted from a secret that all nodes share.
func New(secret []byte) *Limiter {
	salt := sha256.Sum256(append([]byte("sayso rates "), secret...))
	return &Limiter{salt: string(salt[:]), start: time.Now(), tables: map[string]*table{}}
}

// Take grants every claim or none. If none, it returns the one with the longest wait.
func (l *Limiter) Take(claims ...Claim) (refused Claim, wait time.Duration) {
	keys := l.hash(claims)
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Since(l.start)
	for i, c := range claims {
		if w := l.table(c.Name).get(keys[i]) - now - time.Duration(c.Burst-1)*c.Every; w > wait {
			refused, wait = c, w
		}
	}
	if wait == 0 {
		l.charge(claims, keys, now, 1)
	}
	return refused, wait
}

// Refund gives back what Take granted.
func (l *Limiter) Refund(claims ...Claim) {
	keys := l.hash(claims)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.charge(claims, keys, time.Since(l.start), -1)
}

func (l *Limiter) charge(claims []Claim, keys []uint64, now time.Duration, uses int) {
	for i, c := range claims {
		cost := time.Duration(uses) * c.Every
		l.table(c.Name).add(keys[i], now, cost)
		l.untold.add(c.Name, keys[i], cost)
	}
}

func (l *Limiter) hash(claims []Claim) []uint64 {
	keys := make([]uint64, len(claims))
	for i, c := range claims {
		sum := sha256.Sum256([]byte(l.salt + c.Key))
		keys[i] = binary.BigEndian.Uint64(sum[:])
	}
	return keys
}

func (l *Limiter) table(name string) *table {
	if l.tables[name] == nil {
		l.tables[name] = &table{whole: map[uint64]time.Duration{}}
	}
	return l.tables[name]
}

func (t *table) shared(key uint64) *time.Duration { return &t.overflow[key%uint64(len(t.overflow))] }

func (t *table) get(key uint64) time.Duration {
	if at, known := t.whole[key]; known {
		return at
	}
	return *t.shared(key)
}

func (t *table) add(key uint64, now, cost time.Duration) {
	if age := now - t.sweptAt; age >= time.Minute || age >= time.Second && len(t.whole) == mostKeys {
		maps.DeleteFunc(t.whole, func(_ uint64, at time.Duration) bool { return at <= now })
		t.sweptAt = now
	}
	at := max(t.get(key), now) + cost
	if _, known := t.whole[key]; known || len(t.whole) < mostKeys {
		t.whole[key] = at
	} else {
		*t.shared(key) = at
	}
}
