package config

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Node says how the other nodes reach this one. Both are worked out when empty.
type Node struct {
	Listen string `yaml:"listen" text:"env"`
	// Address is the host:port that they dial, when that is not Listen.
	Address string `yaml:"address" text:"env"`
}

func (p *problems) nodes(c Config) {
	if c.Drain < 0 {
		p.add("drain", "must not be negative")
	}
	if c.Redis == "" {
		if c.Node != (Node{}) {
			p.add("node", "this is for several nodes; set database, redis and secret_key too")
		}
		return
	}
	if scheme, rest, _ := strings.Cut(c.Redis, "://"); rest == "" || !slices.Contains([]string{"redis", "rediss"}, strings.TrimSuffix(scheme, "+cluster")) {
		p.add("redis", "expected a URL such as redis://:password@host:6379; rediss:// for TLS, redis+cluster:// for Cluster, or ?master_name= for Sentinel")
	}
	if c.Database == "" {
		p.add("redis", "several nodes also need database, the URL of a PostgreSQL database that they share")
	}
	if c.SecretKey == "" {
		p.add("redis", "several nodes also need secret_key, the same on each; use the data folder's secret.key if there is one, or else `openssl rand -base64 32`")
	}
	if _, _, ok := hostAndPort(c.Node.Listen); c.Node.Listen != "" && !ok {
		p.add("node.listen", "expected host:port or :port, such as :8444")
	}
	host, port, ok := hostAndPort(c.Node.Address)
	if ip, _ := netip.ParseAddr(host); c.Node.Address != "" && (!ok || host == "" || port == 0 || ip.IsUnspecified()) {
		p.add("node.address", "expected the host:port at which other nodes reach this one, such as 10.0.0.5:8444")
	}
}

func hostAndPort(address string) (host string, port uint64, ok bool) {
	host, text, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(text, 10, 16)
	return host, port, err == nil
}
