package batch

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// mostEvents are taken from the kernel at a time.
const mostEvents = 128

// running is the process's poller: its wake-ups are shared by all that it does.
var running atomic.Pointer[poller]

type poller struct {
	watched int // an epoll instance that holds the sockets
	// bell is an epoll instance that Go's poller waits on. It holds watched, and
	// passes on one of its events each time that it is asked to.
	bell *os.File
	busy atomic.Bool

	mu      sync.Mutex
	sockets map[int32]*socket
}

// Start has the process batch the sockets that it hands over from now on.
// Call stop once they are all closed.
func Start() (stop func(), err error) {
	watched, watchedErr := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	bell, bellErr := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	err = errors.Join(watchedErr, bellErr, unix.SetNonblock(bell, true), unix.EpollCtl(bell, unix.EPOLL_CTL_ADD, watched, &unix.EpollEvent{}))
	if err != nil {
		return nil, fmt.Errorf("setting up to watch sockets: %w", err)
	}
	p := &poller{watched: watched, bell: os.NewFile(uintptr(bell), "bell"), sockets: map[int32]*socket{}}
	running.Store(p)
	var polling sync.WaitGroup
	polling.Go(p.run)
	return func() {
		running.Store(nil)
		_ = p.bell.Close()
		polling.Wait()
		_ = unix.Close(watched)
	}, nil
}

func (p *poller) run() {
	bell, _ := p.bell.SyscallConn() // only a nil file has none
	events := make([]unix.EpollEvent, mostEvents)
	rung := func(bell uintptr) bool {
		if len(poll(int(bell), events)) > 0 {
			return true
		}
		_ = unix.EpollCtl(int(bell), unix.EPOLL_CTL_MOD, p.watched, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT})
		return false
	}

	since, count := time.Now(), 0
	for running.Load() == p {
		if p.busy.Load() {
			time.Sleep(beat)
		} else {
			_ = bell.Read(rung) // it fails once the poller is stopped
		}
		for n := len(events); n == len(events); count += n {
			n = p.wake(poll(p.watched, events))
		}
		if elapsed := time.Since(since); elapsed >= time.Second {
			p.busy.Store(float64(count) >= busyAt*elapsed.Seconds())
			since, count = time.Now(), 0
		}
	}
}

// poll returns what an epoll instance has to tell now.
func poll(epoll int, room []unix.EpollEvent) []unix.EpollEvent {
	n, _ := unix.EpollWait(epoll, room, 0) // it cannot be interrupted, since it does not wait
	return room[:max(n, 0)]
}

func (p *poller) wake(events []unix.EpollEvent) (count int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, e := range events {
		if s := p.sockets[e.Fd]; s != nil {
			s.notice(e.Events)
		}
	}
	return len(events)
}

func (p *poller) watch(s *socket, events uint32) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := unix.EpollCtl(p.watched, unix.EPOLL_CTL_ADD, int(s.fd), &unix.EpollEvent{Events: events | unix.EPOLLET, Fd: s.fd})
	if err == nil {
		p.sockets[s.fd] = s
	}
	return err
}

// forget comes before the descriptor is closed, and its number given to another.
func (p *poller) forget(s *socket) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.sockets, s.fd)
}
