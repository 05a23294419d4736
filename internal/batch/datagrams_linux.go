package batch

import (
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// datagrams is a UDP socket.
type datagrams struct {
	*socket
	reading transfer
	from    syscall.Sockaddr // guarded by reading
}

// Datagrams takes over a UDP socket, if the process batches. Use only what it
// returns. The socket's address must be neither a wildcard nor link-local.
func Datagrams(conn *net.UDPConn) net.PacketConn {
	c := &datagrams{socket: takeOver(conn, unix.EPOLLIN)}
	if c.socket == nil {
		return conn
	}
	r := &c.reading
	// x/sys would spend a second system call on each sender's address.
	r.try = func(fd uintptr) { r.n, c.from, r.err = syscall.Recvfrom(int(fd), r.bytes, 0) }
	return c
}

// ReadFromAddrPort is the form of ReadFrom that pion prefers.
func (c *datagrams) ReadFromAddrPort(p []byte) (n int, from netip.AddrPort, err error) {
	r := &c.reading
	r.Lock()
	defer r.Unlock()
	r.bytes = p
	if err := c.persist(&c.in, r); err != nil {
		return 0, from, err
	}
	switch a := c.from.(type) {
	case *syscall.SockaddrInet4:
		from = netip.AddrPortFrom(netip.AddrFrom4(a.Addr), uint16(a.Port))
	case *syscall.SockaddrInet6:
		from = netip.AddrPortFrom(netip.AddrFrom16(a.Addr), uint16(a.Port))
	}
	return r.n, from, nil
}

// WriteToAddrPort never waits: a packet that the kernel has no room for is refused.
func (c *datagrams) WriteToAddrPort(p []byte, to netip.AddrPort) (n int, err error) {
	if c.raw.Control(func(fd uintptr) {
		if ip, port := to.Addr().Unmap(), int(to.Port()); ip.Is4() {
			err = syscall.Sendto(int(fd), p, 0, &syscall.SockaddrInet4{Addr: ip.As4(), Port: port})
		} else {
			err = syscall.Sendto(int(fd), p, 0, &syscall.SockaddrInet6{Addr: ip.As16(), Port: port})
		}
	}) != nil {
		return 0, net.ErrClosed
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

func (c *datagrams) ReadFrom(p []byte) (int, net.Addr, error) {
	n, from, err := c.ReadFromAddrPort(p)
	return n, net.UDPAddrFromAddrPort(from), err
}

func (c *datagrams) WriteTo(p []byte, to net.Addr) (int, error) {
	udp, ok := to.(*net.UDPAddr)
	if !ok {
		return 0, unix.EINVAL
	}
	return c.WriteToAddrPort(p, udp.AddrPort())
}
