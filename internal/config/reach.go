package config

import (
	"net"
	"net/netip"
	"reflect"

	"github.com/pion/stun/v4"
)

// TLS makes the server speak HTTPS, with a certificate from files or from ACME.
type TLS struct {
	Certificate string `yaml:"certificate"`
	Key         string `yaml:"key"`
	ACME        ACME   `yaml:"acme"`
	// Redirect is an address on which plain HTTP is sent on to HTTPS.
	Redirect string `yaml:"redirect"`
}

// ACME is where certificates are ordered. None are without Domains.
type ACME struct {
	Domains   []string `yaml:"domains" text:"lower"`
	Email     string   `yaml:"email"`
	Directory string   `yaml:"directory"` // empty means Let's Encrypt
}

// On reports whether the server speaks HTTPS itself.
func (t TLS) On() bool { return t.Certificate != "" || len(t.ACME.Domains) > 0 }

// MediaHost is the address on which the media port opens, given the one that HTTP listens on.
func (w WebRTC) MediaHost(listening netip.Addr) netip.Addr {
	if host, err := netip.ParseAddr(w.Host); err == nil {
		return host
	}
	return listening
}

// TURN is a relay that shares Secret with Sayso, for browsers that cannot reach the media port.
type TURN struct {
	URLs   []string `yaml:"urls"`
	Secret string   `yaml:"secret" text:"env"`
}

func (p *problems) tls(t TLS, publicURL string) {
	acme := len(t.ACME.Domains) > 0
	switch {
	case (t.Certificate == "") != (t.Key == ""):
		p.add("tls", "certificate and key go together; they may name the same file")
	case acme && t.Certificate != "":
		p.add("tls", "choose either certificate and key, or acme")
	case !acme && !reflect.ValueOf(t.ACME).IsZero():
		p.add("tls.acme", "domains is needed: the names to get certificates for")
	}
	for i, domain := range t.ACME.Domains {
		if !domainPattern.MatchString(domain) || net.ParseIP(domain) != nil {
			p.add(index("tls.acme.domains", i), "expected a host name with no scheme, port or wildcard, such as sayso.example")
		}
	}
	if t.ACME.Directory != "" {
		p.url("tls.acme.directory", t.ACME.Directory, "https")
	}
	if t.Redirect == "" {
		return
	}
	p.address("tls.redirect", t.Redirect)
	if !acme && (!t.On() || publicURL == "") {
		p.add("tls.redirect", "this needs acme, or else a certificate and public_url, to know where to send people")
	}
}

func (p *problems) turn(t TURN) {
	if (len(t.URLs) == 0) != (t.Secret == "") {
		p.add("webrtc.turn", "urls and secret go together; the secret is the relay's static-auth-secret")
	}
	for i, address := range t.URLs {
		if uri, err := stun.ParseURI(address); err != nil || uri.Scheme != stun.SchemeTypeTURN && uri.Scheme != stun.SchemeTypeTURNS {
			p.add(index("webrtc.turn.urls", i), "expected an address such as turn:relay.example:3478 or turns:relay.example:443?transport=tcp")
		}
	}
}
