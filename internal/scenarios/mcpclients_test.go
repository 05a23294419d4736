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
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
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
