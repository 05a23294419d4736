package auth

import "net/netip"

// Network is what a limit counts an IP address as: itself, or for IPv6 the /64 that one subscriber has.
func Network(address string) string {
	ip, _ := netip.ParseAddr(address)
	if ip = ip.Unmap(); ip.Is6() {
		return netip.PrefixFrom(ip, 64).Masked().String()
	}
	return ip.String()
}
