package oauth

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/netguard"
)

// Challenge is what a server's WWW-Authenticate header asks for.
type Challenge struct {
	Metadata, Error string
	Scopes          []string
}

var parameter = regexp.MustCompile(`([\w-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]+))`)

var quotedPair = regexp.MustCompile(`\\(.)`)

// ChallengeOf reads a refusal's headers.
func ChallengeOf(header http.Header) (c Challenge) {
	for _, match := range parameter.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		switch value := quotedPair.ReplaceAllString(match[2], "$1") + match[3]; strings.ToLower(match[1]) {
		case "resource_metadata":
			c.Metadata = value
		case "error":
			c.Error = value
		case "scope":
			c.Scopes = strings.Fields(value)
		}
	}
	return c
}

// resourceMetadata is RFC 9728's document.
type resourceMetadata struct {
	Resource string   `json:"resource"`
	Issuers  []string `json:"authorization_servers"`
	Scopes   []string `json:"scopes_supported"`
}

// issuerMetadata is RFC 8414's.
type issuerMetadata struct {
	Issuer          string   `json:"issuer"`
	Authorization   string   `json:"authorization_endpoint"`
	Token           string   `json:"token_endpoint"`
	Registration    string   `json:"registration_endpoint"`
	Revocation      string   `json:"revocation_endpoint"`
	Scopes          []string `json:"scopes_supported"`
	PKCE            []string `json:"code_challenge_methods_supported"`
	AuthMethods     []string `json:"token_endpoint_auth_methods_supported"`
	NamesItself     bool     `json:"authorization_response_iss_parameter_supported"`
	TakesURLClients bool     `json:"client_id_metadata_document_supported"`
}

func origin(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

func pathOf(u *url.URL) string { return strings.TrimSuffix(u.EscapedPath(), "/") }

func unusable(format string, args ...any) error { return fault.New(fault.Invalid, format, args...) }

// discover finds where to sign in for the MCP server at address.
func (s *Service) discover(ctx context.Context, address string, challenge Challenge) (resource resourceMetadata, issuer issuerMetadata, err error) {
	server, err := netguard.Parse(address)
	if err != nil {
		return resource, issuer, unusable("%v", err)
	}
	const wellKnown = "/.well-known/oauth-protected-resource"
	resource, described, err := first[resourceMetadata](ctx, s, challenge.Metadata, origin(server)+wellKnown+pathOf(server), origin(server)+wellKnown)
	if err != nil {
		return resource, issuer, err
	}
	if !described { // revision 2025-03-26: the MCP server is its own authorization server
		resource = resourceMetadata{Resource: origin(server) + pathOf(server), Issuers: []string{origin(server)}}
	}
	// Otherwise a server could have a token meant for another one sent to itself.
	if named, err := netguard.Parse(resource.Resource); err != nil || origin(named) != origin(server) || !strings.HasPrefix(pathOf(server)+"/", pathOf(named)+"/") {
		return resource, issuer, unusable("the server's OAuth metadata is for another resource than its own URL")
	}
	if len(resource.Issuers) == 0 {
		return resource, issuer, unusable("the server's OAuth metadata names no authorization server")
	}
	issuer, err = s.discoverIssuer(ctx, resource.Issuers[0], !described)
	return resource, issuer, err
}

func (s *Service) discoverIssuer(ctx context.Context, address string, mayGuess bool) (issuerMetadata, error) {
	at, err := netguard.Parse(address)
	if err != nil {
		return issuerMetadata{}, unusable("the authorization server: %v", err)
	}
	const oauth, openID = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
	root, path := origin(at), pathOf(at)
	issuer, found, err := first[issuerMetadata](ctx, s, root+oauth+path, root+openID+path, root+path+openID)
	switch {
	case err != nil:
		return issuer, err
	case !found && mayGuess:
		return issuerMetadata{Issuer: root, Authorization: root + "/authorize", Token: root + "/token", Registration: root + "/register"}, nil
	case !found:
		return issuer, unusable("the authorization server publishes no metadata")
	}
	// Otherwise one tenant of a host could pose as another. A guessed address has only its origin to go by.
	if named, err := netguard.Parse(issuer.Issuer); err != nil || origin(named) != root || pathOf(named) != path && !mayGuess {
		return issuer, unusable("the authorization server's metadata names another issuer")
	}
	if !slices.Contains(issuer.PKCE, "S256") {
		return issuer, unusable("the authorization server does not offer PKCE with S256, which MCP requires")
	}
	for _, endpoint := range []string{issuer.Authorization, issuer.Token} { // a browser is sent to the first
		if _, err := connector.NewTransport(endpoint, s.Guard, s.Dial); err != nil {
			return issuer, unusable("an endpoint of the authorization server: %v", err)
		}
	}
	return issuer, nil
}

// first returns the first document that exists. Only an answer counts as absence.
func first[T any](ctx context.Context, s *Service, addresses ...string) (none T, found bool, err error) {
	for _, address := range slices.Compact(addresses) {
		if address == "" {
			continue
		}
		var document T
		err := s.fetch(ctx, address, nil, &document)
		if err == nil {
			return document, true, nil
		}
		if status, answered := errors.AsType[statusError](err); !answered || status >= http.StatusInternalServerError {
			return none, false, unusable("the OAuth metadata could not be read: %s", describe(err))
		}
	}
	return none, false, nil
}

const offlineAccess = "offline_access"

// scopesFor chooses what to ask for: the admin's list, or else the server's advice, plus what step-up has added.
func scopesFor(server Server, challenge Challenge, resource resourceMetadata, issuer issuerMetadata, more []string) []string {
	var scopes []string
	for _, choice := range [][]string{server.Scopes, challenge.Scopes, resource.Scopes} {
		if scopes = slices.Clone(choice); len(scopes) > 0 {
			break
		}
	}
	scopes = append(scopes, more...)
	// Asked for alone, it would replace the server's default scopes.
	if len(scopes) > 0 && slices.Contains(issuer.Scopes, offlineAccess) {
		scopes = append(scopes, offlineAccess)
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}
