package config

import (
	"encoding/base64"
	"net"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Validate reports every setting that cannot work. Load has already called it;
// call it again after changing the result.
func (c Config) Validate() error { return c.check().err(nil) }

var (
	originPattern   = regexp.MustCompile(`^https?://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?$`)
	keyPattern      = regexp.MustCompile(`^[!-~]*$`)
	languagePattern = regexp.MustCompile(`^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8})*$`)
	digestPattern   = regexp.MustCompile(`^[0-9a-f]{32}$`)
)

// IsLanguage reports whether tag has the form of a language tag, such as pt-BR.
func IsLanguage(tag string) bool { return languagePattern.MatchString(tag) }

func (c Config) check() (p problems) {
	p.address("listen", c.Listen)
	p.tls(c.TLS, c.PublicURL)
	p.turn(c.WebRTC.TURN)
	if _, err := netip.ParseAddr(c.WebRTC.Host); c.WebRTC.Host != "" && err != nil {
		p.add("webrtc.host", "expected an IP address with no port, such as 0.0.0.0")
	}
	if c.Data == "" {
		p.add("data", "a folder is needed")
	}
	if key, err := base64.StdEncoding.DecodeString(c.SecretKey); c.SecretKey != "" && (err != nil || len(key) != 32) {
		p.add("secret_key", "expected 32 bytes in base64; `openssl rand -base64 32` makes them")
	}
	if c.PublicURL != "" && !originPattern.MatchString(c.PublicURL) {
		p.add("public_url", "expected an address with no path, such as https://sayso.example")
	}
	for i, origin := range c.AllowedOrigins {
		if !originPattern.MatchString(origin) {
			p.add(index("allowed_origins", i), "expected an origin with no path or wildcard, such as https://school.example")
		}
	}
	p.data(c)
	p.nodes(c)
	p.observing(c)
	p.oidc(c.OIDC, c.PublicURL)
	p.oneOf("log_level", c.LogLevel, "debug", "info", "warn", "error")
	if c.WebRTC.Port < 0 || c.WebRTC.Port > 65535 {
		p.add("webrtc.port", "expected a port from 0 to 65535")
	}
	for field, limit := range reflect.ValueOf(c.Limits).Fields() {
		if limit.Int() <= 0 {
			p.add(join("limits", field.Tag.Get("yaml")), "must be more than zero")
		}
	}
	for _, name := range names(c.Providers) {
		p.oneOf(join("providers", name), name, names(voiceProviders)...)
		p.account(join("providers", name), c.Providers[name], "wss", "ws", "https", "http")
	}
	for _, name := range names(c.Models) {
		p.modelProvider(join("models", name), name, c.Models)
		p.account(join("models", name), c.Models[name], "https", "http")
	}
	seen := map[string]bool{}
	for i, workspace := range c.Workspaces {
		p.name(index("workspaces", i), workspace.Name, seen)
		p.workspace(index("workspaces", i), workspace, c.Models)
	}
	p.sites(c.Workspaces)
	p.caps(c)
	return p
}

func (p *problems) address(path, address string) {
	_, port, _ := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		p.add(path, "expected host:port, such as 127.0.0.1:8080")
	}
}

func (p *problems) account(path string, account Account, schemes ...string) {
	if !keyPattern.MatchString(account.APIKey) {
		p.add(path+".api_key", "the key holds a space, a curly quote or another character that no key has")
	}
	if account.URL != "" {
		p.url(path+".url", account.URL, schemes...)
	}
}

func (p *problems) workspace(path string, workspace Workspace, models map[string]Account) {
	var connectors []string
	seen := map[string]bool{}
	for i, connector := range workspace.Connectors {
		at := index(path+".connectors", i)
		p.name(at, connector.Name, seen)
		p.connector(at, connector)
		connectors = append(connectors, connector.Name)
	}
	clear(seen)
	for i, assistant := range workspace.Assistants {
		at := index(path+".assistants", i)
		p.name(at, assistant.Name, seen)
		p.assistant(at, assistant, connectors, models)
		p.delegates(at, assistant.Delegates, workspace.Assistants)
	}
}

func (p *problems) connector(path string, connector Connector) {
	p.url(path+".url", connector.URL, "https", "http")
	if connector.Transport != "" {
		p.oneOf(path+".transport", connector.Transport, "http", "sse")
	}
	for _, name := range names(connector.Headers) {
		if value := connector.Headers[name]; value == "" || strings.ContainsFunc(value, unicode.IsControl) {
			p.add(join(path+".headers", name), "expected one line of text")
		}
	}
	if r := connector.Reviewed; r != "" && r != AlwaysReviewed && !digestPattern.MatchString(r) {
		p.add(path+".reviewed", "expected %s, or the 32 characters that the log gives when tools change", AlwaysReviewed)
	}
	if connector.Timeout < 0 {
		p.add(path+".timeout", "must not be negative")
	}
}

func (p *problems) assistant(path string, assistant Assistant, connectors []string, models map[string]Account) {
	if assistant.Language != "" && !IsLanguage(assistant.Language) {
		p.add(path+".language", "%s is not a language tag, such as en or pt-BR", quote(assistant.Language))
	}
	for i, voice := range assistant.Voice {
		p.oneOf(index(path+".voice", i)+".provider", voice.Provider, names(voiceProviders)...)
	}
	for i, model := range assistant.Model {
		at := index(path+".model", i)
		p.modelProvider(at+".provider", model.Provider, models)
		if model.MaxOutputTokens < 0 || model.ContextTokens < 0 {
			p.add(at, "a number of tokens must not be negative")
		}
	}
	attached := map[string]bool{}
	attach := func(at, name string) {
		if !slices.Contains(connectors, name) {
			p.add(at, "this workspace has no connector %s; %s", quote(name), choices(name, connectors))
		} else if attached[name] {
			p.add(at, "%s is given twice", quote(name))
		}
		attached[name] = true
	}
	for i, name := range assistant.Connectors {
		attach(index(path+".connectors", i), name)
	}
	for i, attachment := range assistant.Attachments {
		at := index(path+".attachments", i)
		attach(at+".connector", attachment.Connector)
		p.roles(at, attachment.Roles)
	}
	p.roles(path, assistant.Roles)
}

func (p *problems) roles(path string, roles []string) {
	for i, role := range roles {
		p.oneOf(index(path+".roles", i), role, "owner", "admin", "learner", "anonymous")
	}
}

func (p *problems) modelProvider(path, name string, models map[string]Account) {
	if _, vendor := modelVendors[name]; vendor || models[name].URL != "" {
		return
	}
	if name == "" {
		p.add(path, "a provider is needed")
		return
	}
	known := slices.DeleteFunc(append(names(modelVendors), names(models)...), func(other string) bool { return other == name })
	slices.Sort(known)
	p.add(path, "%s is no known vendor, and has no url under models; %s", quote(name), choices(name, slices.Compact(known)))
}

func (p *problems) name(path, name string, seen map[string]bool) {
	switch folded := strings.ToLower(name); {
	case name == "" || strings.ContainsFunc(name, unicode.IsControl):
		p.add(path+".name", "a name on one line is needed")
	case seen[folded]:
		p.add(path+".name", "%s is given twice", quote(name))
	default:
		seen[folded] = true
	}
}

func (p *problems) oneOf(path, value string, known ...string) {
	if value == "" {
		p.add(path, "one of %s is needed", strings.Join(known, ", "))
	} else if !slices.Contains(known, value) {
		p.add(path, "%s is not known; %s", quote(value), choices(value, known))
	}
}

// url never prints the address, which may hold a token.
func (p *problems) url(path, address string, schemes ...string) {
	switch parsed, err := url.Parse(address); {
	case err != nil || parsed.Hostname() == "" || !slices.Contains(schemes, parsed.Scheme):
		p.add(path, "expected an address that begins with %s://", strings.Join(schemes, ":// or "))
	case parsed.User != nil:
		p.add(path, "the address must not hold a user name or password; use api_key or headers")
	}
}
