package cascade_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

const (
	rate      = 8000
	tokenTime = 100 * time.Millisecond // the model's, for each word
	voiceTime = 50 * time.Millisecond  // the voice's, for each clause
)

// rig is a session whose test plays the ears. Its model writes a word at a time,
// and fails the test if it is shown a call with no result.
type rig struct {
	t *testing.T
	voiceproviders.Session
	*voicetest.Recorder
	model    voicetest.Model
	inbox    cascade.Inbox
	voiceErr error
}

func run(t *testing.T, test func(*rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { test(open(t, voiceproviders.Setup{}, nil)) })
}

func open(t *testing.T, setup voiceproviders.Setup, voice cascade.Voice) *rig {
	r := &rig{t: t, Recorder: voicetest.NewRecorder(t)}
	if voice == nil {
		voice = cascade.Synthesizer(r.synthesize)
	}
	setup.Model = r
	var err error
	r.Session, err = cascade.Open(setup, r.Recorder, func(inbox cascade.Inbox) (cascade.Halves, error) {
		r.inbox = inbox
		return cascade.Halves{Voice: voice}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.Close)
	return r
}

func (r *rig) Stream(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	for i, message := range req.Messages {
		for j, call := range message.Calls {
			if next := req.Messages[i+1+j].Result; next == nil || next.CallID != call.ID {
				r.t.Errorf("call %s is not followed by its result", call.ID)
			}
		}
	}
	reply, err := r.model.Stream(ctx, req, func(string) {})
	for word := range strings.SplitAfterSeq(reply.Message.Text, " ") {
		if err := pause(ctx, tokenTime); err != nil {
			return llm.Reply{}, err
		}
		onText(word)
	}
	reply.Message.Vendor = "signature"
	return reply, err
}

func (r *rig) synthesize(ctx context.Context, text string, audio func(int, []int16)) error {
	if err := pause(ctx, voiceTime); err != nil {
		return err
	}
	if r.voiceErr == nil {
		audio(rate, emulator.Script{}.Voice(text, rate))
	}
	return r.voiceErr
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func settle() {
	time.Sleep(time.Minute)
	synctest.Wait()
}

func (r *rig) say(text string) { r.inbox.Begin().End(text) }

func (r *rig) answer(id string) {
	r.t.Helper()
	if err := r.SendResult(llm.ToolResult{CallID: id, Output: "done " + id}); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) wantContext(want ...string) {
	r.t.Helper()
	settle()
	if got := r.model.Context(); !slices.Equal(got, want) {
		r.t.Errorf("the model saw\n%q, want\n%q", got, want)
	}
}

func (r *rig) wantRequests(want int) {
	r.t.Helper()
	settle()
	if got := len(r.model.Requests()); got != want {
		r.t.Errorf("the model was asked %d times, want %d", got, want)
	}
}

func call(id string) llm.ToolCall { return llm.ToolCall{ID: id, Name: "book", Arguments: []byte(id)} }

func typed(text string) []llm.Message { return []llm.Message{{Role: llm.RoleUser, Text: text}} }
