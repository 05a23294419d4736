// Package netguard keeps connectors away from the server's own network. It
// judges the address that is really dialled, so a name cannot lead it astray.
package netguard

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// ErrBlocked is in every refusal that the allowed ranges could lift.
var ErrBlocked = errors.New("blocked by the network guard")

const (
	httpsPort   = "443"
	dialTimeout = 10 * time.Second

	// The reasons why only the allowed ranges will do.
	cleartext   = "the address is http and not https"
	singleLabel = "the host name has no dot"
	otherPort   = "the port is not 443"
)

// Guard lets through https to public addresses on port 443, and anything to
// its allowed ranges.
type Guard struct {
	allow  []netip.Prefix
	public *ssrf.Guardian
}

// New returns a guard that also lets through these ranges.
func New(allow []netip.Prefix) *Guard {
	azureHost := netip.MustParsePrefix("168.63.129.16/32") // looks public, but is the hypervisor
	return &Guard{allow: slices.Clone(allow), public: ssrf.New(ssrf.WithDeniedV4Prefixes(azureHost))}
}

// Parse checks the form of a connector's address. Its errors never repeat the
// address, which may hold a token.
func Parse(address string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Hostname() == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, errors.New("the address is not a valid https:// or http:// URL")
	case u.User != nil:
		return nil, errors.New("the address must not hold a user name or password; send them in a header")
	}
	return u, nil
}

// CheckURL refuses an address that no dial could reach. It looks nothing up, so
// a host name that passes is still judged when it is dialled.
func (g *Guard) CheckURL(address string) error {
	u, err := Parse(address)
	if err != nil {
		return err
	}
	_, err = g.checkHost(u.Hostname(), u.Port(), u.Scheme == "http")
	return err
}

// Dial opens a connection that will carry TLS. The caller must use no proxy,
// whose address is all that the guard would see.
func (g *Guard) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return g.dial(ctx, network, address, false)
}

// DialCleartext opens a connection for plain http, to the allowed ranges only.
func (g *Guard) DialCleartext(ctx context.Context, network, address string) (net.Conn, error) {
	return g.dial(ctx, network, address, true)
}

func (g *Guard) dial(ctx context.Context, network, address string, plain bool) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	restriction, err := g.checkHost(host, port, plain)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: dialTimeout, Control: func(_, resolved string, _ syscall.RawConn) error {
		target, err := netip.ParseAddrPort(resolved)
		if err != nil {
			return err
		}
		return g.checkAddr(target.Addr(), restriction)
	}}
	return dialer.DialContext(ctx, network, address)
}

// checkHost judges what can be judged without a look-up. The restriction is the
// reason, if there is one, why not even a public address would do.
func (g *Guard) checkHost(host, port string, plain bool) (restriction string, err error) {
	addr, notLiteral := netip.ParseAddr(host)
	switch {
	case plain:
		restriction = cleartext
	case notLiteral != nil && !strings.Contains(strings.TrimSuffix(host, "."), "."):
		restriction = singleLabel
	case port != "" && port != httpsPort:
		restriction = otherPort
	}
	switch {
	case notLiteral == nil:
		err = g.checkAddr(addr, restriction)
	case restriction != "" && len(g.allow) == 0:
		err = blocked(restriction, host)
	}
	return restriction, err
}

func (g *Guard) checkAddr(addr netip.Addr, restriction string) error {
	addr = addr.Unmap().WithZone("")
	switch {
	case slices.ContainsFunc(g.allow, func(allowed netip.Prefix) bool { return allowed.Contains(addr) }):
		return nil
	case g.public.SafeAddr(addr) != nil:
		return blocked("the address is not public", addr.String())
	case restriction != "":
		return blocked(restriction, addr.String())
	}
	return nil
}

func blocked(reason, host string) error {
	return fmt.Errorf("%w: %s, and network.allow does not cover %s", ErrBlocked, reason, host)
}
