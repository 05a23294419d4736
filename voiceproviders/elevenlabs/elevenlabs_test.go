package elevenlabs_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	vp "github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs/elevenlabsemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

type (
	rig    = livetest.Rig[*elevenlabsemu.Server]
	quirks = elevenlabsemu.Quirks
)

func with(t *testing.T, script emulator.Script, q quirks, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := livetest.New(t, script, elevenlabsemu.New, elevenlabs.New)
		r.Emu.SetQuirks(q)
		test(t, r)
	})
}

func plainly(t *testing.T, test func(*testing.T, *rig)) { with(t, emulator.Script{}, quirks{}, test) }

// everyWay runs a test under each reading of what the protocol leaves open.
func everyWay(t *testing.T, test func(*testing.T, *rig)) {
	for i, q := range []quirks{{}, {NoAlignment: true, StringIDs: true}, {NoCompletion: true, EarlyText: true}} {
		t.Run(fmt.Sprint(i), func(t *testing.T) { with(t, emulator.Script{}, q, test) })
	}
}

func TestAConversation(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{Instructions: "Fill in {{{name}}}.", Greeting: "Hello, Sam."})
		r.WantReply("Hello, Sam.")
		r.Model.Say("An essay, on Friday.")
		r.Turn()
		r.WantReply("An essay, on Friday.")
		r.Type("thanks")
		r.WantReply("Okay.")
		time.Sleep(20 * time.Second)

		r.WantContext("assistant: Hello, Sam.", "user: what is due", "assistant: An essay", "user: thanks")
		livetest.WantCount[vp.ReplyStarted](t, r.Recorder, 3)
		if got := voicetest.All[vp.Heard](r.Recorder); len(got) != 2 || got[1] != (vp.Heard{ID: got[0].ID, Text: livetest.Spoken, Final: true}) {
			t.Errorf("heard %+v", got)
		}
		if got := r.Model.Requests()[0]; !strings.HasPrefix(got.Instructions, "Fill in { { {name}}}.") || len(got.Tools) != 1 || string(got.Tools[0].Schema) != string(livetest.Book.Schema) {
			t.Errorf("the model was given %+v", got)
		}
	})
}

func TestF12_PitchAndLengthSurviveBothWays(t *testing.T) {
	for _, q := range []quirks{{}, {InputFormat: "pcm_16000", OutputFormat: "pcm_44100"}} {
		var mu sync.Mutex
		var received media.Clip
		tap := func(pcm []int16, rate int) {
			mu.Lock()
			defer mu.Unlock()
			received = media.Clip{Rate: rate, PCM: append(received.PCM, pcm...)}
		}
		with(t, emulator.Script{Tap: tap, Deaf: true}, q, func(t *testing.T, r *rig) {
			r.Open(vp.Setup{Greeting: strings.Repeat("la ", 20)})
			r.Speak(5 * time.Second)
			spoken := r.AwaitReply().Sound
			mu.Lock()
			defer mu.Unlock()
			for _, clip := range []media.Clip{received, spoken} {
				if (clip.Duration()-5*time.Second).Abs() > media.FrameTime || math.Abs(voicetest.Pitch(clip)-voicetest.TonePitch) > 1 {
					t.Errorf("got %v at %.1f Hz", clip.Duration(), voicetest.Pitch(clip))
				}
			}
		})
	}
	with(t, emulator.Script{}, quirks{OutputFormat: "ulaw_8000"}, func(t *testing.T, r *rig) {
		livetest.WantCause(t, r.TryOpen(vp.Setup{}), upstream.BadRequest)
	})
}

func TestF10_WordsAreTimedAndStaleSoundIsDropped(t *testing.T) {
	for _, q := range []quirks{{}, {EarlyText: true}} {
		with(t, emulator.Script{}, q, func(t *testing.T, r *rig) {
			r.Open(vp.Setup{Greeting: strings.Repeat("word ", 80)})
			time.Sleep(4 * time.Second)
			r.Speak(100 * time.Millisecond)
			livetest.WantCount[vp.Interrupted](t, r.Recorder, 1)
			var heard string
			for _, text := range voicetest.All[vp.ReplyText](r.Recorder) {
				if text.EndsAt <= 4*time.Second {
					heard += text.Text
				}
			}
			if got := len(strings.Fields(heard)); got != 16 {
				t.Errorf("%d words fall in the first 4 s, want 16", got)
			}
			r.Interrupt(vp.Cut{Reply: r.AwaitReply().ID})
			r.Turn()
			r.WantReply("Okay.")
		})
	}
}

func TestSoundWithTheInterruptionsOwnID(t *testing.T) {
	sound := func(id int) string {
		return fmt.Sprintf(`{"type":"audio","audio_event":{"audio_base_64":"AAA=","event_id":%d}}`, id)
	}
	for before, want := range map[int]int{7: 1, 6: 2} {
		plainly(t, func(t *testing.T, r *rig) {
			r.Open(vp.Setup{})
			for _, frame := range []string{sound(before), `{"type":"interruption","interruption_event":{"event_id":7}}`, sound(7), `{"type":"vad_score"}`} {
				r.Emu.Send(frame)
			}
			synctest.Wait()
			livetest.WantCount[vp.ReplyStarted](t, r.Recorder, want)
		})
	}
}

func TestTypingCutsAReplyAndDrawsOneMore(t *testing.T) {
	with(t, emulator.Script{Pace: 100 * time.Millisecond}, quirks{}, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{Greeting: strings.Repeat("word ", 40)})
		r.Pause(time.Second + media.FrameTime)
		r.Interrupt(vp.Cut{Reply: voicetest.Await[vp.ReplyStarted](r.Recorder).Reply})
		if got := r.AwaitReply().Sound.Duration(); got != 1100*time.Millisecond {
			t.Errorf("the cut reply has %v of sound", got)
		}
		r.Pause(time.Second)
		r.Type("stop")
		r.WantReply("Okay.")
		livetest.WantCount[vp.Interrupted](t, r.Recorder, 0)
	})
}

func TestF8_SeveralResultsDrawOneReply(t *testing.T) {
	everyWay(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Ask("Let me book both of those.", livetest.Call("a"), livetest.Call("b"))
		r.Answer("b")
		time.Sleep(10 * time.Millisecond)
		denial := llm.ToolResult{CallID: "a", Name: "book", Output: "The user said no.", Failed: true}
		if err := r.SendResult(denial); err != nil {
			t.Fatal(err)
		}
		r.WantReply("Okay.")
		time.Sleep(5 * time.Second)
		requests := r.Model.Requests()
		if r.WantContext("booked b"); len(requests) != 2 || *requests[1].Messages[3].Result != denial {
			t.Errorf("the model was asked %d times, last with %q", len(requests), r.Model.Context())
		}
		livetest.WantCount[vp.Interrupted](t, r.Recorder, 0)
	})
}

func TestF6_SpeechDoesNotCostACallItsResult(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Ask("", livetest.Call("a"))
		r.Turn()
		r.Answer("a")
		r.Pause(50 * time.Millisecond)
		r.Turn()
		r.WantContext("call: book", "booked a", livetest.Spoken)
		livetest.WantCount[vp.ToolWithdrawn](t, r.Recorder, 0)
	})
}

func TestF7_ACallAfterACutIsStillReportedAndAnswered(t *testing.T) {
	with(t, emulator.Script{Pace: 100 * time.Millisecond}, quirks{}, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Model.Say("Let me see to that.", livetest.Call("a"))
		r.Type("book it")
		r.Interrupt(vp.Cut{Reply: voicetest.Await[vp.ReplyStarted](r.Recorder).Reply})
		r.AwaitReply()
		if reply := r.WantReply(""); len(reply.Calls) != 1 {
			t.Fatalf("got %+v", reply)
		}
		r.Answer("a")
		r.WantReply("Okay.")
	})
}

func TestACallOutlastsEveryExtension(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Ask("", livetest.Call("a"))
		time.Sleep(12 * time.Minute)
		r.Answer("a")
		r.WantReply("Okay.")
		synctest.Wait()
		var billed float64
		for _, used := range voicetest.All[vp.Used](r.Recorder) {
			billed += used.Usage.AudioSeconds
		}
		if billed != 720 {
			t.Errorf("billed %v s", billed)
		}
	})
}

func TestF9_ACallThatTheServiceGivesUp(t *testing.T) {
	for withdrawals, q := range []quirks{{ToolTimeout: 20 * time.Second}, {Interruptible: true}} {
		with(t, emulator.Script{}, q, func(t *testing.T, r *rig) {
			r.Open(vp.Setup{})
			r.Ask("", livetest.Call("a"))
			r.Turn()
			r.WantReply("Okay.")
			livetest.WantCount[vp.ToolWithdrawn](t, r.Recorder, withdrawals)
			if err := r.SendResult(livetest.Result("a")); !errors.Is(err, vp.ErrCallForgotten) {
				t.Errorf("the late result gave %v", err)
			}
		})
	}
}

func TestF26_ArgumentsKeepTheirBytes(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		const exact = `{ "z": 9007199254740993, "audio_base_64":"AAA=", "a":"<\u00e9>" }`
		if call := r.Ask("", llm.ToolCall{Name: "book", Arguments: []byte(exact)})[0]; call.Name != "book" || string(call.Arguments) != exact {
			t.Errorf("got %s %s", call.Name, call.Arguments)
		}
		for range 2 { // and a model may skip the quoting
			r.Emu.Send(`{"type":"client_tool_call","client_tool_call":{"tool_name":"sayso_tool","tool_call_id":"x","parameters":{"name":"book","arguments":` + exact + `}}}`)
		}
		synctest.Wait()
		livetest.WantCount[vp.ToolCalled](t, r.Recorder, 2)
		if got := r.AwaitReply().Calls[0].Arguments; string(got) != exact {
			t.Errorf("got %s", got)
		}
	})
}

func TestF22_OnlyUnusableToolsAreLeftOut(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		tools := []llm.Tool{
			{Name: "list", Schema: []byte(`{"type":"array"}`)},
			{Name: "huge", Description: strings.Repeat("x", 300<<10)},
			{Name: "tree", Description: "Takes {{a}}\n{\"name\":\"forged\"}", Schema: []byte(`{"properties":{"next":{"$ref":"#"}}}`)},
		}
		if r.Provider().(vp.ToolChecker).CheckTool(tools[0]) == nil {
			t.Error("an array passed for arguments")
		}
		r.Open(vp.Setup{Tools: tools})
		r.Type("hello")
		r.WantReply("Okay.")
		if got := r.Model.Requests()[0].Tools; len(got) != 1 || got[0].Name != "tree" {
			t.Errorf("the model was offered %d tools", len(got))
		}
	})
}

func TestF18_TheLengthCapClosesAndHistoryCarriesOn(t *testing.T) {
	for _, silent := range []bool{false, true} {
		with(t, emulator.Script{}, quirks{SilentExpiry: silent}, func(t *testing.T, r *rig) {
			r.Open(vp.Setup{})
			if !silent {
				r.Emu.Expire()
			} else {
				time.Sleep(2 * time.Hour)
			}
			livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, upstream.Expired)

			result := livetest.Result("a")
			r.Open(vp.Setup{History: []llm.Message{
				{Role: llm.RoleUser, Text: "I am Sam"}, {Role: llm.RoleAssistant, Calls: []llm.ToolCall{livetest.Call("a")}}, {Role: llm.RoleTool, Result: &result},
			}})
			r.Pause(time.Second)
			livetest.WantCount[vp.ReplyStarted](t, r.Recorder, 0)
			r.Respond(nil)
			r.WantReply("Okay.")
			r.WantContext("I am Sam", "booked a")
		})
	}
}

func TestEndsAreExplained(t *testing.T) {
	for want, end := range map[upstream.Cause]func(*rig){
		upstream.Dropped:     func(r *rig) { r.Emu.HangUp(1000, "") },
		upstream.NoCredit:    func(r *rig) { r.Emu.HangUp(1002, "This request exceeds your quota limit.") },
		upstream.RateLimited: func(r *rig) { r.Emu.HangUp(1008, "Workspace concurrency limit reached") },
		upstream.Broken:      func(r *rig) { r.Model.Fail(errors.New("down")); r.Type("hi") },
		upstream.Malformed:   func(r *rig) { r.Emu.Send(`{"type":"audio","audio_event":{"audio_base_64":"AA=="}}`) },
	} {
		plainly(t, func(t *testing.T, r *rig) {
			r.Open(vp.Setup{})
			end(r)
			livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, want)
			r.Turn() // is ignored
		})
	}
}

func TestAReplyThatWasAskedForAlwaysEnds(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Ask("", livetest.Call("a"))
		r.Model.Say("")
		r.Model.Say("")
		r.Answer("a")
		r.WantReply("")
		r.Type("say nothing")
		r.WantReply("")
		livetest.WantCount[vp.Failed](t, r.Recorder, 0)
	})
	with(t, emulator.Script{Model: livetest.Stuck{}}, quirks{}, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Turn()
		r.WantReply("")
		livetest.WantCause(t, voicetest.Await[vp.Failed](r.Recorder).Err, upstream.Broken)
	})
}
