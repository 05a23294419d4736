package cartesia_test

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
	vp "github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cartesia"
	"github.com/sayso-voice/sayso/voiceproviders/cartesia/cartesiaemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

type rig = livetest.Rig[*cartesiaemu.Server]

func run(t *testing.T, script emulator.Script, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) { test(livetest.New(t, script, cartesiaemu.New, cartesia.New)) })
}

func TestASpokenTurn(t *testing.T) {
	run(t, emulator.Script{}, func(r *rig) {
		r.Config.Options = map[string]string{"speed": "1.2", "turn_end_timeout_ms": "2000"}
		r.Open(vp.Setup{Model: r.Model, Language: "en-GB"})
		r.Model.Say("Well, the essay. It's due Friday!")
		r.Turn()
		if reply := r.WantReply("Well, the essay. It's due Friday!"); reply.Sound.Rate != 24000 || int(voicetest.Pitch(reply.Sound)+5)/10 != 44 {
			t.Errorf("%.0f Hz at a rate of %d", voicetest.Pitch(reply.Sound), reply.Sound.Rate)
		}
		pieces := voicetest.All[vp.ReplyText](r.Recorder)
		for i, piece := range pieces {
			if want := time.Duration(i+1) * emulator.WordTime; len(pieces) != 6 || (piece.EndsAt-want).Abs() > time.Millisecond {
				t.Errorf("%q ends at %v, want %v", piece.Text, piece.EndsAt, want)
			}
		}
		if got := r.Model.Context(); len(r.Model.Requests()) != 1 || !slices.Equal(got, []string{"user: " + livetest.Spoken}) {
			t.Errorf("the eager end was acted on: %q", got)
		}
	})
}

func TestOtherLanguagesAreTranscribedInBatch(t *testing.T) {
	for _, language := range []string{"es-MX", "nb-NO", "fil"} {
		run(t, emulator.Script{}, func(r *rig) {
			r.Open(vp.Setup{Model: r.Model, Language: language})
			r.Turn()
			r.WantReply("Okay.")
			if r.WantContext(livetest.Spoken); r.Emu.Connections() != 1 {
				t.Errorf("%d sockets, want Sonic's alone", r.Emu.Connections())
			}
		})
	}
}

func TestAnEmptyAccountIsNotTakenForABusyOne(t *testing.T) {
	run(t, emulator.Script{}, func(r *rig) {
		r.Emu.Spent.Store(true)
		livetest.WantCause(t, r.TryOpen(vp.Setup{}), upstream.NoCredit) // Ink's socket
		for _, greeting := range []string{"", "Hola."} {                // Ink in batch, then Sonic
			r.Open(vp.Setup{Model: r.Model, Language: "es", Greeting: greeting})
			r.Pause(time.Second)
			r.Turn()
			livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, upstream.NoCredit)
		}
	})
}

func TestAWordlessCallThenAWaitPastSonicsIdleLimit(t *testing.T) {
	run(t, emulator.Script{}, func(r *rig) {
		r.Open(vp.Setup{Model: r.Model})
		r.Ask("…", livetest.Call("c1"))
		if r.Pause(90 * time.Second); r.Emu.Connections() != 1 {
			t.Fatal("Sonic did not hang up")
		}
		r.Answer("c1")
		r.Respond(nil)
		r.WantReply("Okay.")
		livetest.WantCount[vp.Failed](t, r.Recorder, 0)
	})
}

func TestAStalledModelOutlivesNoContext(t *testing.T) {
	run(t, emulator.Script{}, func(r *rig) {
		r.Open(vp.Setup{Model: llm.ModelFunc(func(_ context.Context, _ llm.Request, onText func(string)) (llm.Reply, error) {
			onText("Let me think. ")
			time.Sleep(8 * time.Second)
			onText("Friday.")
			return llm.Reply{}, nil
		})})
		r.Type("when?")
		r.WantReply("Let me think. Friday.")
	})
}

func TestF10_SoundOfACutReplyNeverReachesTheNext(t *testing.T) {
	run(t, emulator.Script{Pace: 100 * time.Millisecond}, func(r *rig) {
		r.Open(vp.Setup{Model: r.Model})
		r.Model.Say(strings.Repeat("word ", 40))
		r.Type("talk")
		time.Sleep(time.Second)
		r.Speak(200 * time.Millisecond)
		cut := r.AwaitReply()
		if cut.Sound.Duration() > 1200*time.Millisecond {
			t.Errorf("%v of sound came", cut.Sound.Duration())
		}
		r.Interrupt(vp.Cut{Reply: cut.ID, Text: "word word"})
		r.Pause(time.Second)
		r.WantReply("Okay.")
		if got := r.Model.Context(); got[1] != "assistant: word word" {
			t.Errorf("got %q", got)
		}
	})
}

func TestSonicRecovers(t *testing.T) {
	const text = "One two three four five six seven eight."
	for name, provoke := range map[string]func(*cartesiaemu.Server){
		"a drop":                func(s *cartesiaemu.Server) { s.DropAfter.Store(3) },
		"a stall":               func(s *cartesiaemu.Server) { s.Stall.Store(true) },
		"the concurrency limit": func(s *cartesiaemu.Server) { s.Busy.Store(2) },
	} {
		t.Run(name, func(t *testing.T) {
			run(t, emulator.Script{Pace: emulator.WordTime}, func(r *rig) {
				provoke(r.Emu)
				r.Open(vp.Setup{Model: r.Model, Greeting: text})
				r.WantReply(text) // no word lost, and none said twice
			})
		})
	}
}

func TestFailures(t *testing.T) {
	run(t, emulator.Script{}, func(r *rig) {
		r.Open(vp.Setup{Model: r.Model})
		r.Emu.Busy.Store(3)
		r.Type("hi")
		r.WantReply("")
		livetest.WantCause(t, voicetest.Await[vp.Failed](r.Recorder).Err, upstream.RateLimited)
		r.Emu.Drop()
		livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, upstream.Dropped)

		r.Config.Model = "sonic-english"
		r.Open(vp.Setup{Model: r.Model, Greeting: "Hello."})
		livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, upstream.BadModel)
		r.Config.Options = map[string]string{"stt_model": "ink-0"}
		livetest.WantCause(t, r.TryOpen(vp.Setup{}), upstream.BadModel)

		r.Config.APIKey = "sk_wrong"
		err := r.TryOpen(vp.Setup{})
		if livetest.WantCause(t, err, upstream.BadKey); strings.Contains(err.Error(), "sk_wrong") {
			t.Errorf("the key is in %q", err)
		}
		r.Emu.SetDown(true)
		livetest.WantCause(t, r.TryOpen(vp.Setup{}), upstream.Broken)
	})
}

// garbled answers every socket with one frame, and then reads nothing.
type garbled struct {
	*cartesiaemu.Server
	frame string
}

func (g garbled) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if conn, err := socket.Upgrade(w, r); err == nil {
		defer g.Track(conn)()
		defer conn.Close()
		_ = conn.SendText([]byte(g.frame))
		time.Sleep(time.Minute)
	}
}

func TestABadOrSilentServiceEndsTheSession(t *testing.T) {
	for frame, want := range map[string]upstream.Cause{
		`{"type":`:                            upstream.Malformed,
		`{"type":"error","status_code":402}`:  upstream.NoCredit,
		`{"type":"turn.end","transcript":""}`: upstream.Dropped,
	} {
		synctest.Test(t, func(t *testing.T) {
			r := livetest.New(t, emulator.Script{}, func(s emulator.Script) garbled { return garbled{cartesiaemu.New(s), frame} }, cartesia.New)
			r.Open(vp.Setup{Model: r.Model})
			livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, want)
			livetest.WantCount[vp.SpeechStarted](t, r.Recorder, 0)
		})
	}
}

func TestRender(t *testing.T) {
	var spoken string
	run(t, emulator.Script{Speak: func(text string, rate int) []int16 { spoken = text; return voicetest.Tone(time.Second, rate) }}, func(r *rig) {
		renderer := r.Provider().(vp.Renderer)
		clip, err := renderer.Render(r.T.Context(), `Wait <break time="9s"/> as 1<2.`, "en")
		if synctest.Wait(); err != nil || clip.Duration().Round(time.Millisecond) != time.Second || strings.Count(spoken, "<") != 1 || r.Emu.Connections() != 0 {
			t.Errorf("%q, %v, %d sockets open", spoken, err, r.Emu.Connections())
		}
		r.Emu.Stall.Store(true)
		ctx, cancel := context.WithTimeout(r.T.Context(), time.Second)
		defer cancel()
		if _, err := renderer.Render(ctx, "Hello.", "en"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestBadConfiguration(t *testing.T) {
	for key, value := range map[string]string{"speed": "NaN", "turn_end_timeout_ms": "5", "emotion": "sad"} {
		if _, err := cartesia.New(vp.Config{APIKey: "k", Options: map[string]string{key: value}}); err == nil || !strings.Contains(err.Error(), key) {
			t.Errorf("%s: %v", key, err)
		}
	}
}
