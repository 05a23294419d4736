package scenarios

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/builtin"
)

// outsider is an MCP client of Sayso's, written on the wire so that it can misbehave.
type outsider struct {
	*scene
	secretID, token, session string
	lastID                   int
}

func (p *person) newOutsider(s *scene, name string) *outsider {
	var made struct{ ID, Secret string }
	p.must("POST", "/v1/mcp-secrets", form{"name": name}, &made)
	o := &outsider{scene: s, secretID: made.ID, token: made.Secret}
	o.session = o.post(`"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`).wait().session
	return o
}

// mcpReply is the answer to one POST. Its fields are set once wait returns.
type mcpReply struct {
	id       int
	leave    context.CancelFunc
	reading  sync.WaitGroup
	status   int
	session  string
	progress []string
	comments int
	raw      string
	Result   struct {
		Content           []struct{ Text string }
		IsError           bool
		NextCursor        string
		Tools             []struct{ Name string }
		StructuredContent struct {
			ThreadID string `json:"thread_id"`
			Reply    string
		}
	}
}

func (o *outsider) post(members string, headers ...string) *mcpReply {
	ctx, leave := context.WithCancel(o.Context())
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+o.address+"/v1/mcp", strings.NewReader(`{"jsonrpc":"2.0",`+members+`}`))
	headers = append([]string{"Authorization", "Bearer " + o.token, "Content-Type", "application/json", "Mcp-Session-Id", o.session}, headers...)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	r := &mcpReply{id: o.lastID, leave: leave}
	r.reading.Go(func() {
		defer leave()
		response, err := (&http.Transport{DialContext: o.network.Dial, DisableKeepAlives: true}).RoundTrip(request)
		if err != nil {
			return
		}
		defer response.Body.Close()
		r.status, r.session = response.StatusCode, response.Header.Get("Mcp-Session-Id")
		lines := bufio.NewScanner(response.Body)
		for lines.Buffer(nil, 8<<20); lines.Scan(); {
			switch line := strings.TrimPrefix(lines.Text(), "data: "); {
			case strings.HasPrefix(line, ":"):
				r.comments++
			case strings.Contains(line, `"notifications/progress"`):
				r.progress = append(r.progress, line)
			case json.Unmarshal([]byte(line), r) == nil:
				r.raw = line
			}
		}
	})
	return r
}

func (r *mcpReply) wait() *mcpReply {
	r.reading.Wait()
	return r
}

func (o *outsider) call(tool, arguments string, headers ...string) *mcpReply {
	o.lastID++
	return o.post(fmt.Sprintf(`"id":%d,"method":"tools/call","params":{"name":%q,"arguments":%s,"_meta":{"progressToken":9007199254740995}}`, o.lastID, tool, arguments), headers...)
}

func (o *outsider) cancel(id int) {
	equal(o.scene, "a cancellation's status", o.post(fmt.Sprintf(`"method":"notifications/cancelled","params":{"requestId":%d}`, id)).wait().status, http.StatusAccepted)
}

func (o *outsider) list() string { return o.post(`"id":"list","method":"tools/list"`).wait().raw }

func (o *outsider) want(r *mcpReply, failed bool, text string) *mcpReply {
	o.Helper()
	if r.wait(); len(r.Result.Content) != 1 || r.Result.IsError != failed || !strings.Contains(r.Result.Content[0].Text, text) {
		o.Fatalf("the answer is %d %s, want %q with isError %v", r.status, r.raw, text, failed)
	}
	return r
}

// card waits for the learner's one pending card.
func (o *outsider) card() approval.Approval {
	o.Helper()
	var list struct{ Approvals []approval.Approval }
	o.until("a card is pending", func() bool {
		o.do("GET", "/v1/approvals?state=pending", nil, &list)
		return len(list.Approvals) == 1
	})
	return list.Approvals[0]
}

func (o *outsider) wantCancelled(card approval.Approval, reason string) {
	o.Helper()
	time.Sleep(time.Millisecond)
	o.wantApproval(card.ID, approval.Cancelled, approval.NotRun)
	contains(o.scene, "the reason", o.approval(card.ID).Reason, reason)
}

func TestMCPToolsPassTheGate(t *testing.T) {
	const schema = `{"type":"object","properties":{"n":{"type":"integer","maximum":9007199254740993}},"x-own":[1.10]}`
	once(t, func(s *scene) {
		owner := s.setUpOperator()
		ada := owner.addMember("ada@school.example", auth.RoleLearner)
		s.learner = ada.Client
		o := ada.newOutsider(s, "Cursor")
		contains(s, "the list", o.list(), `"inputSchema":`+schema)
		contains(s, "a schema that had no type", o.list(), `{"required":["a"],"type":"object"}`)

		o.want(o.call(grades, `{}`), false, "Maths: A.")
		o.lastID-- // the same request again, then its id for another
		o.want(o.call(grades, `{}`), false, "Maths: A.")
		o.lastID--
		o.want(o.call(book, `{}`), true, "already used for a different call")
		for range 2 {
			o.want(o.call(grades, `{"again":1}`, "Mcp-Session-Id", "", "Idempotency-Key", "k"), false, "Maths: A.")
		}
		o.want(o.call(email, `{"to":5}`), true, "do not fit the tool's schema")
		contains(s, "an unknown tool's answer", o.call("records__nothing", `{}`).wait().raw, `"code":-32602`)

		const arguments = `{"user_id":9007199254740993}`
		waiting := o.call(email, arguments)
		card := o.card()
		equal(s, "who asks", card.Requester, "Cursor")
		equal(s, "whether it offers a grant", card.CanGrant, false)
		o.lastID--
		o.want(o.call(email, arguments), true, "not carried out twice")
		for _, e := range expectations {
			method, path, _ := strings.Cut(e.route, " ")
			if e.access[noToken] != served && path != "/v1/mcp" {
				response := s.request(method, pathParameter.ReplaceAllString(path, card.ID), `{"decision":"approve"}`, "Authorization", "Bearer "+o.token)
				s.wantProblem(response, http.StatusUnauthorized, "works only on /v1/mcp")
			}
		}
		time.Sleep(62 * time.Second)
		s.decide(card.ID, "approve")
		o.want(waiting, false, "Email sent.")
		contains(s, "the notice after a minute", waiting.progress[12], `approval of email_tutor`)
		contains(s, "that notice", waiting.progress[12], `"progress":13,"progressToken":9007199254740995`)

		quiet := o.post(`"id":"quiet","method":"tools/call","params":{"name":"` + email + `"}`)
		id := o.card().ID
		time.Sleep(11 * time.Second)
		s.decide(id, "deny")
		o.want(quiet, true, "Nothing ran. The request was denied.")
		equal(s, "the notices, unasked", len(quiet.progress), 0)
		equal(s, "whether the line was kept alive", quiet.comments >= 3, true)
		o.want(o.call(email, `{}`), true, "timed out")

		waiting, card = o.call(email, `{}`), o.card()
		other := ada.newOutsider(s, "Other")
		other.session = o.session
		other.cancel(waiting.id)
		time.Sleep(6 * time.Second)
		s.wantApproval(card.ID, approval.Pending, approval.NotRun)
		o.cancel(waiting.id)
		o.wantCancelled(card, "cancelled the request")
		o.cancel(o.lastID + 1)
		o.want(o.call(grades, `{"overtaken":true}`), true, "cancelled the request")

		waiting, card = o.call(email, `{}`), o.card()
		waiting.leave()
		o.wantCancelled(card, "went away")

		waiting, card = o.call(email, `{}`), o.card()
		s.restart()
		o.want(waiting, true, "shutting down")
		o.wantCancelled(card, "shutting down")
		o.lastID-- // a server that never saw the session knows it, and its requests
		o.want(o.call(email, `{}`), true, "shutting down")

		waiting, card = o.call(email, `{}`), o.card()
		ada.must("DELETE", "/v1/mcp-secrets/"+o.secretID, nil, nil)
		o.wantCancelled(card, "access has ended")
		o.want(waiting, true, "access has ended")
		equal(s, "a revoked secret's status", o.call(grades, `{}`).wait().status, http.StatusUnauthorized)

		equal(s, "a second secret of one name", ada.status("POST", "/v1/mcp-secrets", form{"name": " Other\n"}), http.StatusConflict)
		owner.must("DELETE", "/v1/admin/members/"+ada.ID, nil, nil)
		equal(s, "a former member's secret's status", other.call(grades, `{}`).wait().status, http.StatusUnauthorized)
		s.wantRuns("get_grades {}", `get_grades {"again":1}`, "email_tutor "+arguments)

		var log struct{ Entries []audit.LogEntry }
		owner.must("GET", "/v1/admin/audit?tool=get_grades", nil, &log)
		equal(s, "the audited calls", len(log.Entries), 2)
		equal(s, "whose call it was", log.Entries[0].User, ada.ID)
		equal(s, "who made it", log.Entries[0].OutsideAgent, "Cursor")
	}, cheapPasswords, func(s *scene) {
		s.mcp.Add(mcptest.Tool{Name: "exact", Schema: schema}, mcptest.Tool{Name: "untyped", Schema: `{"required":["a"]}`})
	})
}

func TestMCPAsksAnAssistant(t *testing.T) {
	once(t, func(s *scene) {
		inPerson := &tools.Connector{Name: "setup", Ungated: true, Source: builtin.Source(builtin.Func("wipe", "Wipes.",
			func(context.Context, tools.Request, struct{}) (string, error) { return "Wiped.", nil }))}
		s.app.Load().Workspaces.Offer(func(learner auth.Learner, _ *workspaces.AssistantForm) []*tools.Connector {
			if learner.AdministersInPerson() {
				return []*tools.Connector{inPerson}
			}
			return nil
		})
		owner := s.setUpOperator()
		s.learner = owner.Client
		o := owner.newOutsider(s, "Claude")
		offered := func() string { return fmt.Sprint(s.model.Requests()[len(s.model.Requests())-1].Tools) }

		s.model.Say("One moment.", toolCall(email, `{"to":"sam"}`))
		s.model.Say("It is sent.")
		waiting, card := o.call("ask_assistant", `{"message":"Email Sam."}`), o.card()
		equal(s, "who asks", card.Requester, "Claude")
		time.Sleep(20 * time.Second)
		s.decide(card.ID, "approve")
		first := o.want(waiting, false, `"tool":"email_tutor","status":"succeeded"`).Result.StructuredContent
		equal(s, "the reply", first.Reply, "One moment.\n\nIt is sent.")
		contains(s, "the first notice", waiting.progress[0], "approval of email_tutor")
		o.lastID--
		o.want(o.call("ask_assistant", `{"message":"Email Sam."}`), true, "not carried out twice")

		inThread := func(id string) *mcpReply {
			return o.call("ask_assistant", `{"message":"And then?","thread_id":" `+id+`\n"}`)
		}
		s.model.Say("That is all.")
		equal(s, "the next reply", o.want(inThread(first.ThreadID), false, "").Result.StructuredContent.Reply, "That is all.")
		s.wantContext("Email Sam.", "It is sent.")
		if seen := offered() + o.list(); strings.Contains(seen, "setup__") || !strings.Contains(offered(), email) {
			s.Fatalf("an owner's agent is offered %s", seen)
		}
		contains(s, "a call to an admin's tool", o.call("setup__wipe", `{}`).wait().raw, "not found")

		o.want(inThread(s.newThread()), true, "not found")
		o.want(o.call("ask_assistant", `{"message":"Hi.","assistant":"nobody"}`), true, `"nobody"`)
		o.want(o.call("ask_assistant", `{"message":" "}`), true, "must not be empty")

		page := s.openTab(first.ThreadID, "page")
		page.ask(email, `{}`)
		card = o.card()
		contains(s, "the owner's own tools", offered(), "setup__wipe")
		o.want(inThread(first.ThreadID), true, "the user is talking")
		s.decide(card.ID, "deny")
		time.Sleep(time.Second)

		pending := func() {
			s.model.Say("", toolCall(email, `{}`))
			waiting, card = inThread(first.ThreadID), o.card()
		}
		pending()
		waiting.leave()
		o.wantCancelled(card, "The MCP client went away.")
		pending()
		o.cancel(o.lastID)
		o.wantCancelled(card, "The MCP client cancelled the request.")
		o.want(waiting, true, "cancelled the request")
		pending()
		owner.must("DELETE", "/v1/admin/mcp-secrets/"+o.secretID, nil, nil)
		o.wantCancelled(card, "The MCP client's access has ended.")
		o.want(waiting, true, "access has ended")

		o.token = owner.Token
		s.model.Say("Hello.")
		o.want(inThread(s.newThread()), false, "Hello.")
		equal(s, "whether a token's holder has the admin's tools", strings.Contains(offered()+o.list(), "setup__"), false)
		s.wantRuns(`email_tutor {"to":"sam"}`)
	}, cheapPasswords)
}

// The database is changed behind the server's back, as by another node whose news is lost.
func TestMCPLooksForACancelOrRevokeBeforeItSends(t *testing.T) {
	once(t, func(s *scene) {
		owner := s.setUpOperator()
		s.learner = owner.Client
		for change, reason := range map[string]string{`UPDATE mcp_requests SET cancelled = TRUE`: "cancelled the request", `DELETE FROM mcp_secrets`: "access has ended"} {
			for _, tool := range []string{email, "ask_assistant"} {
				o := owner.newOutsider(s, tool+reason)
				if tool != email {
					s.model.Say("", toolCall(email, `{}`))
				}
				waiting, card := o.call(tool, `{"message":"Email Sam."}`), o.card()
				equal(s, "the change's error", s.app.Load().Engine.DB.Write(s.Context(), func(ctx context.Context, tx *store.Tx) error {
					_, err := tx.ExecContext(ctx, change)
					return err
				}), nil)
				s.decide(card.ID, "approve")
				o.want(waiting, true, reason)
				time.Sleep(time.Second)
				s.wantApproval(card.ID, approval.Approved, approval.NotRun)
			}
		}
		s.wantRuns()
	}, cheapPasswords)
}

func TestAQuestionRaisedThroughMCPGoesToTheUser(t *testing.T) {
	once(t, func(s *scene) {
		owner := s.setUpOperator()
		s.learner = owner.Client
		o := owner.newOutsider(s, "Cursor")
		question := func() (id string) {
			s.until("a question is pending", func() bool { id = s.pendingIDs("&kind=all"); return id != "" })
			equal(s, "who asks", s.approval(id).Requester, "Cursor")
			return id
		}
		waiting, id := o.call(reserveRoom, `{}`), question()
		s.wantProblem(s.request("POST", answerPath(id), `{"values":{"seats":1}}`, "Authorization", "Bearer "+o.token), http.StatusUnauthorized, "works only on /v1/mcp")
		time.Sleep(2 * time.Minute)
		s.do("POST", answerPath(id), seats(2), nil)
		contains(s, "the first notice", o.want(waiting, false, `"seats":2`).progress[0], "answer a question from reserve_room")

		waiting, id = o.call(reserveRoom, `{}`), question()
		o.cancel(waiting.id)
		o.wantCancelled(s.approval(id), "cancelled the request")

		s.model.Say("", toolCall(reserveRoom, `{}`))
		s.model.Say("It is reserved.")
		waiting, id = o.call("ask_assistant", `{"message":"Get a room."}`), question()
		s.do("POST", answerPath(id), seats(3), nil)
		o.want(waiting, false, `"tool":"reserve_room","status":"succeeded"`)
	}, cheapPasswords, withRoomTool, ungated)
}

func TestTheManualIsAConnector(t *testing.T) {
	once(t, func(s *scene) {
		owner := s.setUpOperator()
		var added, again workspaces.ConnectorView
		owner.must("POST", "/v1/admin/manual-connector", nil, &added)
		owner.must("POST", "/v1/admin/manual-connector", nil, &again)
		equal(s, "the second click's connector", again.ID, added.ID)
		owner.must("POST", "/v1/admin/assistants", form{"name": "guide", "attachments": []form{{"connector_id": added.ID}}}, nil)
		s.restart()
		o := owner.newOutsider(s, "Claude")
		o.want(o.call("sayso_docs__search_manual", `{"query":"forgotten password"}`), false, "Address: accounts#a-forgotten-password")
		o.want(o.call("read_manual", `{"address":"accounts#a-forgotten-password"}`), false, "sayso account reset-password")
		o.want(o.call("read_manual", `{}`), false, "- providers/openai: ")
		o.want(o.call("search_manual", `{"query":7}`), true, "query must be text")
		equal(s, "the status of GET", s.request("GET", "/v1/mcp", "", "Authorization", "Bearer "+o.token).StatusCode, http.StatusMethodNotAllowed)
	}, cheapPasswords, func(s *scene) {
		s.cfg.Network.Allow, s.cfg.Workspaces[0].Connectors, s.assistant().Connectors = nil, nil, nil
	})
}

func TestMCPAtItsEdges(t *testing.T) {
	once(t, func(s *scene) {
		owner := s.setUpOperator()
		ada := owner.addMember("ada@school.example", auth.RoleLearner)
		s.learner = ada.Client
		o := ada.newOutsider(s, "Cursor")

		waiting, card := o.call(book, `{}`), o.card()
		s.decide(card.ID, "approve")
		time.Sleep(time.Second)
		waiting.leave()
		time.Sleep(2 * time.Second)
		s.wantApproval(card.ID, approval.Approved, approval.Succeeded)
		o.lastID--
		o.want(o.call(book, `{}`), false, "Slot booked.")

		waiting, card = o.call(email, `{}`), o.card()
		owner.must("PUT", "/v1/admin/members/"+ada.ID, form{"role": "admin"}, nil)
		o.wantCancelled(card, "access has ended")
		o.want(waiting, true, "access has ended")
		s.wantRuns("book_slot {}")

		for members, want := range map[string]string{
			`"id":1,"method":`: "-32700",
			`"id":1,"method":"tools/list","params":{"cursor":"x"}`:                             "the cursor",
			`"id":1,"method":"tools/call","params":7`:                                          `"error"`,
			`"id":1,"method":"subscriptions/listen"`:                                           "announces no changes",
			`"id":"a","method":"tools/call","params":{"name":"ask_assistant"}`:                 "must not be empty",
			`"id":"b","method":"tools/call","params":{"name":"` + grades + `","arguments":[]}`: "must be a JSON object",
		} {
			contains(s, "the answer to "+members, o.post(members).wait().raw, want)
		}

		for revision, status := range map[string]int{"2025-11-25": http.StatusOK, "2026-07-28": http.StatusNotFound} {
			equal(s, "an unknown method's status", o.post(`"id":1,"method":"subscriptions/listen"`, "Mcp-Protocol-Version", revision).wait().status, status)
		}

		many := make([]builtin.Tool, 2500)
		for i := range many {
			many[i].Definition = tools.Definition{Name: fmt.Sprint("n", i), Schema: []byte(`{"type":"object"}`)}
		}
		many[0].Schema = []byte(`{"type":"object","required":["a"],"properties":{"a":{"type":"number","x-mcp-header":"A"}}}`)
		extra := []*tools.Connector{{Name: "many", Source: builtin.Source(many...)}}
		s.app.Load().Workspaces.Offer(func(auth.Learner, *workspaces.AssistantForm) []*tools.Connector { return extra })
		first := o.post(`"id":1,"method":"tools/list"`).wait().Result
		last := o.post(`"id":2,"method":"tools/list","params":{"cursor":"` + first.NextCursor + `"}`).wait().Result
		equal(s, "a tool asks for headers", strings.Contains(o.list(), "x-mcp-header"), false)
		o.want(o.post(`"id":"c","method":"tools/call","params":{"name":"many__n0"}`), true, "do not fit the tool's schema")
		equal(s, "the first page's end", first.Tools[len(first.Tools)-1].Name, "many__n2496")
		equal(s, "the last page", fmt.Sprint(last.Tools, last.NextCursor), fmt.Sprint([]struct{ Name string }{{"many__n2497"}, {"many__n2498"}, {"many__n2499"}}, ""))

		for range s.cfg.Rates.User {
			o.post(`"id":1,"method":"ping"`).wait()
		}
		equal(s, "a runaway agent's status", o.post(`"id":1,"method":"ping"`).wait().status, http.StatusTooManyRequests)
		ada.must("GET", "/v1/mcp-secrets", nil, nil)
	}, cheapPasswords, func(s *scene) { s.cfg.Rates.User = 60 })
}
