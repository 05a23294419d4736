package gemini_test

import (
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
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/gemini"
	"github.com/sayso-voice/sayso/voiceproviders/gemini/geminiemu"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

const (
	current  = "gemini-3.8-live"
	thinking = "gemini-3.8-live-extended-thinking"
	legacy   = "gemini-3.1-flash-live-preview"
)

type rig = livetest.Rig[*geminiemu.Server]

func with(t *testing.T, script emulator.Script, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) { test(t, livetest.New(t, script, geminiemu.New, gemini.New)) })
}

func onModels(t *testing.T, test func(*testing.T, *rig), models ...string) {
	for _, model := range models {
		t.Run(model, func(t *testing.T) {
			with(t, emulator.Script{}, func(t *testing.T, r *rig) { r.Config.Model = model; test(t, r) })
		})
	}
}

func onEveryModel(t *testing.T, test func(*testing.T, *rig)) {
	onModels(t, test, current, thinking, legacy)
}

// utterances returns the last word on each utterance, which must be final.
func utterances(r *rig) (texts []string) {
	all := voicetest.All[vp.Heard](r.Recorder)
	for i, heard := range all {
		if i == len(all)-1 || all[i+1].ID != heard.ID {
			if !heard.Final {
				r.T.Errorf("%+v never became final", heard)
			}
			texts = append(texts, heard.Text)
		}
	}
	return texts
}

func TestAConversation(t *testing.T) {
	for _, late := range []bool{false, true} {
		onEveryModel(t, func(t *testing.T, r *rig) {
			r.Emu.SetQuirks(geminiemu.Quirks{LateTranscripts: late})
			r.Config.Options = map[string]string{"silence_ms": "800"}
			r.Open(vp.Setup{Instructions: "Be brief.", Language: "es-MX", Greeting: `Hola, "Sam".`})
			r.WantReply(`Hola, "Sam".`)
			r.Model.Say("An essay.")
			r.Turn()
			r.WantReply("An essay.")
			r.Type("thanks")
			r.WantReply("Okay.")
			r.Turn()
			r.WantReply("Okay.")

			r.WantContext("user: what is due", "assistant: An essay.", "user: thanks", "user: what is due")
			if got := utterances(r); strings.Join(got, "|") != "what is due|what is due" {
				t.Errorf("heard %q", got)
			}
			if got := r.Emu.Languages(); len(got) != 1 || got[0] != "es-MX" {
				t.Errorf("transcription was told of %q", got)
			}
			if got := r.Model.Requests()[0].Instructions; !strings.HasPrefix(got, "Be brief.") {
				t.Errorf("the instructions are %q", got)
			}
			if got := voicetest.All[vp.Used](r.Recorder)[1].Usage; got != (llm.Usage{InputTokens: 3, OutputTokens: 2}) {
				t.Errorf("the second turn cost %+v", got)
			}
		})
	}
}

func TestF12_PitchAndLengthSurviveBothWays(t *testing.T) {
	var mu sync.Mutex
	var received media.Clip
	tap := func(pcm []int16, rate int) {
		mu.Lock()
		defer mu.Unlock()
		received = media.Clip{Rate: rate, PCM: append(received.PCM, pcm...)}
	}
	with(t, emulator.Script{Tap: tap, Deaf: true}, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{Greeting: strings.Repeat("la ", 20)})
		r.Speak(5 * time.Second)
		spoken := r.AwaitReply().Sound
		mu.Lock()
		defer mu.Unlock()
		for _, clip := range []media.Clip{received, spoken} {
			if clip.Duration() != 5*time.Second || math.Abs(voicetest.Pitch(clip)-voicetest.TonePitch) > 1 {
				t.Errorf("got %v at %.1f Hz", clip.Duration(), voicetest.Pitch(clip))
			}
		}
	})
}

func TestF10_SpeechCutsAReplyThatCameInABurst(t *testing.T) {
	onEveryModel(t, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{Greeting: strings.Repeat("word ", 80)})
		time.Sleep(4 * time.Second)
		r.Speak(100 * time.Millisecond)
		if stops := len(voicetest.All[vp.SpeechStarted](r.Recorder)) + len(voicetest.All[vp.Interrupted](r.Recorder)); stops != 1 {
			t.Fatalf("playback was told to stop %d times within 100 ms", stops)
		}
		livetest.WantCount[vp.ReplyEnded](t, r.Recorder, 1)
		r.Interrupt(vp.Cut{Reply: r.AwaitReply().ID, Heard: 4 * time.Second})
		r.Turn()
		r.WantReply("Okay.")
	})
}

func TestTypingCutsAReplyAndDrawsOneMore(t *testing.T) {
	with(t, emulator.Script{Pace: 100 * time.Millisecond}, func(t *testing.T, r *rig) {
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

func TestHistoryIsContextUntilAReplyIsAskedFor(t *testing.T) {
	result := livetest.Result("old")
	history := []llm.Message{
		{Role: llm.RoleAssistant, Text: "Hello."},
		{Role: llm.RoleAssistant},
		{Role: llm.RoleUser, Text: "I am Sam"},
		{Role: llm.RoleAssistant, Calls: []llm.ToolCall{{ID: "old", Name: "book", Arguments: []byte(`{"day`)}}},
		{Role: llm.RoleTool, Result: &result},
	}
	for length, last := range map[int]string{1: "Carry on", 3: "I am Sam", 5: "booked old"} {
		onEveryModel(t, func(t *testing.T, r *rig) {
			r.Open(vp.Setup{History: history[:length]})
			r.Pause(time.Second)
			if events := r.Events(); len(events) > 0 {
				t.Fatalf("history drew %#v", events)
			}
			r.Respond(nil)
			r.WantReply("Okay.")
			if lines := r.Model.Context(); lines[0] != "assistant: Hello." || !strings.Contains(lines[len(lines)-1], last) {
				t.Errorf("the context is %q", lines)
			}
		})
	}
}

func TestOpeningFails(t *testing.T) {
	for want, spoil := range map[upstream.Cause]func(*rig){
		upstream.BadKey:      func(r *rig) { r.Config.APIKey = "wrong" },
		upstream.BadModel:    func(r *rig) { r.Config.Model = "gemini-1.0-live" },
		upstream.Broken:      func(r *rig) { r.Emu.SetDown(true) },
		upstream.Unreachable: func(r *rig) { r.Emu.SetQuirks(geminiemu.Quirks{SetupDelay: time.Hour}) },
	} {
		with(t, emulator.Script{}, func(t *testing.T, r *rig) {
			spoil(r)
			livetest.WantCause(t, r.TryOpen(vp.Setup{}), want)
		})
	}
}

func TestClosesAreToldApartByTheirWords(t *testing.T) {
	for _, c := range []struct {
		code   int
		reason string
		want   upstream.Cause
	}{
		{1011, "You exceeded your current quota, please check your plan and billing details.", upstream.RateLimited},
		{1011, "Your prepayment credits are depleted.", upstream.NoCredit},
		{1011, "Internal error encountered.", upstream.Broken},
		{1008, "Operation is not implemented, or supported, or enabled.", upstream.Dropped},
		{1008, "API key " + emulator.Key + " was reported as leaked.", upstream.BadKey},
		{1007, "Request contains an invalid argument.", upstream.BadRequest},
	} {
		with(t, emulator.Script{}, func(t *testing.T, r *rig) {
			r.Emu.SetQuirks(geminiemu.Quirks{LostHandles: true})
			r.Open(vp.Setup{})
			r.Emu.HangUp(c.code, c.reason)
			err := voicetest.Await[vp.Closed](r.Recorder).Err
			if livetest.WantCause(t, err, c.want); strings.Contains(err.Error(), emulator.Key) {
				t.Errorf("%q holds the key", err)
			}
		})
	}
}

func TestAMalformedMessageEndsTheSession(t *testing.T) {
	for _, frame := range []string{
		`{"serverContent":`,
		`{"toolCall":{"functionCalls":[{"name":"book"}]}}`,
		`{"serverContent":{"modelTurn":{"parts":[{"inlineData":{"mimeType":"audio/pcm","data":"AA=="}}]}}}`,
		`{"serverContent":{"modelTurn":{"parts":[{"inlineData":{"mimeType":"audio/opus","data":"AAA="}}]}}}`,
	} {
		with(t, emulator.Script{}, func(t *testing.T, r *rig) {
			r.Open(vp.Setup{})
			r.Emu.Send(frame)
			livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, upstream.Malformed)
			r.Turn() // is ignored
		})
	}
}

func TestAReplyThatWasAskedForAlwaysEnds(t *testing.T) {
	with(t, emulator.Script{}, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Model.Say("")
		r.Type("say nothing")
		r.WantReply("")
		r.Emu.Send(`{"serverContent":{"turnComplete":true,"turnCompleteReason":"MALFORMED_FUNCTION_CALL"}}`)
		livetest.WantCause(t, voicetest.Await[vp.Failed](r.Recorder).Err, upstream.BadRequest)
	})
	with(t, emulator.Script{Model: livetest.Stuck{}}, func(t *testing.T, r *rig) {
		r.Open(vp.Setup{})
		r.Type("hello?")
		r.WantReply("")
		livetest.WantCause(t, voicetest.Await[vp.Failed](r.Recorder).Err, upstream.Broken)
	})
}

func TestRender(t *testing.T) {
	with(t, emulator.Script{}, func(t *testing.T, r *rig) {
		for _, model := range []string{"", "gemini-3.1-flash-tts-preview"} {
			r.Config.Options = map[string]string{"tts_model": model}
			clip, err := r.Provider().(vp.Renderer).Render(t.Context(), "Please check the card.", "en")
			if err != nil || clip.Duration() != 4*emulator.WordTime || math.Abs(voicetest.Pitch(clip)-voicetest.TonePitch) > 2 {
				t.Fatalf("%q: got %d samples, %v", model, len(clip.PCM), err)
			}
		}
		r.Config.APIKey = "wrong"
		_, err := r.Provider().(vp.Renderer).Render(t.Context(), "Hello.", "en")
		livetest.WantCause(t, err, upstream.BadKey)
	})
}

func TestBadConfiguration(t *testing.T) {
	for want, config := range map[string]vp.Config{
		"needs an API key":       {},
		`"speed" is unknown`:     {APIKey: "k", Options: map[string]string{"speed": "2"}},
		"is not taken by":        {APIKey: "k", Options: map[string]string{"thinking_level": "low"}},
		"low, medium, high":      {APIKey: "k", Model: thinking, Options: map[string]string{"thinking_level": "max"}},
		"must be a whole number": {APIKey: "k", Options: map[string]string{"silence_ms": "1s"}},
		"with no key in it":      {APIKey: "k", URL: "ws://127.0.0.1:1/?key=k"},
	} {
		if _, err := gemini.New(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
