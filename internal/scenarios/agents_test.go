package scenarios

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/demo"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
)

func TestAgentsWorkSideBySideBehindTheGate(t *testing.T) {
	withTeam(t, func(m *team) {
		elsewhere := m.openTab("", "elsewhere")
		page := m.has(task("clerk", "mail sam"), task("clerk", "mail kim"), task("clerk", "mail lee"))
		sam, kim, lee := elsewhere.cardFor("sam"), elsewhere.cardFor("kim"), elsewhere.cardFor("lee")
		waiting := page.activity("mail sam", "waiting")
		equal(m.scene, "the card's origin", fmt.Sprint(sam.Origin, sam.ThreadID, sam.CallID), fmt.Sprint(approval.Origin{ActivityID: waiting.ID, Requester: "Clerk"}, page.thread, ""))
		equal(m.scene, "the waiting step", waiting.Steps[0].ID, sam.ID)

		page.send("Are you still there?")
		page.says("assistant", "still there")
		m.decide(sam.ID, "approve")
		equal(m.scene, "the result", page.activity("mail sam", "succeeded").Result, "Email sent.")
		page.says("assistant", "It is over.")
		contains(m.scene, "what the tutor knows", wordsOf(m.asked("Go ahead.")), "Clerk reports: Email sent.")

		m.decide(kim.ID, "deny")
		equal(m.scene, "a denied step", page.activity("mail kim", "succeeded").Steps[0].Status, tools.Failed)
		near(m.scene, "the wait", page.shows(lee.ID, "expired", "not_run").at.Sub(lee.CreatedAt), 3*time.Minute, time.Second)
		late := page.activity("mail lee", "succeeded")
		equal(m.scene, "a step that timed out", late.Steps[0].Status, tools.Failed)
		contains(m.scene, "what the agent was told", late.Result, "timed out")
		page.becomes("idle")
		m.wantRuns(emailToSam)

		var audited, tokens int
		err := m.app.Load().Engine.DB.QueryRowContext(m.Context(), `SELECT (SELECT COUNT(*) FROM tool_calls WHERE assistant = 'clerk' AND learner = 'ada'),
			(SELECT SUM(output_tokens) FROM usage WHERE assistant = 'clerk' AND learner = 'ada')`).Scan(&audited, &tokens)
		equal(m.scene, "the clerk's audited calls and tokens", fmt.Sprint(audited, tokens, err), "3 6 <nil>")

		m.restart()
		page = m.openTab(page.thread, "reloaded")
		equal(m.scene, "the activities after a reload", len(page.all("activity")), 3)
		equal(m.scene, "the thread's own steps", len(page.all("tool.finished")), 3)
		page.send("What came of it?")
		page.says("assistant", "What came of it?")
		contains(m.scene, "what the tutor remembers", wordsOf(m.asked("What came of it?")), "Clerk reports: Email sent.")

		var paged int
		for after, more := int64(0), true; more; {
			var out struct {
				Events []struct {
					Type string
					Seq  int64
				}
				More bool
			}
			m.do(http.MethodGet, fmt.Sprintf("/v1/threads/%s/events?limit=2&after=%d", page.thread, after), nil, &out)
			for _, e := range out.Events {
				after, paged = e.Seq, paged+strings.Count(e.Type, "activity")
			}
			more = out.More
		}
		equal(m.scene, "the activities read two events at a time", paged, 3)
	})
}

func TestAgentsEndWithWhatAskedForThem(t *testing.T) {
	withTeam(t, func(m *team) {
		for _, way := range []string{"POST /v1/activities/ACTIVITY/stop", "POST /v1/threads/THREAD/stop", "DELETE /v1/pages/PAGE", "DELETE /v1/threads/THREAD"} {
			page := m.has(task("clerk", "pass it on"))
			card, top := page.card(), page.activity("pass it on", "running")
			equal(m.scene, "the parent", page.activity("mail sam", "waiting").ParentID, top.ID)
			method, path, _ := strings.Cut(strings.NewReplacer("ACTIVITY", top.ID, "THREAD", page.thread, "PAGE", page.page).Replace(way), " ")
			m.do(method, path, nil, nil)
			equal(m.scene, "an approval after "+way, m.tryDecide(card, "approve"), http.StatusConflict)
			m.wantApproval(card, approval.Cancelled, approval.NotRun)
			if !strings.HasPrefix(way, "DELETE /v1/threads") {
				page.activity("mail sam", "stopped")
				page.activity("pass it on", "stopped")
			}
		}

		// An approval from another tab waits for the page that asked, which does not come back.
		page := m.has(task("clerk", "pass it on"))
		card := page.card()
		_ = page.conn.Close()
		time.Sleep(time.Second)
		m.decide(card, "approve")
		time.Sleep(11 * time.Second)
		m.wantApproval(card, approval.Approved, approval.NotRun)
		m.wantRuns()

		// A tool that has been sent finishes, and is recorded.
		page = m.has(task("clerk", "book it"))
		card = page.card()
		m.decide(card, "approve")
		page.shows(card, "approved", "running")
		m.do(http.MethodDelete, "/v1/threads/"+page.thread, nil, nil)
		m.wantApproval(card, approval.Approved, approval.Succeeded)
		m.wantRuns("book_slot {}")
	})
}

func TestAgentsAreBounded(t *testing.T) {
	withTeam(t, func(m *team) {
		page := m.has(task("clerk", "pass it on"))
		page.card()
		equal(m.scene, "the tools at the last level", toolNames(m.asked("mail sam")), "agents__give_up "+book+" "+email+" "+grades)
		contains(m.scene, "the refusal", m.has(task("clerk", "mail kim")).next("tool.finished").Step.Result, "the limit of 2 agents")
		equal(m.scene, "the reason", page.activity("pass it on", "failed").Result, "The task reached its limit of 1m0s.")
		page.becomes("idle")

		m.mind.Set(llmemu.Rule{When: "Go ahead", Calls: []llmemu.Call{task("clerk", "never stop")}},
			llmemu.Rule{When: "follow", Say: "Started."}, chores[0], llmemu.Rule{Calls: calling(grades, `{}`)})
		page.send("Go ahead.")
		contains(m.scene, "the reason", page.activity("never stop", "failed").Result, "limit of 2 per turn")
		m.wantRuns("get_grades {}", "get_grades {}")

		m.mind.Set(llmemu.Rule{When: "Go ahead", Calls: []llmemu.Call{task("clerk", "break down")}}, llmemu.Rule{When: "break down", Fail: true})
		page.send("Go ahead.")
		page.activity("break down", "failed")
		page.says("assistant", "Clerk could not finish.")
	}, withLimits(func(l *config.Limits) { l.Agents, l.AgentTime, l.ToolCallsPerTurn = 2, time.Minute, 2 }))
}

func TestAgentHasOnlyItsOwnToolsAsTheLearnerMay(t *testing.T) {
	diary := mcptest.New(mcptest.Tool{Name: "write"})
	withTeam(t, func(m *team) {
		page := m.has(task("clerk", "mail sam"), task("dean", "mail kim"))
		contains(m.scene, "a call to the tutor's tool", page.activity("mail sam", "succeeded").Steps[0].Result, "no such tool")
		equal(m.scene, "a learner's agent's tools", toolNames(m.asked("mail sam")), delegateTool+" agents__give_up diary__write")
		page.next("tool.finished", func(e event) bool {
			return e.Step.Status == "failed" && strings.Contains(string(e.Step.Arguments), "dean")
		})
		page.becomes("idle")

		// A grant for an agent's tool outlives a look at the thread's grants.
		m.mind.Set(llmemu.Rule{When: "Again", Calls: []llmemu.Call{task("clerk", "take notes")}}, llmemu.Rule{When: "take notes", Calls: calling("diary__write", `{}`)})
		page.send("Again.")
		m.decide(page.card(), "approve_for_conversation")
		page.becomes("idle")
		var granted struct{ Grants []approval.Grant }
		m.do(http.MethodGet, "/v1/grants?thread_id="+page.thread, nil, &granted)
		page.send("Again.")
		page.becomes("idle")
		equal(m.scene, "the grants and the diary's calls", fmt.Sprint(len(granted.Grants), len(diary.Calls())), "1 2")

		var id string
		m.asSiteAdmin(func() {
			m.has(task("clerk", "look around"), task("dean", "sign this")).activity("sign this", "succeeded")
			synctest.Wait()
			equal(m.scene, "an admin's agent's tools", toolNames(m.asked("look around")), delegateTool+" agents__give_up diary__write "+grades)

			equal(m.scene, "an unknown delegate", m.status(http.MethodPost, "/v1/admin/assistants", form{"name": "coach", "delegates": []string{"nobody"}}), http.StatusUnprocessableEntity)
			var coach workspaces.AssistantView
			m.do(http.MethodPost, "/v1/admin/assistants", form{"name": "coach", "delegates": []string{" clerk ", "coach", "clerk"}}, &coach)
			id = coach.ID
		})
		m.restart()
		m.asSiteAdmin(func() {
			var coach workspaces.AssistantView
			m.do(http.MethodGet, "/v1/admin/assistants/"+id, nil, &coach)
			equal(m.scene, "the stored delegates", fmt.Sprint(coach.Delegates), "[clerk coach]")
		})

		site := m.addSite(nil) // it offers only the tutor
		m.enterSite(site.ID, siteFields{"jwt": site.sign(nil)})
		contains(m.scene, "a site learner's delegation", m.has(task("clerk", "read grades")).next("tool.finished").Step.Result, "no such tool")
		m.wantRuns()
	}, func(s *scene) {
		s.addConnector(config.Connector{Name: "diary"}, diary)
		s.assistant().Connectors, s.assistant().Delegates = []string{"records"}, []string{"clerk", "dean"}
		s.clerk().Connectors = []string{"diary"}
		s.clerk().Attachments = []config.Attachment{{Connector: "records", Tools: []string{"get_grades"}, Roles: []string{"admin"}}}
		s.cfg.Workspaces[0].Assistants = append(s.cfg.Workspaces[0].Assistants,
			config.Assistant{Name: "dean", Language: "en", Model: s.clerk().Model, Roles: []string{"admin"}})
	})
}

// One provider's prompts are played by the server, and the other's through its session.
func TestAgentWorksWhileTheCallGoesOn(t *testing.T) {
	for _, provider := range []string{"xai", "anam"} {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				m := new(team)
				s := newScene(t, provider, m.join, func(s *scene) { s.assistant().Model = []config.Model{{Provider: "local", Name: "scripted"}} })
				m.mind.Set(append([]llmemu.Rule{{When: "slowly", DelayMS: 4000, Calls: calling(email, `{"to":"sam"}`)}}, chores...)...)
				c := s.call()
				s.model.Say("", toolCall(delegateTool, string(task("clerk", "mail him slowly").Arguments)))
				c.ask()
				card := c.cardFor("sam")
				near(s, "the announcement's delay", c.hears(card.CreatedAt).Sub(card.CreatedAt), 0, time.Second)
				equal(s, "the time to answer", card.WindowMS, (3 * time.Minute).Milliseconds())
				time.Sleep(3 * time.Second)
				c.stillAnswers()
				equal(s, "the microphone's pauses", len(c.all("mic.paused")), 0)

				s.model.Say("The clerk sent it.")
				s.decide(card.ID, "approve")
				c.activity("mail him slowly", "succeeded")
				c.says("assistant", "The clerk sent it.")
				s.wantContext("Clerk reports: Email sent.")

				s.model.Say("", toolCall(delegateTool, string(task("clerk", "mail kim").Arguments)))
				c.ask()
				card = c.cardFor("kim")
				equal(s, "the hang-up", c.Hangup(), nil)
				equal(s, "an approval after it", s.tryDecide(card.ID, "approve"), http.StatusConflict)
				s.wantRuns(emailToSam)

				s.model.Say("", toolCall(grades, `{}`))
				s.call(client.CallOptions{Unbound: true}).ask()
				s.until("the model answers", func() bool { return len(s.mcp.Calls()) == 2 })
				equal(s, "an unbound call's tools", toolNames(s.model.Requests()[len(s.model.Requests())-1]), book+" "+email+" "+grades)
			})
		})
	}
}

func TestAgentOfTheDemoByVoice(t *testing.T) {
	on(t, []string{"offline"}, func(s *scene) {
		c := s.call()
		say := func(words string) {
			clip, err := offline.Speak(s.Context(), words)
			equal(s, "the speech's error", err, nil)
			c.play(clip.Resampled(client.Rate).PCM)
		}
		say("ask the secretary to book a session on Monday")
		card := c.cardFor("Monday")
		equal(s, "who asks", card.Requester, "Secretary")
		s.decide(card.ID, "approve")
		c.says("assistant", "Secretary reports: Booked a session on Monday")

		c.settles()
		say("plan to cancel my session on Monday then list my bookings")
		s.steer(c.plan("proposed").ID, "start")
		s.decide(c.cardFor("Monday").ID, "approve")
		c.says("assistant", "no sessions")
		equal(s, "the microphone's pauses", len(c.all("mic.paused")), 0)
	}, func(s *scene) {
		planner, err := demo.NewPlanner(s.TempDir())
		equal(s, "the planner's error", err, nil)
		s.cfg.Workspaces[0] = demo.Workspace(s.cfg, "http://"+s.network.Serve(s, planner)+"/mcp")
		s.cfg.Workspaces[0].Name, s.assistant().Greeting = "school", ""
	})
}
