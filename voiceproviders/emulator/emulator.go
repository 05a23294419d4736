// Package emulator is what the providers' strict emulators share. Each one
// speaks its vendor's wire protocol; a Script supplies its ears, mind and voice,
// so that one test can drive any of them.
package emulator

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/sayso-voice/sayso/voiceproviders"
)

// Key is the only API key that emulators accept.
const Key = "test"

// Emulator is a stand-in for one vendor.
type Emulator interface {
	http.Handler
	// Config points the vendor's adapter at this emulator, served at host:port.
	Config(address string) voiceproviders.Config
	// Expire ends every connection the way the vendor's time limit does.
	Expire()
	// Drop cuts every connection without a goodbye.
	Drop()
	// SetDown makes new requests fail with 503.
	SetDown(down bool)
	// Connections counts those open now.
	Connections() int
	// Violations lists what clients did that the protocol forbids.
	Violations() []string
	// Close drops every connection and waits for its handler.
	Close()
}

// Base is the part of Emulator that no vendor changes. The zero value is ready.
type Base struct {
	handlers sync.WaitGroup

	mu         sync.Mutex
	down       bool
	open       map[io.Closer]struct{}
	violations []string
}

// Refused answers the request with 503 if the emulator is down.
func (b *Base) Refused(w http.ResponseWriter) bool {
	b.mu.Lock()
	down := b.down
	b.mu.Unlock()
	if down {
		http.Error(w, "service unavailable", http.StatusServiceUnavailable)
	}
	return down
}

// Track counts a connection as open until done is called.
func (b *Base) Track(conn io.Closer) (done func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open == nil {
		b.open = map[io.Closer]struct{}{}
	}
	if b.down {
		_ = conn.Close() // it slipped in as the emulator went down
	}
	b.open[conn] = struct{}{}
	b.handlers.Add(1)
	return func() {
		b.mu.Lock()
		delete(b.open, conn)
		b.mu.Unlock()
		b.handlers.Done()
	}
}

// Open returns the tracked connections.
func (b *Base) Open() []io.Closer {
	b.mu.Lock()
	defer b.mu.Unlock()
	conns := make([]io.Closer, 0, len(b.open))
	for conn := range b.open {
		conns = append(conns, conn)
	}
	return conns
}

// Violate records a breach of the protocol.
func (b *Base) Violate(format string, args ...any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.violations = append(b.violations, fmt.Sprintf(format, args...))
}

// Violations implements Emulator.
func (b *Base) Violations() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.violations)
}

// SetDown implements Emulator.
func (b *Base) SetDown(down bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.down = down
}

// Connections implements Emulator.
func (b *Base) Connections() int { return len(b.Open()) }

// Drop implements Emulator.
func (b *Base) Drop() {
	for _, conn := range b.Open() {
		_ = conn.Close()
	}
}

// Close implements Emulator.
func (b *Base) Close() {
	b.SetDown(true)
	b.Drop()
	b.handlers.Wait()
}
