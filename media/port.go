package media

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"syscall"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/logging"

	"github.com/sayso-voice/sayso/internal/batch"
)

const (
	// udpBuffer takes the packets of all calls while the reader is off the CPU.
	udpBuffer = 4 << 20
	// tcpBacklog bytes may wait for a slow TCP peer; later packets are dropped.
	tcpBacklog   = 256 << 10
	tcpReadQueue = 16 // packets
	// tcpGreeting is how long a TCP connection may take to name its call.
	tcpGreeting = 5 * time.Second
)

// mediaPort is one port number, open for UDP and TCP on each of its addresses.
type mediaPort struct {
	number    int
	addresses []netip.Addr
	udp       ice.UDPMux
	tcp       ice.TCPMux
	close     func() error
}

func openMediaPort(host netip.Addr, number int, log logging.LeveledLogger) (*mediaPort, error) {
	if number < 0 || number > 65535 {
		return nil, fmt.Errorf("%d is not a port number", number)
	}
	host = host.Unmap()
	if host.IsLoopback() && host.Is6() {
		host = loopback() // ICE has no candidates on ::1
	}
	addresses := []netip.Addr{host}
	if !host.IsValid() || host.IsUnspecified() {
		var err error
		if addresses, err = interfaceAddresses(); err != nil {
			return nil, err
		}
	}
	for tries := 10; ; tries-- {
		port, err := bind(host, addresses, number, log)
		// A number that was free for TCP may be taken for UDP.
		if number != 0 || tries == 0 || !errors.Is(err, syscall.EADDRINUSE) {
			return port, err
		}
	}
}

func loopback() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// interfaceAddresses lists where others can reach this machine, or else loopback.
func interfaceAddresses() ([]netip.Addr, error) {
	all, err := net.InterfaceAddrs()
	var addresses []netip.Addr
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() {
			addresses = append(addresses, prefix.Addr())
		}
	}
	if len(addresses) == 0 {
		addresses = append(addresses, loopback())
	}
	return addresses, err
}

// bind gives each address its own UDP socket: from a wildcard socket, a reply
// could leave by another address than the one the peer wrote to.
func bind(host netip.Addr, addresses []netip.Addr, number int, log logging.LeveledLogger) (*mediaPort, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: host.AsSlice(), Port: number})
	if err != nil {
		return nil, err
	}
	p := &mediaPort{number: int(netip.MustParseAddrPort(listener.Addr().String()).Port())}
	var muxes []ice.UDPMux
	for _, address := range addresses {
		var conn *net.UDPConn
		conn, err = net.ListenUDP("udp", &net.UDPAddr{IP: address.AsSlice(), Port: p.number})
		if errors.Is(err, syscall.EADDRNOTAVAIL) {
			continue // an interface that is not up yet
		} else if err != nil {
			break
		}
		_ = conn.SetReadBuffer(udpBuffer) // the kernel grants what it may
		_ = conn.SetWriteBuffer(udpBuffer)
		muxes = append(muxes, ice.NewUDPMuxDefault(ice.UDPMuxParams{UDPConn: batch.Datagrams(conn), Logger: log}))
		p.addresses = append(p.addresses, address)
	}
	p.udp = ice.NewMultiUDPMuxDefault(muxes...)
	p.tcp = ice.NewTCPMuxDefault(ice.TCPMuxParams{
		Listener: patientListener{listener}, Logger: log, ReadBufferSize: tcpReadQueue, WriteBufferSize: tcpBacklog,
		FirstStunBindTimeout: tcpGreeting, AliveDurationForConnFromStun: tcpGreeting,
	})
	p.close = sync.OnceValue(func() error { return errors.Join(p.udp.Close(), p.tcp.Close()) })
	if err != nil && (len(muxes) == 0 || !errors.Is(err, syscall.EADDRNOTAVAIL)) {
		return nil, errors.Join(err, p.close())
	}
	return p, nil
}

// patientListener outlasts a shortage of descriptors: pion stops accepting for
// good at the first error.
type patientListener struct{ net.Listener }

func (l patientListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err == nil || errors.Is(err, net.ErrClosed) {
			return conn, err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
