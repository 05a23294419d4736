package realtimeapi_test

import (
	"math"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func TestSpokenTurn(t *testing.T) {
	test := func(t *testing.T, r *rig) {
		r.model.Say("For which day?")
		r.open(voiceproviders.Setup{Instructions: "Be brief.", Language: "en-GB"})
		r.mic.Turn()
		reply := r.AwaitReply()
		if reply.Text != "For which day?" || reply.Sound.Duration() != 750*time.Millisecond {
			t.Errorf("got %q and %v of sound", reply.Text, reply.Sound.Duration())
		}
		if got := r.model.Requests()[0].Instructions; got != "Be brief." {
			t.Errorf("the instructions were %q", got)
		}
		r.wantSettled(1)
		if started, stopped := len(all[voiceproviders.SpeechStarted](r)), len(all[voiceproviders.SpeechStopped](r)); started != 1 || stopped != 1 {
			t.Errorf("speech started %d times and stopped %d times", started, stopped)
		}
		heard := all[voiceproviders.Heard](r)
		id := heard[0].ID
		want := []voiceproviders.Heard{{ID: id, Text: "book"}, {ID: id, Text: "book a"}, {ID: id, Text: utterance}, {ID: id, Text: utterance, Final: true}}
		if !slices.Equal(heard, want) {
			t.Errorf("heard %+v, want %+v", heard, want)
		}
	}
	onBoth(t, test)
	onXAI.run(t, func(t *testing.T, r *rig) {
		r.server().SetQuirks(quirks{EarlyReply: true})
		test(t, r)
	})
}

func TestTranscriptsThatChangeOrFail(t *testing.T) {
	onXAI.run(t, func(t *testing.T, r *rig) {
		r.start()
		for _, frame := range []string{
			`completed","item_id":"noise","transcript":" "}`,
			`completed","item_id":"a","transcript":"Delete","status":"completed"}`,
			`updated","item_id":"a","transcript":"Delete"}`,
			`delta","item_id":"b","delta":"Wait"}`,
			`completed","item_id":"a","transcript":"Delete nothing","status":"completed"}`,
			`failed","item_id":"b","error":{"code":null,"message":"unintelligible"}}`,
		} {
			r.server().Inject(`{"type":"conversation.item.input_audio_transcription.` + frame)
		}
		r.wantSettled(0)
		want := []voiceproviders.Heard{
			{ID: "a", Text: "Delete", Final: true}, {ID: "b", Text: "Wait"},
			{ID: "a", Text: "Delete nothing", Final: true}, {ID: "b", Text: "Wait", Final: true},
		}
		if got := all[voiceproviders.Heard](r); !slices.Equal(got, want) {
			t.Errorf("heard %+v, want %+v", got, want)
		}
	})
}

func TestAnUtteranceIsNotHeardAgainInTheNext(t *testing.T) {
	for _, vanish := range []bool{false, true} {
		onXAI.run(t, func(t *testing.T, r *rig) {
			r.script.Pace = paced
			r.server().SetQuirks(quirks{Vanish: vanish})
			r.model.Say(words(40))
			r.model.Say(words(40))
			r.start()
			for range 3 {
				r.mic.Turn()
			}
			r.wantSettled(3)
			finals := slices.DeleteFunc(all[voiceproviders.Heard](r), func(h voiceproviders.Heard) bool { return !h.Final })
			if len(finals) != 3 || slices.ContainsFunc(finals, func(h voiceproviders.Heard) bool { return h.Text != utterance }) {
				t.Errorf("heard %+v", finals)
			}
		})
	}
}

func TestGreetingThenTypedText(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		const greeting = `¡Hola! Di "ayuda".`
		r.open(voiceproviders.Setup{Greeting: greeting, Language: "es-MX"})
		r.send("<b>hola</b>") // before the greeting has begun
		if got := r.AwaitReply().Text; got != greeting {
			t.Errorf("the greeting was %q", got)
		}
		r.wantSettled(2)
		if got := r.model.Context(); !slices.Contains(got, "user: <b>hola</b>") || len(all[voiceproviders.Heard](r)) > 0 {
			t.Errorf("the model saw %q; the events were %#v", got, r.Events())
		}
	})
}

func TestHistoryIsOnlyContext(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		result := func(id, output string) llm.Message {
			return llm.Message{Role: llm.RoleTool, Result: &llm.ToolResult{CallID: id, Name: "book", Output: output}}
		}
		long := strings.Repeat("x", 60)
		r.open(voiceproviders.Setup{History: []llm.Message{
			{Role: llm.RoleUser, Text: "Book twice"},
			{Role: llm.RoleAssistant, Text: "On it.", Calls: []llm.ToolCall{book("functions.book:0", `{"n":1}`), book(long, "")}},
			result("functions.book:0", "one"), result(long, "two"),
			{Role: llm.RoleAssistant, Calls: []llm.ToolCall{book("c", `{}`)}}, result("c", "three"),
			{Role: llm.RoleAssistant, Calls: []llm.ToolCall{book("c", `{}`)}}, result("c", "four"),
		}})
		time.Sleep(time.Minute)
		if events := r.Events(); len(events) > 0 {
			t.Errorf("history drew %#v", events)
		}
		r.Respond(nil)
		r.wantSettled(1)
		r.wantContext("user: Book twice", "assistant: On it.", `call: book {"n":1}`, "call: book {}", "tool: one", "tool: two",
			"call: book {}", "tool: three", "call: book {}", "tool: four")
	})
}

func TestUsageComesAsIncrements(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.model.Say(words(8))
		r.model.Say(words(4))
		r.start()
		r.ask("one")
		r.ask("two")
		want := []voiceproviders.Used{{Usage: llm.Usage{InputTokens: 1, OutputTokens: 8}}, {Usage: llm.Usage{InputTokens: 3, OutputTokens: 4}}}
		if r.vendor.name == onXAI.name {
			want[0].Usage.AudioSeconds, want[1].Usage.AudioSeconds = 2, 1
		}
		if got := all[voiceproviders.Used](r); !slices.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}

func TestF12_PitchAndLengthSurviveWhateverRateIsConfirmed(t *testing.T) {
	for _, rate := range []int{0, 16000, 44100} {
		onBoth(t, func(t *testing.T, r *rig) {
			var received media.Clip
			r.script.Deaf = true
			r.script.Tap = func(pcm []int16, rate int) { received.Rate, received.PCM = rate, append(received.PCM, pcm...) }
			r.server().SetQuirks(quirks{Rate: rate})
			r.model.Say(words(20))
			r.start()
			r.mic.Speak(5 * time.Second)
			played := r.ask("hum").Sound
			synctest.Wait()
			if rate == 0 && (received.Rate != 24000 || played.Rate != 24000) {
				t.Errorf("the format was not applied: %d Hz in, %d Hz out", received.Rate, played.Rate)
			}
			for _, clip := range []media.Clip{received, played} {
				if math.Abs(voicetest.Pitch(clip)/voicetest.TonePitch-1) > 0.01 || math.Abs(clip.Duration().Seconds()/5-1) > 0.01 {
					t.Errorf("at %d Hz the tone became %v of %.0f Hz", clip.Rate, clip.Duration(), voicetest.Pitch(clip))
				}
			}
		})
	}
}

func TestF12_AnotherEncodingIsAClearError(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.server().SetQuirks(quirks{Format: "audio/pcmu", Rate: 8000})
		if err := wantCause(t, r.tryOpen(voiceproviders.Setup{}), upstream.Malformed); !strings.Contains(err.Detail, "audio/pcmu") {
			t.Errorf("%q does not name the format", &err)
		}
	})
}

func TestRender(t *testing.T) {
	const sentence = "Please check the card."
	render := func(r *rig) (media.Clip, error) {
		return r.provider().(voiceproviders.Renderer).Render(r.t.Context(), sentence, "en")
	}
	onBoth(t, func(t *testing.T, r *rig) {
		var said string
		r.script.Speak = func(text string, rate int) []int16 { said = text; return voicetest.Tone(time.Second, rate) }
		clip, err := render(r)
		synctest.Wait()
		if err != nil || said != sentence || !slices.Equal(clip.PCM, voicetest.Tone(time.Second, 24000)) || clip.Rate != 24000 {
			t.Errorf("got %v of %q, %v", clip.Duration(), said, err)
		}
		if n := r.server().Connections(); n > 0 {
			t.Errorf("%d connections are left", n)
		}
	})
	t.Run("half a sentence is an error", func(t *testing.T) {
		onBoth(t, func(t *testing.T, r *rig) {
			r.script.Pace = paced
			time.AfterFunc(450*time.Millisecond, r.server().Drop)
			_, err := render(r)
			wantCause(t, err, upstream.Dropped)
		})
	})
	t.Run("other words are an error", func(t *testing.T) {
		onOpenAI.run(t, func(t *testing.T, r *rig) {
			r.server().SetQuirks(quirks{Paraphrase: "please, check the card!"})
			if _, err := render(r); err != nil {
				t.Error(err)
			}
			r.server().SetQuirks(quirks{Paraphrase: "Sure! Please check the card."})
			_, err := render(r)
			wantCause(t, err, upstream.Broken)
		})
	})
}
