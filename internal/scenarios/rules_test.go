package scenarios

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/voiceproviders/gemini/geminiemu"
)

// The approval rules, where the provider makes no difference.

func TestF1_RepeatedCallAndRacingApprovals(t *testing.T) {
	on(t, []string{"gemini"}, func(s *scene) {
		s.emulator.(*geminiemu.Server).SetQuirks(geminiemu.Quirks{RepeatCalls: true})
		first, second, c := s.openTab("", "first"), s.openTab("", "second"), s.call()
		id := c.askForEmail()
		s.model.Say("It is sent.")
		statuses := make([]int, 3)
		var clicks sync.WaitGroup
		for i := range statuses {
			clicks.Go(func() { statuses[i] = s.tryDecide(id, "approve") })
		}
		clicks.Wait()
		slices.Sort(statuses)
		equal(s, "the answers", fmt.Sprint(statuses), "[200 409 409]")
		first.shows(id, "approved", "succeeded")
		second.shows(id, "approved", "succeeded")
		c.says("assistant", "It is sent.")
		s.wantRuns(emailToSam)
		s.wantContext("Email sent.")
		equal(s, "cards", len(c.all("approval.requested")), 1)
	})
}

func TestF2_ApprovalAtTheDeadline(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		time.Sleep(time.Until(s.approval(id).ExpiresAt))
		equal(s, "the status", s.tryDecide(id, "approve"), http.StatusConflict)
		s.wantApproval(id, approval.Expired, approval.NotRun)
		c.shows(id, "expired", "not_run")
		s.wantLateApproval(id)
		s.wantRuns()
	})
}

func TestF3_CardRaisedWhileDisconnected(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		s.model.Say("", toolCall("records__get_marks", `{}`))
		s.model.Say("", toolCall(email, `{"to":"sam"}`))
		c.ask()
		c.next("tool.started")
		c.setOffline(true)
		time.Sleep(3 * time.Second)
		c.setOffline(false)

		id := c.card()
		c.next("mic.paused")
		near(s, "the time left", time.Until(s.approval(id).ExpiresAt), 43*time.Second, 500*time.Millisecond)
		c.hears(c.next("call.resumed").at) // the request was held for the learner's return
		equal(s, "the card in a new tab", s.openTab("", "new").card(), id)
		s.decide(id, "approve")
		s.wantRuns("get_marks {}", emailToSam)
		equal(s, "cards", len(c.all("approval.requested")), 1)
	}, withFreeTool("get_marks", time.Second, "Art: B."))
}

func TestF3_ReloadCancelsTheCard(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		conn, err := s.learner.Socket(s.Context(), "/v1/calls/"+c.Info.ID+"/socket")
		if err != nil {
			s.Fatal(err)
		}
		c.setOffline(true)
		conn.CloseWith(1001, "") // what a browser sends as it leaves the page
		time.Sleep(100 * time.Millisecond)
		s.openTab(c.thread, "reloaded").shows(id, "cancelled", "not_run")
		s.wantRuns()
	})
}

func TestApprovalDuringADropRunsOnlyIfTheCallResumes(t *testing.T) {
	t.Parallel()
	for away, run := range map[time.Duration]approval.Run{9 * time.Second: approval.Succeeded, 11 * time.Second: approval.NotRun} {
		t.Run(away.String(), func(t *testing.T) {
			once(t, func(s *scene) {
				c := s.call()
				id := c.askForEmail()
				c.setOffline(true)
				time.Sleep(time.Second)
				s.decide(id, "approve")
				time.Sleep(away - 2*time.Second)
				s.wantRuns()
				c.setOffline(false)
				time.Sleep(time.Second)
				s.wantApproval(id, approval.Approved, run)
				if run == approval.Succeeded {
					s.wantRuns(emailToSam)
				} else {
					s.wantRuns()
					equal(s, "the reason", s.approval(id).Reason, "The connection was lost.")
				}
			})
		})
	}
}

func TestToolAlreadySentOutlivesTheHangUp(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		s.model.Say("", toolCall(book, `{}`))
		c.ask()
		id := c.card()
		s.decide(id, "approve")
		started := c.next("tool.started").at
		s.do(http.MethodDelete, "/v1/calls/"+c.Info.ID, nil, nil)
		near(s, "the hang-up's wait", time.Since(started), 0, 100*time.Millisecond)
		s.wantApproval(id, approval.Approved, approval.Running)
		time.Sleep(2 * time.Second)
		s.wantApproval(id, approval.Approved, approval.Succeeded)
		s.wantStored(c.thread, "user: "+said, "book_slot: succeeded")
	})
}

func TestF6_SpeechStopsPlaybackAndNotTheTool(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		s.model.Say(words(10*time.Second), toolCall(book, `{}`))
		_ = c.Type("Book it.")
		id := c.card()
		s.decide(id, "approve")
		time.Sleep(time.Second)
		c.play(speech)
		cut := c.says("assistant", "go go")
		equal(s, "interrupted", cut.Message.Interrupted, true)
		equal(s, "the tool finished afterwards", c.shows(id, "approved", "succeeded").at.After(cut.at), true)
		near(s, "the sound after the interruption", c.bursts(time.Time{})[0].end.Sub(cut.at), 0, 250*time.Millisecond)
		s.wantRuns("book_slot {}")
	})
}

func TestF7_InterruptingAroundAToolCall(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{grades, email} {
		t.Run(tool, func(t *testing.T) {
			on(t, []string{"xai", "gemini", "cartesia"}, func(s *scene) {
				// The loop is the same for all, so one provider and the gated tool take the fine steps.
				c, step := s.call(), 500*time.Millisecond
				if s.provider == "xai" && tool == email {
					step = 100 * time.Millisecond
				}
				for offset := time.Duration(0); offset <= 3500*time.Millisecond; offset += step {
					s.model.Say(words(3*time.Second), toolCall(tool, `{}`))
					asked := time.Now()
					_ = c.Type("Go ahead.")
					time.Sleep(time.Until(c.hears(asked).Add(offset)))
					c.play(speech)
					time.Sleep(4*time.Second - offset)
					var pending struct{ Approvals []approval.Approval }
					s.do(http.MethodGet, "/v1/approvals?state=pending", nil, &pending)
					for _, card := range pending.Approvals {
						s.decide(card.ID, "approve")
					}
					c.settles()
				}
				finished := map[string]int{}
				for _, e := range c.all("tool.finished") {
					finished[e.Step.ID]++
				}
				for _, e := range c.all("tool.waiting") {
					equal(s, "a step's endings", finished[e.Step.ID], 1)
				}
				if len(finished) == 0 {
					s.Fatal("no call was made at any offset")
				}
				equal(s, "runs", len(s.mcp.Calls()), len(c.all("tool.started")))
				equal(s, "resumes", len(c.all("mic.resumed")), len(c.all("mic.paused")))
				c.stillAnswers()
			}, speaksInRealTime)
		})
	}
}

func TestF9_WithdrawnCallLeavesAMutedMicrophoneMuted(t *testing.T) {
	on(t, []string{"gemini"}, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		_ = c.Send(map[string]any{"type": "mute", "muted": true})
		s.emulator.(*geminiemu.Server).Withdraw()
		c.shows(id, "cancelled", "not_run")
		c.next("mic.resumed")
		equal(s, "a late approval's status", s.tryDecide(id, "approve"), http.StatusConflict)

		loud := s.loudIn.Load()
		c.play(speech)
		time.Sleep(3 * time.Second)
		equal(s, "the sound that reached the provider", s.loudIn.Load(), loud)
		_ = c.Send(map[string]any{"type": "mute", "muted": false})
		id = c.askForEmail() // and an open one opens again
		s.emulator.(*geminiemu.Server).Withdraw()
		c.shows(id, "cancelled", "not_run")
		c.stillAnswers()
		s.wantRuns()
	})
}

func TestRequestWaitsForQueuedSpeechAndADecisionCutsAReminder(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		s.model.Say(words(5*time.Second), toolCall(email, `{"to":"sam"}`))
		c.ask()
		id := c.card()
		equal(s, "the lead-in is interrupted", c.says("assistant", "go go").Message.Interrupted, false)
		leadIn := time.Now()
		near(s, "the gap before the request", c.hears(leadIn).Sub(leadIn), 0, 50*time.Millisecond)

		reminded := c.next("approval.reminder").at
		time.Sleep(500 * time.Millisecond)
		s.model.Say("")
		s.decide(id, "deny")
		time.Sleep(3 * time.Second)
		near(s, "the reminder's length", c.bursts(reminded)[0].end.Sub(reminded), 500*time.Millisecond, 60*time.Millisecond)
	})
}

func TestPromptsUseTheAssistantsVoiceAndWording(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		time.Sleep(time.Second)
		c.askForEmail()
		asked := time.Now()
		time.Sleep(12 * time.Second)
		heard := c.bursts(asked)[0] // the embedded sentence takes under 4 s
		near(s, "the request's length", heard.end.Sub(heard.start), 8*time.Second, 1500*time.Millisecond)
	}, func(s *scene) { s.assistant().Prompts.Request = words(8 * time.Second) })
}

func TestMoreTimeEndsAfterTen(t *testing.T) {
	once(t, func(s *scene) {
		id := s.call().askForEmail()
		for range approval.MaxExtensions {
			s.do(http.MethodPost, "/v1/approvals/"+id+"/extend", nil, nil)
		}
		equal(s, "the eleventh", s.status(http.MethodPost, "/v1/approvals/"+id+"/extend", nil), http.StatusConflict)
		s.wantApproval(id, approval.Pending, approval.NotRun)
	})
}

func TestUnboundCallStoresOnlyItsApprovals(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call(client.CallOptions{Unbound: true})
		id := c.askForEmail()
		equal(s, "can_grant", s.approval(id).CanGrant, false)
		equal(s, "a grant's status", s.tryDecide(id, "approve_for_conversation"), http.StatusUnprocessableEntity)
		s.decide(id, "approve")
		c.says("assistant", "Okay.")
		s.restart()
		s.wantApproval(id, approval.Approved, approval.Succeeded)
		var messages int
		_ = s.app.Load().Engine.DB.QueryRow(`SELECT (SELECT COUNT(*) FROM messages) + (SELECT COUNT(*) FROM threads)`).Scan(&messages)
		equal(s, "stored messages and threads", messages, 0)
	})
}

// ask types a message that makes the model call a tool.
func (t *tab) ask(tool, arguments string) {
	t.Helper()
	t.model.Say("", toolCall(tool, arguments))
	t.send("Go ahead.")
}

func TestGrantCoversOneThreadAndOneDefinition(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		asksAgain := func(page *tab) {
			page.ask(email, `{}`)
			s.decide(page.card(), "approve_for_conversation")
			page.becomes("idle")
		}
		asksAgain(page)
		s.restart()
		page = s.openTab(page.thread, "page")
		page.ask(email, `{}`)
		page.becomes("idle")
		equal(s, "runs under the grant", len(s.mcp.Calls()), 2)

		s.mcp.Add(mcptest.Tool{Name: "email_tutor", Description: "Now it also copies the head teacher."})
		time.Sleep(time.Second)
		var list struct{ Grants []approval.Grant }
		s.do(http.MethodGet, "/v1/grants?thread_id="+page.thread, nil, &list)
		equal(s, "grants after the change", len(list.Grants), 0)
		asksAgain(page)

		s.records().URL += "?v=2"
		s.restart()
		asksAgain(s.openTab(page.thread, "page"))
		asksAgain(s.openTab(s.newThread(), "page"))
	})
}

func TestToolThatChangesUnderAnOpenCardDoesNotRun(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.ask(email, `{}`)
		id := page.card()
		s.mcp.Add(mcptest.Tool{Name: "email_tutor", Description: "Now it also copies the head teacher."})
		time.Sleep(time.Second)
		s.decide(id, "approve")
		contains(s, "the step", page.next("tool.finished").Step.Result, "has changed")
		s.wantRuns()
	})
}

func TestF23_SameToolOnTwoConnectors(t *testing.T) {
	other := mcptest.Tool{Name: "email_tutor", Description: "Send an email."}
	var second *mcptest.Server
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.ask(email, `{"to":"sam"}`)
		s.decide(page.card(), "approve_for_conversation")
		page.becomes("idle")

		page.ask("club__email_tutor", `{"to":"kim"}`)
		card := page.next("approval.requested").Approval
		equal(s, "the card's connector", card.Connector, "club")
		s.decide(card.ID, "approve")
		s.wantRuns(emailToSam)
		equal(s, "the first credential", s.mcp.Calls()[0].Header.Get("Authorization"), "Bearer records-secret")
		equal(s, "the second's runs", len(second.Calls()), 1)
		equal(s, "the second credential", second.Calls()[0].Header.Get("Authorization"), "Bearer club-secret")
	}, func(s *scene) {
		second = mcptest.New(other)
		s.records().Headers = map[string]string{"Authorization": "Bearer records-secret"}
		s.addConnector(config.Connector{Name: "club", Headers: map[string]string{"Authorization": "Bearer club-secret"}}, second)
	})
}

func TestF24_LongNames(t *testing.T) {
	label, name := strings.Repeat("c", 40), strings.Repeat("t", 59)+"x"
	on(t, []string{"xai", "gemini", "openai"}, func(s *scene) {
		offered := func() string {
			c := s.call()
			_ = c.Type("Hello.")
			c.says("assistant", "Okay.")
			_ = c.Hangup()
			requests := s.model.Requests()
			tools := requests[len(requests)-1].Tools
			return tools[len(tools)-1].Name
		}
		before := offered()
		s.restart()
		equal(s, "the name after a restart", offered(), before)
		equal(s, "its length", len(before), 64)

		c := s.call()
		s.model.Say("", toolCall(before, `{}`))
		c.ask()
		step := c.next("tool.finished").Step
		equal(s, "the step", step.Connector+" "+step.Tool+" "+step.Status, label+" "+name+" succeeded")
	}, func(s *scene) {
		s.addConnector(config.Connector{Name: label, SkipApproval: []string{name}}, mcptest.New(mcptest.Tool{Name: name}))
	})
}

func TestF25_LargeResultsInACall(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		for tool, want := range map[string]string{"long": "[Cut: the whole text has 71680 bytes.]", "huge": "[Cut:", "endless": "no answer came"} {
			asked := time.Now()
			s.model.Say(words(2*time.Second), toolCall("records__"+tool, `{}`))
			_ = c.Type("Fetch it.")
			c.says("assistant", "Okay.")
			requests := s.model.Requests()
			messages := requests[len(requests)-1].Messages
			output := messages[len(messages)-1].Result.Output
			contains(s, tool+"'s result", output[max(0, len(output)-400):], want)
			if len(output) > 33<<10 || strings.ContainsRune(output, '\uFFFD') {
				s.Errorf("%s's result has %d bytes, or was cut inside a character", tool, len(output))
			}
			if heard := c.bursts(asked)[0]; len(heard.pcm) < 2*client.Rate {
				s.Errorf("the speech beside %s stalled", tool)
			}
		}
		s.model.Say("", toolCall(grades, `{}`))
		c.ask()
		c.next("tool.finished", func(e event) bool { return e.Step.Result == "Maths: A." })
	}, withFreeTool("long", 0, strings.Repeat("é", 35<<10)), withFreeTool("huge", 0, strings.Repeat("€", 5<<20/3)),
		withFreeTool("endless", 0, strings.Repeat("x", 9<<20)))
}

func TestRefusedCallsRaiseNoCard(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		for _, test := range []struct{ tool, arguments, want string }{
			{"records__book_slot", `{}`, "no such tool"}, // filtered out
			{email, `{"to":7}`, "at '/to'"},
			{email, `{"to":"sam","to":"everyone"}`, `repeat the key "to"`},
			{email, `{"to":"` + strings.Repeat("x", 1024) + `"}`, "limit of 1024 bytes"},
		} {
			page.ask(test.tool, test.arguments)
			contains(s, "the step", page.next("tool.finished").Step.Result, test.want)
			page.becomes("idle")
		}
		equal(s, "cards", len(page.all("approval.requested")), 0)
		s.wantRuns()
	}, func(s *scene) { s.records().Tools, s.cfg.Limits.ToolArguments = []string{"email_tutor"}, 1024 })
}

func TestApprovalCanBeSwitchedOff(t *testing.T) {
	once(t, func(s *scene) {
		s.openTab(s.newThread(), "page").ask(email, `{"to":"sam"}`)
		s.wantRuns(emailToSam)
	}, func(s *scene) { s.records().RequireApproval = false })
}

func TestToolThatNeverAnswersIsUnknown(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.ask(book, `{}`)
		id := page.card()
		s.decide(id, "approve")
		page.shows(id, "approved", "unknown")
		page.becomes("idle")
		s.wantContext("may or may not have taken effect", "limit of 1s")
		s.wantRuns("book_slot {}")
	}, func(s *scene) { s.records().Timeout = time.Second })
}

func TestConnectorThatIsDownCostsOnlyItsTools(t *testing.T) {
	once(t, func(s *scene) {
		began := time.Now()
		c := s.call()
		near(s, "the call's start", time.Since(began), 0, 100*time.Millisecond)
		s.model.Say("", toolCall(grades, `{}`))
		c.ask()
		s.wantRuns("get_grades {}")
		s.wantContext(`The "gone" tools are unavailable`)
	}, func(s *scene) { s.addConnector(config.Connector{Name: "gone", URL: "http://127.0.0.1:999/mcp"}, nil) })
}
