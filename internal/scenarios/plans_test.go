package scenarios

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/testkit/services"
	"github.com/sayso-voice/sayso/realtime"
)

func (s *scene) steer(plan, action string) int {
	s.Helper()
	return s.status(http.MethodPost, "/v1/plans/"+plan+"/"+action, nil)
}

func (m *team) export(thread, format string) string {
	return responseText(m.request(http.MethodGet, "/v1/threads/"+thread+"/export?format="+format, "", "Authorization", "Bearer "+m.learner.Token))
}

func TestPlanRunsExactlyWhatIsApproved(t *testing.T) {
	withTeam(t, func(m *team) {
		page := m.has(planOf("a|clerk|mail sam", "b|clerk|mail kim", "c|clerk|mail lee", "d|tutor|book it|a b c"))
		id := page.plan("proposed queued queued queued queued").ID
		page.becomes("idle")
		equal(m.scene, "the agents before the start", len(page.all("activity")), 0)
		equal(m.scene, "a retry before the start", m.steer(id, "steps/a/retry"), http.StatusConflict)

		var clicks sync.WaitGroup
		statuses := make([]int, 4)
		for i := range statuses {
			clicks.Go(func() { statuses[i] = m.steer(id, "start") })
		}
		clicks.Wait()
		slices.Sort(statuses)
		equal(m.scene, "the answers to four tabs", fmt.Sprint(statuses), "[200 409 409 409]")
		page.plan("running waiting waiting waiting queued")

		// The build belongs to no page.
		m.do(http.MethodDelete, "/v1/pages/"+page.page, nil, nil)
		page = m.openTab(page.thread, "second")
		m.decide(page.cardFor("sam").ID, "approve")
		m.decide(page.cardFor("kim").ID, "deny")
		page.plan("running succeeded succeeded waiting queued")

		m.mind.Set(append([]llmemu.Rule{{When: "Meanwhile", Calls: calling(email, `{"to":"me"}`)}}, chores...)...)
		page.send("Meanwhile, mail me.")
		m.decide(page.cardFor(`"me"`).ID, "approve")
		page.becomes("idle")
		contains(m.scene, "what the tutor knows of the build", wordsOf(m.asked("Go ahead.")), "Step c: waiting.")

		own := page.cardFor("{}")
		equal(m.scene, "the tutor's own step", own.ActivityID, page.plan("running succeeded succeeded succeeded waiting").Steps[3].ActivityID)
		contains(m.scene, "its briefing", wordsOf(m.asked("book it")), `{"task":"mail sam","result":"Email sent."}`)
		m.decide(own.ID, "approve")
		page.plan("succeeded")
		page.says("assistant", "It is over.")
		contains(m.scene, "what the tutor was told", wordsOf(m.asked("Go ahead.")), "Step d: succeeded. Slot booked.")
		m.wantRuns(emailToSam, `email_tutor {"to":"me"}`, "book_slot {}")

		var exported struct{ Entries []realtime.TranscriptEntry }
		equal(m.scene, "the export's syntax", json.Unmarshal([]byte(m.export(page.thread, "json")), &exported), nil)
		kinds := map[string]int{}
		for _, entry := range exported.Entries {
			if kinds[entry.Role]++; entry.ActivityID != "" {
				kinds["an agent's tool"]++
			}
		}
		equal(m.scene, "the exported plans, activities and their steps", fmt.Sprint(kinds["plan"], kinds["activity"], kinds["an agent's tool"]), "1 4 4")
		markdown := m.export(page.thread, "markdown")
		for _, want := range []string{"## Plan", "Step d, Step d (tutor, after a, b, c): succeeded", "## Task for Clerk", "> mail sam", "## Tool of Clerk"} {
			contains(m.scene, "the export", markdown, want)
		}
	})
}

func TestPlanRefusalsSayWhatToMend(t *testing.T) {
	withTeam(t, func(m *team) {
		for want, steps := range map[string][]string{
			"a cycle, b -> c -> b":              {"a|clerk|x|b", "b|clerk|x|c", "c|clerk|x|b"},
			"a cycle, a -> a":                   {"a|clerk|x|a"},
			`step "a" depends on "z", which is`: {"a|clerk|x|z"},
			`two steps have the id "a"`:         {"a|clerk|x", "a|clerk|x"},
			"'clerk', 'tutor'":                  {"a|dean|x"},
			"want 4,000":                        {"a|clerk|" + strings.Repeat("é", 4001)},
			"want 3":                            {"a|clerk|x", "b|clerk|x", "c|clerk|x", "d|clerk|x"},
		} {
			page := m.has(planOf(steps...))
			page.says("assistant", want)
			equal(m.scene, "the plans shown", len(page.all("plan")), 0)
		}
		page := m.has(planOf("a|clerk|read grades", "b|clerk|x", "c|clerk|"+strings.Repeat("é", 4000))) // at both limits
		id := page.plan("proposed").ID
		equal(m.scene, "stop, dismiss and start", fmt.Sprint(m.steer(id, "stop"), m.steer(id, "dismiss"), m.steer(id, "start")), "409 200 409")
		page.plan("dismissed")
		m.wantRuns()
	}, withLimits(func(l *config.Limits) { l.PlanSteps = 3 }))
}

func TestPlanFailureBlocksOnlyItsDependants(t *testing.T) {
	withTeam(t, func(m *team) {
		page, id := m.builds("a|clerk|give up", "b|clerk|mail sam|a", "c|clerk|mail kim|b", "d|clerk|read grades")
		page.plan("running running queued queued queued") // there is room for one agent
		equal(m.scene, "the reason", page.plan("failed failed blocked blocked succeeded").Steps[0].Result, "It cannot be done.")
		page.says("assistant", "It is over.")
		equal(m.scene, "retries of other steps", fmt.Sprint(m.steer(id, "steps/b/retry"), m.steer(id, "steps/d/retry"), m.steer(id, "steps/z/retry")), "409 409 404")

		m.mind.Set(append([]llmemu.Rule{{When: "give up", Say: "Done this time."}}, chores...)...)
		equal(m.scene, "the retry", m.steer(id, "steps/a/retry"), http.StatusOK)
		card := page.cardFor("sam")
		contains(m.scene, "the second attempt's briefing", wordsOf(m.asked("give up")), `"earlier_attempts":[{`)

		equal(m.scene, "the stop", m.steer(id, "stop"), http.StatusOK)
		equal(m.scene, "an approval after it", m.tryDecide(card.ID, "approve"), http.StatusConflict)
		page.plan("stopped succeeded stopped stopped succeeded")
		equal(m.scene, "retries out of order, then in order", fmt.Sprint(m.steer(id, "steps/c/retry"), m.steer(id, "steps/b/retry"), m.steer(id, "steps/c/retry")), "409 200 200")
		m.decide(page.cardFor("sam").ID, "approve")

		card = page.cardFor("kim")
		m.do(http.MethodDelete, "/v1/threads/"+page.thread, nil, nil)
		m.wantApproval(card.ID, approval.Cancelled, approval.NotRun)
		m.wantRuns("get_grades {}", emailToSam)
	}, withLimits(func(l *config.Limits) { l.Agents = 1 }))
}

func TestPlanRunsNothingAgainAfterARestart(t *testing.T) {
	withTeam(t, func(m *team) {
		page, id := m.builds("a|clerk|read grades", "b|clerk|mail sam|a", "c|clerk|read grades|b")
		card := page.card()
		page.plan("running succeeded waiting queued")
		// A copy of the data folder as it is now is what a crash would leave.
		crashed := m.TempDir()
		equal(m.scene, "the copy's error", os.CopyFS(crashed, os.DirFS(m.cfg.Data)), nil)

		m.restart()
		m.openTab(page.thread, "restarted").plan("stopped succeeded stopped blocked")

		m.cfg.Data = crashed
		m.restart()
		page = m.openTab(page.thread, "crashed")
		equal(m.scene, "the reason", page.plan("failed succeeded failed blocked").Steps[1].Result, "The server restarted.")
		m.wantApproval(card, approval.Cancelled, approval.NotRun)
		time.Sleep(10 * time.Second)
		m.wantRuns("get_grades {}")

		equal(m.scene, "the retry", m.steer(id, "steps/b/retry"), http.StatusOK)
		m.decide(page.card(), "approve")
		page.plan("succeeded")
		m.wantRuns("get_grades {}", emailToSam, "get_grades {}")
	})
}

func TestPlanEndsWithItsLearnersAccess(t *testing.T) {
	withTeam(t, func(m *team) {
		both := siteFields{"assistants": []string{"tutor", "clerk"}}
		site := m.addSite(both)
		m.enterSite(site.ID, siteFields{"jwt": site.sign(nil)})
		page, id := m.builds("a|clerk|mail sam", "b|clerk|read grades")
		page.card()
		for _, both["enabled"] = range []bool{false, true} {
			m.asSiteAdmin(func() { m.do(http.MethodPut, "/v1/admin/sites/"+site.ID, siteSettings(both), nil) })
		}
		m.enterSite(site.ID, siteFields{"jwt": site.sign(nil)})
		m.openTab(page.thread, "back").plan("stopped stopped stopped")

		// The plan's choice of agent is checked again when a step starts.
		m.asSiteAdmin(func() { m.do(http.MethodPut, "/v1/admin/sites/"+site.ID, siteSettings(nil), nil) })
		m.enterSite(site.ID, siteFields{"jwt": site.sign(nil)})
		equal(m.scene, "the retry", m.steer(id, "steps/b/retry"), http.StatusOK)
		contains(m.scene, "the reason", m.openTab(page.thread, "again").activity("read grades", "failed").Result, `no longer be handed to "clerk"`)
		m.wantRuns()
	}, withLimits(func(l *config.Limits) { l.Agents = 1 }))
}

// This runs in real time, on PostgreSQL and Redis.
func TestPlanIsSteeredFromAnyNode(t *testing.T) {
	t.Parallel()
	m := new(team)
	s := newScene(t, "xai", m.join, onPostgres(t), func(s *scene) {
		s.cfg.Redis, s.cfg.Node.Listen = services.Redis(t), "127.0.0.1:0"
		s.cfg.SecretKey = base64.StdEncoding.EncodeToString(make([]byte, 32))
	})
	page, id := m.builds("a|clerk|pass it on", "b|clerk|read grades|a")
	card := page.card()

	// From here on, requests go to a second node.
	t.Cleanup(s.app.Load().Close)
	s.cfg.Data = t.TempDir()
	s.start()
	equal(s, "the stop", s.steer(id, "stop"), http.StatusOK)
	equal(s, "an approval after it", s.tryDecide(card, "approve"), http.StatusConflict)
	page.plan("stopped stopped stopped")
	equal(s, "the retries", fmt.Sprint(s.steer(id, "steps/a/retry"), s.steer(id, "steps/b/retry")), "200 200")
	s.decide(page.card(), "approve")
	page.plan("succeeded")
	page.says("assistant", "It is over.")
	contains(s, "the export", m.export(page.thread, "json"), `"role":"plan"`)
	s.do(http.MethodDelete, "/v1/threads/"+page.thread, nil, nil)
	s.wantRuns(emailToSam, "get_grades {}")
}

func TestPlanAndTaskByCommand(t *testing.T) {
	withTeam(t, func(m *team) {
		var listed struct{ Assistants []struct{ Commands []string } }
		m.do(http.MethodGet, "/v1/assistants", nil, &listed)
		contains(m.scene, "the commands", strings.Join(listed.Assistants[0].Commands, "; "), "ask the clerk to book slot; plan to book slot then get grades")

		page := m.openTab(m.newThread(), "page")
		page.send("Ask the clerk to book slot")
		m.decide(page.card(), "approve")
		page.says("assistant", "Clerk reports: Slot booked.")

		page.send("plan to email tutor then get grades")
		id := page.plan("proposed").ID
		m.steer(id, "start")
		m.decide(page.card(), "deny")
		page.plan("failed failed blocked")
		m.steer(id, "steps/first/retry")
		m.decide(page.card(), "approve")
		page.says("assistant", "get grades: succeeded. Maths: A.")
		m.wantRuns("book_slot {}", "email_tutor {}", "get_grades {}")
	}, func(s *scene) { s.assistant().Model, s.clerk().Model, s.clerk().Delegates = nil, nil, nil })
}
