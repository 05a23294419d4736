package config

import (
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"strings"
)

var domainPattern = regexp.MustCompile(`^[a-z0-9-]+(\.[a-z0-9-]+)+$`)

func (p *problems) oidc(o OIDC, publicURL string) {
	if reflect.ValueOf(o).IsZero() {
		return
	}
	if issuer, err := url.Parse(o.Issuer); err == nil && isLoopback(issuer.Hostname()) {
		p.url("oidc.issuer", o.Issuer, "https", "http")
	} else {
		p.url("oidc.issuer", o.Issuer, "https")
	}
	if strings.Contains(o.Issuer, "/.well-known/") {
		p.add("oidc.issuer", "leave out /.well-known/ and what follows")
	}
	if o.ClientID == "" {
		p.add("oidc.client_id", "the id that the provider gave this server is needed")
	}
	if publicURL == "" {
		p.add("oidc", "public_url is needed too, as the address that the provider sends people back to")
	}
	for i, domain := range o.Domains {
		if !domainPattern.MatchString(domain) {
			p.add(index("oidc.domains", i), "expected a domain with no @ or wildcard, such as school.example")
		}
	}
	if (len(o.Domains) == 0) != (o.Workspace == "") {
		p.add("oidc", "domains and workspace go together: people from those domains join that workspace")
	}
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
