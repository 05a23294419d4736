package scenarios

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/testkit/oauthtest"
	"github.com/sayso-voice/sayso/internal/testkit/oidctest"
	"github.com/sayso-voice/sayso/web/api"
)

// TestEveryRouteKeepsToItsCallers makes each request in access_test.go as each
// caller. A route in the OpenAPI document that is not listed there fails it.
func TestEveryRouteKeepsToItsCallers(t *testing.T) {
	once(t, func(s *scene) {
		var document struct {
			Paths map[string]map[string]json.RawMessage
		}
		s.stranger().must("GET", "/openapi.json", nil, &document)
		for path, methods := range document.Paths {
			for method := range methods {
				route := strings.ToUpper(method) + " " + path
				if !slices.ContainsFunc(expectations, func(e expectation) bool { return e.route == route }) {
					s.Errorf("%s has no expectation; add one to access_test.go", route)
				}
			}
		}
		w := newWalk(s)
		for _, e := range expectations {
			method, path, _ := strings.Cut(e.route, " ")
			if document.Paths[path][strings.ToLower(method)] == nil {
				s.Errorf("%s is not a route", e.route)
			}
			w.visit(e)
		}
		for kind := range w.watched {
			if !w.shown[kind] {
				s.Errorf("no answer showed the %s even to those who may see it", kind)
			}
		}
		s.wantRuns(emailToSam)
	}, cheapPasswords, func(s *scene) {
		s.cfg.Workspaces[1].Assistants = []config.Assistant{{Name: "tutor", Language: "en", Voice: s.assistant().Voice}}
		s.cfg.PublicURL, s.assistant().Delegates = singleSignOnHost, []string{"tutor"}
		s.cfg.OIDC = config.OIDC{Issuer: "http://" + s.network.Serve(s, oidctest.New("")), ClientID: oidctest.ClientID}
	})
}

// walk is a school with a record of every kind, and those who ask for them.
type walk struct {
	*scene
	callers [callersInWalk]*person
	values  map[string]string // for what stands in <>
	serial  int
	// watched is the kinds of record whose ids are looked for in every answer: true for Ada's own.
	watched map[string]bool
	shown   map[string]bool
}

func newWalk(s *scene) *walk {
	w := &walk{scene: s, shown: map[string]bool{}, values: map[string]string{"mcp": s.records().URL,
		"oauth": "http://" + s.network.Serve(s, oauthtest.New(mcptest.New(mcptest.Tool{Name: "read"}))) + "/mcp"}}
	owner := s.setUpOperator()
	ada := owner.addMember("ada@school.example", auth.RoleLearner)
	elsewhere := owner.enter("/v1/session/switch", form{"workspace": "other"})
	twin, _ := s.app.Load().Tokens.Issue(auth.Learner{Workspace: "other", ID: ada.ID, Role: auth.RoleOwner}, 24*time.Hour)
	var key struct{ Key string }
	owner.must("POST", "/v1/admin/api-keys", form{"name": "walk", "role": "admin"}, &key)
	w.callers = [...]*person{noToken: s.stranger(), asAda: ada, asBob: owner.addMember("bob@school.example", auth.RoleLearner),
		asAdmin: owner.addMember("adam@school.example", auth.RoleAdmin), asAdminKey: s.holding(key.Key), asOwner: owner,
		asOutsider: elsewhere.addMember("otto@other.example", auth.RoleOwner), asAdaOutside: s.holding(twin)}
	elsewhere.must("POST", "/v1/session/leave", nil, nil)
	s.learner = ada.Client

	w.watched = map[string]bool{"call": true, "thread": true, "credential": true, "session": true, "mcp secret": true, "shared credential": false, "connector": false,
		"connection": false, "assistant": false, "python tool": false, "site": false, "platform": false, "member": false, "invitation": false, "key": false}
	for _, kind := range slices.Sorted(maps.Keys(w.watched)) {
		w.values[kind] = w.create(kind)
	}
	w.callers[asVisitor] = s.stranger().enter(w.fill("/v1/auth/sites/<site>/token"), form{"anonymous": true})

	page := s.openTab(w.values["thread"], "page")
	page.ask(email, `{"to":"sam"}`)
	w.values["grant"] = page.card()
	s.decide(w.values["grant"], "approve_for_conversation")
	page.becomes("idle")
	page.ask(book, `{}`)
	w.values["card"] = page.card()
	w.watched["grant"], w.watched["card"] = true, true

	w.addPlans()

	var listed struct {
		Tools []struct{ Name, Digest string }
	}
	owner.must("GET", w.fill("/v1/admin/connectors/<connector>/tools"), nil, &listed)
	w.values["tool version"] = fmt.Sprintf(`{"name":%q,"digest":%q}`, listed.Tools[0].Name, listed.Tools[0].Digest)
	return w
}

// create makes a record through the API, and returns its id.
func (w *walk) create(kind string) string {
	w.Helper()
	owner, ada := w.callers[asOwner], w.callers[asAda]
	post := func(by *person, path, body string) string {
		var made struct{ ID, Name string }
		by.must("POST", path, json.RawMessage(w.fill(body)), &made)
		w.values[kind+" name"] = made.Name
		return made.ID
	}
	switch kind {
	case "thread":
		return post(ada, "/v1/threads", `{"assistant":"tutor"}`)
	case "call":
		return post(ada, "/v1/calls", `{"assistant":"tutor"}`)
	case "credential":
		return post(ada, "/v1/credentials", `{"name":"mine","value":"a long secret value"}`)
	case "shared credential":
		return post(owner, "/v1/credentials", `{"name":"ours<n>","value":"a long secret value","shared":true}`)
	case "session":
		w.signInAgain(ada)
		var list struct{ Sessions []accounts.AccountSession }
		ada.must("GET", "/v1/sessions", nil, &list)
		return list.Sessions[1].ID
	case "connector":
		post(owner, "/v1/admin/connector-tests", connectorBody)
		return post(owner, "/v1/admin/connectors", connectorBody)
	case "connection":
		b := w.newBrowser()
		response := w.request("POST", "/v1/admin/connections/start", w.fill(oauthBody), "Authorization", "Bearer "+owner.Token)
		b.Jar.SetCookies(response.Request.URL, response.Cookies())
		var start struct{ URL string }
		_ = json.NewDecoder(response.Body).Decode(&start)
		if done, err := b.Get(strings.Replace(b.step(start.URL), singleSignOnHost, owner.URL, 1)); err == nil {
			_ = done.Body.Close()
		}
		post(owner, "/v1/admin/connector-tests", oauthBody)
		return post(owner, "/v1/admin/connectors", oauthBody)
	case "assistant":
		return post(owner, "/v1/admin/assistants", `{"name":"coach<n>"}`)
	case "python tool":
		return post(owner, "/v1/admin/python-tools", pythonBody)
	case "site":
		return post(owner, "/v1/admin/sites", siteBody)
	case "platform":
		return post(owner, "/v1/admin/lti-platforms", platformBody)
	case "member":
		return owner.addMember(w.fill("member<n>@school.example"), auth.RoleLearner).ID
	case "invitation":
		return post(owner, "/v1/admin/invitations", `{"email":"invited<n>@school.example"}`)
	case "mcp secret":
		return post(ada, "/v1/mcp-secrets", `{"name":"agent<n>"}`)
	case "key":
		return post(owner, "/v1/admin/api-keys", `{"name":"spare"}`)
	}
	w.Fatalf("no way to make a %s", kind)
	return ""
}

func (w *walk) signInAgain(p *person) {
	p.Token = w.stranger().enter("/v1/auth/sign-in", form{"email": p.Email, "password": passphrase, "workspace": p.Workspace}).Token
}

var (
	placeholder   = regexp.MustCompile(`<[a-z ]+>`)
	pathParameter = regexp.MustCompile(`\{\w+\}`)
)

func (w *walk) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		if name = strings.Trim(name, "<>"); name == "n" {
			w.serial++
			return fmt.Sprint(w.serial)
		}
		if kind, fresh := strings.CutPrefix(name, "new "); fresh {
			return w.create(kind)
		}
		if w.values[name] == "" {
			w.Fatalf("there is no %s", name)
		}
		return w.values[name]
	})
}

// visit tries the refused callers first. That the same request is then served
// shows that they were refused for who they are, and did the record no harm.
func (w *walk) visit(e expectation) {
	method, route, _ := strings.Cut(e.route, " ")
	prepare := func() (path, body string) {
		id, query, _ := strings.Cut(w.fill(e.path), "?")
		return pathParameter.ReplaceAllLiteralString(strings.Replace(route, "{step}", "a", 1), id) + "?" + query, w.fill(e.body)
	}
	path, body := prepare()
	if strings.HasPrefix(path, api.Prefix) {
		w.wantProblem(w.request(method, path, body, "Origin", "https://evil.example"), http.StatusForbidden, "allowed_origins")
	}
	for caller, status := range e.access {
		if status != served {
			w.try(caller, method, path, body, status)
		}
	}
	used := false
	for caller, status := range e.access {
		if status != served {
			continue
		}
		if used {
			path, body = prepare()
		}
		used = true
		w.try(caller, method, path, body, e.status)
		if route == "/v1/session/switch" || route == "/v1/session/sign-out" {
			w.signInAgain(w.callers[caller])
		}
	}
}

func (w *walk) try(caller int, method, path, body string, want int) {
	response := w.request(method, path, body, "Authorization", strings.TrimSpace("Bearer "+w.callers[caller].Token))
	defer response.Body.Close()
	var answer []byte
	if response.Header.Get("Content-Type") != "text/event-stream" {
		answer, _ = io.ReadAll(response.Body)
	}
	what := fmt.Sprintf("%s %s, for %s,", method, path, callerNames[caller])
	if response.StatusCode != want {
		w.Errorf("%s is %d, want %d: %.300s", what, response.StatusCode, want, answer)
	}
	if strings.Contains(response.Header.Get("Location"), "token=") {
		w.Errorf("%s signs in", what)
	}
	inSchool := caller != noToken && caller < asOutsider
	if !inSchool && strings.Contains(string(answer), "ada@school.example") {
		w.Errorf("%s names a member of the school: %.300s", what, answer)
	}
	for kind, personal := range w.watched {
		id := w.values[kind]
		if !strings.Contains(string(answer), id) || strings.Contains(path+body, id) {
			continue
		}
		w.shown[kind] = true
		overseeing := strings.HasPrefix(path, api.AdminPrefix)
		if !inSchool || personal && caller != asAda && !overseeing || !personal && kind != "connection" && caller < asAdmin && id != w.callers[caller].Site {
			w.Errorf("%s shows the %s: %.300s", what, kind, answer)
		}
	}
}
