// Package memnet is a listener with no port. The demo's planner sits behind one,
// and tests use it to run real HTTP on a fake clock. Unlike net.Pipe, its
// connections have a buffer, as sockets do.
package memnet

import (
	"bytes"
	"context"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

const bufferSize = 64 << 10

var address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}

// Listener implements net.Listener.
type Listener struct {
	conns  chan net.Conn
	closed chan struct{}
	once   sync.Once
}

// Listen returns a listener that only its own Dial can reach.
func Listen() *Listener { return &Listener{conns: make(chan net.Conn), closed: make(chan struct{})} }

// Dial connects to the listener, whatever the address.
func (l *Listener) Dial(ctx context.Context, network, _ string) (net.Conn, error) {
	up, down := newFlow(), newFlow()
	select {
	case l.conns <- &conn{in: up, out: down}:
		return &conn{in: down, out: up}, nil
	case <-l.closed:
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *Listener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *Listener) Close() error {
	l.once.Do(func() { close(l.closed) })
	return nil
}

func (l *Listener) Addr() net.Addr { return address }

// flow is one direction of a connection.
type flow struct {
	mu             sync.Mutex
	changed        sync.Cond
	buffer         bytes.Buffer
	reader, writer end
}

type end struct {
	closed   bool
	deadline time.Time
}

func newFlow() *flow {
	f := &flow{}
	f.changed.L = &f.mu
	return f
}

func (f *flow) update(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
	f.changed.Broadcast()
}

// await waits, with mu held, until ready is true or e can wait no longer.
func (f *flow) await(e *end, ready func() bool) error {
	for {
		switch {
		case e.closed:
			return net.ErrClosed
		case !e.deadline.IsZero() && !time.Now().Before(e.deadline):
			return os.ErrDeadlineExceeded
		case ready():
			f.changed.Broadcast()
			return nil
		case e.deadline.IsZero():
			f.changed.Wait()
		default:
			alarm := time.AfterFunc(time.Until(e.deadline), func() { f.update(func() {}) })
			f.changed.Wait()
			alarm.Stop()
		}
	}
}

type conn struct{ in, out *flow }

func (c *conn) Read(p []byte) (int, error) {
	f := c.in
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.await(&f.reader, func() bool { return f.buffer.Len() > 0 || f.writer.closed }); err != nil {
		return 0, err
	}
	return f.buffer.Read(p) // io.EOF once it is empty
}

func (c *conn) Write(p []byte) (n int, err error) {
	f := c.out
	f.mu.Lock()
	defer f.mu.Unlock()
	for n < len(p) {
		if err := f.await(&f.writer, func() bool { return f.buffer.Len() < bufferSize || f.reader.closed }); err != nil {
			return n, err
		}
		if f.reader.closed {
			return n, io.ErrClosedPipe
		}
		written, _ := f.buffer.Write(p[n:min(len(p), n+bufferSize-f.buffer.Len())])
		n += written
	}
	return n, nil
}

func (c *conn) Close() error {
	c.in.update(func() { c.in.reader.closed = true })
	c.out.update(func() { c.out.writer.closed = true })
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.in.update(func() { c.in.reader.deadline = t })
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.out.update(func() { c.out.writer.deadline = t })
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	_ = c.SetReadDeadline(t)
	return c.SetWriteDeadline(t)
}

func (c *conn) LocalAddr() net.Addr  { return address }
func (c *conn) RemoteAddr() net.Addr { return address }
