package gemini_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	vp "github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/gemini/geminiemu"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func wantForgotten(r *rig, id string) {
	r.T.Helper()
	if err := r.SendResult(livetest.Result(id)); !errors.Is(err, vp.ErrCallForgotten) {
		r.T.Fatalf("the result for %s gave %v", id, err)
	}
}

func TestF1_ACallThatComesTwiceIsReportedOnce(t *testing.T) {
	onEveryModel(t, func(t *testing.T, r *rig) {
		r.Emu.SetQuirks(geminiemu.Quirks{RepeatCalls: true})
		r.Open(vp.Setup{})
		r.Ask("", livetest.Call("c1"))
		time.Sleep(45 * time.Second)
		r.Answer("c1")
		r.WantReply("Okay.")
		wantForgotten(r, "c1")
		livetest.WantCount[vp.ToolCalled](t, r.Recorder, 1)
		livetest.WantCount[vp.Failed](t, r.Recorder, 0)
	})
}

func TestF8_SeveralResultsDrawOneReply(t *testing.T) {
	for _, apart := range []time.Duration{10 * time.Millisecond, 20 * time.Second} {
		onEveryModel(t, func(t *testing.T, r *rig) {
			r.Open(vp.Setup{})
			r.Ask("Let me book both of those.", livetest.Call("a"), livetest.Call("b"))
			r.Answer("b")
			time.Sleep(apart)
			livetest.WantCount[vp.ReplyStarted](t, r.Recorder, 1)
			r.Answer("a")
			r.WantReply("Okay.")
			time.Sleep(5 * time.Second)
			r.WantContext("booked b", "booked a")
			livetest.WantCount[vp.ReplyStarted](t, r.Recorder, 2)
			livetest.WantCount[vp.Interrupted](t, r.Recorder, 0)
		})
	}
}

func TestF6_SpeechWhileAToolRunsDoesNotCancelIt(t *testing.T) {
	onModels(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Ask("", livetest.Call("a"), livetest.Call("b"))
		r.Answer("a")
		r.Turn()
		r.WantReply("Okay.")
		r.WantContext("booked a", livetest.Spoken)
		r.Answer("b")
		r.WantReply("Okay.")
		r.WantContext("booked a", "booked b")
		livetest.WantCount[vp.ToolWithdrawn](t, r.Recorder, 0)
	}, current, thinking)
}

func TestF6_SpeechJustAfterAResultDoesNotEraseIt(t *testing.T) {
	onEveryModel(t, func(_ *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Ask("One moment, please.", livetest.Call("a"))
		r.Answer("a")
		r.Pause(50 * time.Millisecond)
		r.Turn()
		r.WantContext("call: book", "booked a", livetest.Spoken)
	})
}

func TestF7_ACallAfterACutIsStillReported(t *testing.T) {
	for _, model := range []string{current, legacy} {
		with(t, emulator.Script{Pace: 100 * time.Millisecond}, func(t *testing.T, r *rig) {
			r.Config.Model = model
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
}

func TestF9_AWithdrawnCallTakesNoResult(t *testing.T) {
	onEveryModel(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Ask("", livetest.Call("a"))
		if r.Config.Model == legacy {
			r.Speak(100 * time.Millisecond) // that is all it takes
		} else {
			r.Emu.Withdraw()
		}
		if got := voicetest.Await[vp.ToolWithdrawn](r.Recorder); got.CallID != "a" {
			t.Errorf("got %+v", got)
		}
		wantForgotten(r, "a")
		r.Turn()
		r.WantReply("Okay.")
	})
}

func TestADenialIsNotRetried(t *testing.T) {
	onEveryModel(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Ask("", livetest.Call("a"))
		denial := llm.ToolResult{CallID: "a", Name: "book", Output: "The user said no.", Failed: true}
		if err := r.SendResult(denial); err != nil {
			t.Fatal(err)
		}
		r.WantReply("Okay.")
		if messages := r.Model.Requests()[1].Messages; *messages[len(messages)-1].Result != denial {
			t.Errorf("the model saw %q", r.Model.Context())
		}
	})
}

func TestF26_ArgumentsKeepTheirBytes(t *testing.T) {
	with(t, emulator.Script{}, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{Tools: []llm.Tool{livetest.Book, {Name: "odd", Schema: []byte(`{"properties":{"user-id":{"type":"integer"}}}`)}}})
		const exact = `{"z":9007199254740993,"data":"AAA=","a":"<\u00e9>"}`
		calls := r.Ask("", llm.ToolCall{Name: "book", Arguments: []byte(exact)}, llm.ToolCall{Name: "odd", Arguments: []byte(`{"user_id":9007199254740993}`)})
		if string(calls[0].Arguments) != exact || string(calls[1].Arguments) != `{"user-id":9007199254740993}` {
			t.Errorf("got %s and %s", calls[0].Arguments, calls[1].Arguments)
		}
	})
}

func TestF22_AwkwardSchemasAreTranslatedOrLeftOut(t *testing.T) {
	var tools []llm.Tool
	for i, schema := range []string{
		`{"properties":{"a":{"$ref":"#/$defs/gone"}}}`,
		`{"$schema":"x","type":"object","additionalProperties":false}`,
		`{"$defs":{"n":{"type":"object","properties":{"next":{"$ref":"#/$defs/n"}}}},"properties":{"n":{"$ref":"#/$defs/n"}}}`,
		`{"properties":{"a":{"anyOf":[{"const":"x"},{"type":"null"}]},"b":{"type":"array"},"c d":{"type":"object"}},"required":["c d","e"]}`,
	} {
		tools = append(tools, llm.Tool{Name: fmt.Sprint("awkward", i), Schema: []byte(schema)})
	}
	for i := range 600 {
		tools = append(tools, llm.Tool{Name: fmt.Sprint("filler", i)})
	}
	with(t, emulator.Script{}, func(t *testing.T, r *rig) {
		if err := r.Provider().(vp.ToolChecker).CheckTool(tools[0]); err == nil || !strings.Contains(err.Error(), "does not define") {
			t.Errorf("the reason is %v", err)
		}
		r.Open(vp.Setup{Tools: tools})
		r.Type("hello")
		r.WantReply("Okay.")
		if !slices.EqualFunc(r.Model.Requests()[0].Tools, tools[1:513], func(a, b llm.Tool) bool { return a.Name == b.Name }) {
			t.Error("the model was not offered the first 512 usable tools")
		}
	})
}
