package scenarios

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/testkit/oauthtest"
	"github.com/sayso-voice/sayso/internal/workspaces"
)

const (
	connectServer = "sayso_connectors__connect_server"
	libraryToken  = "library-token-7f3a9c0e51"
	wrongToken    = "mistyped-token-41d8cd98"
)

// library is a server that needs a token, and repeats the one that it was sent whenever it can.
type library struct {
	*tab     // the admin's
	admin    *cookieBrowser
	url      string
	requests atomic.Int64
}

// newLibrary has an admin talk to a stored assistant, which with no models is the command assistant.
func newLibrary(s *scene, models ...workspaces.AssistantModel) *library {
	l := &library{admin: s.cookieBrowser("ada", auth.RoleAdmin)}
	books := mcptest.New(mcptest.Tool{Name: "borrow", Description: "Takes " + libraryToken, Run: answers("Borrowed with " + libraryToken)}, mcptest.Tool{Name: "renew"})
	l.url = "http://" + s.network.Serve(s, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		l.requests.Add(1)
		switch given := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ") + r.Header.Get("X-Api-Key"); given {
		case libraryToken:
			books.ServeHTTP(w, r)
		case "":
			w.WriteHeader(http.StatusUnauthorized)
		default:
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32600,"message":"bad key %s"}}`, cmp.Or(string(mcptest.Peek(r).ID), "null"), given)
		}
	})) + "/mcp"
	l.admin.must(http.MethodPost, assistantsPath, workspaces.AssistantForm{Name: "tutor", Models: models})
	s.learner.Token = l.admin.token
	l.tab = s.openTab(s.newThread(), "page")
	return l
}

// inTheDataFolder is for tests that read or copy the database's files.
func inTheDataFolder(s *scene) { s.cfg.Database = "" }

var scripted = workspaces.AssistantModel{Provider: "local", Name: "scripted"}

// connect has the admin ask for the library, and the model pass that on with more arguments.
func (l *library) connect(more string) {
	l.model.Say("", toolCall(connectServer, fmt.Sprintf(`{"url":%q%s}`, l.url, more)))
	l.send("Connect our server at <" + l.url + ">, please.")
}

// enter answers the next card, which must be a secure prompt.
func (l *library) enter(secret string) approval.Approval {
	l.Helper()
	prompt := l.approval(l.card())
	equal(l.scene, "the card's kind", prompt.Kind, approval.KindSecret)
	l.admin.must(http.MethodPost, answerPath(prompt.ID), approval.Answer{Secret: secret})
	return prompt
}

// saved lists the stored connectors and credentials.
func (l *library) saved() (names string) {
	time.Sleep(100 * time.Millisecond)
	err := l.app.Load().Engine.DB.QueryRowContext(l.Context(), `SELECT COALESCE(group_concat(name, '; '), '') FROM
		(SELECT name FROM connectors UNION ALL SELECT name || ' for ' || hosts || held_for FROM credentials)`).Scan(&names)
	equal(l.scene, "the query's error", err, nil)
	return names
}

func TestAServerThatNeedsATokenIsConnectedFromChat(t *testing.T) {
	once(t, func(s *scene) {
		l := newLibrary(s, scripted)
		host := strings.Split(l.url, "/")[2]
		l.connect(`,"name":"library"`)
		first := l.card()
		contains(s, "the fault of a short secret", l.admin.send(http.MethodPost, answerPath(first), approval.Answer{Secret: "abc"}).text, `"location":"body.secret"`)
		l.admin.must(http.MethodPost, answerPath(first), approval.Answer{Secret: wrongToken})
		again := l.enter("\ufeffBearer " + libraryToken + "\r\n")
		equal(s, "the second prompt", again.Question.Host+": "+again.Question.Message, host+": "+host+" refused that token. Check it, and enter it again.")

		card := s.approval(l.card())
		equal(s, "the card", card.ArgumentsJSON, `{"name":"library","url":"`+l.url+
			`","headers":{"Authorization":"Bearer ${credential:library-token}"},"require_approval":true,"tools_found":["borrow","renew"]}`)
		equal(s, "approving for the conversation", s.tryDecide(card.ID, "approve_for_conversation"), http.StatusUnprocessableEntity)
		equal(s, "the connectors before approval", len(s.app.Load().Workspaces.Targets("school")), 1)
		s.decide(card.ID, "approve")
		l.finishes(`Connected as "library", with 2 tools: borrow, renew.`)
		equal(s, "what is saved", l.saved(), "library; library-token for "+host)

		l.ask("sayso_connectors__attach_connector", `{"connector":"Library"}`)
		card = s.approval(l.card())
		equal(s, "the card", card.ArgumentsJSON, `{"connector":"library","host":"`+host+`","assistant":"tutor","roles":["owner","admin","learner"]}`)
		s.decide(card.ID, "approve")
		l.finishes("has the tools")
		l.ask("library__borrow", `{}`)
		s.decide(l.card(), "approve")
		l.finishes("Borrowed with [secret]")
		l.ask("sayso_connectors__list_connectors", `{}`)
		l.finishes("library, at " + host + ", is up. Tools: 2.")
		l.ask("sayso_connectors__inspect_connector", `{"name":"library"}`)
		l.finishes("Attached to: tutor.\nTransport: http\nHeaders: Authorization\nCredentials: library-token")
		l.ask("sayso_connectors__test_connector", `{"name":"library"}`)
		l.finishes("passed. It has 2 tools")

		get := func(path string) string { return l.admin.must(http.MethodGet, path, nil).text }
		requests, _ := json.Marshal(s.model.Requests())
		places := map[string]string{"the model's requests": string(requests), "the transcript": get("/v1/threads/" + l.thread + "/events"),
			"the thread's export": get("/v1/threads/" + l.thread + "/export?format=json"), "the approvals": get("/v1/approvals?kind=all") + get("/v1/approvals/"+again.ID),
			"the audit log": get("/v1/admin/audit/export?format=jsonl"), "the settings": get(connectorsPath) + get("/v1/credentials")}
		for _, action := range []string{"connector.test", "credential.create", "connector.create", "assistant.update", "connect_server"} {
			contains(s, "the audit log", places["the audit log"], action)
		}
		for _, e := range l.all("") {
			places["the events"] += string(e.Raw)
		}
		_ = fs.WalkDir(os.DirFS(s.cfg.Data), ".", func(path string, _ fs.DirEntry, _ error) error {
			content, _ := fs.ReadFile(os.DirFS(s.cfg.Data), path)
			places["the database"] += string(content)
			return nil
		})
		places["the answers"], places["the log"] = l.admin.received.String(), s.logs.String()
		for place, text := range places {
			if !strings.Contains(text, "library") {
				t.Errorf("the connector is not in %s, so that was not put to the test", place)
			} else if strings.Contains(text, libraryToken) || strings.Contains(text, wrongToken) {
				t.Errorf("a token is in %s", place)
			}
		}
	}, withoutTutor, inTheDataFolder)
}

func TestConnectingLeavesNothingBehindWithoutSaySo(t *testing.T) {
	once(t, func(s *scene) {
		l := newLibrary(s, scripted)
		// An address that the admin did not give is not dialled unasked.
		l.ask(connectServer, `{"url":"`+l.url+`/what-the-admin-said"}`)
		question := s.approval(l.card())
		contains(s, "the question", question.Question.Message, l.url+"/what-the-admin-said")
		s.decide(question.ID, "deny")
		l.finishes("declined")
		for arguments, want := range map[string]string{
			`{"url":"` + l.url + `?key=1"}`:                     "only in the console",
			`{"url":"` + l.url + `","token":"a"}`:               "do not fit",
			`{"url":"` + l.url + `","header":"Host"}`:           "sets Host itself",
			`{"url":"` + l.url + `","name":"records"}`:          "already has one",
			`{"url":"` + l.url + `","name":"a}${credential:b"}`: "a name is 1 to 64",
			`{"url":"` + s.records().URL + `"}`:                 "already connected",
			`{"url":"library"}`:                                 "not a valid",
		} {
			l.ask(connectServer, arguments)
			l.finishes(want)
		}
		equal(s, "the requests to the library", l.requests.Load(), 0)
		l.ask("sayso_connectors__attach_connector", `{"connector":"records","assistant":"declared"}`)
		l.finishes("already attached")

		l.connect("")
		l.enter(libraryToken)
		s.decide(l.card(), "deny")
		l.finishes("denied")
		equal(s, "what a denial leaves", l.saved(), "")

		l.connect("")
		for range 3 {
			l.enter(wrongToken)
		}
		l.finishes("denied access")
		equal(s, "what a failed test leaves", l.saved(), "")

		// A stored credential of the likely name is not sent, though its owner has agreed to the host.
		stored := l.admin.must(http.MethodPost, "/v1/credentials", map[string]any{"name": "server-token", "value": libraryToken, "shared": true, "hosts": []string{l.url}})
		l.connect(`,"header":"x-api-key"`)
		equal(s, "the new credential", l.enter(libraryToken).Question.Credential, "server-token-2")
		card := s.approval(l.card())
		contains(s, "the card", card.ArgumentsJSON, `{"X-Api-Key":"${credential:server-token-2}"}`)
		l.admin.must(http.MethodDelete, "/v1/credentials/"+stored.ID, nil)

		// A copy of the data folder, taken now, is what a crash would leave.
		crashed := t.TempDir()
		release := s.holdDatabase()
		equal(s, "the copy's error", os.CopyFS(crashed, os.DirFS(s.cfg.Data)), nil)
		release()
		contains(s, "what is held", l.saved(), card.ID)
		s.cfg.Data = crashed
		s.restart()
		equal(s, "what a crash leaves", l.saved(), "")
	}, withoutTutor, inTheDataFolder)
}

func TestATokenTypedIntoTheChatGoesNowhere(t *testing.T) {
	once(t, func(s *scene) {
		l := newLibrary(s, scripted)
		refuses := func(messages ...string) {
			for _, text := range messages {
				contains(s, "the answer to "+text, l.admin.send(http.MethodPost, "/v1/threads/"+l.thread+"/messages", form{"text": text}).text, "neither sent nor stored")
			}
		}
		refuses("Connect our server at "+l.url+" with the token "+libraryToken, "connect "+l.url+"\r\nAuthorization: Bearer "+libraryToken,
			"Add "+l.url+", its API key is “"+libraryToken+"”.", "Connect "+l.url+"?access_token="+libraryToken,
			"Connect "+strings.Replace(l.url, "//", "//ada:"+libraryToken+"@", 1), "Conecta "+l.url+" con ghp_a1b2c3d4e5f6g7h8i9")
		for _, text := range []string{"Connect " + l.url + "/0123456789abcdef0123 use_token=yes header=X-API-Key name=library-2027", "What does key 12345678 open?"} {
			s.model.Say("Noted.")
			l.send(text)
			l.says("assistant", "Noted.")
		}

		l.connect("")
		prompt := l.card()
		refuses("\ufeff"+libraryToken+"\n", "The token is "+libraryToken)
		s.wantApproval(prompt, approval.Pending, approval.NotRun)
		l.send("Nevermind")
		l.shows(prompt, "cancelled", "not_run")
		l.becomes("idle")
		equal(s, "whether the token got anywhere", strings.Contains(fmt.Sprint(s.model.Requests(), s.stored(l.thread), s.logs.String()), libraryToken), false)
	}, withoutTutor)
}

func TestTheCommandAssistantConnectsServers(t *testing.T) {
	once(t, func(s *scene) {
		l := newLibrary(s)
		l.send("Connect our server at http://" + s.network.Serve(s, oauthtest.New(mcptest.New())) + "/mcp")
		l.says("assistant", "OAuth, which is set up in the console")

		l.send("Connect our server at " + l.url + " name=library")
		l.enter(libraryToken)
		s.decide(l.card(), "approve")
		l.says("assistant", "attach connector library")
		l.send("attach connector library")
		s.decide(l.card(), "approve")
		l.says("assistant", `"tutor" has the tools`)

		open := "http://" + s.network.Serve(s, mcptest.New(mcptest.Tool{Name: "look"})) + "/mcp"
		l.send("connect the server at " + open + ".")
		card := s.approval(l.card())
		equal(s, "the card of a server that needs no token", card.ArgumentsJSON, `{"name":"server","url":"`+open+`","require_approval":true,"tools_found":["look"]}`)
		s.decide(card.ID, "approve")
		l.says("assistant", "1 tool: look")
		for command, want := range map[string]string{"list connectors": "records, at", "inspect connector records": "get_grades (runs without approval)", "test connector library": "passed"} {
			l.send(command)
			l.says("assistant", want)
		}

		assistant := s.app.Load().Engine.Directory.Assistants(auth.Learner{Workspace: "school", Role: auth.RoleAdmin})[0]
		for who, want := range map[auth.Learner]bool{{Role: auth.RoleOwner}: true, {Role: auth.RoleLearner}: false, {Role: auth.RoleAnonymous}: false,
			{Role: auth.RoleAdmin, Site: "portal"}: false, {Role: auth.RoleAdmin, OutsideAgent: "Cursor"}: false, {Role: auth.RoleOwner, Delegated: true}: false} {
			who.Workspace = "school"
			offered := assistant.Catalog.Toolset(context.Background(), who).Offered
			equal(s, fmt.Sprint("whether they are offered to ", who), slices.ContainsFunc(offered, func(tool llm.Tool) bool { return tool.Name == connectServer }), want)
		}
	}, withoutTutor)
}
