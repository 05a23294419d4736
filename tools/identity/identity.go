// Package identity tells a connector who is calling, under a signature that the
// connector can check. docs/identity.md is the specification.
package identity

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// prefix starts every header of the scheme. Nobody else may set one.
const prefix = "Sayso-"

// Claims is what a request says about itself. User and Email are empty when no learner is behind it.
type Claims struct {
	Workspace, Connector, User, Email string
	Time                              time.Time
	Nonce                             string
}

// Key is a signing secret and its public name.
type Key struct{ ID, Secret string }

// Sign sets the identity headers, with one signature for each key.
func Sign(header http.Header, claims Claims, body []byte, keys []Key) {
	for name := range header {
		// Some servers read an underscore as a hyphen.
		if strings.HasPrefix(http.CanonicalHeaderKey(strings.ReplaceAll(name, "_", "-")), prefix) {
			delete(header, name)
		}
	}
	ids, signatures := make([]string, len(keys)), make([]string, len(keys))
	for i, key := range keys {
		ids[i] = key.ID
	}
	digest := sha256.Sum256(body)
	lines := []string{"sayso-identity-v1"}
	for _, field := range [][2]string{
		{"Key-Id", strings.Join(ids, ",")},
		{"Timestamp", strconv.FormatInt(claims.Time.Unix(), 10)},
		{"Nonce", claims.Nonce},
		{"Workspace", encode(claims.Workspace)},
		{"Connector", encode(claims.Connector)},
		{"User", encode(claims.User)},
		{"Email", encode(claims.Email)},
		{"Body-Sha256", hex.EncodeToString(digest[:])},
	} {
		if lines = append(lines, field[1]); field[1] != "" {
			header.Set(prefix+field[0], field[1])
		}
	}
	for i, key := range keys {
		mac := hmac.New(sha256.New, []byte(key.Secret))
		mac.Write([]byte(strings.Join(lines, "\n")))
		signatures[i] = hex.EncodeToString(mac.Sum(nil))
	}
	header.Set(prefix+"Signature", strings.Join(signatures, ","))
}

// encode leaves no line break, space or non-ASCII byte for a proxy to change or a signer to confuse.
func encode(value string) string { return strings.ReplaceAll(url.QueryEscape(value), "+", "%20") }
