// Package testkit holds what tests in several packages need.
package testkit

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync"
	"syscall"
	"testing"

	"github.com/sayso-voice/sayso/internal/memnet"
)

// Network is an in-memory network. Real HTTP and WebSocket code runs over it
// inside a synctest bubble, where a real socket would stop the fake clock.
type Network struct {
	mu    sync.Mutex
	hosts map[string]*memnet.Listener
}

// Serve runs handler until the test ends, and returns its host:port.
func (n *Network) Serve(t testing.TB, handler http.Handler) string {
	t.Helper()
	listener := memnet.Listen()
	n.mu.Lock()
	if n.hosts == nil {
		n.hosts = map[string]*memnet.Listener{}
	}
	address := fmt.Sprintf("127.0.0.1:%d", 1+len(n.hosts))
	n.hosts[address] = listener
	n.mu.Unlock()

	server := &http.Server{Handler: handler} //nolint:gosec // only the test can reach it
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		_ = server.Close()
		serving.Wait()
	})
	return address
}

// Dial connects to an address that Serve returned, and to nothing else.
func (n *Network) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	n.mu.Lock()
	listener := n.hosts[address]
	n.mu.Unlock()
	if listener == nil {
		return nil, &net.OpError{Op: "dial", Net: network, Err: syscall.ECONNREFUSED}
	}
	return listener.Dial(ctx, network, address)
}
