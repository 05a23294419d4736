package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/caps"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
)

const tutorCall = `{"assistant":"tutor"}`

func withCaps(caps config.Caps) option { return func(s *scene) { s.cfg.Caps = caps } }

// wantLimit checks a 429, and returns its Retry-After.
func (s *scene) wantLimit(response *http.Response, detail string) time.Duration {
	s.Helper()
	s.wantProblem(response, http.StatusTooManyRequests, detail)
	wait, err := time.ParseDuration(response.Header.Get("Retry-After") + "s")
	if err != nil || wait <= 0 {
		s.Fatalf("Retry-After is %v (%v)", wait, err)
	}
	return wait
}

func (s *scene) usage() (report caps.UsageReport) {
	s.Helper()
	time.Sleep(100 * time.Millisecond)
	s.asSiteAdmin(func() { s.do(http.MethodGet, "/v1/admin/usage", nil, &report) })
	return report
}

// spendMinutes uses up a learner's day without the cost of playing it.
func (s *scene) spendMinutes(user string, d time.Duration) {
	meter := s.app.Load().Engine.Caps.Open(auth.Learner{Workspace: "school", ID: user}, "tutor")
	meter.SetVoice("earlier")
	time.Sleep(d)
	meter.Close()
}

func TestCapOnTokensCutsAReplyAndResets(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		s.model.Say(strings.Repeat("word ", 500))
		s.chat.Fail(llmemu.Stall) // so that only the cap ends it
		asked := time.Now()
		page.send("Go on and on.")
		problem := page.next("error").Error
		equal(s, "the code", problem.Code, "cap_reached")
		contains(s, "the message", problem.Message, "Your cap of 100 tokens a day is reached; it resets at 00:00 UTC, in 24 h 0 min.")
		cut := page.says("assistant", "word")
		near(s, "how long the model was left to write", cut.at.Sub(asked), 0, time.Second)
		page.says("notice", "100 tokens a day")
		_ = page.conn.Close()

		s.restart()
		messages := "/v1/threads/" + page.thread + "/messages"
		s.wantLimit(s.request("POST", "/v1/calls", tutorCall), "100 tokens a day")
		wait := s.wantLimit(s.request("POST", messages, `{"text":"More."}`), "100 tokens a day")
		near(s, "the wait", wait, 24*time.Hour, 10*time.Second)
		s.learner = s.signIn("school", "bob")
		equal(s, "another learner's call", s.request("POST", "/v1/calls", tutorCall).StatusCode, http.StatusCreated)
		s.app.Load().Close() // or it would poll all day
		time.Sleep(wait - time.Minute)
		s.start()
		time.Sleep(time.Minute)
		s.learner = s.signIn("school", "ada")
		equal(s, "tomorrow's message", s.request("POST", messages, `{"text":"More."}`).StatusCode, http.StatusAccepted)
	}, withCaps(config.Caps{Learner: config.Cap{DailyTokens: 100}}))
}

func TestCapOnMinutesEndsACallAndKeepsItsCard(t *testing.T) {
	for name, unbound := range map[string]bool{"with a thread": false, "unbound": true} {
		t.Run(name, func(t *testing.T) {
			once(t, func(s *scene) {
				s.spendMinutes("bob", 54*time.Second)
				c := s.call(client.CallOptions{Unbound: unbound})
				began := time.Now()
				id := c.askForEmail()
				time.Sleep(7 * time.Second)
				s.wantApproval(id, approval.Pending, approval.NotRun)
				s.model.Say("It is sent.")
				s.decide(id, "approve")
				ended := c.next("call.ended")
				equal(s, "the reason", ended.Reason, "cap_reached")
				contains(s, "the message", ended.Message.Text, "The workspace's cap of 1 call minute a day is reached")
				s.wantRuns(emailToSam)
				s.wantLimit(s.request("POST", "/v1/calls", tutorCall), "1 call minute a day")
				if !unbound {
					near(s, "the call's length", ended.at.Sub(began), 6*time.Second, 200*time.Millisecond)
					contains(s, "the thread", strings.Join(s.stored(c.thread), "\n"), "assistant: It is sent.")
				}
			}, withCaps(config.Caps{Workspace: config.Cap{DailyMinutes: 1}}))
		})
	}
}

func TestCapOnTokensBindsAgentsAndMCP(t *testing.T) {
	withTeam(t, func(m *team) {
		outside := m.setUpOperator().newOutsider(m.scene, "Editor")
		page := m.has(task("clerk", "mail sam"))
		id := page.card()
		others := m.app.Load().Engine.Caps.Open(auth.Learner{Workspace: "school", ID: "bob"}, "tutor")
		others.Add("earlier", llm.Usage{InputTokens: 100_000})
		others.Close()
		time.Sleep(6 * time.Second)
		m.decide(id, "approve")
		contains(m.scene, "the task's result", page.activity("mail sam", "failed").Result, "cap of 100,000 tokens a day")
		m.wantRuns(emailToSam)
		outside.want(outside.call("ask_assistant", `{"message":"Hello.","assistant":"tutor"}`), true, "cap of 100,000 tokens a day")
	}, cheapPasswords, withCaps(config.Caps{Workspace: config.Cap{DailyTokens: 100_000}}))
}

func TestCapsFromTheConsole(t *testing.T) {
	once(t, func(s *scene) {
		put := func(path, body string) (response *http.Response) {
			s.asSiteAdmin(func() { response = s.request("PUT", "/v1/admin/caps"+path, body) })
			return response
		}
		s.wantProblem(put("", `{"learner":{"calls":3}}`), http.StatusUnprocessableEntity, "body.learner.calls")
		s.wantProblem(put("/sites/partner", `{"site":{"call_seconds":7201}}`), http.StatusUnprocessableEntity, "at most 7,200")
		equal(s, "lowering a site's", put("/sites/partner", `{"site":{"calls":1}}`).StatusCode, http.StatusNoContent)

		ada, site := s.learner, partner{ID: "partner", Secret: partnerSecret}
		s.enterSite(site.ID, siteFields{"jwt": site.sign(nil)})
		first := s.call()
		second := s.call(client.CallOptions{ThreadID: first.thread}) // it takes the first one's place
		s.enterSite(site.ID, siteFields{"jwt": site.sign(siteFields{"sub": "bob"})})
		s.wantLimit(s.request("POST", "/v1/calls", tutorCall), "the site's cap of 1 call at once")
		var threads struct{ Threads []struct{} }
		s.do("GET", "/v1/threads", nil, &threads)
		equal(s, "threads left by a refused call", len(threads.Threads), 0)

		s.learner = ada
		for range 2 {
			equal(s, "a call", s.request("POST", "/v1/calls", tutorCall).StatusCode, http.StatusCreated)
		}
		s.wantLimit(s.request("POST", "/v1/calls", tutorCall), "your cap of 2 calls at once")
		var report caps.CapsReport
		s.asSiteAdmin(func() { s.do("GET", "/v1/admin/caps", nil, &report) })
		equal(s, "calls in all, on the site and of one learner", fmt.Sprint(report.Used.Calls, report.Sites[0].Used.Calls, report.Busiest.Calls), "3 1 2")

		equal(s, "lowering in mid-call", put("", `{"workspace":{"idle_seconds":2}}`).StatusCode, http.StatusNoContent)
		equal(s, "the reason", second.next("call.ended").Reason, "idle")
		near(s, "the silence", time.Since(second.all("call.started")[0].at), 5*time.Second, time.Second)
		s.asSiteAdmin(func() { contains(s, "the audit log", s.auditLines(""), "root caps.update") })
	}, withPartner, func(s *scene) { s.cfg.Caps.Learner.Calls, s.cfg.Workspaces[0].Caps.Learner.Calls = 1, 2 })
}

func TestUsageGoesToWhoDidTheWork(t *testing.T) {
	on(t, []string{"cartesia"}, func(s *scene) {
		s.chat.Fail(llmemu.NoCredit)
		c := s.call()
		began := time.Now()
		c.stillAnswers()
		_ = c.Hangup()
		lasted := time.Since(began)
		report := s.usage()
		equal(s, "providers", len(report.Providers), 2)
		model, voice, all := report.Providers[0], report.Providers[1], report.Workspace[0]
		equal(s, "the model that took over", fmt.Sprintln(model.Name, model.Minutes, model.OutputTokens > 0, model.Conversations), "Anthropic 0 true 1\n")
		equal(s, "the voice", fmt.Sprintln(voice.Name, voice.InputTokens+voice.OutputTokens, voice.Conversations), c.Info.Provider+" 0 1\n")
		near(s, "its time", time.Duration(voice.Minutes*float64(time.Minute)), lasted, 400*time.Millisecond)
		equal(s, "the sum", all, caps.DayUsage{Day: "2000-01-01", Name: "school", Minutes: voice.Minutes,
			InputTokens: model.InputTokens, OutputTokens: model.OutputTokens, Conversations: 1})

		// A reply that is stopped brings no count from its vendor, but was paid for.
		time.Sleep(time.Minute)
		s.chat.Fail(llmemu.Stall)
		s.model.Say(strings.Repeat("word ", 40))
		page := s.openTab(s.newThread(), "page")
		page.send("Hello.")
		page.next("transcript.delta")
		time.Sleep(time.Second)
		s.do("POST", "/v1/threads/"+page.thread+"/stop", nil, nil)
		report = s.usage()
		cut := report.Providers[2]
		equal(s, "the stopped reply", fmt.Sprintln(cut.Name, cut.InputTokens > 0, cut.OutputTokens), "local true 50\n")
		equal(s, "the assistant's conversations", report.Assistants[0].Conversations, 2)
	}, func(s *scene) { s.addModel("anthropic") })
}

func TestRatesNeverLockOutADecision(t *testing.T) {
	once(t, func(s *scene) {
		flood := func(path string, headers ...string) (last *http.Response) {
			for range 31 {
				last = s.request("GET", path, "", headers...)
			}
			return last
		}
		s.wantLimit(flood("/v1/me", "Authorization", "Bearer forged"), "30 requests a minute from one address without a token")
		c := s.call()
		page := s.openTab(c.thread, "page")
		s.wantLimit(s.request("GET", "/v1/events", ""), "1 event streams")
		_ = page.conn.Close()
		id := c.askForEmail()
		s.openTab(c.thread, "again")

		near(s, "the wait", s.wantLimit(flood("/v1/me"), "20 requests a minute from one user"), 2*time.Second, time.Second)
		ada := s.learner
		s.learner = s.signIn("school", "bob")
		equal(s, "a neighbour's request", s.status("GET", "/v1/me", nil), http.StatusOK)
		s.wantLimit(flood("/v1/me"), "30 requests a minute from one address;")
		s.learner = ada
		s.decide(id, "deny")
		s.do("POST", "/v1/threads/"+c.thread+"/stop", nil, nil)
		s.do("DELETE", "/v1/calls/"+c.Info.ID, nil, nil)
		equal(s, "the health check", s.status("GET", "/healthz", nil), http.StatusOK)
	}, func(s *scene) { s.cfg.Rates = config.Rates{User: 20, Address: 30, EventStreams: 1} })
}

func TestVisitorsCannotUseUpTheRateOfThoseWhoSignIn(t *testing.T) {
	once(t, func(s *scene) {
		ada := s.learner
		s.enterSite(s.addSite(siteFields{"anonymous": siteFields{"enabled": true}}).ID, siteFields{"anonymous": true})
		for range 10 {
			s.request("GET", "/v1/me", "")
		}
		s.wantLimit(s.request("GET", "/v1/me", ""), "10 requests a minute from one address")
		s.learner = ada
		equal(s, "a neighbour's request", s.status("GET", "/v1/me", nil), http.StatusOK)
	}, func(s *scene) { s.cfg.Rates.Address = 10 })
}

// The clock stands still, so everything happens in one instant, with the default limits.
func TestAClassBehindOneAddressSignsInAndCalls(t *testing.T) {
	once(t, func(s *scene) {
		const class = 300
		teacher := s.setUpOperator()
		for i := range class {
			code := teacher.invite(fmt.Sprintf("p%d@school.example", i), auth.RoleLearner)
			s.stranger().must("POST", "/v1/auth/accept-invitation", form{"code": code, "password": passphrase}, nil)
		}
		serve := func(token, method, path, body string) *httptest.ResponseRecorder {
			request, answer := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
			request.Header.Set("Authorization", "Bearer "+token)
			if s.app.Load().ServeHTTP(answer, request); answer.Code >= http.StatusMultipleChoices {
				s.Errorf("%s %s: %d %s", method, path, answer.Code, answer.Body)
			}
			return answer
		}
		var pupils sync.WaitGroup
		for i := range class {
			pupils.Go(func() {
				serve("", "GET", "/v1/auth/methods", "")
				var session accounts.SessionToken
				answer := serve("", "POST", "/v1/auth/sign-in", fmt.Sprintf(`{"email":"p%d@school.example","password":%q}`, i, passphrase))
				_ = json.NewDecoder(answer.Body).Decode(&session) // a refusal has been reported
				for _, path := range []string{"/", "/v1/me", "/v1/assistants", "/v1/threads", "/v1/approvals"} {
					serve(session.Token, "GET", path, "")
				}
				serve(session.Token, "POST", "/v1/calls", tutorCall)
			})
		}
		pupils.Wait()
		equal(s, "live calls", len(s.app.Load().Engine.LiveCalls(s.Context(), "school")), class)
	}, cheapPasswords)
}
