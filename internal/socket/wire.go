package socket

import (
	"cmp"
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sayso-voice/sayso/internal/batch"
)

const (
	defaultBacklogLimit = 32 << 20
	// kernelUnsent caps what the kernel holds unsent. Left alone it takes
	// megabytes, which would hide a minute of stalled audio from us.
	kernelUnsent = 16 << 10
	// congestedAfter lets a burst pass without costing any audio.
	congestedAfter = 250 * time.Millisecond
)

// ErrBacklog ends a connection whose peer has stopped taking what is sent.
var ErrBacklog = errors.New("the peer is not reading: too much is waiting to be sent")

// wire is a net.Conn whose Write never waits. What the kernel does not take at
// once joins a backlog, which a goroutine drains for as long as there is one.
type wire struct {
	net.Conn
	raw      syscall.RawConn    // nil if the connection is no kernel socket
	tryWrite func(uintptr) bool // writeDirect, bound once to spare an allocation
	drainer  sync.WaitGroup

	mu      sync.Mutex
	direct  []byte // what tryWrite has yet to write
	backlog []byte
	unsent  int // the backlog, plus what the drainer has in hand
	limit   int
	since   time.Time     // when unsent last rose from zero
	drained chan struct{} // made by flush, closed when the drainer ends
	err     error
}

// newWire takes conn over: only the wire can then be used or closed.
func newWire(conn net.Conn) *wire {
	conn = batch.Stream(conn)
	w := &wire{Conn: conn, limit: defaultBacklogLimit}
	if kernel, ok := conn.(syscall.Conn); ok {
		w.raw, _ = kernel.SyscallConn() // without it, everything goes through the backlog
	}
	if w.raw != nil {
		w.tryWrite = w.writeDirect
		_ = w.raw.Control(func(fd uintptr) {
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, kernelUnsent)
		})
	}
	return w
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return 0, w.err
	}
	rest := p
	if w.unsent == 0 && w.raw != nil {
		w.direct = p
		_ = w.raw.Write(w.tryWrite) // the drainer meets any error again, and reports it
		rest, w.direct = w.direct, nil
	}
	switch {
	case len(rest) == 0:
		return len(p), nil
	case w.unsent+len(rest) > w.limit:
		w.err, w.backlog = ErrBacklog, nil
		w.drainer.Go(func() { _ = w.Conn.Close() }) // closing TLS can wait
		return 0, w.err
	case w.unsent == 0:
		w.since = time.Now()
		w.drainer.Go(w.drain)
	}
	w.backlog = append(w.backlog, rest...)
	w.unsent += len(rest)
	return len(p), nil
}

func (w *wire) writeDirect(fd uintptr) (done bool) {
	if n, _ := unix.Write(int(fd), w.direct); n > 0 {
		w.direct = w.direct[n:]
	}
	return true
}

func (w *wire) drain() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.unsent > 0 && w.err == nil {
		taken := w.backlog
		w.backlog = nil
		w.mu.Unlock()
		_, err := w.Conn.Write(taken)
		w.mu.Lock()
		w.unsent -= len(taken)
		w.err = cmp.Or(w.err, err)
		if w.backlog == nil && cap(taken) <= keptBuffer {
			w.backlog = taken[:0]
		}
	}
	if w.drained != nil {
		close(w.drained)
		w.drained = nil
	}
}

// flush waits up to limit for the backlog to leave.
func (w *wire) flush(limit time.Duration) {
	w.mu.Lock()
	if w.unsent == 0 || w.err != nil {
		w.mu.Unlock()
		return
	}
	if w.drained == nil {
		w.drained = make(chan struct{})
	}
	drained := w.drained
	w.mu.Unlock()
	select {
	case <-drained:
	case <-time.After(limit):
	}
}

func (w *wire) congested() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.unsent > 0 && time.Since(w.since) > congestedAfter
}

func (w *wire) setLimit(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.limit = n
}

// explain replaces a read's "closed connection" by the reason we closed it.
func (w *wire) explain(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if errors.Is(w.err, ErrBacklog) {
		return ErrBacklog
	}
	return err
}

// Writes never wait, so only reads have a deadline.
func (w *wire) SetDeadline(t time.Time) error    { return w.SetReadDeadline(t) }
func (w *wire) SetWriteDeadline(time.Time) error { return nil }

func (w *wire) Close() error {
	w.mu.Lock()
	w.err, w.backlog = cmp.Or(w.err, net.ErrClosed), nil
	w.mu.Unlock()
	err := w.Conn.Close()
	w.drainer.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}
