package batch

import (
	"errors"
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// socket is a descriptor that the poller watches.
type socket struct {
	poller *poller
	fd     int32
	file   *os.File // keeps fd open for as long as a call uses it
	raw    syscall.RawConn
	local  net.Addr

	in, out        side
	hungUp, closed atomic.Bool
}

// side is one direction of a socket.
type side struct {
	changed  chan struct{} // there may be something new: data or room, the deadline, or the end
	mu       sync.Mutex
	deadline time.Time
	alarm    *time.Timer
}

// transfer holds a system call's arguments and results, so that making it allocates nothing.
type transfer struct {
	sync.Mutex
	try   func(fd uintptr)
	bytes []byte
	n     int
	err   error
}

type kernelConn interface {
	syscall.Conn
	io.Closer
	LocalAddr() net.Addr
}

// takeOver closes conn and returns its socket. With no poller, or no descriptor
// to spare, it returns nil and leaves conn as it is.
func takeOver(conn kernelConn, events uint32) *socket {
	p := running.Load()
	original, err := conn.SyscallConn()
	if p == nil || err != nil {
		return nil
	}
	fd := -1
	_ = original.Control(func(from uintptr) { fd, _ = unix.FcntlInt(from, unix.F_DUPFD_CLOEXEC, 0) })
	if fd < 0 {
		return nil
	}
	// Go polls a file only if it does not block when Go first sees it.
	blockErr := unix.SetNonblock(fd, false)
	s := &socket{poller: p, fd: int32(fd), file: os.NewFile(uintptr(fd), "socket"), local: conn.LocalAddr()}
	s.raw, _ = s.file.SyscallConn() // only a nil file has none
	s.in.changed, s.out.changed = make(chan struct{}, 1), make(chan struct{}, 1)
	if errors.Join(blockErr, unix.SetNonblock(fd, true), p.watch(s, events)) != nil {
		_ = s.Close()
		return nil
	}
	_ = conn.Close()
	return s
}

func (s *socket) notice(events uint32) {
	const ended = unix.EPOLLHUP | unix.EPOLLERR
	if events&(unix.EPOLLRDHUP|ended) != 0 {
		s.hungUp.Store(true)
	}
	if events&(unix.EPOLLIN|ended) != 0 {
		s.in.signal()
	}
	if events&(unix.EPOLLOUT|ended) != 0 {
		s.out.signal()
	}
}

// usable says why the socket may not be used in a direction, if so.
func (s *socket) usable(d *side) error {
	if s.closed.Load() {
		return net.ErrClosed
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.deadline.IsZero() && time.Until(d.deadline) <= 0 {
		return os.ErrDeadlineExceeded
	}
	return nil
}

// persist makes a system call until it need not wait.
func (s *socket) persist(d *side, t *transfer) error {
	for {
		if err := s.usable(d); err != nil {
			return err
		}
		if s.raw.Control(t.try) != nil {
			return net.ErrClosed
		}
		if !errors.Is(t.err, unix.EAGAIN) {
			return t.err
		}
		<-d.changed
	}
}

func (s *socket) LocalAddr() net.Addr { return s.local }

func (s *socket) SetReadDeadline(t time.Time) error  { s.in.setDeadline(t); return nil }
func (s *socket) SetWriteDeadline(t time.Time) error { s.out.setDeadline(t); return nil }
func (s *socket) SetDeadline(t time.Time) error {
	return errors.Join(s.SetReadDeadline(t), s.SetWriteDeadline(t))
}

func (s *socket) Close() error {
	if s.closed.Swap(true) {
		return net.ErrClosed
	}
	s.poller.forget(s)
	_ = s.SetDeadline(time.Time{})
	s.in.signal()
	s.out.signal()
	return s.file.Close()
}

func (d *side) signal() {
	select {
	case d.changed <- struct{}{}:
	default:
	}
}

func (d *side) setDeadline(t time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	switch d.deadline = t; {
	case d.alarm != nil && t.IsZero():
		d.alarm.Stop()
	case d.alarm != nil:
		d.alarm.Reset(time.Until(t))
	case !t.IsZero():
		d.alarm = time.AfterFunc(time.Until(t), d.signal)
	}
}
