package accounts

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/crypto/argon2"
	"golang.org/x/text/unicode/norm"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
)

// Cost is the work of one Argon2id hash. It is part of every stored hash, so a
// password set at one cost does not match at another.
type Cost struct{ MemoryKiB, Passes uint32 }

// DefaultCost is the one that OWASP recommends for 19 MiB.
var DefaultCost = Cost{MemoryKiB: 19 << 10, Passes: 2}

const (
	mostHashing = 4
	mostWaiting = 1024
)

// hasher hashes a few passwords at a time, so that a crowd signing in takes
// neither much memory nor the processors that calls need.
type hasher struct {
	seed             string
	cost             Cost
	waiting, hashing chan struct{}
}

func newHasher(seed string, cost Cost) *hasher {
	return &hasher{seed: seed, cost: cmp.Or(cost, DefaultCost), waiting: make(chan struct{}, mostWaiting),
		hashing: make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 1), mostHashing))}
}

// hash salts by server and address. So a sign-in costs one hash, whether no
// account has the address or many do, and its time tells nothing.
func (h *hasher) hash(ctx context.Context, email, password string) (string, error) {
	select {
	case h.waiting <- struct{}{}:
		defer func() { <-h.waiting }()
	default:
		return "", &fault.Error{Kind: fault.Unavailable, Message: "many people are signing in; try again in a moment", RetryAfter: 5 * time.Second}
	}
	select {
	case h.hashing <- struct{}{}:
		defer func() { <-h.hashing }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	salt := sha256.Sum256([]byte(h.seed + email))
	// Keyboards differ in how they encode an accented letter.
	key := argon2.IDKey([]byte(norm.NFKC.String(pasted.Trim(password))), salt[:], h.cost.Passes, h.cost.MemoryKiB, 1, 32)
	encode := base64.RawStdEncoding.EncodeToString
	return fmt.Sprintf("$argon2id$v=%d$m=%d,t=%d,p=1$%s$%s", argon2.Version, h.cost.MemoryKiB, h.cost.Passes, encode(salt[:]), encode(key)), nil
}
