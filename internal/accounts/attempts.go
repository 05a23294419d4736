package accounts

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/rates"
)

// How many passwords may be guessed.
var (
	// At one email from one address, so a guesser shuts out only themselves.
	guessesAtPair = rates.Rule{Name: "guess pair", Burst: 10, Every: time.Minute}
	// From one address, which a whole school may share.
	guessesByAddress = rates.Rule{Name: "guess address", Burst: 1000, Every: 500 * time.Millisecond}
	guessesAtEmail   = rates.Rule{Name: "guess email", Burst: 50, Every: 30 * time.Second}
	// A few addresses can use up guessesAtEmail for good. So there is a reserve, of which
	// each network gets so little that it takes about a thousand to keep that empty too.
	reserveAtEmail   = rates.Rule{Name: "guess reserve", Burst: 100, Every: 30 * time.Second}
	reserveByNetwork = rates.Rule{Name: "guess reserve pair", Burst: 3, Every: 8 * time.Hour}
)

// attempts limits guesses at passwords.
type attempts struct{ *rates.Limiter }

// take counts a guess before it is checked, so that guesses made together cannot
// all slip through. A guess that proves right is given back with refund.
func (a attempts) take(email, address string) (refund func(), _ error) {
	network := auth.Network(address)
	pair, from := rates.Claim{Rule: guessesAtPair, Key: network + " " + email}, rates.Claim{Rule: guessesByAddress, Key: network}
	soonest := time.Duration(1<<63 - 1)
	for _, claims := range [][]rates.Claim{
		{pair, from, {Rule: guessesAtEmail, Key: email}},
		{pair, from, {Rule: reserveAtEmail, Key: email}, {Rule: reserveByNetwork, Key: premises(address) + " " + email}},
	} {
		_, wait := a.Take(claims...)
		if wait == 0 {
			return func() { a.Refund(claims...) }, nil
		}
		soonest = min(soonest, wait)
	}
	return nil, &fault.Error{Kind: fault.Limit, Cap: "sign_in", RetryAfter: soonest,
		Message: fmt.Sprintf("too many attempts; try again in %v", (soonest + time.Second - 1).Truncate(time.Second))}
}

// premises is an IPv4 address, or the IPv6 /48 that anyone can get.
func premises(address string) string {
	if ip, _ := netip.ParseAddr(address); ip.Unmap().Is6() {
		return netip.PrefixFrom(ip, 48).Masked().String()
	}
	return auth.Network(address)
}
