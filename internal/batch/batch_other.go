//go:build !linux

package batch

import "net"

// Start does nothing on this system.
func Start() (stop func(), err error) { return func() {}, nil }

// Stream returns conn.
func Stream(conn net.Conn) net.Conn { return conn }

// Datagrams returns conn.
func Datagrams(conn *net.UDPConn) net.PacketConn { return conn }
