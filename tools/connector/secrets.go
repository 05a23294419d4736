package connector

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// A value counts as a secret from these lengths on. Blotting out shorter ones,
// such as a language or a tenant's name, would garble results.
const (
	shortestCredential = 6  // under a name like Authorization or api_key
	shortestToken      = 12 // under any other name
)

var (
	credentialName = regexp.MustCompile(`(?i)auth|key|token|secret|pass|cookie|sig|credential`)
	publicName     = regexp.MustCompile(`(?i)^(accept.*|content-type|user-agent|host|origin|referer)$`)
	// plainWords is a piece of a path like "streamable-http".
	plainWords = regexp.MustCompile(`^[a-z]{0,15}([_.-][a-z]{1,15})*$`)
)

// secrets takes a connector's credentials out of text, since servers echo them.
type secrets struct{ replacer *strings.Replacer }

func findSecrets(headers map[string]string, address *url.URL) secrets {
	var found []string
	add := func(name, value string) {
		shortest := shortestToken
		if credentialName.MatchString(name) {
			shortest = shortestCredential
		}
		for _, part := range parts(value) {
			if len(part) >= shortest && !publicName.MatchString(name) {
				inJSON, _ := json.Marshal(part)
				found = append(found, part, string(inJSON[1:len(inJSON)-1]), strings.ReplaceAll(part, "/", `\/`), url.QueryEscape(part), url.PathEscape(part))
			}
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

	slices.SortFunc(found, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) // the longest match wins
	var pairs []string
	for _, secret := range slices.Compact(found) {
		pairs = append(pairs, secret, "[secret]")
	}
	if pairs == nil {
		return secrets{}
	}
	return secrets{strings.NewReplacer(pairs...)}
}

// parts lists a value and the secrets inside it: the token after "Bearer", the
// password in "Basic", each cookie.
func parts(value string) []string {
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
	return found
}

// scrub returns text as valid UTF-8, with no secret in it.
func (s secrets) scrub(text string) string {
	if s.replacer != nil {
		text = s.replacer.Replace(text)
	}
	return strings.ToValidUTF8(text, "\uFFFD")
}
