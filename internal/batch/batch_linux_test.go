package batch

import (
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	"golang.org/x/net/nettest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func start(t *testing.T) { t.Cleanup(must(Start())) }

func pair() (a, b net.Conn) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return Stream(must(net.Dial("tcp", listener.Addr().String()))), Stream(must(listener.Accept()))
}

func TestAStreamBehavesAsAnyConnection(t *testing.T) {
	start(t)
	nettest.TestConn(t, func() (a, b net.Conn, stop func(), err error) {
		a, b = pair()
		if _, ok := a.(*stream); !ok {
			err = errors.New("the connection was not taken over")
		}
		return a, b, func() { _, _ = a.Close(), b.Close() }, err
	})
}

func TestTheEndIsSeenWhenItComesWithTheLastData(t *testing.T) {
	start(t)
	a, b := pair()
	defer b.Close()
	must(a.Write([]byte("bye")))
	_ = a.Close()
	for !b.(*stream).hungUp.Load() {
		time.Sleep(time.Millisecond)
	}
	<-b.(*stream).in.changed // the one signal, as if a read had been woken by it
	if got, err := io.ReadAll(b); string(got) != "bye" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestABusyProcessKeepsTheBeatAndLosesNothing(t *testing.T) {
	start(t)
	// There are more sockets than one poll reports.
	var echoing sync.WaitGroup
	conns := make([]net.Conn, mostEvents+1)
	for i := range conns {
		near, far := pair()
		conns[i] = near
		echoing.Go(func() { _, _ = io.Copy(far, far); _ = far.Close() })
	}
	for round, onBeat := byte(0), 0; onBeat < 3; round++ {
		if running.Load().busy.Load() {
			onBeat++
		}
		for i, c := range conns {
			must(c.Write([]byte{round, byte(i)}))
		}
		for i, c := range conns {
			var got [2]byte
			if must(io.ReadFull(c, got[:])); got != [2]byte{round, byte(i)} {
				t.Fatalf("socket %d got %v in round %d", i, got, round)
			}
		}
	}
	for _, c := range conns {
		_ = c.Close()
	}
	echoing.Wait()
	if left := len(running.Load().sockets); left != 0 {
		t.Errorf("%d sockets are still watched", left)
	}
}

func TestDatagramsKeepTheirEdgesAndAddresses(t *testing.T) {
	start(t)
	hosts := []string{"127.0.0.1:0"}
	if nettest.SupportsIPv6() {
		hosts = append(hosts, "[::1]:0")
	}
	for _, host := range hosts {
		open := func() *datagrams {
			return Datagrams(must(net.ListenUDP("udp", net.UDPAddrFromAddrPort(netip.MustParseAddrPort(host))))).(*datagrams)
		}
		a, b, room := open(), open(), make([]byte, 100)
		for _, text := range []string{"one", "", "three"} {
			must(a.WriteTo([]byte(text), b.LocalAddr()))
		}
		for _, want := range []string{"one", "", "three"} {
			if n, from, err := b.ReadFrom(room); string(room[:n]) != want || from.String() != a.LocalAddr().String() || err != nil {
				t.Errorf("got %q from %v, %v", room[:n], from, err)
			}
		}
		_ = b.SetReadDeadline(time.Now().Add(time.Millisecond))
		if _, _, err := b.ReadFrom(room); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("past the deadline: %v", err)
		}
		time.AfterFunc(time.Millisecond, func() { _, _ = b.Close(), a.Close() })
		_, _, readErr := a.ReadFrom(room)
		if _, err := b.WriteTo(room, a.LocalAddr()); !errors.Is(readErr, net.ErrClosed) || !errors.Is(err, net.ErrClosed) {
			t.Errorf("once closed: %v, %v", readErr, err)
		}
	}
}

func TestWithNoPollerAConnectionStaysAsItIs(t *testing.T) {
	a, b := pair()
	defer a.Close()
	defer b.Close()
	if _, ok := a.(*net.TCPConn); !ok {
		t.Errorf("got a %T", a)
	}
}
