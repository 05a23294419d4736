package services

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
)

// Cable stands between a client and a server that the test started, so that one client can lose it.
type Cable struct {
	// URL reaches the server through the cable.
	URL string

	mu    sync.Mutex
	cut   bool
	conns []net.Conn
	fatal string // see CutAtCommit
}

// NewCable leads to the server at a URL, until the test ends.
func NewCable(t testing.TB, server string) *Cable {
	t.Helper()
	address, err := url.Parse(server)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	target := address.Host
	address.Host = listener.Addr().String()
	c := &Cable{URL: address.String()}
	var carrying sync.WaitGroup
	carrying.Go(func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far := c.connect(near, target)
			if far == nil {
				_ = near.Close()
				continue
			}
			carrying.Go(func() {
				_, _ = io.Copy(near, far)
				_ = near.Close()
			})
			carrying.Go(func() {
				_, _ = io.Copy(&uplink{cable: c, far: far}, near)
				_ = far.Close()
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		c.SetCut(true)
		carrying.Wait()
	})
	return c
}

func (c *Cable) connect(near net.Conn, target string) net.Conn {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cut {
		return nil
	}
	far, err := net.Dial("tcp", target)
	if err != nil {
		return nil
	}
	c.conns = append(c.conns, near, far)
	return far
}

// SetCut ends every connection and turns new ones away, or lets them through again.
func (c *Cable) SetCut(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cut = cut; cut {
		for _, conn := range c.conns {
			_ = conn.Close()
		}
		c.conns = nil
	}
}

// CutAtCommit cuts the cable once, as PostgreSQL gets the first COMMIT after a statement with this text.
// The client never hears the answer.
func (c *Cable) CutAtCommit(statement string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fatal = statement
}

// uplink carries what one client connection sends.
type uplink struct {
	cable  *Cable
	far    net.Conn
	doomed bool
}

func (u *uplink) Write(sent []byte) (int, error) {
	c := u.cable
	c.mu.Lock()
	if c.fatal != "" && bytes.Contains(sent, []byte(c.fatal)) {
		u.doomed, c.fatal = true, ""
	}
	c.mu.Unlock()
	if u.doomed && bytes.Contains(sent, []byte("COMMIT")) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.cut = true
		for _, conn := range c.conns {
			if conn != u.far {
				_ = conn.Close()
			}
		}
	}
	return u.far.Write(sent)
}
