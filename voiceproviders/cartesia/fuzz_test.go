package cartesia

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func bareProvider(f *testing.F) *provider {
	p, err := New(voiceproviders.Config{APIKey: "k"})
	if err != nil {
		f.Fatal(err)
	}
	return p.(*provider)
}

// timeline is a reply's text, and how far its sound and its words have come.
type timeline struct {
	t           *testing.T
	text        strings.Builder
	sound, said time.Duration
}

func (l *timeline) Audio(rate int, pcm []int16) { l.sound += media.Duration(len(pcm), rate) }

func (l *timeline) Said(text string, endsAt time.Duration) {
	if endsAt < l.said || endsAt > l.sound {
		l.t.Errorf("%q ends at %v, after words up to %v and sound up to %v", text, endsAt, l.said, l.sound)
	}
	l.text.WriteString(text)
	l.said = endsAt
}

// Whatever Sonic sends, the transcript is our text, in step with the sound.
func FuzzSonic(f *testing.F) {
	const chunk = `{"type":"chunk","context_id":"c","data":"AAAAAA=="}|`
	f.Add("Él dijo: hi.", []byte(`{"type":"timestamps","context_id":"c","word_timestamps":{"words":["Él","hi"],"end":[0.00005,1]}}|`+chunk+`{"type":"done","context_id":"c"}`))
	f.Add("a b c", []byte(chunk+`{"type":"timestamps","context_id":"c","word_timestamps":{"words":["a","b","c"],"end":[0.00005,-1,1e300]}}`))
	f.Add("a", []byte(`{"type":"error","context_id":"c","status_code":429}|{"type":"done","context_id":"c"}|{"type":"error"}`))
	p := bareProvider(f)
	f.Fuzz(func(t *testing.T, text string, frames []byte) {
		s, out := p.newSonic(""), &timeline{t: t}
		g := &generation{id: "c", passage: &passage{out: out, unsaid: text}, stall: time.NewTimer(time.Hour), done: make(chan error, 1)}
		defer g.stall.Stop()
		s.current.Store(g)
		for frame := range bytes.SplitSeq(frames, []byte("|")) {
			_ = s.read(frame)
		}
		if g.passage.finish(); out.text.String() != text {
			t.Errorf("said %q", &out.text)
		}
	})
}

// The recorder fails the test if any run of Ink's messages breaks the contract's order.
func FuzzInk(f *testing.F) {
	f.Add([]byte(`{"type":"turn.start"}|{"type":"turn.eager_end","transcript":"a"}|{"type":"turn.end","transcript":" a b"}|{"type":"turn.end"}`))
	f.Add([]byte(`{"type":"turn.update","transcript":"a"}|{"type":"turn.start"}|{"type":"error","error_code":null,"status_code":500}`))
	p := bareProvider(f)
	f.Fuzz(func(t *testing.T, frames []byte) {
		synctest.Test(t, func(t *testing.T) {
			ears := &ink{provider: p}
			session, _ := cascade.Open(voiceproviders.Setup{Model: new(voicetest.Model)}, voicetest.NewRecorder(t), func(inbox cascade.Inbox) (cascade.Halves, error) {
				ears.inbox = inbox
				return cascade.Halves{}, nil
			})
			defer session.Close()
			for frame := range bytes.SplitSeq(frames, []byte("|")) {
				_ = ears.read(frame)
				synctest.Wait()
			}
		})
	})
}
