package scenarios

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/testkit/emulators"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

func TestFailoverKeepsTheCallAndItsCard(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{{"xai", "gemini"}, {"gemini", "cartesia"}, {"elevenlabs", "openai"}, {"cartesia", "elevenlabs"}, {"openai", "offline"}} {
		t.Run(pair[1]+" after", func(t *testing.T) {
			on(t, pair[:1], func(s *scene) {
				c := s.call()
				_ = c.Type("My cat is called Ziggy.")
				c.says("assistant", "Okay.")
				id := c.askForEmail()
				s.emulator.SetDown(true)
				s.emulator.Drop()
				if next := c.next("call.updated").Call.Provider; next == c.Info.Provider {
					s.Fatalf("the provider is still %s", next)
				}
				s.wantApproval(id, approval.Pending, approval.NotRun)
				equal(s, "resumes of the microphone", len(c.all("mic.resumed")), 0)

				s.model.Say("It is sent.")
				s.decide(id, "approve")
				c.says("assistant", "It is sent.")
				s.wantContext("Ziggy", "Email sent.")
				c.stillAnswers()
				s.wantRuns(emailToSam)
			}, func(s *scene) { s.addVoice(pair[1]) })
		})
	}
}

func TestFailoverWhenTheFirstCannotConnect(t *testing.T) {
	once(t, func(s *scene) {
		s.emulator.SetDown(true)
		c := s.place(client.CallOptions{})
		equal(s, "the provider", c.next("call.started").Call.Provider, "Gemini Live")
		c.says("assistant", "Hello there.")
	}, greeting("Hello there."), func(s *scene) { s.addVoice("gemini") })
}

func TestQuestionLostWithItsProviderIsAnswered(t *testing.T) {
	on(t, []string{"openai"}, func(s *scene) {
		c := s.call()
		s.model.Say("", toolCall(grades, `{}`))
		s.model.Say(words(3 * time.Second))
		s.model.Say("As I was saying.")
		c.ask()
		c.hears(time.Time{})
		time.Sleep(time.Second)
		s.emulator.Drop()
		c.says("assistant", "As I was saying.")
		s.wantRuns("get_grades {}")
	}, speaksInRealTime)
}

func TestWrongVoiceKey(t *testing.T) {
	const key = "sk-not-the-key"
	on(t, emulators.Names(), func(s *scene) {
		began := time.Now()
		c := s.place(client.CallOptions{})
		problem := c.next("error").Error.Message
		contains(s, "the error", problem, c.Info.Provider)
		contains(s, "the error", problem, "refused the API key")
		equal(s, "the reason", c.next("call.ended").Reason, "provider_failed")
		near(s, "the wait", time.Since(began), 0, 200*time.Millisecond)
		if strings.Contains(s.logs.String(), key) {
			s.Error("the key is in the log")
		}
		page := s.openTab(c.thread, "page")
		page.send("Can I type?")
		page.says("assistant", "Okay.")
	}, greeting("Hello."), func(s *scene) {
		account := s.cfg.Providers[s.provider]
		account.APIKey = key
		s.cfg.Providers[s.provider] = account
	})
}

func TestProviderThatKeepsFailingIsGivenUp(t *testing.T) {
	on(t, []string{"openai"}, func(s *scene) {
		c := s.call()
		for range 3 {
			s.until("it connects", func() bool { return s.emulator.Connections() > 0 })
			time.Sleep(time.Second)
			s.emulator.(*xaiemu.Server).Inject("not JSON")
			time.Sleep(time.Second)
		}
		contains(s, "the explanation", c.next("call.ended").Message.Text, "sent a malformed message")
	})
}

func TestTextModelFailure(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		s.chat.Fail(llmemu.Retired)
		page.send("Hello?")
		page.says("notice", "may be retired")
		page.becomes("idle")
		page.send("Again?")
		page.says("assistant", "Okay.")
	})
}

func TestTextModelFailoverInAToolLoop(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.ask(email, `{"to":"sam"}`)
		id := page.card()
		s.chat.Set(llmemu.Options{Down: true})
		s.model.Say("It is sent.")
		s.decide(id, "approve")
		page.says("assistant", "It is sent.")
		s.wantRuns(emailToSam)
	}, func(s *scene) { s.addModel("gemini") })
}

func TestBadSocketMessagesLeaveTheCallUp(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		for want, message := range map[string]any{
			"not a JSON object":    []int{1},
			"unknown message type": map[string]any{"type": "dance"},
			"mute needs":           map[string]any{"type": "mute"},
			"mp3":                  map[string]any{"type": "audio.start", "codec": "mp3"},
			"is empty":             map[string]any{"type": "text", "text": " \n"},
			"limit of a chat":      map[string]any{"type": "text", "text": strings.Repeat("x", 65<<10)},
		} {
			_ = c.Send(message)
			contains(s, "the error", c.next("error").Error.Message, want)
		}
		c.stillAnswers()
	})
}

func TestCallLimits(t *testing.T) {
	t.Parallel()
	t.Run("silence", func(t *testing.T) {
		once(t, func(s *scene) {
			c := s.call()
			time.Sleep(4 * time.Second)
			c.stillAnswers()
			spoke := time.Now()
			ended := c.next("call.ended")
			equal(s, "the reason", ended.Reason, "idle")
			near(s, "the silence", ended.at.Sub(spoke), 6*time.Second, 50*time.Millisecond)
		}, withLimits(func(l *config.Limits) { l.CallSilence = 6 * time.Second }))
	})
	t.Run("length", func(t *testing.T) {
		once(t, func(s *scene) {
			c := s.call()
			id := c.askForEmail()
			contains(s, "the message", c.next("call.ended").Message.Text, "limit of 10s")
			s.decide(id, "approve")
			s.wantRuns(emailToSam)
		}, withLimits(func(l *config.Limits) { l.CallLength = 10 * time.Second }))
	})
	t.Run("speech queued", func(t *testing.T) {
		once(t, func(s *scene) {
			c := s.call()
			s.model.Say(words(20 * time.Second))
			c.ask()
			contains(s, "the error", c.next("error").Error.Message, "limit of speech queued")
			equal(s, "interrupted", c.says("assistant", "go go").Message.Interrupted, true)
			c.stillAnswers()
		}, withLimits(func(l *config.Limits) { l.SpeechQueued = 5 * time.Second }))
	})
	t.Run("calls", func(t *testing.T) {
		once(t, func(s *scene) {
			request := map[string]string{"assistant": "tutor"}
			equal(s, "the first", s.status(http.MethodPost, "/v1/calls", request), http.StatusOK)
			s.wantLimit(s.request(http.MethodPost, "/v1/calls", tutorCall), "at most 1 calls")
			time.Sleep(11 * time.Second) // the first never opened its socket
			equal(s, "provider connections", s.emulator.Connections(), 0)
			s.call()
		}, withLimits(func(l *config.Limits) { l.Calls = 1 }))
	})
	t.Run("pending cards", func(t *testing.T) {
		once(t, func(s *scene) {
			page := s.openTab(s.newThread(), "page")
			var calls []llm.ToolCall
			for range 21 {
				calls = append(calls, toolCall(email, `{}`))
			}
			s.model.Say("", calls...)
			page.send("Tell everyone.")
			contains(s, "the step", page.next("tool.finished").Step.Result, "pending cards per learner is reached (20)")
			time.Sleep(time.Second)
			equal(s, "cards", len(page.all("approval.requested")), 20)
		})
	})
	t.Run("tool calls per turn", func(t *testing.T) {
		once(t, func(s *scene) {
			page := s.openTab(s.newThread(), "page")
			for range 10 {
				s.model.Say("", toolCall(grades, `{}`))
			}
			page.send("Loop.")
			page.says("notice", "limit of 3 per turn")
			page.becomes("idle")
			equal(s, "runs", len(s.mcp.Calls()), 3)
		}, withLimits(func(l *config.Limits) { l.ToolCallsPerTurn = 3 }))
	})
}

func TestNewCallOnAThreadReplacesTheOld(t *testing.T) {
	once(t, func(s *scene) {
		first := s.call()
		id := first.askForEmail()
		second := s.call(client.CallOptions{ThreadID: first.thread})
		equal(s, "the reason", first.next("call.ended").Reason, "replaced")
		s.wantApproval(id, approval.Cancelled, approval.NotRun)
		second.stillAnswers()
		s.wantContext("Nothing ran.")
	})
}

func TestSlowDatabaseNeverStallsSound(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		release := s.holdDatabase()
		s.model.Say(words(3 * time.Second))
		c.ask()
		c.says("assistant", "go go")
		heard := c.bursts(time.Time{})[0]
		near(s, "the speech", heard.end.Sub(heard.start), 3*time.Second, 40*time.Millisecond)
		release()
		s.wantStored(c.thread, "user: "+said, "assistant: "+words(3*time.Second))
	})
}

func TestCallRepeatedByANewSessionGetsTheFirstResult(t *testing.T) {
	on(t, []string{"openai"}, func(s *scene) {
		c, call := s.call(), toolCall(email, `{"to":"sam"}`)
		s.model.Say("", call)
		c.ask()
		s.decide(c.card(), "approve")
		c.says("assistant", "Okay.")
		s.emulator.Drop()
		time.Sleep(time.Second)

		s.model.Say("", call)
		s.model.Say("It was sent.")
		c.ask()
		c.says("assistant", "It was sent.")
		equal(s, "cards", len(c.all("approval.requested")), 1)
		s.wantRuns(emailToSam)
	})
}
