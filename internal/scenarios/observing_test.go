package scenarios

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/observe"
	"github.com/sayso-voice/sayso/internal/privacy"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/testkit/services"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

// withEchoes surrounds the server with services that repeat what they should not.
func withEchoes(s *scene) {
	s.logLevel = slog.LevelDebug
	s.assistant().Instructions = "Be brief, " + marked
	s.addVoice("openai")
	echo := "http://" + s.network.Serve(s, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		http.Error(w, `{"error":{"message":"cannot say `+marked+`"}}`, http.StatusBadRequest)
	}))
	s.cfg.Models["echo"] = config.Account{APIKey: "key-" + marked, URL: echo + "/" + marked}
	s.assistant().Model = slices.Insert(s.assistant().Model, 0, config.Model{Provider: "echo", Name: "parrot"})
	s.mcp.Add(mcptest.Tool{Name: "get_grades", Description: "Read the grades.", Run: takes(1500*time.Millisecond, "Maths: "+marked)},
		mcptest.Tool{Name: "email_tutor", Description: "Send an email.", Run: func(_ context.Context, arguments json.RawMessage) (string, error) {
			return "", errors.New("cannot send " + string(arguments))
		}})
	s.records().URL = "http://" + s.network.Serve(s, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Traceparent") != "" {
			s.Error("a connector was sent the trace")
		}
		s.mcp.ServeHTTP(w, r)
	})) + "/mcp"
	gone := s.network.Serve(s, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "nothing is at "+r.RequestURI, http.StatusNotFound)
	}))
	s.cfg.Workspaces[0].Connectors = append(s.cfg.Workspaces[0].Connectors,
		config.Connector{Name: "gone", Transport: "http", URL: "http://" + gone + "/mcp?key=secret-" + marked + "-secret"})
	s.cfg.Limits.Calls = 1
}

func TestACallIsSeenAndNoneOfItsContent(t *testing.T) {
	spans := new(receiver)
	once(t, func(s *scene) {
		admin := s.setUpOperator()
		s.learner = s.signIn("school", "ada-the-learner")
		c := s.call()
		c.becomes("speaking")
		c.settles()
		equal(s, "a second call", s.status("POST", "/v1/calls", form{"assistant": "tutor"}), http.StatusTooManyRequests)

		s.model.Say("", toolCall(grades, `{"of":"`+marked+`"}`), toolCall("made_up_"+marked, `{}`))
		s.model.Say("You got " + marked + ".")
		c.ask()
		c.says("assistant", "You got "+marked+".")
		c.settles()

		s.model.Say("", toolCall(email, `{"to":"`+marked+`"}`))
		s.check(c.Type("Write to " + marked))
		card := c.card()
		time.Sleep(7 * time.Second)
		live := admin.timeline(c.Info.ID)
		equal(s, "the live call's open card", story(live, "approval")+live.Reason, "approval email_tutor")
		s.wantMetrics(map[string]float64{`sayso_calls{transport="websocket"}`: 1, `sayso_cards_open{kind="approval"}`: 1})
		s.decide(card, "approve")
		c.shows(card, "approved", "failed")
		c.settles()

		xai := s.emulator.(*xaiemu.Server)
		xai.Inject(`{"type":"error","error":{"type":"invalid_request_error","message":"cannot say ` + marked + `"}}`)
		xai.Inject(`{"type":"error","error":{"code":"insufficient_quota","message":"no credit for ` + marked + `"}}`)
		c.next("call.updated")
		s.check(c.Hangup())

		page := s.openTab(c.thread, "page")
		s.model.Say("Typed " + marked)
		page.send("And " + marked + "?")
		page.says("assistant", "Typed "+marked)
		s.status("GET", "/v1/threads/"+marked+"?q="+marked, nil)
		s.status(marked, "/"+marked, nil)
		s.tryDecide(marked, "approve")
		time.Sleep(2 * time.Second)

		for _, token := range []string{"", admin.Token, metricsToken + "x"} {
			refused := responseText(s.request("GET", "/metrics", "", "Authorization", strings.TrimSpace("Bearer "+token)))
			contains(s, "the answer without the token", refused, "send metrics.token")
		}
		s.wantMetrics(map[string]float64{
			`sayso_calls{transport="websocket"}`: 0, `sayso_calls{transport="none"}`: 0, `sayso_cards_open{kind="approval"}`: 0,
			`sayso_conversations{kind="call"}`: 0, `sayso_database_up`: 1, `sayso_first_sound_seconds_count`: 1, `sayso_call_setup_seconds_count`: 1,
			`sayso_call_seconds_count{reason="hangup",transport="websocket"}`: 1,
			`sayso_turn_delay_seconds_count{mode="voice"}`:                    2, `sayso_turn_delay_seconds_count{mode="text"}`: 1,
			`sayso_card_seconds_count{kind="approval",outcome="approved"}`: 1,
			`sayso_tool_seconds_sum{outcome="succeeded"}`:                  1.5, `sayso_tool_seconds_count{outcome="failed"}`: 1, `sayso_tool_seconds_count{outcome="not_run"}`: 1,
			`sayso_provider_failures_total{cause="no_credit",provider="xAI"}`: 1, `sayso_provider_failovers_total{kind="voice"}`: 1,
			`sayso_provider_failovers_total{kind="model"}`: 1, `sayso_refusals_total{cap="node_calls"}`: 1,
			`sayso_http_requests_total{route="GET /v1/calls/{id}/socket",status="101"}`: 1,
			`sayso_http_requests_total{route="GET /v1/threads/{id}",status="404"}`:      1,
		})
		scraped, ended := s.scrape(), admin.timeline(c.Info.ID)
		equal(s, "the frames", s.metric(scraped, `sayso_frames_total{fate="received"}`), float64(ended.Received))
		near(s, "the sound received", time.Duration(ended.Received)*20*time.Millisecond, time.Duration(ended.LengthMS)*time.Millisecond, time.Second)
		equal(s, "the clock is watched", s.metric(scraped, "sayso_clock_lateness_seconds_count") > 7 && s.metric(scraped, "go_goroutines") > 0, true)

		equal(s, "the connections", story(ended, "transport", "provider", "failure"), "transport websocket; provider xAI; failure xAI no_credit; provider OpenAI Realtime")
		equal(s, "the turns", story(ended, "turn", "approval"), "turn speech answered; turn typing answered; approval email_tutor approved")
		for _, tool := range []string{"get_grades succeeded", "(no such tool) not_run", "email_tutor failed"} {
			contains(s, "the tools", story(ended, "tool"), tool)
		}
		length := func(kind string) time.Duration {
			m := ended.Marks[slices.IndexFunc(ended.Marks, func(m observe.CallMark) bool { return string(m.Kind) == kind })]
			return time.Duration(*m.EndMS-m.StartMS) * time.Millisecond
		}
		near(s, "the wait for approval", length("approval"), 7*time.Second, 50*time.Millisecond)
		near(s, "the delay of the turn with a slow tool", length("turn"), 1500*time.Millisecond, 200*time.Millisecond)
		near(s, "the greeting's delay", time.Duration(*ended.FirstSoundMS)*time.Millisecond, c.hears(ended.StartedAt).Sub(ended.StartedAt), 100*time.Millisecond)
		equal(s, "the summary", fmt.Sprint(ended.User, ended.Reason, ended.Provider, ended.Failovers), fmt.Sprint("ada-the-learner", "hangup", "OpenAI Realtime", 1))

		s.app.Load().Close()
		equal(s, "the call's trace", hex.EncodeToString(spans.find(s, "call: hangup", 1)[0].GetTraceId()), ended.TraceID)
		spans.find(s, "call > turn > tool > run: succeeded", 1)
		spans.find(s, "call > turn > tool > run: failed", 1)
		spans.find(s, "call > turn > tool > approval: approved", 1)
		spans.find(s, "reply > turn: answered", 1)

		for _, logged := range []string{"the provider refused a message", "xAI reports that the account is out of credit", "refused the request: HTTP 400", "connector is down"} {
			contains(s, "the log", s.logs.String(), logged)
		}
		for place, text := range map[string]string{"log": s.logs.String(), "metrics": scraped, "spans": spans.raw.String(), "timeline": fmt.Sprint(ended)} {
			for _, secret := range []string{marked, said, s.learner.Token, admin.Token} {
				equal(s, secret+" is in the "+place, strings.Contains(text, secret), false)
			}
			equal(s, "the learner is in the "+place, strings.Contains(text, "ada-the-learner"), place == "timeline")
		}
	}, cheapPasswords, greeting("Hello, "+marked), withEchoes, spans.join)
}

func TestAgentsAndMCPAreTraced(t *testing.T) {
	spans := new(receiver)
	withTeam(t, func(m *team) {
		page := m.has(task("clerk", "mail sam"))
		m.decide(page.card(), "deny")
		page.says("assistant", "It is over.")
		const theirs = "0af7651916cd43dd8448eb211c80319c"
		o := m.setUpOperator().newOutsider(m.scene, "Editor")
		o.want(o.call(grades, `{}`, "Traceparent", "00-"+theirs+"-b7ad6b7169203331-00"), false, "Maths")
		m.wantMetrics(map[string]float64{`sayso_agent_seconds_count{outcome="answered"}`: 1, `sayso_conversations{kind="agent"}`: 0})

		m.app.Load().Close()
		spans.find(m.scene, "reply > turn > agent > tool > approval: denied", 1)
		spans.find(m.scene, "POST /v1/mcp > tool > run: succeeded", 1)
		equal(m.scene, "the link to the client's trace", hex.EncodeToString(spans.find(m.scene, "POST /v1/mcp: OK", 2)[1].GetLinks()[0].GetTraceId()), theirs)
	}, cheapPasswords, spans.join)
}

func TestAReceiverThatHangsHoldsNothingUp(t *testing.T) {
	once(t, func(s *scene) {
		equal(s, "metrics with no setting", s.status("GET", "/metrics", nil), http.StatusNotFound)
		page := s.openTab(s.newThread(), "page")
		for range 2 {
			asked := time.Now()
			page.send("Hello.")
			near(s, "the wait for a reply", page.says("assistant", "Okay.").at.Sub(asked), 0, 100*time.Millisecond)
			time.Sleep(6 * time.Second)
		}
		closing := time.Now()
		s.app.Load().Close()
		near(s, "the shutdown", time.Since(closing), 3*time.Second, 100*time.Millisecond)
		equal(s, "the warnings", strings.Count(s.logs.String(), "spans are dropped"), 1)
	}, func(s *scene) {
		s.cfg.Traces.URL = "http://" + s.network.Serve(s, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}))
	})
}

func TestTimelinesEndWithTheirLearnerOrTheirTime(t *testing.T) {
	once(t, func(s *scene) {
		admin, db := s.setUpOperator(), s.app.Load().Engine.DB
		listed := func() (users string) {
			time.Sleep(2 * time.Second)
			var list struct{ Calls []observe.CallSummary }
			admin.must("GET", "/v1/admin/timelines", nil, &list)
			for _, call := range list.Calls {
				users += call.User + " " + call.Reason + ";"
			}
			return users
		}
		s.check(s.call().Hangup())
		s.learner = s.signIn("school", "bob")
		s.call()
		equal(s, "the calls", listed(), "bob ;ada hangup;")
		admin.must("DELETE", "/v1/admin/learners/bob", nil, nil)
		equal(s, "the calls after an erasure", listed(), "ada hangup;")

		for _, days := range []int{29, 31} { // as a crash left them
			s.check(db.Write(s.Context(), func(ctx context.Context, tx *store.Tx) error {
				return tx.ExecAll(ctx, []string{`INSERT INTO timelines VALUES ($1, 'school', 'kim', '', '', '{"user":"kim"}', '[]')`}, store.FirstID(time.Now().AddDate(0, 0, -days)))
			}))
		}
		s.check((&privacy.Service{DB: db, Retention: s.cfg.Retention, Log: s.options.Log}).Expire(s.Context()))
		s.restart()
		equal(s, "the calls after 30 days and a restart", listed(), "ada hangup;kim node_lost;")
	}, cheapPasswords)
}

func TestACallIsSeenThroughAnotherNode(t *testing.T) {
	t.Parallel()
	spans := new(receiver)
	s := newScene(t, "xai", spans.join, func(s *scene) {
		s.cfg.Database, s.cfg.Redis, s.cfg.SecretKey = services.Postgres(t), services.Redis(t), strings.Repeat("A", 43)+"="
		s.cfg.Node.Listen = "127.0.0.1:0"
	})
	cfg := s.cfg
	cfg.Data = t.TempDir()
	second, err := app.New(t.Context(), cfg, s.options)
	s.check(err)
	defer second.Close()
	token, err := second.Tokens.Issue(auth.Learner{Workspace: "school", ID: "ada", Role: auth.RoleOwner}, time.Hour)
	s.check(err)
	there := &client.Client{URL: "http://" + s.network.Serve(t, second), Token: token, Dial: s.network.Dial}
	c := s.call()
	shows := func(want string) {
		s.until("the other node shows "+want, func() bool {
			var seen observe.CallTimeline
			return there.Do(t.Context(), "GET", "/v1/admin/timelines/"+c.Info.ID, nil, &seen) == nil && story(seen, "approval", "tool")+"|"+seen.Reason == want
		})
	}
	s.model.Say("", toolCall(email, `{}`))
	s.check(c.Type("Write."))
	card := c.card()
	shows("approval email_tutor|")
	s.check(there.Do(t.Context(), "POST", "/v1/approvals/"+card+"/decision", form{"decision": "approve"}, nil))
	c.shows(card, "approved", "succeeded")
	s.check(c.Hangup())
	shows("approval email_tutor approved; tool email_tutor succeeded|hangup")
	s.until("Redis shows as up", func() bool { return s.metric(s.scrape(), "sayso_redis_up") == 1 })

	second.Close()
	s.app.Load().Close()
	for _, path := range []string{"call > turn > tool > approval: approved", "POST /v1/approvals/{id}/decision: OK"} {
		equal(s, "the card of "+path, attributeOf(spans.find(s, path, 1)[0], "sayso.approval.id"), card)
	}
}
