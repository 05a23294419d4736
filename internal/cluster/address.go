package cluster

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"net/url"
	"strconv"

	"github.com/sayso-voice/sayso/internal/config"
)

// listen opens the port for other nodes, and says where they find it.
func listen(ctx context.Context, cfg config.Config) (_ net.Listener, address string, _ error) {
	at := cfg.Node.Listen
	host, port, _ := net.SplitHostPort(cmp.Or(cfg.Node.Address, at))
	if ip, _ := netip.ParseAddr(host); host == "" || ip.IsUnspecified() {
		host = ownAddress(ctx, cfg).String()
	}
	switch {
	case at != "":
	case cfg.Node.Address != "": // it may be a name, or the outside of a NAT
		at = ":" + port
	default:
		at = net.JoinHostPort(host, "0")
	}
	listener, err := net.Listen("tcp", at)
	if err != nil {
		return nil, "", err
	}
	bound := listener.Addr().(*net.TCPAddr).Port //nolint:forcetypeassert // it is TCP
	return listener, cmp.Or(cfg.Node.Address, net.JoinHostPort(host, strconv.Itoa(bound))), nil
}

// ownAddress is this machine's address on the network that the nodes share: the
// one from which it reaches the database or Redis. If both are on this machine,
// it is the one that it serves on.
func ownAddress(ctx context.Context, cfg config.Config) netip.Addr {
	for _, service := range []string{cfg.Database, cfg.Redis} {
		if ip := addressToward(ctx, service); ip.IsGlobalUnicast() {
			return ip
		}
	}
	host, _, _ := net.SplitHostPort(cfg.Listen)
	if ip, err := netip.ParseAddr(host); err == nil && !ip.IsUnspecified() {
		return ip
	}
	all, _ := net.InterfaceAddrs()
	for _, a := range all {
		if prefix, err := netip.ParsePrefix(a.String()); err == nil && prefix.Addr().IsGlobalUnicast() && host != "localhost" {
			return prefix.Addr()
		}
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// addressToward asks the routing table. A UDP socket sends nothing when it connects.
func addressToward(ctx context.Context, service string) (none netip.Addr) {
	parsed, err := url.Parse(service)
	if err != nil || parsed.Hostname() == "" {
		return none
	}
	conn, err := (&net.Dialer{Timeout: dialTime}).DialContext(ctx, "udp", net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "1")))
	if err != nil {
		return none
	}
	defer conn.Close()
	return conn.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap() //nolint:forcetypeassert // it is UDP
}
