package abandon

import (
	"bytes"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// latency is added to each round trip.
const latency = 100 * time.Millisecond

// line is one caller's slow way to the server, over real sockets.
type line struct {
	dead  atomic.Bool // nothing gets through any more
	pumps sync.WaitGroup

	mu    sync.Mutex
	conns []net.Conn
}

// dial connects over TCP or UDP. Closing the caller's end does not close the
// socket: the server learns of it only through release.
func (l *line) dial(network, address string) (net.Conn, error) {
	socket, err := net.Dial(network, address)
	if err != nil {
		return nil, err
	}
	callers, ours := net.Pipe() // it keeps datagrams apart, too
	l.mu.Lock()
	l.conns = append(l.conns, socket, ours)
	l.mu.Unlock()
	l.delay(socket, ours)
	l.delay(ours, socket)
	return callers, nil
}

func (l *line) delay(to, from net.Conn) {
	type packet struct {
		data []byte
		due  time.Time
	}
	underWay := make(chan packet, 64)
	l.pumps.Go(func() {
		defer close(underWay)
		for buffer := make([]byte, 4096); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if !l.dead.Load() {
				underWay <- packet{bytes.Clone(buffer[:n]), time.Now().Add(latency / 2)}
			}
		}
	})
	l.pumps.Go(func() {
		for p := range underWay {
			if time.Sleep(time.Until(p.due)); !l.dead.Load() {
				_, _ = to.Write(p.data)
			}
		}
	})
}

// release closes the line's sockets on one network: "tcp", "udp" or "pipe".
func (l *line) release(network string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, conn := range l.conns {
		if conn.LocalAddr().Network() == network {
			_ = conn.Close()
		}
	}
}

func (l *line) close() {
	for _, network := range []string{"pipe", "tcp", "udp"} {
		l.release(network)
	}
	l.pumps.Wait()
}

// datagrams is a connection as a socket for ICE, from which only the server can be reached.
type datagrams struct {
	net.Conn
	server *net.UDPAddr
}

func (d datagrams) LocalAddr() net.Addr { return &net.UDPAddr{IP: d.server.IP, Port: 1} }

func (d datagrams) WriteTo(p []byte, _ net.Addr) (int, error) { return d.Write(p) }

func (d datagrams) ReadFrom(p []byte) (int, net.Addr, error) {
	n, err := d.Read(p)
	return n, d.server, err
}
