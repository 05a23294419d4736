package scenarios

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/emulators"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime/prompts"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
)

// The contract: every voice provider behaves the same in these.

func TestSpeak(t *testing.T) {
	onEvery(t, func(s *scene) {
		began := time.Now()
		c := s.call()
		c.says("assistant", "Hello there.")
		c.hears(began)

		s.model.Say("You have an A.")
		asked := time.Now()
		c.ask()
		if reply := c.says("assistant", "You have an A."); reply.Message.Interrupted {
			s.Error("a reply that played to its end is marked as interrupted")
		}
		c.hears(asked)
		s.wantContext("Be brief.", "The school's records.", "user: "+said)
		if err := c.Hangup(); err != nil {
			s.Fatal(err)
		}
		s.wantStored(c.thread, "assistant: Hello there.", "user: "+said, "assistant: You have an A.")
	}, greeting("Hello there."))
}

func TestTypedInput(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		s.model.Say("The essay.")
		asked := time.Now()
		_ = c.Type("What is due?")
		c.says("assistant", "The essay.")
		c.hears(asked)
		s.wantContext("user: What is due?", `"es-MX"`, "spoken aloud")
		s.wantStored(c.thread, "user: What is due?", "assistant: The essay.")
	}, func(s *scene) { s.assistant().Language = "es-MX" })
}

func TestF10_BargeInKeepsOnlyWhatWasHeard(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		s.model.Say(words(20 * time.Second))
		c.ask()
		began := c.hears(time.Time{})
		time.Sleep(time.Until(began.Add(4 * time.Second)))
		s.model.Say("Yes?")
		c.play(speech)

		cut := c.says("assistant", "go go")
		equal(s, "interrupted", cut.Message.Interrupted, true)
		c.says("assistant", "Yes?")
		heard := c.bursts(time.Time{})[0]
		if late := heard.end.Sub(cut.at); late > 250*time.Millisecond {
			s.Errorf("the sound went on for %v after the interruption", late)
		}
		near(s, "the sound's length", heard.end.Sub(heard.start), 4400*time.Millisecond, 500*time.Millisecond)
		if n := len(strings.Fields(cut.Message.Text)); n < 12 || n > 21 {
			s.Errorf("the transcript keeps %d of 80 words, want about 17", n)
		}
		if can := s.voice().Provider.Capabilities(); can.Truncates {
			if n := strings.Count(s.context(), "go "); n < 10 || n > 21 {
				s.Errorf("the model remembers saying about %d words, want about 17", n)
			}
		}
	})
}

func TestFreeTool(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		s.model.Say("One moment.", toolCall(grades, `{}`))
		s.model.Say("You have an A.")
		c.ask()
		c.says("assistant", "You have an A.")
		s.wantRuns("get_grades {}")
		s.wantContext("Maths: A.")
		equal(s, "cards and pauses", len(c.all("approval.requested"))+len(c.all("mic.paused")), 0)
		equal(s, "the number of model turns", len(s.model.Requests()), 2)
		s.wantStored(c.thread, "user: "+said, "assistant: One moment.", "get_grades: succeeded", "assistant: You have an A.")
	})
}

func TestApprove(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		c.next("mic.paused")
		c.hears(time.Time{})
		s.wantRuns()

		s.model.Say("It is sent.")
		s.decide(id, "approve")
		c.next("mic.resumed")
		c.next("tool.started")
		c.shows(id, "approved", "succeeded")
		c.says("assistant", "It is sent.")
		s.wantRuns(emailToSam)
		s.wantContext("Email sent.")
		c.stillAnswers()
	})
}

func TestDeny(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		s.model.Say("I did not send it.")
		s.decide(id, "deny")
		equal(s, "the step", c.next("tool.finished").Step.Status, "failed")
		c.next("mic.resumed")
		c.says("assistant", "I did not send it.")
		s.wantContext("Nothing ran. The request was denied.", "unless the user asks")
		s.wantApproval(id, approval.Denied, approval.NotRun)
		s.wantRuns()
		equal(s, "tool.started events", len(c.all("tool.started")), 0)
	})
}

// The learner talks through the whole wait, as in F9(a).
func TestF9_CardLeftAloneIsSpokenThriceAndExpires(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		asked := c.all("approval.requested")[0].at
		time.Sleep(500 * time.Millisecond)
		loud, quiet := s.loudIn.Load(), s.quietIn.Load()
		for range 40 * client.Rate / len(speech) {
			c.play(speech)
		}
		s.model.Say("You did not answer.")
		time.Sleep(time.Until(asked.Add(44900 * time.Millisecond)))
		spoken := c.bursts(asked)
		near(s, "the expiry", c.shows(id, "expired", "not_run").at.Sub(asked), 45*time.Second, 10*time.Millisecond)

		equal(s, "the number of prompts heard", len(spoken), 3)
		wording := s.voice().Prompts
		request, reminder := wording.Text(prompts.Request), wording.Text(prompts.Reminder)
		for i, want := range []string{request, reminder, reminder} {
			near(s, "a prompt's start", spoken[i].start.Sub(asked), time.Duration(i)*20*time.Second, 400*time.Millisecond)
			if s.provider == "offline" { // emulators speak in tones
				got, err := offline.Recognize(s.Context(), media.Clip{Rate: client.Rate, PCM: spoken[i].pcm}, request, reminder)
				if got != want {
					s.Errorf("prompt %d was recognised as %q (%v), want %q", i, got, err, want)
				}
			}
		}
		equal(s, "reminder events", len(c.all("approval.reminder")), 2)

		c.next("mic.resumed")
		c.says("assistant", "You did not answer.")
		s.wantContext("Nothing ran. The request timed out", "user: "+said)
		equal(s, "the sound that reached the provider", s.loudIn.Load(), loud)
		streams := s.provider != "offline" && s.provider != "selfhosted" // these are sent only utterances
		if silence := s.quietIn.Load() - quiet; streams && silence < 40*16000 {
			s.Errorf("the provider got %d samples of silence in 45 s", silence)
		}
		s.wantRuns()
	})
}

func TestF16_MoreTimeAndALongWaitLeaveNoSocketIdle(t *testing.T) {
	onEvery(t, func(s *scene) {
		page, c := s.openTab("", "page"), s.call()
		id := c.askForEmail()
		time.Sleep(30 * time.Second)
		var extended approval.Approval
		s.do(http.MethodPost, "/v1/approvals/"+id+"/extend", nil, &extended)
		equal(s, "the time left", time.Until(extended.ExpiresAt), 45*time.Second)
		time.Sleep(35 * time.Second)
		equal(s, "reminders in 65 s", len(c.all("approval.reminder")), 3)

		s.model.Say("It is sent.")
		s.decide(id, "approve")
		c.says("assistant", "It is sent.")
		s.wantContext("Email sent.")
		s.wantRuns(emailToSam)
		for _, events := range [][]event{page.all(""), c.all("")} {
			for i, e := range events[1:] {
				equal(s, "a socket was idle for a proxy's 30 s", e.at.Sub(events[i].at) >= 30*time.Second, false)
			}
		}
	})
}

func TestF4_ParallelCards(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		s.model.Say("", toolCall(email, `{"to":"a"}`), toolCall(email, `{"to":"b"}`), toolCall(email, `{"to":"c"}`))
		c.play(speech)
		cards := map[string]string{}
		for range 3 {
			card := c.next("approval.requested").Approval
			cards[string(card.Arguments)] = card.ID
		}
		s.model.Say("One was sent.")
		s.decide(cards[`{"to":"c"}`], "approve")
		s.decide(cards[`{"to":"a"}`], "deny")
		expired := c.shows(cards[`{"to":"b"}`], "expired", "not_run")
		equal(s, "when the microphone resumed", c.next("mic.resumed").at, expired.at)
		c.says("assistant", "One was sent.")

		s.wantRuns(`email_tutor {"to":"c"}`)
		s.wantContext("Email sent.", "The request was denied.", "The request timed out")
		equal(s, "pauses", len(c.all("mic.paused")), 1)
		equal(s, "reminders", len(c.all("approval.reminder")), 2)
		equal(s, "the number of model turns", len(s.model.Requests()), 2)
	})
}

func TestGrant(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		s.model.Say("It is sent.")
		s.decide(id, "approve_for_conversation")
		c.says("assistant", "It is sent.")

		s.model.Say("", toolCall(email, `{"to":"kim"}`))
		s.model.Say("Sent again.")
		c.play(speech)
		c.says("assistant", "Sent again.")
		equal(s, "cards", len(c.all("approval.requested")), 1)

		s.do(http.MethodDelete, "/v1/grants/"+id, nil, nil)
		c.askForEmail()
		s.wantRuns(emailToSam, `email_tutor {"to":"kim"}`)
	})
}

func (s *scene) wantLateApproval(id string) {
	s.Helper()
	history := s.approval(id).History
	if last := history[len(history)-1]; last.Action != "approve" || !last.Late || last.Actor != "ada" {
		s.Errorf("the history ends with %+v, want ada's late approval", last)
	}
}

func TestF2_HangUpWhilePending(t *testing.T) {
	onEvery(t, func(s *scene) {
		c, other := s.call(), s.openTab("", "other")
		id := c.askForEmail()
		if err := c.Hangup(); err != nil {
			s.Fatal(err)
		}
		s.wantApproval(id, approval.Cancelled, approval.NotRun)
		c.shows(id, "cancelled", "not_run")
		other.shows(id, "cancelled", "not_run")

		time.Sleep(2 * time.Second)
		equal(s, "a late approval's status", s.tryDecide(id, "approve"), http.StatusConflict)
		s.wantApproval(id, approval.Cancelled, approval.NotRun)
		s.wantLateApproval(id)
		s.wantRuns()
		s.wantStored(c.thread, "user: "+said, "email_tutor: failed")
	})
}

func TestF18_ProviderConnectionEnds(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*scene){
		"time limit": func(s *scene) { s.emulator.Expire() },
		"drop":       func(s *scene) { s.emulator.Drop() },
	} {
		t.Run(name, func(t *testing.T) {
			on(t, emulators.Names(), func(s *scene) {
				c := s.call()
				c.says("assistant", "Hello there.")
				s.model.Say("Noted.")
				_ = c.Type("My cat is called Ziggy.")
				c.says("assistant", "Noted.")

				time.Sleep(time.Second)
				end(s) // in silence
				time.Sleep(31 * time.Second)
				id := c.askForEmail()
				time.Sleep(time.Second)
				end(s) // with a card pending
				time.Sleep(5 * time.Second)

				s.model.Say("It is sent.")
				s.decide(id, "approve")
				c.says("assistant", "It is sent.")
				s.wantContext("Ziggy", "Email sent.")
				c.stillAnswers()
				s.wantRuns(emailToSam)
				equal(s, "errors and endings", len(c.all("error"))+len(c.all("call.ended")), 0)
				s.wantStored(c.thread, "assistant: Hello there.", "user: My cat is called Ziggy.", "assistant: Noted.",
					"user: "+said, "email_tutor: succeeded", "assistant: It is sent.", "user: "+said, "assistant: Still here.")
			}, greeting("Hello there."))
		})
	}
}

func TestProviderKilledWithACardOpenGoesOnInText(t *testing.T) {
	on(t, emulators.Names(), func(s *scene) {
		thread := s.newThread()
		page, c := s.openTab(thread, "page"), s.call(client.CallOptions{ThreadID: thread})
		id := c.askForEmail()
		label := c.Info.Provider
		s.emulator.SetDown(true)
		s.emulator.Drop()
		if s.provider == "selfhosted" { // it has no connection until it is asked to speak
			s.model.Say("It is sent.")
			s.decide(id, "approve")
		}
		ended := c.next("call.ended")
		equal(s, "the reason", ended.Reason, "provider_failed")
		contains(s, "the explanation", ended.Message.Text, label)
		page.says("notice", "go on by typing")

		if s.provider != "selfhosted" {
			s.wantApproval(id, approval.Pending, approval.NotRun)
			s.model.Say("It is sent.")
			s.decide(id, "approve")
			page.says("assistant", "It is sent.")
			s.wantContext("Email sent.", "user: "+said)
		}
		page.becomes("idle")
		s.wantRuns(emailToSam)
	})
}

func TestF5_TypingInsteadOfAnswering(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		id := c.askForEmail()
		_ = c.Type("Never mind, what is due Friday?")
		c.shows(id, "cancelled", "not_run")
		c.next("mic.resumed")
		s.until("the model is asked", func() bool { return strings.Contains(s.context(), "due Friday") })
		s.wantContext("Nothing ran. The request was cancelled.", "due Friday")
		c.stillAnswers()
		s.wantRuns()
	})
}

func TestF6_SpeakingAroundARunningTool(t *testing.T) {
	t.Parallel()
	for _, delay := range []time.Duration{time.Second, 2050 * time.Millisecond} {
		t.Run(delay.String(), func(t *testing.T) {
			onEvery(t, func(s *scene) {
				c := s.call()
				s.model.Say("", toolCall(book, `{}`))
				c.ask()
				id := c.card()
				s.decide(id, "approve")
				time.Sleep(delay)
				c.play(speech)
				c.shows(id, "approved", "succeeded")
				time.Sleep(5 * time.Second)
				s.wantContext("Slot booked.")
				c.stillAnswers()
				s.wantContext("Slot booked.")
				s.wantRuns("book_slot {}")
			})
		})
	}
}

func TestF8_ResultsDuringSpeechDrawOneReply(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		s.model.Say(words(4*time.Second), toolCall(grades, `{}`), toolCall("records__get_marks", `{}`))
		s.model.Say("Here are both.")
		c.ask()
		first := c.says("assistant", "go go")
		equal(s, "the first reply", first.Message, client.Message{ID: first.Message.ID, Role: "assistant", Text: words(4 * time.Second), Final: true})
		c.says("assistant", "Here are both.")
		s.wantContext("Maths: A.", "Art: B.")
		time.Sleep(12 * time.Second)
		equal(s, "the number of model turns", len(s.model.Requests()), 2)
	}, withFreeTool("get_marks", 10*time.Millisecond, "Art: B."))
}

func TestF8_ResultDuringAReminder(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		s.model.Say("", toolCall("records__get_marks", `{}`), toolCall(email, `{"to":"sam"}`))
		s.model.Say("Here are both.")
		c.play(speech)
		id := c.card()
		reminded := c.next("approval.reminder").at
		c.next("tool.finished")
		time.Sleep(8 * time.Second)
		if heard := c.bursts(reminded); len(heard) != 1 || heard[0].end.Sub(heard[0].start) < 1500*time.Millisecond {
			s.Fatalf("the reminder was cut or talked over: %d stretches of sound", len(heard))
		}
		s.decide(id, "approve")
		c.says("assistant", "Here are both.")
		s.wantContext("Art: B.", "Email sent.")
		equal(s, "the number of model turns", len(s.model.Requests()), 2)
	}, withFreeTool("get_marks", 20500*time.Millisecond, "Art: B."))
}

func TestF14_EchoIsNotTheLearner(t *testing.T) {
	hello := words(4 * time.Second)
	onEvery(t, func(s *scene) {
		c := s.place(client.CallOptions{})
		c.mu.Lock()
		c.echo = 0.056 // -25 dB
		c.mu.Unlock()
		equal(s, "the greeting", c.says("assistant", "go go").Message.Text, hello)
		time.Sleep(2 * time.Second)
		equal(s, "the echo that reached the provider", s.loudIn.Load(), 0)

		id := c.askForEmail()
		c.next("approval.reminder")
		if request := c.bursts(c.all("approval.requested")[0].at)[0]; request.end.Sub(request.start) < 2*time.Second-media.FrameTime {
			s.Errorf("the spoken request was cut after %v", request.end.Sub(request.start))
		}
		time.Sleep(time.Second)
		s.model.Say(words(8 * time.Second))
		s.decide(id, "deny") // the microphone opens while the reminder is still in the room
		time.Sleep(3 * time.Second)
		s.wantStored(c.thread, "assistant: "+hello, "user: "+said, "email_tutor: failed")

		c.play(speech)
		equal(s, "interrupted by real speech", c.says("assistant", "go go").Message.Interrupted, true)
	}, greeting(hello))
}

func TestF26_LargeIntegersKeepTheirDigits(t *testing.T) {
	const arguments = `{"user_id":9007199254740993}`
	onEvery(t, func(s *scene) {
		c := s.call()
		s.model.Say("", toolCall(email, `{"user_id": 9007199254740993}`))
		c.play(speech)
		card := c.next("approval.requested").Approval
		equal(s, "the card", string(card.Arguments), arguments)
		s.decide(card.ID, "approve")
		equal(s, "the record", s.approval(card.ID).ArgumentsJSON, arguments)
		s.wantRuns("email_tutor " + arguments)
	})
}

func TestF22_AwkwardSchemasCostOnlyThemselves(t *testing.T) {
	onEvery(t, func(s *scene) {
		c := s.call()
		s.model.Say("", toolCall(grades, `{}`))
		s.model.Say("You have an A.")
		c.ask()
		c.says("assistant", "You have an A.")
		s.wantRuns("get_grades {}")
	}, withAwkwardSchemas)
}
