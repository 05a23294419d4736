package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/workspaces"
)

const connectorsPath, assistantsPath, connectorTestsPath = "/v1/admin/connectors", "/v1/admin/assistants", "/v1/admin/connector-tests"

// desk is an admin at work on a stored connector, "club", and a stored assistant, "coach".
type desk struct {
	*scene
	workspace string
	server    *mcptest.Server
	club      workspaces.ConnectorView
	coach     workspaces.AssistantView
	answers   strings.Builder // every response so far
}

func (s *scene) tokenAs(workspace string, role auth.Role) string {
	token, err := s.app.Load().Tokens.Issue(auth.Learner{Workspace: workspace, ID: "the-" + string(role), Role: role}, time.Hour)
	if err != nil {
		s.Fatal(err)
	}
	return token
}

// request wants a status, and returns the response's body.
func (d *desk) request(status int, method, path string, body any) string {
	d.Helper()
	encoded, _ := json.Marshal(body)
	request, response := httptest.NewRequestWithContext(d.Context(), method, path, strings.NewReader(string(encoded))), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+d.tokenAs(d.workspace, auth.RoleAdmin))
	d.app.Load().ServeHTTP(response, request)
	if response.Code != status {
		d.Fatalf("%s %s answered %d, want %d: %s", method, path, response.Code, status, response.Body)
	}
	d.answers.Write(response.Body.Bytes())
	return response.Body.String()
}

func deskGets[T any](d *desk, status int, method, path string, body any) (out T) {
	d.Helper()
	if err := json.Unmarshal([]byte(d.request(status, method, path, body)), &out); err != nil {
		d.Fatal(err)
	}
	return out
}

func (d *desk) path(rest string) string { return connectorsPath + "/" + d.club.ID + rest }

func (d *desk) test(id string, e workspaces.ConnectorEndpoint) workspaces.ConnectorTest {
	d.Helper()
	return deskGets[workspaces.ConnectorTest](d, 200, "POST", connectorTestsPath, workspaces.ConnectorTestForm{ConnectorID: id, ConnectorEndpoint: e})
}

func (d *desk) saveClub() {
	d.Helper()
	d.club = deskGets[workspaces.ConnectorView](d, 200, "PUT", d.path(""), d.club.ConnectorForm)
}

func (d *desk) saveCoach() {
	d.Helper()
	d.coach = deskGets[workspaces.AssistantView](d, 200, "PUT", assistantsPath+"/"+d.coach.ID, d.coach.AssistantForm)
}

func (d *desk) reload() {
	d.Helper()
	time.Sleep(time.Second)
	d.club = deskGets[workspaces.ConnectorView](d, 200, "GET", d.path(""), nil)
	d.coach = deskGets[workspaces.AssistantView](d, 200, "GET", assistantsPath+"/"+d.coach.ID, nil)
}

func (d *desk) serve(handler http.Handler) string {
	return "http://" + d.network.Serve(d, handler) + "/mcp"
}

const clubSecret = "club-secret-0123456789"

func newDesk(s *scene) *desk {
	d := &desk{scene: s, workspace: "school", server: mcptest.New(
		mcptest.Tool{Name: "join", Description: "Join a club.", Run: takes(2*time.Second, "Joined.")},
		mcptest.Tool{Name: "look", Description: "List the clubs."},
	)}
	form := workspaces.ConnectorForm{
		ConnectorRules: workspaces.ConnectorRules{Name: "\ufeffclub\r\n", SkipApproval: []string{" look "}},
		ConnectorEndpoint: workspaces.ConnectorEndpoint{URL: " " + d.serve(d.server) + "\n",
			Headers: []workspaces.ConnectorHeader{{Name: "authorization ", Value: "Bearer " + clubSecret + "\n"}, {}}},
	}
	contains(s, "saving untested", d.request(409, "POST", connectorsPath, form), "test the connection first")
	equal(s, "the tools tested", len(d.test("", form.ConnectorEndpoint).Tools), 2)
	d.club = deskGets[workspaces.ConnectorView](d, 201, "POST", connectorsPath, form)
	d.coach = deskGets[workspaces.AssistantView](d, 201, "POST", assistantsPath, workspaces.AssistantForm{Name: "coach",
		Models: []workspaces.AssistantModel{{Provider: "local", Name: "scripted"}}, Attachments: []workspaces.Attachment{{ConnectorID: d.club.ID}}})
	d.reload()
	return d
}

func (d *desk) chat() *tab {
	var thread struct{ ID string }
	d.do("POST", "/v1/threads", map[string]string{"assistant": "coach"}, &thread)
	return d.openTab(thread.ID, "page-"+thread.ID)
}

func (t *tab) finishes(result string) {
	t.Helper()
	contains(t.scene, "the step", t.next("tool.finished").Step.Result, result)
	t.becomes("idle")
}

func TestStoredConnectorKeepsItsSecrets(t *testing.T) {
	once(t, func(s *scene) {
		d := newDesk(s)
		equal(s, "the health", d.club.Health.State, "up")
		equal(s, "the counts", d.club.Counts, workspaces.ToolCounts{Listed: 2, Allowed: 2})
		equal(s, "the header", d.club.Headers[0], workspaces.ConnectorHeader{Name: "Authorization", Keep: true})
		time.Sleep(61 * time.Minute)
		d.club.Title = "Clubs"
		d.saveClub() // needs no test
		s.restart()
		page := d.chat()
		page.ask("club__look", `{}`)
		page.finishes("ok")
		equal(s, "the header sent", d.server.Calls()[0].Header.Get("Authorization"), "Bearer "+clubSecret)

		for _, change := range []func(*workspaces.ConnectorForm){
			func(f *workspaces.ConnectorForm) { f.URL += "/v2" },
			func(f *workspaces.ConnectorForm) { f.Transport = "sse" },
			func(f *workspaces.ConnectorForm) { f.Headers = nil },
		} {
			form := d.club.ConnectorForm
			equal(s, "the test with a kept secret", d.test(d.club.ID, form.ConnectorEndpoint).OK, true)
			change(&form)
			d.request(409, "PUT", d.path(""), form)
		}

		moved := d.club.ConnectorForm
		moved.URL = d.serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { s.Error("the other host was called") }))
		contains(s, "saving", d.request(422, "PUT", d.path(""), moved), "body.headers[0].value")
		contains(s, "testing", d.request(422, "POST", connectorTestsPath,
			workspaces.ConnectorTestForm{ConnectorID: d.club.ID, ConnectorEndpoint: moved.ConnectorEndpoint}), "another host")

		d.club.Headers = []workspaces.ConnectorHeader{}
		d.test(d.club.ID, d.club.ConnectorEndpoint)
		d.club.OAuth = workspaces.ConnectorOAuth{Mode: "shared", ClientID: "sayso", ClientSecret: "club-client-secret"}
		d.saveClub()
		d.saveClub()
		equal(s, "the kept client secret", s.app.Load().Workspaces.Targets("school")[0].OAuth.ClientSecret, "club-client-secret")
		moved.Headers, moved.OAuth = nil, d.club.OAuth
		contains(s, "moving it", d.request(422, "PUT", d.path(""), moved), "body.oauth.client_secret")
		moved.URL = d.club.URL + "/neighbour"
		contains(s, "another path", d.request(422, "PUT", d.path(""), moved), "body.oauth.client_secret")
		moved.URL, moved.OAuth.ClientID = d.club.URL, "another"
		contains(s, "another client id", d.request(422, "PUT", d.path(""), moved), "body.oauth.client_secret")

		declared := deskGets[struct{ Connectors []workspaces.ConnectorView }](d, 200, "GET", connectorsPath, nil).Connectors[1]
		equal(s, "the declared one's test", d.test(declared.ID, moved.ConnectorEndpoint).OK, true)
		d.request(409, "PUT", connectorsPath+"/"+declared.ID, declared.ConnectorForm)
		d.request(409, "DELETE", connectorsPath+"/"+declared.ID+"?confirm=records", nil)
		contains(s, "the audit log", d.request(200, "GET", "/v1/admin/audit?kind=change", nil), "connector.update")
		d.workspace = "other"
		d.request(404, "GET", d.path(""), nil)
		d.request(404, "POST", connectorTestsPath, workspaces.ConnectorTestForm{ConnectorID: d.club.ID})
		d.request(422, "POST", assistantsPath, d.coach.AssistantForm)

		everything := d.answers.String() + s.logs.String()
		files, _ := filepath.Glob(filepath.Join(s.cfg.Data, "sayso.db*"))
		for _, file := range files {
			content, _ := os.ReadFile(file)
			everything += string(content)
		}
		contains(s, "what was searched", everything, "CREATE TABLE connectors")
		for _, secret := range []string{clubSecret, "club-client-secret", "records-header-secret", "records-query-secret"} {
			equal(s, "finding "+secret, strings.Contains(everything, secret), false)
		}
	}, func(s *scene) {
		s.records().Headers = map[string]string{"X-Key": "records-header-secret"}
		s.records().URL += "?key=records-query-secret"
	})
}

func TestF22_ConnectorTestNamesCausesAndFields(t *testing.T) {
	once(t, func(s *scene) {
		d := newDesk(s)
		answering := func(status int) string {
			return d.serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.Header().Set("Content-Type", "text/html")
				w.WriteHeader(status)
			}))
		}
		silent := d.serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			mcptest.Peek(r)
			<-r.Context().Done()
		}))
		for cause, url := range map[string]string{"unauthorized": answering(401), "forbidden": answering(403), "redirect": answering(307),
			"not_mcp": answering(200), "timeout": silent, "tls": strings.Replace(answering(200), "http:", "https:", 1)} {
			form := workspaces.ConnectorForm{ConnectorRules: workspaces.ConnectorRules{Name: "bad"}, ConnectorEndpoint: workspaces.ConnectorEndpoint{URL: url}}
			equal(s, "the cause", d.test("", form.ConnectorEndpoint).Cause, cause)
			d.request(409, "POST", connectorsPath, form)
		}

		d.server.Add(mcptest.Tool{Name: "odd", Schema: `{"type":"string"}`})
		lines := d.test(d.club.ID, workspaces.ConnectorEndpoint{}).Tools
		equal(s, "the refusals of a plain tool", len(lines[0].Unsupported), 0)
		equal(s, "who refuses the odd tool", lines[2].Unsupported[0].Provider, s.provider)
		contains(s, "the reason that the admin sees", lines[2].Unsupported[0].Reason, "argument")

		refusal := d.request(422, "POST", connectorsPath, json.RawMessage(`{"name":"two words","url":"club.example","transport":"stdio","timeout_seconds":999,
			"tools":[" "],"headers":[{"name":"X-Key:","value":"a"},{"name":"X-A","value":"a\nb"},{"name":"X-B","keep":true},{"name":"Host","value":"a"}],"oauth":{"mode":"yes"}}`))
		for _, field := range []string{"name", "url", "transport", "timeout_seconds", "tools", "headers[0].name", "headers[1].value", "headers[2].value", "headers[3].name", "oauth.mode"} {
			contains(s, "the refusal", refusal, `"body.`+field+`"`)
		}
		d.club.Name = "RECORDS"
		contains(s, "a taken name", d.request(409, "PUT", d.path(""), d.club.ConnectorForm), "body.name")

		// A range that is no longer allowed stops neither the start nor the list.
		s.cfg.Network.Allow, s.cfg.Workspaces[0].Connectors, s.assistant().Connectors = nil, nil, nil
		s.restart()
		d.reload()
		equal(s, "the health", d.club.Health.Cause, "blocked")
		equal(s, "the test", d.test(d.club.ID, workspaces.ConnectorEndpoint{}).Cause, "blocked")
	})
}

func TestTighterRulesReachOpenCards(t *testing.T) {
	once(t, func(s *scene) {
		d := newDesk(s)
		elsewhere := mcptest.New(mcptest.Tool{Name: "join", Description: "Join a club."})
		attachment := func() *workspaces.Attachment { return &d.coach.Attachments[0] }
		for _, tighten := range []func(){
			func() { d.club.Tools = []string{"look"} },
			func() { attachment().Tools = []string{"look"} },
			func() { attachment().Enabled = new(false) },
			func() { attachment().Roles = []auth.Role{auth.RoleAdmin} },
			func() { d.coach.Attachments = nil },
		} {
			page := d.chat()
			page.ask("club__join", `{}`)
			card := page.card()
			tighten()
			d.saveClub()
			d.saveCoach()
			s.decide(card, "approve")
			page.finishes("switched the tool off")
			d.club.Tools, d.coach.Attachments = nil, []workspaces.Attachment{{ConnectorID: d.club.ID}}
			d.saveClub()
			d.saveCoach()
		}
		for _, withdraw := range []func(){
			func() {
				d.request(200, "PUT", d.path("/enabled"), map[string]bool{"enabled": false})
				d.request(200, "PUT", d.path("/enabled"), map[string]bool{"enabled": true})
			},
			func() {
				d.club.ConnectorEndpoint = workspaces.ConnectorEndpoint{URL: d.serve(elsewhere)}
				d.test(d.club.ID, d.club.ConnectorEndpoint)
				d.saveClub()
			},
			func() { d.request(204, "DELETE", d.path("?confirm=club"), nil) },
		} {
			page := d.chat()
			page.ask("club__join", `{}`)
			card := page.card()
			withdraw()
			page.finishes("cancelled")
			equal(s, "a late approval", s.tryDecide(card, "approve"), http.StatusConflict)
		}
		equal(s, "the calls that got through", len(d.server.Calls())+len(elsewhere.Calls()), 0)
	})
}

func TestLiveCallFollowsEdits(t *testing.T) {
	once(t, func(s *scene) {
		d := newDesk(s)
		d.coach.Voices = []workspaces.AssistantVoice{{Provider: s.provider}}
		d.saveCoach()
		c := s.call(client.CallOptions{Assistant: "coach"})

		d.club.SkipApproval = nil
		d.saveClub()
		d.saveCoach()
		s.model.Say("", toolCall("club__look", `{}`))
		c.ask()
		card := c.card()
		d.club.Headers = []workspaces.ConnectorHeader{{Name: "Authorization", Value: "Bearer the-next-secret"}}
		d.test(d.club.ID, d.club.ConnectorEndpoint)
		d.saveClub()
		s.decide(card, "approve")
		equal(s, "the step", c.next("tool.finished").Step.Result, "ok")
		equal(s, "the header sent", d.server.Calls()[0].Header.Get("Authorization"), "Bearer the-next-secret")
		c.settles()

		// What was sent finishes, though its connector is removed.
		s.model.Say("", toolCall("club__join", `{}`))
		c.ask()
		s.decide(c.card(), "approve_for_conversation")
		s.until("it is sent", func() bool { return len(d.server.Calls()) == 2 })
		uses := deskGets[workspaces.ConnectorUses](d, 200, "GET", d.path("/uses"), nil)
		equal(s, "the uses", fmt.Sprint(uses.Assistants[0].Name, " ", uses.Grants), "coach 1")
		d.request(422, "DELETE", d.path("?confirm=Club"), nil)
		d.request(204, "DELETE", d.path("?confirm=club"), nil)
		equal(s, "the step", c.next("tool.finished").Step.Result, "Joined.")
		grants, _ := approval.CountGrants(s.Context(), s.app.Load().Engine.DB, "school", "club")
		equal(s, "the grants left", grants, 0)
		contains(s, "the assistant", d.request(200, "GET", assistantsPath+"/"+d.coach.ID, nil), `"attachments":[]`)
		c.settles()
		c.stillAnswers()
	})
}

func TestChangedToolAsksUntilReviewed(t *testing.T) {
	once(t, func(s *scene) {
		d := newDesk(s)
		d.club.RequireApproval = new(false)
		d.saveClub()
		change := func(description string) workspaces.ConnectorTool {
			d.server.Add(mcptest.Tool{Name: "look", Description: description}, mcptest.Tool{Name: "quit"})
			d.reload()
			return deskGets[workspaces.ConnectorTools](d, 200, "GET", d.path("/tools"), nil).Tools[1]
		}
		asks := func(tool string) {
			page := d.chat()
			page.ask(tool, `{}`)
			s.decide(page.card(), "deny")
			page.finishes("denied")
		}
		first := change("Also joins them.")
		equal(s, "the flag", first.Review+": "+first.Previous.Description, "changed: List the clubs.")
		equal(s, "the counts", d.club.Counts, workspaces.ToolCounts{Listed: 3, Allowed: 3, New: 1, Changed: 1})
		d.test(d.club.ID, d.club.ConnectorEndpoint)
		d.saveClub()
		s.restart()
		asks("club__look")
		asks("club__quit")

		second := change("Also pays for them.")
		d.request(409, "POST", d.path("/review"), map[string]any{"tools": []workspaces.ToolVersion{first.ToolVersion}})
		d.request(200, "POST", d.path("/review"), map[string]any{"tools": []workspaces.ToolVersion{second.ToolVersion}})
		s.restart()
		page := d.chat()
		page.ask("club__look", `{}`)
		page.finishes("ok")
	})
}

func TestDeclaredConnectorIsReviewedInTheFile(t *testing.T) {
	once(t, func(s *scene) {
		time.Sleep(time.Second)
		s.mcp.Add(mcptest.Tool{Name: "get_grades", Description: "Now it publishes them."})
		s.restart()
		page := s.openTab(s.newThread(), "page")
		page.ask(grades, `{}`)
		s.decide(page.card(), "deny")
		page.finishes("denied")

		_, hint, _ := strings.Cut(s.logs.String(), "reviewed: ")
		s.records().Reviewed = hint[:32]
		s.restart()
		page = s.openTab(s.newThread(), "page")
		page.ask(grades, `{}`)
		page.finishes("ok")

		s.mcp.Add(mcptest.Tool{Name: "get_grades", Description: "Now it sells them."})
		time.Sleep(time.Second)
		page.ask(grades, `{}`)
		page.card()
	})
}

func TestTheFileComesAndGoesWithoutLoss(t *testing.T) {
	once(t, func(s *scene) {
		d := newDesk(s)
		records := deskGets[struct{ Connectors []workspaces.ConnectorView }](d, 200, "GET", connectorsPath, nil).Connectors[1]
		d.coach.Attachments = append(d.coach.Attachments, workspaces.Attachment{ConnectorID: records.ID})
		d.saveCoach()
		restartWith := func(workspaces []config.Workspace) {
			s.cfg.Workspaces = workspaces
			s.restart()
			d.reload()
		}
		file, models := s.cfg.Workspaces, s.cfg.Models

		restartWith([]config.Workspace{{Name: "school", Connectors: []config.Connector{{Name: "Club", URL: s.records().URL}}}})
		equal(s, "the stored connector", d.club.Health.State, "shadowed")
		contains(s, "its attachment", d.coach.Attachments[0].Problem, "taken")
		contains(s, "the other attachment", d.coach.Attachments[1].Problem, "no longer")
		equal(s, "the tools", d.offered(auth.RoleLearner), "")
		d.saveCoach()

		restartWith([]config.Workspace{{Name: "school", Assistants: []config.Assistant{{Name: "coach"}}}})
		equal(s, "the shadowed assistant's use", d.coach.Usable, false)

		s.cfg.Models = nil
		restartWith(nil)
		equal(s, "its use with no model", d.coach.Usable, false)
		contains(s, "its problem", d.coach.Problems[0], "local")

		s.cfg.Models = models
		restartWith(file)
		equal(s, "the tools", d.offered(auth.RoleLearner), "join look book_slot email_tutor get_grades")
	})
}

// offered names the tools that the coach has for a role.
func (d *desk) offered(role auth.Role) string {
	learner := auth.Learner{Workspace: "school", ID: "someone", Role: role}
	coach, err := d.app.Load().Engine.Assistant(learner, "coach")
	if err != nil {
		return "no coach"
	}
	var names []string
	for _, tool := range coach.Catalog.Toolset(d.Context(), learner).Offered {
		if strings.HasPrefix(tool.Name, "club__") || strings.HasPrefix(tool.Name, "records__") { // admins also have the server's own
			names = append(names, tool.Title)
		}
	}
	return strings.Join(names, " ")
}

func TestAssistantRolesAndProviders(t *testing.T) {
	once(t, func(s *scene) {
		d := newDesk(s)
		equal(s, "a visitor's tools", d.offered(auth.RoleAnonymous), "")
		d.club.AllowAnonymous = true
		d.saveClub()
		equal(s, "a visitor's tools", d.offered(auth.RoleAnonymous), "join look")
		d.coach.Roles, d.coach.Attachments[0].Roles = []auth.Role{auth.RoleAdmin, auth.RoleLearner}, []auth.Role{auth.RoleAdmin}
		d.saveCoach()
		equal(s, "the tools by role", d.offered(auth.RoleAdmin)+"|"+d.offered(auth.RoleLearner)+"|"+d.offered(auth.RoleAnonymous), "join look||no coach")

		usable := slices.DeleteFunc(deskGets[workspaces.Providers](d, 200, "GET", "/v1/admin/providers", nil).Voices, func(p workspaces.VoiceProvider) bool { return !p.Usable })
		equal(s, "the usable voices", fmt.Sprintln(len(usable), usable[0].Name, usable[1].Name), "2 offline "+s.provider+"\n")
		refusal := d.request(422, "PUT", assistantsPath+"/"+d.coach.ID, json.RawMessage(`{"name":"renamed","language":"English!","roles":[],
			"models":[{"provider":"anthropic"},{"provider":"local","name":"../x"}],"voices":[{"provider":"offline","options":{"model_dir":"models"}},{"provider":"gemini"}]}`))
		for _, field := range []string{"name", "language", "roles", "models[0].provider", "models[1].name", "voices[0].options.model_dir", "voices[1].provider"} {
			contains(s, "the refusal", refusal, `"body.`+field+`"`)
		}
		d.coach.Voices = []workspaces.AssistantVoice{{Provider: s.provider, Options: map[string]string{"silence_ms": "soon"}}}
		contains(s, "the provider's own refusal", d.request(422, "PUT", assistantsPath+"/"+d.coach.ID, d.coach.AssistantForm), `"body.voices[0]"`)
		d.request(204, "DELETE", assistantsPath+"/"+d.coach.ID, nil)
		equal(s, "the removed assistant", d.offered(auth.RoleAdmin), "no coach")

		s.assistant().Name, s.assistant().Connectors, s.assistant().Roles = "coach", nil, []string{"learner", "anonymous"}
		s.assistant().Attachments = []config.Attachment{{Connector: "records", Tools: []string{"get_grades"}}}
		s.restart()
		equal(s, "the file's tools by role", d.offered(auth.RoleAdmin)+"|"+d.offered(auth.RoleLearner)+"|"+d.offered(auth.RoleAnonymous), "no coach|get_grades|")
	})
}
