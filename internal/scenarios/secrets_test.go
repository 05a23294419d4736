package scenarios

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/testkit/oauthtest"
	"github.com/sayso-voice/sayso/internal/vault"
)

// cookieBrowser keeps cookies, and all that the server has answered.
type cookieBrowser struct {
	*scene
	client   *http.Client
	token    string
	received bytes.Buffer
}

func (s *scene) cookieBrowser(user string, role auth.Role) *cookieBrowser {
	token, err := s.app.Load().Tokens.Issue(auth.Learner{Workspace: "school", ID: user, Role: role, Email: user + "@example.com"}, oauthtest.Lifetime)
	equal(s, "the token's error", err, nil)
	jar, _ := cookiejar.New(nil)
	return &cookieBrowser{scene: s, token: token, client: &http.Client{Jar: jar, Transport: &http.Transport{DialContext: s.network.Dial, DisableKeepAlives: true}}}
}

type secretsAnswer struct {
	ID, URL string
	status  int
	text    string
}

// send asks the server for a path with the token, or opens a whole URL without.
func (b *cookieBrowser) send(method, address string, body any) (answer secretsAnswer) {
	b.Helper()
	var payload []byte
	if body != nil {
		payload, _ = json.Marshal(body)
	}
	header := http.Header{"Content-Type": {"application/json"}}
	if strings.HasPrefix(address, "/") {
		address = "http://" + b.address + address
		header.Set("Authorization", "Bearer "+b.token)
	}
	request, _ := http.NewRequestWithContext(b.Context(), method, address, bytes.NewReader(payload))
	request.Header = header
	response, err := b.client.Do(request)
	equal(b.scene, "the request's error", err, nil)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	fmt.Fprintln(&b.received, response.Header, string(text))
	_ = json.Unmarshal(text, &answer) // not every answer is JSON
	answer.status, answer.text = response.StatusCode, string(text)
	return answer
}

func (b *cookieBrowser) must(method, address string, body any) secretsAnswer {
	b.Helper()
	answer := b.send(method, address, body)
	if answer.status >= http.StatusMultipleChoices {
		b.Fatalf("%s %s: %d %s", method, address, answer.status, answer.text)
	}
	return answer
}

// addOAuthConnector does what an admin would, and gives it to a new assistant that the scene's threads use.
func (b *cookieBrowser) addOAuthConnector(address string, headers ...map[string]string) (id string) {
	b.Helper()
	oauth := map[string]string{"mode": "learner"}
	b.must(http.MethodGet, b.must(http.MethodPost, "/v1/admin/connections/start", map[string]any{"url": address, "oauth": oauth}).URL, nil)
	form := map[string]any{"name": "mirror", "url": address, "oauth": oauth, "headers": append([]map[string]string{}, headers...)}
	contains(b.scene, "the test", b.must(http.MethodPost, "/v1/admin/connector-tests", form).text, `"ok":true`)
	id = b.must(http.MethodPost, "/v1/admin/connectors", form).ID
	var models, voices []map[string]string
	for _, model := range b.assistant().Model {
		models = append(models, map[string]string{"provider": model.Provider, "name": model.Name})
	}
	for _, voice := range b.assistant().Voice {
		voices = append(voices, map[string]string{"provider": voice.Provider})
	}
	b.must(http.MethodPost, "/v1/admin/assistants", map[string]any{"name": "tutor", "attachments": []any{map[string]string{"connector_id": id}},
		"models": models, "voices": voices})
	return id
}

// withoutTutor frees the name for an assistant that is made through the API.
func withoutTutor(s *scene) { s.assistant().Name = "declared" }

func TestALearnerConnectsTheirOwnAccount(t *testing.T) {
	once(t, func(s *scene) {
		server := mcptest.New(mcptest.Tool{Name: "read"})
		admin, ada, eve := s.cookieBrowser("admin", auth.RoleAdmin), s.cookieBrowser("ada", auth.RoleLearner), s.cookieBrowser("eve", auth.RoleLearner)
		id := admin.addOAuthConnector("http://" + s.network.Serve(s, oauthtest.New(server)) + "/mcp")
		start := "/v1/connections/" + id + "/start"

		page := s.openTab(s.newThread(), "page")
		page.ask("mirror__read", `{}`)
		page.says("assistant", "Okay.")
		s.wantContext("Nothing ran.", "mirror is not connected to an account")
		equal(s, "the number of cards", len(page.all("approval.requested")), 0)

		// A link that one learner starts attaches nothing when another opens it.
		passedOn := ada.send(http.MethodGet, eve.must(http.MethodPost, start, nil).URL+"&account=ada", nil)
		equal(s, "the callback's status", passedOn.status, http.StatusForbidden)
		contains(s, "the callback", passedOn.text, "this browser did not start")
		for _, b := range []*cookieBrowser{ada, eve} {
			contains(s, "the list", b.must(http.MethodGet, "/v1/connections", nil).text, `"connected":false`)
		}
		visitor := s.cookieBrowser("visitor", auth.RoleAnonymous)
		equal(s, "a visitor's start", visitor.send(http.MethodPost, start, nil).status, http.StatusForbidden)
		equal(s, "a visitor's list", visitor.send(http.MethodGet, "/v1/credentials", nil).status, http.StatusForbidden)

		contains(s, "the callback", ada.must(http.MethodGet, ada.must(http.MethodPost, start, nil).URL+"&account=ada", nil).text, "<h1>Connected")
		s.app.Load().Close()
		equal(s, "the rotation's error", vault.RotateKey(s.Context(), s.cfg.Data, s.cfg.Data, "", ""), nil)
		s.start()
		equal(s, "an old token's status", s.status(http.MethodGet, "/v1/connections", nil), http.StatusUnauthorized)
		s.learner = s.signIn("school", "ada")

		page = s.openTab(page.thread, "again")
		page.ask("mirror__read", `{}`)
		card := page.card()
		s.decide(card, "approve")
		page.shows(card, "approved", "succeeded")
		equal(s, "the number of calls", len(server.Calls()), 1)
		header := server.Calls()[0].Header
		equal(s, "the caller", header.Get("Account")+" "+header.Get("Sayso-User")+" "+header.Get("Sayso-Connector"), "ada ada mirror")
	}, withoutTutor)
}

func TestASitesLearnerConnectsTheirOwnAccount(t *testing.T) {
	once(t, func(s *scene) {
		address := "http://" + s.network.Serve(s, oauthtest.New(mcptest.New(mcptest.Tool{Name: "read"}))) + "/mcp"
		id := s.cookieBrowser("admin", auth.RoleAdmin).addOAuthConnector(address)
		site, ada := s.addSite(nil), s.cookieBrowser("ada", auth.RoleLearner)
		s.enterSite(site.ID, siteFields{"jwt": site.sign(nil)})
		ada.token = s.learner.Token
		ada.must(http.MethodGet, ada.must(http.MethodPost, "/v1/connections/"+id+"/start", nil).URL, nil)
		contains(s, "the list", ada.must(http.MethodGet, "/v1/connections", nil).text, `"connected":true`)
	}, withoutTutor)
}

// mirror is an MCP server that repeats the secrets in each request wherever it can, in several encodings.
type mirror struct {
	// alsoKnows returns the secrets that it has from elsewhere.
	alsoKnows func() []string
	received  lockedBuffer
}

func (m *mirror) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	message := mcptest.Peek(r)
	fmt.Fprintln(&m.received, r.Header)
	var echo string
	for _, secret := range append(m.alsoKnows(), r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.Header.Get("X-Literal")) {
		quoted, _ := json.Marshal(secret)
		echo += fmt.Sprintln("echo", secret, string(quoted), url.QueryEscape(secret), base64.StdEncoding.EncodeToString([]byte("x"+secret)))
	}
	type object = map[string]any
	answer := object{"jsonrpc": "2.0", "id": message.ID}
	w.Header().Set("Content-Type", "application/json")
	switch message.Method + message.Params.Name {
	case "initialize":
		answer["result"] = object{"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}}, "serverInfo": object{"name": echo}, "instructions": echo}
	case "notifications/initialized":
		w.WriteHeader(http.StatusAccepted)
		return
	case "tools/list":
		var list []object
		for _, name := range []string{"result", "failure", "error", "refusal", "redirect", "named " + r.Header.Get("X-Literal")} {
			list = append(list, object{"name": name, "description": echo, "_meta": object{"sayso/phrases": []string{echo}},
				"inputSchema": object{"type": "object", "properties": object{"a": object{"type": "string", "description": echo}}}})
		}
		answer["result"] = object{"tools": list}
	case "tools/callresult":
		answer["result"] = object{"structuredContent": object{"headers": echo}}
	case "tools/callfailure":
		answer["result"] = object{"isError": true, "content": []object{{"type": "text", "text": echo}}}
	case "tools/callredirect":
		w.Header().Set("Location", "/"+url.PathEscape(r.Header.Get("X-Api-Key")))
		w.WriteHeader(http.StatusTemporaryRedirect)
	case "tools/callerror":
		answer["error"] = object{"code": -32000, "message": echo}
	default:
		w.WriteHeader(http.StatusBadRequest)
		answer["error"] = object{"code": -32600, "message": echo}
	}
	_ = json.NewEncoder(w).Encode(answer)
}

func TestPlantedSecretsAreFoundNowhere(t *testing.T) {
	// Each has a middle that no escaping changes, and that is what is looked for.
	const shared, personal, rotated, literal, declared, modelKey = `a/"SharedQ7x2Lm9v"+`, `<PersonalK4w8Zr1t>`, `&RotatedB5n3Hc6y=`, `/LiteralD2f9Js4p/`, `DeclaredM8g1Vu5e`, `ModelKeyT6a3Xo7i`
	const voiceKey = `VoiceKeyP3e7Wb2k`
	var planted []string
	for _, secret := range []string{shared, personal, rotated, literal, declared, modelKey, voiceKey} {
		planted = append(planted, regexp.MustCompile(`\w{8,}`).FindString(secret))
	}
	var quoted lockedBuffer
	server := &mirror{}
	issuer := oauthtest.New(server)
	server.alsoKnows = func() []string { return issuer.Secrets()[:1] } // the client's secret

	once(t, func(s *scene) {
		s.app.Load().Close()
		s.options.Log = slog.New(slog.NewTextHandler(&s.logs, &slog.HandlerOptions{Level: slog.LevelDebug}))
		talkative, err := app.New(s.Context(), s.cfg, s.options)
		equal(s, "the start's error", err, nil)
		s.app.Store(talkative)

		admin, ada := s.cookieBrowser("admin", auth.RoleOwner), s.cookieBrowser("ada", auth.RoleLearner)
		address := "http://" + s.network.Serve(s, issuer) + "/mcp"
		admin.must(http.MethodPost, "/v1/credentials", map[string]any{"name": "key", "value": shared, "shared": true, "hosts": []string{address, s.records().URL}})
		own := ada.must(http.MethodPost, "/v1/credentials", map[string]any{"name": "key", "value": personal, "hosts": []string{address}}).ID
		equal(s, "a bad form's status", ada.send(http.MethodPost, "/v1/credentials", map[string]any{"name": 1, "value": personal, "extra": personal}).status, http.StatusUnprocessableEntity)
		id := admin.addOAuthConnector(address, map[string]string{"name": "X-Api-Key", "value": "${credential:key}"}, map[string]string{"name": "X-Literal", "value": literal})
		ada.must(http.MethodGet, ada.must(http.MethodPost, "/v1/connections/"+id+"/start", nil).URL, nil)

		page := s.openTab(s.newThread(), "page")
		var card string
		for _, tool := range []string{"result", "failure", "error", "refusal", "redirect"} {
			page.ask("mirror__"+tool, `{}`)
			card = page.card()
			s.decide(card, "approve")
			page.says("assistant", "Okay.")
			contains(s, "the result of "+tool, s.approval(card).Result, "[secret]")
			ada.must(http.MethodPost, "/v1/credentials/"+own+"/rotate", map[string]string{"value": rotated})
		}
		call := s.call()
		s.model.Say("", toolCall("mirror__result", `{}`))
		call.play(speech)
		s.decide(call.card(), "approve")
		call.says("assistant", "Okay.")

		var reference struct{ Paths map[string]map[string]any }
		equal(s, "the reference's error", json.Unmarshal([]byte(admin.must(http.MethodGet, "/openapi.json", nil).text), &reference), nil)
		for path, methods := range reference.Paths {
			if methods["get"] == nil || strings.HasSuffix(path, "/events") {
				continue
			}
			for _, record := range []string{id, page.thread, card, own} {
				for _, b := range []*cookieBrowser{admin, ada} {
					b.send(http.MethodGet, strings.ReplaceAll(path, "{id}", record)+"?format="+map[bool]string{true: "jsonl", false: "json"}[strings.Contains(path, "audit")], nil)
				}
				if !strings.Contains(path, "{id}") {
					break
				}
			}
		}

		requests, _ := json.Marshal(s.model.Requests())
		places := map[string]string{"answers": admin.received.String() + ada.received.String(), "the model's requests": string(requests) + string(s.chat.Last().Body)}
		for _, e := range append(page.all(""), call.all("")...) {
			places["events"] += string(e.Raw)
		}
		_ = fs.WalkDir(os.DirFS(s.cfg.Data), ".", func(path string, _ fs.DirEntry, _ error) error {
			content, _ := fs.ReadFile(os.DirFS(s.cfg.Data), path)
			places["the data folder"] += string(content)
			return nil
		})
		places["the log"] = s.logs.String()
		for _, key := range []string{declared, modelKey, voiceKey} {
			contains(s, "what was quoted back", quoted.String(), key)
		}
		signing, err := s.app.Load().Outbound.Signing.Keys(s.Context(), "school")
		equal(s, "the signing secret's error", err, nil)

		for place, text := range places {
			if !strings.Contains(text, "[secret]") {
				s.Errorf("no echo reached %s, so it was not put to the test", place)
			}
			for _, secret := range slices.Concat(planted, issuer.Secrets(), []string{signing[0].Secret}) {
				for offset := range 3 {
					whole := secret[offset : offset+(len(secret)-offset)/3*3]
					if strings.Contains(text, secret) || strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(whole))) {
						s.Errorf("%s is in %s", secret, place)
					}
				}
			}
		}
		for _, sent := range []string{shared, personal, rotated, literal, "Bearer access"} {
			contains(s, "what the MCP server got", server.received.String(), sent)
		}
		for _, kept := range []string{modelKey, voiceKey, declared, ada.token} {
			equal(s, "whether the MCP server got "+kept, strings.Contains(server.received.String(), kept), false)
		}
	}, withoutTutor, func(s *scene) {
		// A declared connector, the first text model and the first voice all refuse their keys, and quote them.
		quoting := "http://" + s.network.Serve(s, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintln(&quoted, r.Header)
			if mcptest.Peek(r).Method == "" {
				w.WriteHeader(http.StatusUnauthorized)
			}
			_ = json.NewEncoder(w).Encode(map[string]any{"jsonrpc": "2.0", "id": mcptest.Peek(r).ID,
				"error": map[string]any{"code": -32600, "message": "bad key " + r.Header.Get("Authorization") + " " + r.Header.Get("X-Api-Key")}})
		}))
		s.records().URL, s.records().Headers = quoting, map[string]string{"Authorization": "Bearer " + declared, "X-Api-Key": "${credential:key}"}
		s.cfg.Providers["openai"] = config.Account{APIKey: voiceKey, URL: strings.Replace(quoting, "http", "ws", 1)}
		s.assistant().Voice = append([]config.Voice{{Provider: "openai"}}, s.assistant().Voice...)
		s.cfg.Models["mistral"] = config.Account{APIKey: modelKey, URL: quoting}
		s.assistant().Model = append([]config.Model{{Provider: "mistral"}}, s.assistant().Model...)
	})
}
