// Package ltiplatform is a strict LTI 1.3 platform for tests. It shares no code
// with the tool, and refuses an authentication request that bends the specification.
package ltiplatform

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// What the platform calls itself, the tool and its course.
const (
	Issuer     = "https://platform.test"
	ClientID   = "10000000000007"
	Deployment = "7:8865aa05b4b79b64"
	Course     = "Biology 101"

	// Claim begins the name of each LTI claim.
	Claim = "https://purl.imsglobal.org/spec/lti/claim/"
)

// Key signs every platform's tokens, since a key is slow to make.
var Key = sync.OnceValue(func() *rsa.PrivateKey {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		panic(err)
	}
	return key
})

// Platform serves /jwks, /auth, and /course, the page that launches a tool:
//
//	/course?login=LOGIN_URL&launch=LAUNCH_URL[&user=ID][&storage=_parent|frame][&window=new][&microphone=no]
//
// With storage, it offers platform storage: in the page itself, or as Canvas does in a named frame.
type Platform struct {
	*http.ServeMux

	mu         sync.Mutex
	keyID      string
	fetches    int
	tamper     func(*jwt.Token)
	pending    map[string]launch // by message hint
	nonces     map[string]bool
	violations []string
}

type launch struct{ user, target, storage string }

// New returns a platform.
func New() *Platform {
	p := &Platform{ServeMux: http.NewServeMux(), keyID: "first", pending: map[string]launch{}, nonces: map[string]bool{}}
	for pattern, serve := range map[string]http.HandlerFunc{"GET /jwks": p.keys, "GET /course": p.course, "/auth": p.authorize} {
		p.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) { p.locked(func() { serve(w, r) }) })
	}
	p.HandleFunc("GET /storage", func(w http.ResponseWriter, _ *http.Request) { _ = pages.ExecuteTemplate(w, "storage", nil) })
	return p
}

func (p *Platform) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// Registration is the body that registers the platform at origin with Sayso.
func Registration(origin, assistant string) map[string]any {
	return map[string]any{"title": "Test platform", "enabled": true, "issuer": Issuer, "client_id": ClientID, "deployment_ids": []string{Deployment},
		"auth_url": origin + "/auth", "jwks_url": origin + "/jwks", "assistant": assistant, "origins": []string{origin}}
}

// Tamper has change spoil each id_token before it is signed. Nil stops that.
func (p *Platform) Tamper(change func(*jwt.Token)) { p.locked(func() { p.tamper = change }) }

// RenameKey publishes the key under another id, which to a tool is a rotation.
func (p *Platform) RenameKey(id string) { p.locked(func() { p.keyID = id }) }

// Fetches counts the requests for the key set.
func (p *Platform) Fetches() (n int) {
	p.locked(func() { n = p.fetches })
	return n
}

// Violations lists what was wrong with the tool's requests.
func (p *Platform) Violations() (all []string) {
	p.locked(func() { all = slices.Clone(p.violations) })
	return all
}

func (p *Platform) keys(w http.ResponseWriter, _ *http.Request) {
	p.fetches++
	_ = json.NewEncoder(w).Encode(map[string]any{"keys": []map[string]string{{"kty": "RSA", "alg": "RS256", "use": "sig", "kid": p.keyID,
		"e": "AQAB", "n": base64.RawURLEncoding.EncodeToString(Key().N.Bytes())}}})
}

type form struct {
	Action, Target string
	Fields         map[string]string
}

func (p *Platform) course(w http.ResponseWriter, r *http.Request) {
	query, hint := r.URL.Query(), rand.Text()+" &=+" // opaque, so it must come back unchanged
	l := launch{user: cmp.Or(query.Get("user"), "learner-1"), target: query.Get("launch"), storage: query.Get("storage")}
	p.pending[hint] = l
	login := form{Action: query.Get("login"), Target: "tool", Fields: l.fields("iss", Issuer, "login_hint", l.user, "target_link_uri", l.target,
		"lti_message_hint", hint, "client_id", ClientID, "lti_deployment_id", Deployment)}
	if query.Get("window") == "new" {
		login.Target = "_self"
	}
	_ = pages.ExecuteTemplate(w, "course", map[string]any{"Login": login, "Storage": l.storage, "Microphone": query.Get("microphone") != "no"})
}

func (l launch) fields(pairs ...string) map[string]string {
	fields := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		fields[pair[0]] = pair[1]
	}
	if l.storage != "" {
		fields["lti_storage_target"] = l.storage
	}
	return fields
}

func (p *Platform) check(request url.Values) (launch, error) {
	l, begun := p.pending[request.Get("lti_message_hint")]
	if !begun {
		return l, fmt.Errorf("lti_message_hint %q is not that of an open launch", request.Get("lti_message_hint"))
	}
	for name, want := range map[string]string{"scope": "openid", "response_type": "id_token", "response_mode": "form_post", "prompt": "none",
		"client_id": ClientID, "redirect_uri": l.target, "login_hint": l.user} {
		if got := request[name]; len(got) != 1 || got[0] != want {
			return l, fmt.Errorf("%s is %q, want %q", name, got, want)
		}
	}
	if nonce := request.Get("nonce"); len(nonce) < 16 || p.nonces[nonce] || request.Get("state") == "" {
		return l, fmt.Errorf("the state is missing, or the nonce %q is short or used", nonce)
	}
	delete(p.pending, request.Get("lti_message_hint"))
	p.nonces[request.Get("nonce")] = true
	return l, nil
}

func (p *Platform) authorize(w http.ResponseWriter, r *http.Request) {
	_ = r.ParseForm() //nolint:gosec // only tests reach it, and check refuses what is missing
	l, err := p.check(r.Form)
	if err != nil {
		p.violations = append(p.violations, err.Error())
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, jwt.MapClaims{
		"iss": Issuer, "aud": ClientID, "azp": ClientID, "sub": l.user, "nonce": r.Form.Get("nonce"),
		"iat": time.Now().Unix(), "exp": time.Now().Add(time.Minute).Unix(), "name": "Test Learner", "email": "learner@platform.test",
		Claim + "message_type": "LtiResourceLinkRequest", Claim + "version": "1.3.0", Claim + "deployment_id": Deployment,
		Claim + "target_link_uri": l.target, Claim + "resource_link": map[string]any{"id": "link-1", "title": nil},
		Claim + "roles":   []string{"http://purl.imsglobal.org/vocab/lis/v2/membership#Learner"},
		Claim + "context": map[string]any{"id": "course-1", "label": "BIO101", "title": Course},
	})
	if token.Header["kid"] = p.keyID; p.tamper != nil {
		p.tamper(token)
	}
	text, err := token.SigningString()
	if err != nil {
		panic(err)
	}
	signature, _ := token.Method.Sign(text, Key()) // a tampered method leaves it empty
	signed := text + "." + token.EncodeSegment(signature)
	_ = pages.ExecuteTemplate(w, "form", form{Action: l.target, Target: "_self", Fields: l.fields("id_token", signed, "state", r.Form.Get("state"))})
}

var pages = template.Must(template.New("").Parse(`
{{- define "form"}}<body><form method="post" action="{{.Action}}" target="{{.Target}}">
{{- range $name, $value := .Fields}}<input type="hidden" name="{{$name}}" value="{{$value}}">{{end -}}
</form><script>addEventListener('load', () => document.forms[0].submit())</script>{{end}}

{{- define "storage"}}<script>
const stored = new Map();
addEventListener('message', ({ data: { subject, message_id, key, value }, origin, source }) => {
  if (!message_id || !key || subject !== 'lti.put_data' && subject !== 'lti.get_data') return;
  if (subject === 'lti.put_data') stored.set(origin + key, value);
  source.postMessage({ subject: subject + '.response', message_id, key, value: stored.get(origin + key) ?? null }, origin);
});
</script>{{end}}

{{- define "course"}}<!doctype html><html lang="en"><title>Test platform</title><main><h1>Test platform</h1>
{{if eq .Storage "_parent"}}{{template "storage"}}{{else if .Storage}}<iframe name="{{.Storage}}" src="/storage" hidden></iframe>{{end}}
<iframe name="tool" title="Tool" width="900" height="620" {{if .Microphone}}allow="microphone *; autoplay *"{{end}}></iframe>
</main>{{template "form" .Login}}{{end}}`))
