package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime/prompts"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
)

const reserveRoom = "records__reserve_room"

var roomTool = mcptest.Tool{Name: "reserve_room", Question: &mcptest.Question{Message: "How many seats?",
	Schema: `{"type":"object","required":["seats"],"properties":{"seats":{"type":"integer","maximum":8},"remind":{"type":"boolean","default":true}}}`}}

func withRoomTool(s *scene) { s.mcp.Add(roomTool) }

func ungated(s *scene) { s.records().RequireApproval = false }

func answerPath(id string) string { return "/v1/approvals/" + id + "/answer" }

func seats(n int) any { return map[string]any{"values": map[string]int{"seats": n}} }

func (s *scene) pendingIDs(query string) string {
	var list struct{ Approvals []approval.Approval }
	s.do(http.MethodGet, "/v1/approvals?state=pending"+query, nil, &list)
	var ids []string
	for _, a := range list.Approvals {
		ids = append(ids, a.ID)
	}
	return strings.Join(ids, " ")
}

func TestAToolsQuestionIsAFormCard(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.ask(reserveRoom, `{"day":"Monday"}`)
		step := page.card()
		s.decide(step, "approve_for_conversation")
		id := page.card()
		asked := s.approval(id)
		equal(s, "the question", fmt.Sprintln(asked.Kind, asked.StepID, asked.Tool, asked.Question.Message, asked.CanGrant),
			fmt.Sprintln("question", step, "reserve_room", "How many seats?", false))
		equal(s, "the question that another tab shows", s.openTab("", "other").card(), id)

		// A script that approves what is pending neither sees it nor can agree to it.
		equal(s, "the pending approvals", s.pendingIDs(""), "")
		equal(s, "the pending cards of all kinds", s.pendingIDs("&kind=all"), id)
		equal(s, "approving", s.tryDecide(id, "approve"), http.StatusUnprocessableEntity)
		equal(s, "granting", s.tryDecide(id, "approve_for_conversation"), http.StatusUnprocessableEntity)
		equal(s, "another learner's answer", s.cookieBrowser("bob", auth.RoleOwner).send(http.MethodPost, answerPath(id), seats(1)).status, http.StatusNotFound)
		contains(s, "a bad answer's fault", s.cookieBrowser("ada", auth.RoleLearner).send(http.MethodPost, answerPath(id), seats(9)).text,
			`{"message":"the most is 8","location":"body.values.seats"}`)

		time.Sleep(2 * time.Minute) // twice the tool's run time
		s.do(http.MethodPost, answerPath(id), seats(2), nil)
		page.finishes(`accept {"remind":true,"seats":2}`)
		equal(s, "a second answer", s.status(http.MethodPost, answerPath(id), seats(3)), http.StatusConflict)
		s.wantApproval(step, approval.Approved, approval.Succeeded)
		s.wantRuns(`reserve_room {"day":"Monday"}`, `reserve_room {"day":"Monday"}`) // the second holds the answer

		page.ask(reserveRoom, `{}`)
		s.decide(page.card(), "deny")
		page.finishes("decline")
		page.ask(reserveRoom, `{}`)
		page.shows(page.card(), "expired", "not_run")
		page.finishes("cancel")
		page.ask(reserveRoom, `{}`)
		ignored := page.card()
		page.send("Never mind.")
		page.shows(ignored, "cancelled", "not_run")
		page.finishes("did not finish")
		equal(s, "the requests", len(s.mcp.Calls()), 7)

		s.restart()
		answered := s.approval(id)
		equal(s, "the answered question after a restart", fmt.Sprintf("%s %s%s", answered.State, answered.Values, answered.Reason), `approved {"remind":true,"seats":2}`)
	}, withRoomTool)
}

func TestAQuestionInACallIsLikeAnyCard(t *testing.T) {
	on(t, []string{"offline"}, func(s *scene) {
		c := s.call()
		s.model.Say("", toolCall(reserveRoom, `{}`))
		c.play(speech)
		asked := c.next("approval.requested")
		c.next("mic.paused")
		equal(s, "the window", s.approval(asked.Approval.ID).WindowMS, approval.CallWindow.Milliseconds())
		time.Sleep(25 * time.Second)
		spoken, wording := c.bursts(asked.at), s.voice().Prompts
		equal(s, "the prompts in 25 s", len(spoken), 2)
		heard, _ := offline.Recognize(s.Context(), media.Clip{Rate: client.Rate, PCM: spoken[1].pcm},
			wording.Text(prompts.Request), wording.Text(prompts.Reminder), wording.Text(prompts.Question))
		equal(s, "the reminder", heard, wording.Text(prompts.Question))

		s.model.Say("", toolCall(reserveRoom, `{}`))
		s.do(http.MethodPost, answerPath(asked.Approval.ID), seats(2), nil)
		c.next("mic.resumed")
		second := c.card()
		equal(s, "the hang-up's error", c.Hangup(), nil)
		s.wantApproval(second, approval.Cancelled, approval.NotRun)
		s.wantRuns("reserve_room {}", "reserve_room {}", "reserve_room {}")
	}, withRoomTool, ungated)
}

func TestAQuestionThatCouldBeAnothersIsShownToNobody(t *testing.T) {
	once(t, func(s *scene) {
		ada := s.openTab(s.newThread(), "ada")
		ada.ask(grades, `{}`)
		ada.finishes("Maths")
		s.learner = s.signIn("school", "bob")
		bob := s.openTab(s.newThread(), "bob")
		bob.ask(reserveRoom, `{}`)
		bob.finishes("cancel")

		// From then on each learner has a session of their own.
		bob.ask(reserveRoom, `{}`)
		s.do(http.MethodPost, answerPath(bob.card()), seats(4), nil)
		bob.finishes(`"seats":4`)
		equal(s, "the cards of Ada and Bob", fmt.Sprint(len(ada.all("approval.requested")), len(bob.all("approval.requested"))), "0 1")
	}, ungated, func(s *scene) {
		s.mcp.AddStray(roomTool)
		older := server.NewStreamableHTTPServer(s.mcp.MCP, server.WithStateful(true), server.WithStreamableHTTPProtocolVersions(mcp.LATEST_LEGACY_PROTOCOL_VERSION))
		s.records().URL = "http://" + s.network.Serve(s, older) + "/mcp"
	})
}

func TestAnAgentsQuestionWaitsUnderItsActivity(t *testing.T) {
	withTeam(t, func(m *team) {
		m.mcp.Add(mcptest.Tool{Name: "email_tutor", Question: roomTool.Question})
		time.Sleep(2 * time.Second)
		page := m.has(task("clerk", "mail sam"))
		card := page.cardFor("sam")
		m.decide(card.ID, "approve")
		asked := m.approval(page.next("approval.requested", func(e event) bool { return e.Approval.Kind != "" }).Approval.ID)
		equal(m.scene, "who asks", asked.Origin, card.Origin)
		m.do(http.MethodPost, answerPath(asked.ID), seats(2), nil)
		contains(m.scene, "the result", page.activity("mail sam", "succeeded").Result, `"seats":2`)
	})
}
