package offline

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/commands"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

// converse runs a session in a bubble, and checks that it leaves no file behind.
func converse(t *testing.T, tools []llm.Tool, test func(t *testing.T, session voiceproviders.Session, r *voicetest.Recorder, say func(string) voicetest.Reply)) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	synctest.Test(t, func(t *testing.T) {
		r := voicetest.NewRecorder(t)
		session := must(must(New(voiceproviders.Config{})).Open(t.Context(), voiceproviders.Setup{Tools: tools, Model: commands.New()}, r))
		defer session.Close()
		mic := voicetest.Mic{Session: session, Rate: Rate}
		test(t, session, r, func(text string) voicetest.Reply {
			mic.Play(must(Speak(t.Context(), text)).PCM)
			mic.Pause(time.Second)
			return r.AwaitReply()
		})
	})
	if left := must(os.ReadDir(temp)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func TestASpokenCommandRunsAndItsResultIsSpoken(t *testing.T) {
	converse(t, planner, func(t *testing.T, session voiceproviders.Session, r *voicetest.Recorder, say func(string) voicetest.Reply) {
		calls := say("please book a session on thursday at three pm and list my notes").Calls
		if len(calls) != 2 || string(calls[0].Arguments) != `{"day":"thursday","time":"3 pm"}` || calls[1].Name != "list_notes" {
			t.Fatalf("calls %s; events %#v", calls, r.Events())
		}
		const booked, empty = "Your session is booked.", "You have no notes."
		for i, output := range []string{booked, empty} {
			if err := session.SendResult(llm.ToolResult{CallID: calls[i].ID, Output: output}); err != nil {
				t.Fatal(err)
			}
		}
		session.Respond(nil)
		if heard := must(Recognize(t.Context(), r.AwaitReply().Sound, booked, empty, booked+" "+empty)); heard != booked+" "+empty {
			t.Errorf("the reply sounds like %q", heard)
		}
	})
}

func TestOtherSpeechRunsNothing(t *testing.T) {
	converse(t, planner, func(t *testing.T, _ voiceproviders.Session, _ *voicetest.Recorder, say func(string) voicetest.Reply) {
		for _, text := range []string{"thank you very much", "don't delete my notes", "book a session on saturday", "email my mother about biology"} {
			if reply := say(text); reply.Text != cascade.NotUnderstood || len(reply.Calls) > 0 {
				t.Errorf("%q: got %q %s", text, reply.Text, reply.Calls)
			}
		}
	})
}

func TestTwoThousandToolsSomeUnpronounceable(t *testing.T) {
	tools := []llm.Tool{
		{Name: "odd", Title: "frobnicate_xyzzyq"},
		{Name: "paint", Phrases: []string{"paint it {color}"}, Schema: []byte(`{"properties":{"color":{"enum":["xyzzyq","yellow"]}}}`)},
	}
	nouns := strings.Fields("account address answer badge budget chapter class comment course event exam folder grade group " +
		"invoice lesson message module payment project quiz report room student ticket")
	for verb := range strings.FieldsSeq("archive create delete export find list update view") {
		for kind := range strings.FieldsSeq("active draft final hidden latest private public shared urgent weekly") {
			for _, noun := range nouns {
				name := verb + "_" + kind + "_" + noun
				tools = append(tools, llm.Tool{Name: name, Title: name})
			}
		}
	}
	converse(t, tools, func(t *testing.T, _ voiceproviders.Session, r *voicetest.Recorder, say func(string) voicetest.Reply) {
		calls := say("export weekly report and paint it yellow").Calls
		if len(calls) != 2 || calls[0].Name != "export_weekly_report" || calls[1].Name != "paint" {
			t.Errorf("calls %s; events %#v", calls, r.Events())
		}
	})
}

func TestRecognizeRefusesWhatIsNotThere(t *testing.T) {
	hiss, random := make([]int16, Rate), rand.New(rand.NewPCG(1, 1))
	for i := range hiss {
		hiss[i] = int16(1000 * random.NormFloat64())
	}
	for name, pcm := range map[string][]int16{
		"nothing": nil, "silence": make([]int16, Rate), "noise": hiss, "a tone": voicetest.Tone(time.Second, Rate),
		"other words": must(Speak(t.Context(), "The weather is fine today.")).PCM,
	} {
		if got, err := Recognize(t.Context(), media.Clip{Rate: Rate, PCM: pcm}, "I need your approval."); got != "" || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := Recognize(t.Context(), media.Clip{Rate: Rate}, "xyzzyq"); err == nil || !strings.Contains(err.Error(), "xyzzyq") {
		t.Errorf("an unknown word: %v", err)
	}
}

func TestAHomophoneIsNoDisagreement(t *testing.T) {
	const sentence = "book a session on saturday at two"
	if got := must(Recognize(t.Context(), must(Speak(t.Context(), sentence)), sentence, "go to bed")); got != sentence {
		t.Errorf("got %q", got)
	}
	g := must(compile([]commands.Pattern{{{"at two"}}}, newPrograms("").dictionary(), false))
	if got := strings.Join(g.respell([]string{"it", "to"}, []string{"at", "two"}), " "); got != "it two" {
		t.Errorf("got %q", got)
	}
}

func TestTextIsOnlyEverSpoken(t *testing.T) {
	for _, text := range []string{"--version", "-o play", "$(echo hi); `id`", "notes.txt"} {
		if clip, err := Speak(t.Context(), text); err != nil || media.Level(clip.PCM) < 500 {
			t.Errorf("%q: %v", text, err)
		}
	}
	p := must(New(voiceproviders.Config{})).(*provider)
	if err := p.synthesize(t.Context(), "你好", func(int, []int16) {}); err != nil {
		t.Errorf("text that flite cannot read fails the reply: %v", err)
	}
	if _, err := p.Render(t.Context(), "Hola.", "es-MX"); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("Spanish: %v", err)
	}
}

func TestWorkWaitsForASlotButNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := must(New(voiceproviders.Config{})).(*provider)
		for range cap(p.slots) {
			p.slots <- struct{}{}
		}
		if _, err := p.Render(t.Context(), "Hello.", "en"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v", err)
		}
	})
}

func TestBadSetUp(t *testing.T) {
	for _, config := range []voiceproviders.Config{{Voice: "voice.flitevox"}, {Options: map[string]string{"speed": "2"}}} {
		if _, err := New(config); err == nil {
			t.Errorf("%+v was accepted", config)
		}
	}
	t.Setenv("PATH", t.TempDir())
	p := must(New(voiceproviders.Config{Options: map[string]string{"model_dir": t.TempDir()}}))
	if _, err := p.Open(t.Context(), voiceproviders.Setup{}, nil); err == nil || !strings.HasSuffix(err.Error(), "install pocketsphinx pocketsphinx-en-us flite") {
		t.Errorf("got %v", err)
	}
}

func TestAgreement(t *testing.T) {
	strict := strings.Fields("book a session on monday")
	for loose, want := range map[string]bool{
		"book a session on monday": true, "book the session on monday": true, "so book a session on monday": true,
		"book a session on sunday": false, "don't book a session on monday": false, "he will book a session on monday": false, "": false,
	} {
		if agree(strict, strings.Fields(loose)) != want {
			t.Errorf("%q: want %v", loose, want)
		}
	}
}
