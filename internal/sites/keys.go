package sites

import (
	"context"
	"crypto/rsa"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
	"golang.org/x/sync/singleflight"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/tools/netguard"
)

const (
	keysFresh = 10 * time.Minute
	// keysUsable is how long old keys serve while the site's address is down.
	keysUsable = time.Hour
	// fetchInterval keeps made-up key ids from turning us on the site's server.
	fetchInterval = 30 * time.Second
	fetchTimeout  = 10 * time.Second
	keySetBytes   = 256 << 10
)

var errNoKeys = errors.New("it holds no usable public signing key")

// Keys fetches and remembers the public keys that sites publish.
type Keys struct {
	Guard *netguard.Guard
	// Dial, if set, replaces the network. Addresses are still judged by their form.
	Dial upstream.DialFunc
	Log  *slog.Logger

	sets     sync.Map // site id -> keySet
	fetching singleflight.Group
}

type keySet struct {
	url                string
	keys               []jose.JSONWebKey
	fetchedAt, triedAt time.Time
	failure            error // of the last try
}

// match returns the keys with an id, or all of them for a token that names none.
func (set keySet) match(id, algorithm string) (found jwt.VerificationKeySet) {
	for _, key := range set.keys {
		if time.Since(set.fetchedAt) < keysUsable && (id == "" || key.KeyID == id) && (key.Algorithm == "" || key.Algorithm == algorithm) {
			found.Keys = append(found.Keys, key.Key)
		}
	}
	return found
}

func (k *Keys) forget(siteID string) { k.sets.Delete(siteID) }

func (k *Keys) cached(site Site) keySet {
	stored, _ := k.sets.Load(site.ID)
	if set, _ := stored.(keySet); set.url == site.JWKSURL {
		return set
	}
	return keySet{url: site.JWKSURL}
}

func (k *Keys) find(ctx context.Context, site Site, id, algorithm string) (jwt.VerificationKeySet, error) {
	set := k.cached(site)
	if len(set.match(id, algorithm).Keys) == 0 || time.Since(set.fetchedAt) >= keysFresh {
		// Others wait for this fetch, so it does not end with the request.
		refreshed, _, _ := k.fetching.Do(site.ID+site.JWKSURL, func() (any, error) { return k.refresh(context.WithoutCancel(ctx), site), nil })
		set, _ = refreshed.(keySet)
	}
	switch found := set.match(id, algorithm); {
	case len(found.Keys) > 0:
		return found, nil
	case set.failure != nil:
		return found, &fault.Error{Kind: fault.Unavailable, RetryAfter: fetchInterval,
			Message: fmt.Sprintf("the %s's keys could not be fetched from its JWKS address: %v", site.Kind.noun(), set.failure)}
	default:
		return found, refuse("the token's key (kid %.64q, %s) is not among those at the %s's JWKS address", id, algorithm, site.Kind.noun())
	}
}

func (k *Keys) refresh(ctx context.Context, site Site) keySet {
	set := k.cached(site)
	if time.Since(set.triedAt) < fetchInterval {
		return set
	}
	keys, err := k.fetch(ctx, site)
	if set.triedAt, set.failure = time.Now(), err; err == nil {
		set.keys, set.fetchedAt = keys, set.triedAt
	} else if errors.Is(err, errNoKeys) { // the address is up, and the old keys were withdrawn
		set.keys = nil
	}
	k.sets.Store(site.ID, set)
	return set
}

// fetch's errors are shown to anyone, so they say nothing of the network.
func (k *Keys) fetch(ctx context.Context, site Site) ([]jose.JSONWebKey, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	response, err := k.get(ctx, site.JWKSURL)
	if err != nil {
		k.Log.Warn("a site's keys could not be fetched", "site", site.ID, "error", err)
		if errors.Is(err, netguard.ErrBlocked) {
			return nil, netguard.ErrBlocked
		}
		return nil, errors.New("it did not answer; the server's log says why")
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered with status %d", response.StatusCode)
	}
	var document struct{ Keys []json.RawMessage }
	if json.NewDecoder(io.LimitReader(response.Body, keySetBytes)).Decode(&document) != nil || document.Keys == nil {
		return nil, errors.New("its answer is not a key set")
	}
	var keys []jose.JSONWebKey
	for _, raw := range document.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) != nil || !key.IsPublic() || key.Use != "" && key.Use != "sig" {
			continue
		}
		if public, ok := key.Key.(*rsa.PublicKey); !ok || public.N.BitLen() >= 2048 && public.N.BitLen() <= 8192 {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errNoKeys
	}
	return keys, nil
}

// get uses no proxy and follows no redirect, so the guard sees the real address.
func (k *Keys) get(ctx context.Context, address string) (*http.Response, error) {
	if err := k.Guard.CheckURL(address); err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	request.Header.Set("User-Agent", "Sayso")
	transport := &http.Transport{DialContext: k.Guard.Dial, DisableKeepAlives: true}
	if k.Dial != nil {
		transport.DialContext = k.Dial
	} else if request.URL.Scheme == "http" {
		transport.DialContext = k.Guard.DialCleartext
	}
	return transport.RoundTrip(request)
}
