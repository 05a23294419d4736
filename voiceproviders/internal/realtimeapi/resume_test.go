package realtimeapi_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// withOpenCall starts a conversation whose call c1 is waiting for its result.
func (r *rig) withOpenCall() {
	r.model.Say("", book("c1", "{}"))
	r.start()
	r.ask("book")
}

// duringGap runs do while the session has no connection.
func (r *rig) duringGap(do func()) {
	r.server().SetDown(true)
	r.server().Drop()
	synctest.Wait()
	do()
	r.server().SetDown(false)
}

func TestF18_ResumptionRepeatsNothing(t *testing.T) {
	for name, end := range map[string]func(*rig){
		"drop":       func(r *rig) { r.server().Drop() },
		"time limit": func(r *rig) { r.server().Expire() },
		"dead link":  func(r *rig) { r.wire.Load().deaf.Store(true) },
	} {
		t.Run(name, func(t *testing.T) {
			onXAI.run(t, func(t *testing.T, r *rig) {
				r.model.Say("Sure.", book("c1", "{}"))
				r.open(voiceproviders.Setup{Greeting: "Hello.", History: []llm.Message{{Role: llm.RoleUser, Text: "I am Ada"}}})
				r.AwaitReply()
				r.mic.Turn()
				r.AwaitReply()
				before := len(r.Events())
				end(r)
				time.Sleep(18 * time.Second)
				if news := r.Events()[before:]; len(news) > 0 || r.dials.Load() != 2 {
					t.Fatalf("%d connections brought %#v", r.dials.Load(), news)
				}
				r.answer("c1", "booked")
				r.Respond(nil)
				r.wantSettled(3)
				r.wantContext("user: I am Ada", "assistant: Hello.", "user: "+utterance, "assistant: Sure.", "call: book {}", "tool: booked")
			})
		})
	}
}

func TestF18_TheTimeLimitClosesASessionThatCannotResume(t *testing.T) {
	onOpenAI.run(t, func(t *testing.T, r *rig) {
		r.withOpenCall()
		time.Sleep(59 * time.Minute)
		if err := wantCause(t, await[voiceproviders.Closed](r).Err, upstream.Expired); !upstream.Retryable(&err) {
			t.Error("another session must be worth trying")
		}
		r.answer("c1", "ignored")
		r.send("ignored")
		r.mic.Turn()
		if n := len(r.model.Requests()); n != 1 || r.dials.Load() != 1 {
			t.Errorf("%d requests over %d connections", n, r.dials.Load())
		}
	})
	t.Run("with no error event", func(t *testing.T) {
		onOpenAI.run(t, func(t *testing.T, r *rig) {
			r.start()
			time.Sleep(time.Hour - time.Second)
			r.server().Drop()
			wantCause(t, await[voiceproviders.Closed](r).Err, upstream.Expired)
		})
	})
}

func TestAResultAroundADropArrivesExactlyOnce(t *testing.T) {
	lose := func(r *rig, direction func(*wire), send func()) {
		direction(r.wire.Load())
		send()
		synctest.Wait()
		r.server().Drop()
	}
	for name, around := range map[string]func(r *rig, send func()){
		"sent in the gap":      (*rig).duringGap,
		"lost on the way":      func(r *rig, send func()) { lose(r, func(w *wire) { w.mute.Store(true) }, send) },
		"acknowledgement lost": func(r *rig, send func()) { lose(r, func(w *wire) { w.deaf.Store(true) }, send) },
	} {
		t.Run(name, func(t *testing.T) {
			onXAI.run(t, func(t *testing.T, r *rig) {
				r.withOpenCall()
				around(r, func() {
					r.answer("c1", "booked")
					r.send("book") // the same words as before
				})
				r.wantSettled(2)
				got := slices.DeleteFunc(r.model.Context(), func(line string) bool { return line == "assistant: Okay." })
				if want := []string{"user: book", "call: book {}", "tool: booked", "user: book"}; !slices.Equal(got, want) {
					t.Errorf("the model saw %q, want %q", got, want)
				}
			})
		})
	}
}

func TestACallThatTheResumedConversationLacks(t *testing.T) {
	t.Run("is forgotten", func(t *testing.T) {
		onXAI.run(t, func(t *testing.T, r *rig) {
			r.withOpenCall()
			r.duringGap(r.server().ForgetOpenCalls)
			time.Sleep(time.Second)
			result := llm.ToolResult{CallID: "c1", Name: "book", Output: "booked"}
			if err := r.SendResult(result); !errors.Is(err, voiceproviders.ErrCallForgotten) {
				t.Fatalf("got %v", err)
			}
			r.Respond([]llm.Message{llm.LateResult(result)})
			r.wantSettled(2)
			r.wantContext("user: book", lateResult("booked"))
		})
	})
	t.Run("gets a result from the gap as text", func(t *testing.T) {
		onXAI.run(t, func(_ *testing.T, r *rig) {
			r.withOpenCall()
			r.duringGap(func() {
				r.server().ForgetOpenCalls()
				r.answer("c1", "booked")
				r.Respond(nil)
			})
			r.wantSettled(2)
			r.wantContext("user: book", lateResult("booked"))
		})
	})
}

func TestACallSeenOnlyInTheReplayNeverRuns(t *testing.T) {
	onXAI.run(t, func(t *testing.T, r *rig) {
		r.model.Say("", book("c1", "{}"))
		r.start()
		r.wire.Load().deaf.Store(true)
		r.send("book")
		synctest.Wait()
		r.server().Drop()
		r.wantSettled(1)
		if got := r.model.Context(); len(all[voiceproviders.ToolCalled](r)) > 0 || len(got) != 3 || !strings.HasPrefix(got[2], "tool: Nothing ran") {
			t.Errorf("the model saw %q; the events were %#v", got, r.Events())
		}
	})
}

func TestAReplyCutByADropIsAskedForAgain(t *testing.T) {
	onXAI.run(t, func(_ *testing.T, r *rig) {
		r.script.Pace = paced
		r.model.Say(words(40))
		r.start()
		r.send("talk")
		time.Sleep(time.Second)
		r.server().Drop()
		first := r.AwaitReply()
		r.AwaitReply()
		r.Interrupt(voiceproviders.Cut{Reply: first.ID}) // its item no longer has that id
		r.wantSettled(2)
	})
}

func TestSpeechInTheGapIsHeard(t *testing.T) {
	onXAI.run(t, func(t *testing.T, r *rig) {
		r.start()
		r.mic.Speak(200 * time.Millisecond)
		r.duringGap(func() {
			await[voiceproviders.SpeechStopped](r) // the provider never will say so
			r.mic.Turn()
		})
		r.wantSettled(1)
		r.wantContext("user: " + utterance)
		if n := len(all[voiceproviders.SpeechStopped](r)); n != 2 {
			t.Errorf("speech stopped %d times", n)
		}
	})
}

func TestResumptionGivesUp(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*rig)
		dials int32
		after time.Duration
	}{
		"service down":      {func(r *rig) { r.server().SetDown(true) }, 5, 2300 * time.Millisecond},
		"conversation gone": {func(r *rig) { r.server().SetQuirks(quirks{NoResumption: true}) }, 2, 0},
		"typed text gone":   {func(r *rig) { r.server().SetQuirks(quirks{DropTyped: true}) }, 2, 0},
	} {
		t.Run(name, func(t *testing.T) {
			onXAI.run(t, func(t *testing.T, r *rig) {
				r.withOpenCall()
				c.spoil(r)
				began := time.Now()
				r.server().Drop()
				wantCause(t, await[voiceproviders.Closed](r).Err, upstream.Dropped)
				synctest.Wait()
				if r.dials.Load() != c.dials || time.Since(began) != c.after || r.server().Connections() > 0 {
					t.Errorf("%d dials in %v left %d connections", r.dials.Load(), time.Since(began), r.server().Connections())
				}
			})
		})
	}
}

func TestOnlyASteadyLinkEarnsMoreTries(t *testing.T) {
	for lasts, closes := range map[time.Duration]int{3 * time.Second: 1, time.Minute: 0} {
		onXAI.run(t, func(t *testing.T, r *rig) {
			r.start()
			for range 8 {
				r.server().Drop()
				time.Sleep(lasts)
			}
			if got := len(all[voiceproviders.Closed](r)); got != closes {
				t.Errorf("links of %v closed the session %d times", lasts, got)
			}
		})
	}
}

func TestCloseInTheGapIsPromptAndSilent(t *testing.T) {
	onXAI.run(t, func(t *testing.T, r *rig) {
		r.start()
		began := time.Now()
		r.duringGap(r.Close)
		if time.Since(began) > 0 {
			t.Errorf("Close took %v", time.Since(began))
		}
		r.wantSettled(0)
	})
}
