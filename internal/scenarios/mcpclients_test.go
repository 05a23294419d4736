package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

// The client is another process, so this test has a real port and the real clock.
func TestTheOfficialMCPClient(t *testing.T) {
	t.Parallel()
	s := newScene(t, "xai", func(s *scene) {
		s.mcp.Add(mcptest.Tool{Name: "loose", Schema: `{"properties":{"any":true,"none":false},"required":null}`})
	})
	front := httptest.NewServer(s.app.Load())
	defer front.Close()
	var made struct{ Secret string }
	s.do("POST", "/v1/mcp-secrets", form{"name": "Claude Desktop"}, &made)
	s.until("the connector has listed its tools", func() bool {
		return strings.Contains((&outsider{scene: s, token: made.Secret}).list(), grades)
	})
	s.model.Say("Hello, Ada.")

	node := testkit.Node(t, "mcp.mjs", front.URL, made.Secret, s.learner.Token)
	node.Stderr = t.Output()
	output, err := node.Output()
	var saw struct {
		Tools, Faults                                    []string
		Free, Manual, Asked, Notice, Approved, Cancelled string
		BySecret                                         int
	}
	if err != nil || json.Unmarshal(output, &saw) != nil {
		t.Fatalf("the client failed: %v\n%s", err, output)
	}
	equal(s, "the tools", fmt.Sprint(saw.Tools), fmt.Sprint([]string{"ask_assistant", "search_manual", "read_manual", book, email, grades, "records__loose"}))
	equal(s, "the client's complaints", fmt.Sprint(saw.Faults), "[]")
	equal(s, "the free tool's answer", saw.Free, "Maths: A.")
	contains(s, "the manual's answer", saw.Manual, "reset-password")
	contains(s, "the assistant's answer", saw.Asked, "Hello, Ada.")
	contains(s, "the progress notice", saw.Notice, "Waiting for the user's approval of email_tutor")
	equal(s, "the status of the secret's own decision", saw.BySecret, http.StatusUnauthorized)
	equal(s, "the approved tool's answer", saw.Approved, "Email sent.")
	s.wantApproval(saw.Cancelled, approval.Cancelled, approval.NotRun)
	s.wantRuns("get_grades {}", `email_tutor {"to":"sam"}`)
}

func TestMCPWithoutSessions(t *testing.T) {
	once(t, func(s *scene) {
		wire, _ := transport.NewStreamableHTTP("http://"+s.address+"/v1/mcp", transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + s.learner.Token}),
			transport.WithHTTPBasicClient(&http.Client{Transport: &http.Transport{DialContext: s.network.Dial, DisableKeepAlives: true}}))
		modern := client.NewClient(wire)
		defer modern.Close()
		_ = modern.Start(s.Context())
		hello, err := modern.Initialize(s.Context(), mcp.InitializeRequest{})
		equal(s, "the greeting's error", err, nil)
		equal(s, "the revision", hello.ProtocolVersion, mcp.ProtocolVersion20260728)
		listed, err := modern.ListTools(s.Context(), mcp.ListToolsRequest{})
		equal(s, "the list's error", err, nil)
		equal(s, "the number of tools", len(listed.Tools), 6)

		o, answered := &outsider{scene: s, token: s.learner.Token}, make(chan string)
		go func() {
			result, err := modern.CallTool(s.Context(), mcp.CallToolRequest{Params: mcp.CallToolParams{Name: email}})
			answered <- fmt.Sprint(result, err)
		}()
		card := o.card()
		equal(s, "who asks", card.Requester, "MCP client")
		o.want(o.call(grades, `{}`), true, "limit of 1 MCP calls")
		time.Sleep(time.Minute)
		s.decide(card.ID, "approve")
		contains(s, "the answer", <-answered, "Email sent.")
		s.wantRuns("email_tutor {}")
	}, func(s *scene) { s.cfg.Limits.MCPCalls = 1 })
}

func TestMCPNeedsNoStickyRouting(t *testing.T) {
	t.Parallel()
	s := newScene(t, "xai", cheapPasswords, func(s *scene) {
		s.cfg.Database, s.cfg.Redis, s.cfg.SecretKey = services.Postgres(t), services.Redis(t), strings.Repeat("A", 43)+"="
		s.cfg.Node.Listen = "127.0.0.1:0"
	})
	owner := s.setUpOperator()
	s.learner = owner.Client
	var manual struct{ ID string }
	owner.must("POST", "/v1/admin/manual-connector", nil, &manual)
	owner.must("POST", "/v1/admin/assistants", form{"name": "guide", "attachments": []form{{"connector_id": manual.ID}}}, nil)

	cfg := s.cfg
	cfg.Data = t.TempDir()
	second, err := app.New(t.Context(), cfg, s.options)
	if err != nil {
		t.Fatal(err)
	}
	defer second.Close()
	here := owner.newOutsider(s, "Cursor")
	there := &outsider{scene: &scene{T: t, network: s.network, address: s.network.Serve(t, second)}, token: here.token, session: here.session, lastID: 100}
	s.until("both nodes know the tools", func() bool {
		both := here.list() + there.list()
		return strings.Count(both, grades) == 2 && strings.Count(both, "sayso_docs__read") == 2
	})
	there.want(there.call("sayso_docs__read_manual", `{"address":"mcp"}`), false, "# Sayso as an MCP server")

	waiting := there.call(email, `{"to":"sam"}`)
	s.decide(here.card().ID, "approve")
	there.want(waiting, false, "Email sent.")
	here.lastID = waiting.id - 1
	here.want(here.call(email, `{"to":"sam"}`), false, "Email sent.")

	s.model.Say("Hello.")
	s.model.Say("Again.")
	thread := here.want(here.call("ask_assistant", `{"message":"Hi."}`), false, "Hello.").Result.StructuredContent.ThreadID
	there.lastID = 200
	there.want(there.call("ask_assistant", `{"message":"Hi.","thread_id":"`+thread+`"}`), false, "Again.")

	// The reply is on one node, and the request that its tool waits on is on the other.
	s.model.Say("", toolCall(email, `{}`))
	s.model.Say("", toolCall(email, `{"to":"kim"}`))
	s.model.Say("Sent.")
	earlier := here.call("ask_assistant", `{"message":"Email Sam.","thread_id":"`+thread+`"}`)
	replaced := here.card().ID
	waiting = there.call("ask_assistant", `{"message":"No, Kim.","thread_id":"`+thread+`"}`)
	s.until("the first card is cancelled", func() bool { return s.approval(replaced).State == approval.Cancelled })
	s.decide(here.card().ID, "approve")
	there.want(waiting, false, "Sent.")
	earlier.wait()

	for _, end := range []func(){func() { here.cancel(there.lastID) }, func() { owner.must("DELETE", "/v1/mcp-secrets/"+here.secretID, nil, nil) }} {
		waiting = there.call(email, `{}`)
		id := here.card().ID
		end()
		there.want(waiting, true, "The MCP client")
		s.until("the card is cancelled", func() bool { return s.approval(id).State == approval.Cancelled })
	}
	s.wantRuns(`email_tutor {"to":"sam"}`, `email_tutor {"to":"kim"}`)
}
