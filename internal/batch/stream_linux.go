package batch

import (
	"io"
	"net"
	"syscall"

	"golang.org/x/sys/unix"
)

// stream is a TCP connection.
type stream struct {
	*socket
	remote net.Addr

	reading, writing transfer
	emptied          bool // the last read took all that there was; guarded by reading
}

// Stream takes over a TCP connection, if the process batches. Use only what it returns.
func Stream(conn net.Conn) net.Conn {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return conn
	}
	c := &stream{remote: conn.RemoteAddr(), socket: takeOver(tcp, unix.EPOLLIN|unix.EPOLLOUT|unix.EPOLLRDHUP)}
	if c.socket == nil {
		return conn
	}
	r, w := &c.reading, &c.writing
	r.try = func(fd uintptr) { r.n, r.err = unix.Read(int(fd), r.bytes) }
	w.try = func(fd uintptr) { w.n, w.err = unix.Write(int(fd), w.bytes) }
	return c
}

func (c *stream) Read(p []byte) (int, error) {
	r := &c.reading
	r.Lock()
	defer r.Unlock()
	if len(p) == 0 {
		return 0, nil
	}
	// Asking again would only be told to wait. The end of the stream is different:
	// it may have been announced together with the last data.
	if c.emptied && !c.hungUp.Load() && c.usable(&c.in) == nil {
		<-c.in.changed
	}
	r.bytes = p
	err := c.persist(&c.in, r)
	r.bytes, c.emptied = nil, err == nil && r.n < len(p)
	switch {
	case err != nil:
		return 0, c.explain("read", err)
	case r.n == 0:
		return 0, io.EOF
	}
	return r.n, nil
}

func (c *stream) Write(p []byte) (int, error) {
	w := &c.writing
	w.Lock()
	defer w.Unlock()
	defer func() { w.bytes = nil }()
	for w.bytes = p; len(w.bytes) > 0; w.bytes = w.bytes[w.n:] {
		if err := c.persist(&c.out, w); err != nil {
			return len(p) - len(w.bytes), c.explain("write", err)
		}
	}
	return len(p), nil
}

func (c *stream) RemoteAddr() net.Addr { return c.remote }

// SyscallConn is for calls that do not wait.
func (c *stream) SyscallConn() (syscall.RawConn, error) { return c.raw, nil }

func (c *stream) explain(op string, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: c.local, Addr: c.remote, Err: err}
}
