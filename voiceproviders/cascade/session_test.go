package cascade_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	vp "github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func TestSpeechStartsAtTheFirstClause(t *testing.T) {
	run(t, func(r *rig) {
		r.model.Say("Of course, the **essay** is due on Friday at noon.")
		start, turn := time.Now(), r.inbox.Begin()
		turn.Update("what")
		turn.End(" what is due")
		voicetest.Await[vp.ReplyText](r.Recorder)
		if took := time.Since(start); took != 2*tokenTime+voiceTime {
			t.Errorf("the first words took %v", took)
		}
		reply, pieces := r.AwaitReply(), voicetest.All[vp.ReplyText](r.Recorder)
		if reply.Text != "Of course, the essay is due on Friday at noon." || pieces[len(pieces)-1].EndsAt != reply.Sound.Duration() {
			t.Errorf("got %+v for %v of sound", pieces, reply.Sound.Duration())
		}
		want := []vp.Event{vp.SpeechStarted{}, vp.Heard{ID: "turn-1", Text: "what"}, vp.SpeechStopped{}, vp.Heard{ID: "turn-1", Text: "what is due", Final: true}}
		if got := r.Events()[:4]; !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v", got)
		}
		if used := voicetest.All[vp.Used](r.Recorder); len(used) != 1 || used[0].Usage.OutputTokens != 10 {
			t.Errorf("usage: %v", used)
		}
	})
}

func TestGreetingAndHistory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := open(t, vp.Setup{Greeting: "Hello."}, nil)
		r.AwaitReply()
		r.say("hi")
		r.wantContext("assistant: Hello.", "user: hi")

		r = open(t, vp.Setup{History: typed("earlier")}, nil)
		r.wantRequests(0)
		r.Respond(nil)
		r.wantContext("user: earlier")
	})
}

func TestBargeInStopsModelAndVoice(t *testing.T) {
	run(t, func(r *rig) {
		r.model.Say("First, a long answer that goes on and on.", call("c1"))
		r.say("tell me")
		voicetest.Await[vp.ReplyText](r.Recorder)
		start, turn := time.Now(), r.inbox.Begin()
		if reply := r.AwaitReply(); time.Since(start) > 0 || reply.Text != "First," || len(reply.Calls) > 0 {
			t.Errorf("after %v: %q, %v", time.Since(start), reply.Text, reply.Calls)
		}
		turn.End("stop")
		r.wantContext("user: tell me", "assistant: First,", "user: stop")
	})
}

func TestF10_HistoryHoldsOnlyWhatWasHeard(t *testing.T) {
	for name, wait := range map[string]time.Duration{"being written": 350 * time.Millisecond, "finished": time.Minute} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.model.Say("One two, three four five six.")
				r.say("count")
				time.Sleep(wait)
				r.Interrupt(vp.Cut{Reply: voicetest.Await[vp.ReplyStarted](r.Recorder).Reply, Text: "One"})
				r.AwaitReply()
				r.Respond(typed("enough"))
				r.wantContext("user: count", "assistant: One", "user: enough")
				if vendor := r.model.Requests()[1].Messages[1].Vendor; vendor != nil {
					t.Errorf("the model's own copy of the reply survived: %v", vendor)
				}
			})
		})
	}
}

func TestF6_ATurnDuringAToolIsAnsweredWithItsResult(t *testing.T) {
	run(t, func(r *rig) {
		r.model.Say("Booking now.", call("c1"), call("c2"))
		r.say("book")
		reply := r.AwaitReply()
		r.say("thanks")
		r.Interrupt(vp.Cut{Reply: reply.ID})
		r.answer("c2")
		r.wantRequests(1)
		r.answer("c1")
		r.wantRequests(1)
		r.Respond(nil)
		r.wantContext("user: book", "call: book c1", "call: book c2", "tool: done c1", "tool: done c2", "user: thanks")
		r.wantRequests(2)
		if r.model.Requests()[1].Messages[1].Vendor != "signature" {
			t.Error("Vendor was lost in the tool loop")
		}
		if err := r.SendResult(llm.ToolResult{CallID: "c1"}); !errors.Is(err, vp.ErrCallForgotten) {
			t.Errorf("a second result: %v", err)
		}
	})
}

func TestF6_SpeechJustAfterAResultKeepsIt(t *testing.T) {
	run(t, func(r *rig) {
		r.model.Say("", call("c1"))
		r.say("book")
		r.AwaitReply()
		r.answer("c1")
		r.Respond(nil)
		time.Sleep(50 * time.Millisecond)
		r.say("and then?")
		r.wantContext("user: book", "call: book c1", "tool: done c1", "user: and then?")
	})
}

func TestF7_ACallIsReportedAndKeptOrNeither(t *testing.T) {
	outcomes := map[int]bool{}
	for offset := 10 * time.Millisecond; offset < time.Second; offset += 30 * time.Millisecond {
		run(t, func(r *rig) {
			r.model.Say("Right, let me book that.", call("c1"))
			r.say("book")
			time.Sleep(offset)
			turn := r.inbox.Begin()
			reply := r.AwaitReply()
			r.Interrupt(vp.Cut{Reply: reply.ID})
			turn.End("next")
			settle()
			if outcomes[len(reply.Calls)] = true; len(reply.Calls) == 0 {
				r.wantContext("user: book", "user: next")
				return
			}
			r.answer("c1")
			r.Respond(nil)
			r.wantContext("user: book", "call: book c1", "tool: done c1", "user: next")
		})
	}
	if len(outcomes) != 2 {
		t.Errorf("the offsets did not straddle the call: %v", outcomes)
	}
}

func TestNoiseDoesNotSwallowAnAnswer(t *testing.T) {
	run(t, func(r *rig) {
		r.say("question")
		time.Sleep(tokenTime / 2)
		r.say("")
		if r.AwaitReply(); r.AwaitReply().Text != "Okay." {
			t.Error("the question went unanswered")
		}
		r.say("")
		r.wantRequests(2)
	})
}

func TestTheAnswerWaitsWhileTheLearnerGoesOn(t *testing.T) {
	run(t, func(r *rig) {
		first, second := r.inbox.Begin(), r.inbox.Begin()
		first.End("one")
		r.wantRequests(0)
		second.End("two")
		second.End("ignored")
		r.wantContext("user: one", "user: two")
		r.Respond(nil) // nothing is left to answer, but a reply is still due
		r.wantRequests(1)
		if n := len(voicetest.All[vp.ReplyEnded](r.Recorder)); n != 2 {
			t.Errorf("%d replies", n)
		}
	})
}

func TestUnclearSpeechIsAnsweredWithoutTheModel(t *testing.T) {
	run(t, func(r *rig) {
		r.inbox.Begin().Fail(cascade.ErrUnclear)
		if reply := r.AwaitReply(); reply.Text != cascade.NotUnderstood || len(reply.Sound.PCM) == 0 {
			t.Errorf("got %q", reply.Text)
		}
		r.wantRequests(0)
		r.say("hi")
		r.wantContext("user: hi")
	})
}

func TestARepeatedCallIDIsLeftOut(t *testing.T) {
	run(t, func(r *rig) {
		r.model.Say("", call("c1"), call("c1"))
		r.say("book")
		r.AwaitReply()
		r.answer("c1")
		r.Respond(nil)
		r.wantContext("user: book", "call: book c1", "tool: done c1")
	})
}

func TestFailures(t *testing.T) {
	run(t, func(r *rig) {
		down, busy := upstream.New("X", upstream.Unreachable, ""), upstream.New("X", upstream.RateLimited, "")
		want := func(got, want error) {
			t.Helper()
			if !errors.Is(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		}
		r.model.Fail(down)
		r.say("one")
		r.AwaitReply()
		want(voicetest.Await[vp.Failed](r.Recorder).Err, down)
		r.voiceErr = busy
		r.say("two")
		r.AwaitReply()
		want(voicetest.Await[vp.Failed](r.Recorder).Err, busy)
		r.voiceErr = down
		r.say("three")
		want(voicetest.Await[vp.Closed](r.Recorder).Err, down)
		r.Respond(typed("four"))
		r.wantContext("user: one", "user: two", "user: three")
	})
}

func TestTextStreamsUnalteredAndStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, Recorder: voicetest.NewRecorder(t)}
		r.Session, _ = cascade.Text().Open(t.Context(), vp.Setup{Model: r}, r.Recorder)
		defer r.Close()
		r.model.Say("# Plan\n- **one** two three")
		r.Respond(typed("plan"))
		time.Sleep(3*tokenTime + tokenTime/2)
		id := voicetest.Await[vp.ReplyStarted](r.Recorder).Reply
		r.Interrupt(vp.Cut{Reply: id, Text: r.Reply(id).Text})
		if reply := r.AwaitReply(); reply.Text != "# Plan\n- **one** " || reply.Sound.Rate != 0 {
			t.Errorf("got %+v", reply)
		}
		r.Respond(typed("more"))
		r.wantContext("user: plan", "assistant: # Plan\n- **one** ", "user: more")
		if _, ok := r.Session.(vp.Announcer); ok {
			t.Error("a session with no live voice is an Announcer")
		}
	})
}

// avatar takes a second over each clause, and is talked over at "Wait."
type avatar struct{ hushed int }

func (a *avatar) Hush() { a.hushed++ }

func (*avatar) Speak(ctx context.Context, clauses <-chan string, out cascade.Output) error {
	for clause := range clauses {
		if clause == " Wait." {
			return cascade.ErrInterrupted
		}
		out.Said(clause, 0)
		if err := pause(ctx, time.Second); err != nil {
			return err
		}
	}
	return nil
}

func TestLiveVoice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		voice := &avatar{}
		r := open(t, vp.Setup{}, voice)
		r.model.Say("One moment.", call("c1"))
		r.say("book")
		voicetest.Await[vp.ToolCalled](r.Recorder)
		if len(voicetest.All[vp.ReplyEnded](r.Recorder)) > 0 || len(voicetest.All[vp.ReplyText](r.Recorder)) == 0 {
			t.Errorf("the call should come during the speech: %#v", r.Events())
		}
		r.Session.(vp.Announcer).Announce("a1", "Please approve.")
		r.Session.(vp.Announcer).Announce("a2", "Never said.")
		r.Interrupt(vp.Cut{Reply: "a2"})
		r.AwaitReply()
		if a1, a2 := r.AwaitReply(), r.AwaitReply(); a1.ID != "a1" || a1.Text != "Please approve." || a2.ID != "a2" || a2.Text != "" {
			t.Errorf("got %+v and %+v", a1, a2)
		}
		r.Interrupt(vp.Cut{Reply: "a1"})
		if r.Interrupt(vp.Cut{Reply: "a2"}); voice.hushed != 1 {
			t.Errorf("hushed %d times, want once, for the last reply", voice.hushed)
		}
		r.model.Say("Booked. Wait. There is more.")
		r.answer("c1")
		r.Respond(nil)
		voicetest.Await[vp.Interrupted](r.Recorder)
		r.say("ok")
		r.wantContext("user: book", "assistant: One moment.", "call: book c1", "tool: done c1", "assistant: Booked.", "user: ok")
	})
}

// The recorder and the rig check the order of events and every request.
func TestRandomConversationsLoseNoTurnOrResult(t *testing.T) {
	for seed := range uint64(60) {
		run(t, func(r *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			var want []string
			answered := 0
			answerAll := func() {
				for calls := voicetest.All[vp.ToolCalled](r.Recorder); answered < len(calls); answered++ {
					r.answer(calls[answered].Call.ID)
					want = append(want, "tool: done "+calls[answered].Call.ID)
				}
			}
			for step := range 40 {
				id := fmt.Sprint("n", step)
				switch random.IntN(7) {
				case 0:
					r.model.Say("Well, let me see.", call(id))
				case 1:
					r.say(id)
					want = append(want, "user: "+id)
				case 2:
					r.Respond(typed(id))
					want = append(want, "user: "+id)
				case 3:
					r.inbox.Begin().Fail(cascade.ErrUnclear)
				case 4:
					if started := voicetest.All[vp.ReplyStarted](r.Recorder); len(started) > 0 {
						r.Interrupt(vp.Cut{Reply: started[len(started)-1].Reply, Text: "Well"})
					}
				default:
					answerAll()
				}
				time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
			}
			for before := -1; before != answered; settle() {
				settle()
				before = answered
				answerAll()
				r.Respond(typed("end"))
			}
			got := r.model.Context()
			if missing := slices.DeleteFunc(want, func(line string) bool { return slices.Contains(got, line) }); len(missing) > 0 {
				t.Errorf("seed %d: %q never reached the model:\n%s", seed, missing, strings.Join(got, "\n"))
			}
		})
	}
}
