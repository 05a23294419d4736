package netguard

import (
	"errors"
	"net"
	"net/netip"
	"strings"
	"testing"
)

func guard(ranges ...string) *Guard {
	var allow []netip.Prefix
	for _, r := range ranges {
		allow = append(allow, netip.MustParsePrefix(r))
	}
	return New(allow)
}

// CheckURL only classifies: nothing here is looked up or dialled.
func TestCheckURL(t *testing.T) {
	strict, lenient := guard(), guard("10.1.0.0/16", "fd00::/8")
	for _, c := range []struct {
		guard        *Guard
		url, refusal string
	}{
		{strict, "https://mcp.example/mcp?key=SECRET", ""},
		{strict, "HTTPS://mcp.example:443", ""},
		{strict, "https://8.8.8.8", ""},
		{strict, "https://[2606:4700::1]", ""},
		{strict, "http://mcp.example/SECRET", "not https"},
		{strict, "http://mcp.example:443", "not https"},
		{strict, "https://mcp.example:8443", "port"},
		{strict, "https://localhost", "no dot"},
		{strict, "https://metadata.", "no dot"},
		{strict, "https://2130706433", "no dot"},
		{strict, "https://user:SECRET@mcp.example", "password"},
		{strict, "ftp://mcp.example/SECRET", "valid"},
		{strict, "https://mcp.example/%SECRET", "valid"},
		{strict, "mcp.example/SECRET", "valid"},
		{lenient, "http://10.1.2.3:9000", ""},
		{lenient, "http://[::ffff:10.1.2.3]", ""},
		{lenient, "http://[fd00::1]:9000", ""},
		{lenient, "http://records:9000", ""}, // judged when dialled
		{lenient, "http://10.2.0.1", "not public"},
		{lenient, "http://8.8.8.8:443", "not https"},
		{lenient, "https://8.8.8.8:8443", "port"},
		{lenient, "http://user:SECRET@10.1.2.3", "password"},
	} {
		err := c.guard.CheckURL(c.url)
		if (err == nil) != (c.refusal == "") || err != nil && (!strings.Contains(err.Error(), c.refusal) || strings.Contains(err.Error(), "SECRET")) {
			t.Errorf("%s: got %v, want %q", c.url, err, c.refusal)
		}
	}
	for host := range strings.FieldsSeq(`127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.16.0.1 192.168.1.1 100.100.100.200 169.254.169.254
		168.63.129.16 224.0.0.1 [::1] [::] [fd00:ec2::254] [fe80::1%25eth0] [::ffff:127.0.0.1] [::ffff:168.63.129.16] [64:ff9b::a00:1] [2002:a00:1::]`) {
		if err := strict.CheckURL("https://" + host); !errors.Is(err, ErrBlocked) {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestNamesWithNoDotNeedAnAllowedRange(t *testing.T) {
	g := guard("10.0.0.0/8")
	restriction, _ := g.checkHost("records", "443", false)
	if err := g.checkAddr(netip.MustParseAddr("8.8.8.8"), restriction); !errors.Is(err, ErrBlocked) {
		t.Errorf("resolved to a public address: %v", err)
	}
	if err := g.checkAddr(netip.MustParseAddr("10.0.0.8"), restriction); err != nil {
		t.Errorf("resolved to an allowed address: %v", err)
	}
}

func TestDialJudgesTheResolvedAddress(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	for _, host := range []string{"127.0.0.1", "localhost"} {
		for g, want := range map[*Guard]error{guard(): ErrBlocked, guard("10.0.0.0/8"): ErrBlocked, guard("127.0.0.1/32"): nil} {
			for _, plain := range []bool{false, true} {
				dial := g.Dial
				if plain {
					dial = g.DialCleartext
				}
				conn, err := dial(t.Context(), "tcp4", net.JoinHostPort(host, port))
				if !errors.Is(err, want) {
					t.Errorf("%s allowing %v: got %v, want %v", host, g.allow, err, want)
				}
				if err == nil {
					conn.Close()
				}
			}
		}
	}
}
