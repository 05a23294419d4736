package anam

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/anam/anamemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func TestASpokenTurnIsAnsweredAloud(t *testing.T) {
	run(t, func(r *rig) {
		var pitch atomic.Int64
		r.script.Hear = func(clip media.Clip) string {
			clip.PCM = clip.PCM[media.Samples(350*ms, clip.Rate):media.Samples(600*ms, clip.Rate)]
			pitch.Store(int64(voicetest.Pitch(clip)))
			return "What is due?"
		}
		r.model.Say("Your essay. It is due on Friday.")
		engine := r.open()
		time.Sleep(time.Second)
		r.talk(voicetest.Tone(500*ms, inputRate))
		if heard := await[voiceproviders.Heard](r); heard.Text != "What is due?" || !heard.Final {
			r.Errorf("heard %+v", heard)
		}
		r.expectReply("Your essay. It is due on Friday.", 7*emulator.WordTime)
		if hz := pitch.Load(); hz < 430 || hz > 450 {
			r.Errorf("the engine heard %d Hz", hz)
		}
		r.Close()
		time.Sleep(time.Second)
		if record := engine.Record(); !record.Left || record.Feedback == 0 || record.Interruptions > 0 || r.emu.Connections() > 0 {
			r.Errorf("%d connections after %+v", r.emu.Connections(), record)
		}
	})
}

func TestTheGreetingWaitsForAListener(t *testing.T) {
	run(t, func(r *rig) {
		r.setup.Greeting = "Welcome back."
		r.socket.Close()
		engine := r.open()
		time.Sleep(3 * time.Second)
		if said := engine.Record().Said; len(said) > 0 {
			r.Errorf("%q was said to nobody", said)
		}
		// What an earlier provider left to be played comes first, and whole.
		left := r.stream.Say(inputRate)
		_ = left.Write(voicetest.Tone(time.Second, inputRate))
		left.End()
		r.attach()
		r.expectReply("Welcome back.", time.Second+2*emulator.WordTime)
	})
}

var reporting = map[string]anamemu.Quirks{"in step": {}, "ahead of the sound": {EarlyText: true}, "never": {NoText: true}}

func TestAReplyEndsWhenTheSoundDoes(t *testing.T) {
	for name, quirks := range reporting {
		t.Run("text is reported "+name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.quirks = quirks
				r.script.Speak = func(text string, rate int) []int16 { // with a long breath before each sentence
					return append(make([]int16, media.Samples(800*ms, rate)), emulator.Script{}.Voice(text, rate)...)
				}
				r.open()
				const text = "Yes, of course. That is the first sentence. This is the second."
				r.ask(text)
				r.expectReply(text, 12*emulator.WordTime)
				limit := longQuiet
				if name == "in step" {
					limit = shortQuiet
				}
				if _, last := r.speaker.speech(); time.Since(last) > limit+100*ms {
					r.Errorf("the reply ended %v after its sound", time.Since(last))
				}
			})
		})
	}
}

func TestF10_BargeInKeepsOnlyWhatWasHeard(t *testing.T) {
	for name, quirks := range reporting {
		t.Run("text is reported "+name, func(t *testing.T) {
			run(t, func(r *rig) {
				r.quirks = quirks
				r.open()
				r.ask(wordsOf(80))
				time.Sleep(4 * time.Second)
				spoke := time.Now()
				r.talk(voicetest.Tone(500*ms, inputRate))
				cut := r.AwaitReply()
				most := 18
				if quirks.EarlyText {
					most = 32 // only the fastest speech bounds it
				}
				if n := len(strings.Fields(cut.Text)); n < 13 || n > most {
					r.Errorf("%d words count as heard; 16 were", n)
				}
				if _, last := r.speaker.speech(); last.Sub(spoke) > 250*ms {
					r.Errorf("the sound went on for %v", last.Sub(spoke))
				}
				r.AwaitReply()
				if got, want := r.model.Context(), []string{"user: Go on.", "assistant: " + cut.Text, "user: What is due?"}; !slices.Equal(got, want) {
					r.Errorf("the model got %q", got)
				}
			})
		})
	}
}

func TestF14_TheAvatarsEchoDoesNotInterruptIt(t *testing.T) {
	run(t, func(r *rig) {
		r.open()
		r.ask(wordsOf(12))
		time.Sleep(120 * ms)
		echo := voicetest.Tone(3*time.Second, inputRate)
		for i := range echo {
			echo[i] /= 18 // -25 dB
		}
		r.talk(slices.Concat(hiss(200*ms), echo))
		r.expectReply(wordsOf(12), 12*emulator.WordTime)
		// The same sound is loud enough to be speech when the avatar is silent.
		if n := len(voicetest.All[voiceproviders.SpeechStarted](r.Recorder)); n > 0 {
			r.Errorf("the echo was taken for speech %d times", n)
		}
		r.talk(slices.Concat(hiss(time.Second), echo[:inputRate]))
		await[voiceproviders.SpeechStarted](r)
	})
}

func hiss(d time.Duration) []int16 {
	pcm := voicetest.Tone(d, inputRate)
	for i := range pcm {
		pcm[i] /= 400
	}
	return pcm
}

func TestALongWaitWithPrompts(t *testing.T) {
	run(t, func(r *rig) {
		var silence atomic.Int64
		r.script.Tap = func(pcm []int16, _ int) { silence.Add(int64(len(pcm))) }
		r.quirks.OldEngine = true
		engine := r.open()
		r.ask("One moment.", llm.ToolCall{ID: "c1", Name: "book", Arguments: []byte(`{}`)})
		r.expectReply("One moment.", 2*emulator.WordTime)
		r.stream.SetMicOpen(false)
		announcer := r.Session.(voiceproviders.Announcer)
		announcer.Announce("request", "Please approve.")
		r.expectReply("Please approve.", 4*emulator.WordTime)
		time.Sleep(62 * time.Second) // past Anam's own timers for a silent user

		// A decision cuts a reminder short, and the result is spoken straight after.
		announcer.Announce("reminder", wordsOf(20))
		time.Sleep(time.Second)
		r.Interrupt(voiceproviders.Cut{Reply: "reminder"})
		r.AwaitReply()
		r.model.Say("It is booked.")
		if err := r.SendResult(llm.ToolResult{CallID: "c1", Output: "done"}); err != nil {
			r.Fatal(err)
		}
		r.Respond(nil)
		r.expectReply("It is booked.", 11*emulator.WordTime)

		record := engine.Record()
		if want := []string{"One moment.", "Please approve.", wordsOf(20), "It is booked."}; strings.Join(record.Said, " ") != strings.Join(want, " ") || record.Sockets != 1 {
			r.Errorf("the engine saw %+v", record)
		}
		if got := media.Duration(int(silence.Load()), inputRate); got < 64*time.Second {
			r.Errorf("the engine got %v of sound", got)
		}
	})
}

func TestAStalledModelDoesNotTimeOutItsStream(t *testing.T) {
	run(t, func(r *rig) {
		r.setup.Model = llm.ModelFunc(func(_ context.Context, _ llm.Request, onText func(string)) (llm.Reply, error) {
			onText("Let me think about that. It")
			time.Sleep(17 * time.Second)
			onText(" is Friday.")
			return llm.Reply{}, nil
		})
		r.open()
		r.ask("")
		r.expectReply("Let me think about that. It is Friday.", 8*emulator.WordTime)
		if log := r.log.String(); log != "" {
			r.Error(log)
		}
	})
}

func TestSpeechThatOvertakesItsInterruptionIsStopped(t *testing.T) {
	run(t, func(r *rig) {
		r.script.Speak = func(text string, rate int) []int16 {
			time.Sleep(500 * ms) // the socket is slower than the data channel
			return emulator.Script{}.Voice(text, rate)
		}
		r.open()
		r.Session.(voiceproviders.Announcer).Announce("reminder", wordsOf(16))
		time.Sleep(100 * ms)
		r.Interrupt(voiceproviders.Cut{Reply: "reminder"})
		time.Sleep(5 * time.Second)
		if heard, _ := r.speaker.speech(); heard == 0 || heard > 250*ms {
			r.Errorf("%v of it was played", heard)
		}
	})
}

func TestTurns(t *testing.T) {
	const started, ended = `{"messageType":"userSpeechStarted"}`, `{"messageType":"userSpeechEnded"}`
	text := func(id, content string, end bool) string {
		return fmt.Sprintf(`{"messageType":"speechText","data":{"message_id":%q,"role":"user","content":%q,"end_of_speech":%t}}`, id, content, end)
	}
	for name, c := range map[string]struct{ reports, want []string }{
		"no voice detection":      {[]string{text("1", "Hi", true)}, []string{"Hi"}},
		"a repeated transcript":   {[]string{started, ended, text("1", "Hi", true), text("1", "Hi", true)}, []string{"Hi"}},
		"a pause in one turn":     {[]string{started, ended, started, ended, text("1", "Hi there", true)}, []string{"Hi there"}},
		"a transcript that lags":  {[]string{started, ended, started, text("1", "Hi", true), ended, text("2", "there", true)}, []string{"Hi", "there"}},
		"partial transcripts":     {[]string{started, text("1", "Hi", false), text("1", "Hi there", false), text("1", "", true)}, []string{"Hi there"}},
		"no final transcript":     {[]string{started, text("1", "Hi", false), ended}, []string{"Hi"}},
		"noise":                   {[]string{started, ended}, nil},
		"messages of other kinds": {[]string{`{"messageType":"reasoningText","data":7}`, ended, text("1", "", true)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				engine := r.open()
				r.stream.Listen(0, nil)
				for _, report := range c.reports {
					time.Sleep(50 * ms)
					engine.Report(report)
				}
				if c.want != nil {
					r.AwaitReply()
				} else {
					time.Sleep(transcriptWait + time.Second)
				}
				var heard []string
				for _, h := range voicetest.All[voiceproviders.Heard](r.Recorder) {
					if h.Final {
						heard = append(heard, h.Text)
					}
				}
				if asked := len(r.model.Requests()); !slices.Equal(heard, c.want) || asked != min(1, len(c.want)) {
					r.Errorf("heard %q, and asked the model %d times", heard, asked)
				}
			})
		})
	}
}

func TestWordsAreReportedWhole(t *testing.T) {
	for text, want := range map[string][]string{
		"Yes, it's 42.": {"Yes,", "", "", " it's", "", "", " 42."},
		"你好。再见":         {"你", "好。", "再", "见"},
	} {
		talk := talk{text: text}
		for i, piece := range want {
			if got := talk.say(i + 1); got != piece {
				t.Errorf("letter %d of %q gives %q, want %q", i+1, text, got, piece)
			}
		}
	}
}
