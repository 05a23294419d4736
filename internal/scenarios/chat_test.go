package scenarios

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
)

func onEveryModel(t *testing.T, scenario func(*scene)) {
	t.Helper()
	t.Parallel()
	for _, provider := range []string{"anthropic", "bedrock", "gemini", "openai", "xai", "mistral", "local"} {
		t.Run(provider, func(t *testing.T) {
			once(t, scenario, func(s *scene) {
				s.assistant().Model = nil
				s.chat = s.addModel(provider)
			})
		})
	}
}

func TestChatWithACard(t *testing.T) {
	onEveryModel(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		s.model.Say("One moment.", toolCall(grades, `{}`), toolCall(email, `{"user_id":9007199254740993}`))
		s.model.Say("Both are done.")
		page.send("Email my grades.")
		id := page.card()
		near(s, "the time to answer", time.Until(s.approval(id).ExpiresAt), 3*time.Minute, 20*time.Millisecond)
		time.Sleep(2 * time.Minute)
		s.decide(id, "approve")
		page.becomes("idle")
		s.wantRuns("get_grades {}", `email_tutor {"user_id":9007199254740993}`)
		s.wantContext("Maths: A.", "Email sent.")
		s.wantStored(page.thread, "user: Email my grades.", "assistant: One moment.", "get_grades: succeeded", "email_tutor: succeeded", "assistant: Both are done.")
	})
}

func TestF5_TypingInsteadOfAnsweringInChat(t *testing.T) {
	onEveryModel(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.ask(email, `{"to":"sam"}`)
		id := page.card()
		s.model.Say("The essay.")
		page.send("Never mind, what is due Friday?")
		page.shows(id, "cancelled", "not_run")
		page.says("assistant", "The essay.")
		s.wantContext("Nothing ran.", "due Friday")

		s.restart()
		page = s.openTab(page.thread, "reloaded")
		s.model.Say("You are welcome.")
		page.send("Thanks.")
		page.says("assistant", "You are welcome.")
		s.wantContext("Nothing ran.", "due Friday", "The essay.")
		s.wantRuns()
	})
}

func TestChatCardExpires(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.ask(email, `{}`)
		asked := page.next("approval.requested")
		equal(s, "the wait", page.shows(asked.Approval.ID, "expired", "not_run").at.Sub(asked.at), 3*time.Minute)
		page.says("assistant", "Okay.")
		s.wantRuns()
	})
}

// withSlowModel has the text model write a word a second.
func withSlowModel(s *scene) {
	server := llmemu.New("local", llm.ModelFunc(func(ctx context.Context, _ llm.Request, onText func(string)) (llm.Reply, error) {
		for i := 0; ctx.Err() == nil; i++ {
			onText(fmt.Sprintf("w%d ", i))
			select {
			case <-time.After(time.Second):
			case <-ctx.Done():
			}
		}
		return llm.Reply{}, ctx.Err()
	}))
	s.cfg.Models["local"] = config.Account{APIKey: "test", URL: server.URL(s.network.Serve(s, server))}
}

func TestChatStreamsAndStops(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.send("Count.")
		time.Sleep(2500 * time.Millisecond)
		var streamed strings.Builder
		for _, e := range page.all("transcript.delta") {
			streamed.WriteString(e.Message.Text)
		}
		equal(s, "the text so far", strings.TrimSpace(streamed.String()), "w0 w1 w2")
		s.do(http.MethodPost, "/v1/threads/"+page.thread+"/stop", nil, nil)
		equal(s, "interrupted", page.says("assistant", "w2").Message.Interrupted, true)
		page.becomes("idle")
		s.wantStored(page.thread, "user: Count.", "assistant: w0 w1 w2")
	}, withSlowModel)
}

func TestChatCardsEndWithThePageThatAsked(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		leave func(*tab)
		after time.Duration
	}{
		"stop":   {func(p *tab) { p.do(http.MethodPost, "/v1/threads/"+p.thread+"/stop", nil, nil) }, 0},
		"reload": {func(p *tab) { p.conn.CloseWith(1001, "") }, 0},
		"beacon": {func(p *tab) { p.do(http.MethodDelete, "/v1/pages/"+p.page, nil, nil) }, 0},
		"drop":   {func(p *tab) { _ = p.conn.Close() }, 10 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			once(t, func(s *scene) {
				page := s.openTab(s.newThread(), "page")
				other := s.openTab(page.thread, "other")
				page.ask(email, `{}`)
				id := other.card()
				s.openTab(page.thread, "bystander").conn.CloseWith(1001, "")
				time.Sleep(15 * time.Second)
				s.wantApproval(id, approval.Pending, approval.NotRun)

				left := time.Now()
				test.leave(page)
				near(s, "the wait", other.shows(id, "cancelled", "not_run").at.Sub(left), test.after, 50*time.Millisecond)
				other.becomes("idle")
				s.wantRuns()
			})
		})
	}
}

func TestVoiceAndTextAreOneThread(t *testing.T) {
	onEvery(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.send("My cat is called Ziggy.")
		page.becomes("idle")

		c := s.call(client.CallOptions{ThreadID: page.thread})
		s.model.Say("A fine cat.")
		c.ask()
		page.says("assistant", "A fine cat.")
		s.wantContext("Ziggy")

		s.model.Say("Typed in the call.")
		page.send("And this?")
		c.says("assistant", "Typed in the call.")
		_ = c.Hangup()
		page.becomes("idle")
		page.send("Bye.")
		page.becomes("idle")
		s.wantContext("Ziggy", "user: "+said, "A fine cat.", "Typed in the call.")
	})
}

func TestContinueInTextKeepsTheCard(t *testing.T) {
	once(t, func(s *scene) {
		c := s.call()
		page := s.openTab(c.thread, "page")
		id := c.askForEmail()
		c.setOffline(true)
		time.Sleep(7 * time.Second)
		s.do(http.MethodPost, "/v1/calls/"+c.Info.ID+"/continue-in-text", nil, nil)
		time.Sleep(20 * time.Second)
		s.model.Say("It is sent.")
		s.decide(id, "approve")
		page.says("assistant", "It is sent.")
		s.wantRuns(emailToSam)
	})
}

func TestWithNoModelTheCommandAssistantAnswers(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.send("Get grades, please")
		page.says("assistant", "Maths: A")
		page.send("email tutor to=sam")
		s.decide(page.card(), "deny")
		reply := page.next("transcript", func(e event) bool { return e.Message.Role == "assistant" }).Message.Text
		if !strings.Contains(reply, "denied") || strings.Contains(reply, "retry") {
			s.Errorf("the denial is told as %q", reply)
		}
		s.wantRuns("get_grades {}")
	}, func(s *scene) { s.assistant().Model = nil })
}

func TestEventStreamCatchesUpByNumber(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "")
		page.send("First.")
		page.becomes("idle")
		_ = page.conn.Close()
		page.ask(email, `{}`)
		time.Sleep(time.Second)

		back := s.openTab(page.thread, "", "after=2", "revision=0")
		var got []string
		for _, e := range back.all("") {
			got = append(got, e.Type+" "+e.Message.Text+e.State)
		}
		equal(s, "the events", strings.Join(got, "|"), "transcript Go ahead.|tool.waiting |approval.requested |ready waiting")
	})
}
