package workspaces

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/tools/credentials"
	"github.com/sayso-voice/sayso/tools/netguard"
	"github.com/sayso-voice/sayso/tools/outbound"
)

// endpoint is the part of a connector that may hold secrets. It is stored sealed.
type endpoint struct {
	URL, Transport string
	Headers        map[string]string
	OAuth          outbound.OAuth
	// Owner last tested and saved it, so theirs are the credentials that list its tools.
	Owner auth.Learner
}

// sameRequests reports whether a test of one is a test of the other.
func (e endpoint) sameRequests(other endpoint) bool {
	return e.URL == other.URL && e.Transport == other.Transport && maps.Equal(e.Headers, other.Headers)
}

// origin is the scheme, host and port: as far as a secret may go, and as much as a log may say.
func (e endpoint) origin() string {
	u, err := url.Parse(e.URL)
	if err != nil {
		return ""
	}
	return strings.ToLower(u.Scheme + "://" + u.Host)
}

func (s *Service) seal(context string, e endpoint) string {
	plain, _ := json.Marshal(e) //nolint:gosec // it is sealed, and holds only strings
	return s.options.Vault.Seal(context, plain)
}

func (s *Service) unseal(context, sealed string) (e endpoint, err error) {
	plain, err := s.options.Vault.Unseal(context, sealed)
	if err == nil {
		err = json.Unmarshal(plain, &e)
	}
	return e, err
}

var (
	// onlyReference is a header value with no room for a secret of its own.
	onlyReference = regexp.MustCompile(`^(?i:(Bearer|Basic|Token) +)?\$\{credential:[^{}]+\}$`)
	ownHeader     = regexp.MustCompile(`^(Host|Accept|Connection|Upgrade|Te|Trailer|Transfer-Encoding|Content-.*|Mcp-.*|(X-)?Sayso-.*)$`)
	longSegment   = regexp.MustCompile(`[^/]{12,}`)
)

// endpoint reads a form. saved holds the secrets that it may ask to keep.
func (m *mistakes) endpoint(form ConnectorEndpoint, saved endpoint) endpoint {
	e := endpoint{URL: trim(form.URL), Transport: cmp.Or(strings.ToLower(trim(form.Transport)), "http"), Headers: map[string]string{}}
	if _, err := netguard.Parse(e.URL); err != nil {
		m.add("url", "%v", err)
	} else if strings.Contains(e.URL, "${") {
		m.add("url", "a credential can be named only in a header")
	}
	if e.Transport != "http" && e.Transport != "sse" {
		m.add("transport", "the transport is http or sse")
	}
	kept := func(field, secret string) string {
		if secret == "" {
			m.add(field, "there is no stored value to keep; enter one")
		} else if e.origin() != saved.origin() {
			m.add(field, "a stored secret is not sent to another host; enter it again")
			return ""
		}
		return secret
	}
	for i, header := range form.Headers {
		at := fmt.Sprintf("headers[%d].", i)
		name, value := http.CanonicalHeaderKey(trim(header.Name)), trim(header.Value)
		switch _, repeated := e.Headers[name]; {
		case name == "" && value == "": // a form's spare row
			continue
		case !httpguts.ValidHeaderFieldName(name):
			m.add(at+"name", "a header's name is one word, with no colon, such as Authorization")
		case ownHeader.MatchString(name):
			m.add(at+"name", "the server sets %s itself", name)
		case repeated:
			m.add(at+"name", "%s is given twice", name)
		case value == "" && header.Keep:
			value = kept(at+"value", saved.Headers[name])
		case value == "" || !httpguts.ValidHeaderFieldValue(value):
			m.add(at+"value", "a header's value is one line of text")
		case credentials.Check(value) != nil:
			m.add(at+"value", "%v", credentials.Check(value))
		}
		e.Headers[name] = value
	}
	switch mode := strings.ToLower(trim(form.OAuth.Mode)); mode {
	case "":
	case outbound.Shared, outbound.PerLearner:
		e.OAuth = outbound.OAuth{Mode: mode, ClientID: trim(form.OAuth.ClientID), ClientSecret: trim(form.OAuth.ClientSecret),
			Scopes: strings.Fields(strings.Join(cleanList(form.OAuth.Scopes), " "))}
		if e.OAuth.ClientSecret == "" && form.OAuth.KeepClientSecret {
			// These two tie a secret to its authorization server. Under others it would go to whichever is named next.
			if saved.OAuth.ClientSecret != "" && (e.URL != saved.URL || e.OAuth.ClientID != saved.OAuth.ClientID) {
				m.add("oauth.client_secret", "a stored client secret is not used with another URL or client id; enter it again")
			} else {
				e.OAuth.ClientSecret = kept("oauth.client_secret", saved.OAuth.ClientSecret)
			}
		}
		if e.OAuth.ClientSecret != "" && e.OAuth.ClientID == "" {
			m.add("oauth.client_id", "a client secret needs its client id")
		}
		if _, both := e.Headers["Authorization"]; both {
			m.add("oauth.mode", "OAuth sets the Authorization header; remove that header, or switch OAuth off")
		}
	default:
		m.add("oauth.mode", "the mode is shared or learner, or empty for none")
	}
	return e
}

// shown is the endpoint without its secrets.
func (e endpoint) shown(declared bool) ConnectorEndpoint {
	form := ConnectorEndpoint{URL: e.URL, Transport: e.Transport, Headers: []ConnectorHeader{},
		OAuth: ConnectorOAuth{Mode: e.OAuth.Mode, ClientID: e.OAuth.ClientID, KeepClientSecret: e.OAuth.ClientSecret != "", Scopes: e.OAuth.Scopes}}
	if u, err := url.Parse(e.URL); declared && err == nil { // the operator may have put a token in it
		if form.URL = e.origin() + longSegment.ReplaceAllString(u.Path, "…"); u.RawQuery != "" {
			form.URL += "?…"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		if value := e.Headers[name]; onlyReference.MatchString(value) {
			form.Headers = append(form.Headers, ConnectorHeader{Name: name, Value: value})
		} else {
			form.Headers = append(form.Headers, ConnectorHeader{Name: name, Keep: true})
		}
	}
	return form
}
