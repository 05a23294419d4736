package connector

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A value counts as a secret from these lengths on. Blotting out shorter ones,
// such as a language or a tenant's name, would garble results.
const (
	ShortestSecret = 6  // under a name like Authorization or api_key
	shortestToken  = 12 // under any other name
)

var (
	credentialName = regexp.MustCompile(`(?i)auth|key|token|secret|pass|cookie|sig|credential`)
	publicName     = regexp.MustCompile(`(?i)^(accept.*|content-type|user-agent|host|origin|referer)$`)
	// plainWords is a piece of a path like "streamable-http".
	plainWords = regexp.MustCompile(`^[a-z]{0,15}([_.-][a-z]{1,15})*$`)
)

// remembered bounds the secrets kept of those that an Authorizer has sent. A
// server may still echo one that has since been rotated or refreshed.
const remembered = 64

// secrets takes a connector's credentials out of text, since servers echo them.
type secrets struct {
	fixed  []string // from the configuration
	parent *secrets // may be nil

	mu      sync.Mutex
	sent    []string // least recently used first
	needles []string // every spelling of both; nil when out of date
}

func findSecrets(headers map[string]string, address *url.URL) *secrets {
	s := &secrets{}
	add := func(name, value string) {
		shortest := shortestToken
		if credentialName.MatchString(name) {
			shortest = ShortestSecret
		}
		if !publicName.MatchString(name) {
			s.fixed = append(s.fixed, parts(value, shortest)...)
		}
	}
	for name, value := range headers {
		add(name, value)
	}
	for name, values := range address.Query() {
		for _, value := range values {
			add(name, value)
		}
	}
	for segment := range strings.SplitSeq(address.Path, "/") {
		if !plainWords.MatchString(segment) {
			add("", segment)
		}
	}
	return s
}

// learn adds secrets that are about to be sent.
func (s *secrets) learn(values []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if i := slices.Index(s.sent, value); i >= 0 {
			s.sent = slices.Delete(s.sent, i, i+1)
		} else {
			s.needles = nil
		}
		s.sent = append(s.sent, value)
	}
	s.sent = s.sent[max(0, len(s.sent)-remembered-len(values)):]
}

// parts lists a value and the secrets inside it: the token after "Bearer", the
// password in "Basic", each cookie.
func parts(value string, shortest int) []string {
	found := []string{value}
	if scheme, token, ok := strings.Cut(value, " "); ok && !strings.Contains(scheme, "=") {
		found = append(found, strings.TrimSpace(token))
		if login, err := base64.StdEncoding.DecodeString(token); err == nil && strings.EqualFold(scheme, "basic") {
			user, password, _ := strings.Cut(string(login), ":")
			found = append(found, cmp.Or(password, user))
		}
	}
	for cookie := range strings.SplitSeq(value, ";") {
		if _, inner, ok := strings.Cut(cookie, "="); ok {
			found = append(found, strings.Trim(inner, `" `))
		}
	}
	return slices.DeleteFunc(found, func(part string) bool { return len(part) < shortest })
}

// scrub returns text as valid UTF-8, with no secret in it.
func (s *secrets) scrub(text string) string {
	needles := s.spelled()
	if s.parent != nil {
		needles = slices.Concat(needles, s.parent.spelled())
	}
	return strings.ToValidUTF8(blot(text, needles), "\uFFFD")
}

func (s *secrets) spelled() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.needles == nil {
		all := slices.Clone(s.fixed)
		for _, value := range s.sent {
			all = append(all, parts(value, ShortestSecret)...)
		}
		for _, secret := range all {
			s.needles = append(s.needles, spellings(secret)...)
		}
		slices.Sort(s.needles)
		s.needles = slices.Compact(s.needles)
	}
	return s.needles
}
