// Package voicetest helps to test voice adapters: a listener that records, a
// microphone, and a model that says what it is told to. It is meant for a
// synctest bubble, where its waits cost nothing.
package voicetest

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// patience is how long a wait lasts before it fails the test.
const patience = 2 * time.Minute

// Reply is everything that arrived for one reply.
type Reply struct {
	ID    string
	Text  string
	Sound media.Clip
	Calls []llm.ToolCall
}

// Recorder is a voiceproviders.Listener that keeps what it is given, and fails
// the test if that comes in an order which the contract forbids.
type Recorder struct {
	t       testing.TB
	changed chan struct{}

	mu      sync.Mutex
	events  []voiceproviders.Event
	awaited map[int]bool // by index in events
	replies map[string]*Reply
	active  *Reply
	closed  bool
}

// NewRecorder returns an empty recorder. One goroutine at a time may wait on it.
func NewRecorder(t testing.TB) *Recorder {
	return &Recorder{t: t, changed: make(chan struct{}, 1), awaited: map[int]bool{}, replies: map[string]*Reply{}}
}

// Audio implements voiceproviders.Listener.
func (r *Recorder) Audio(reply string, rate int, pcm []int16) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.inside(reply, "audio") {
		return
	}
	sound := &r.active.Sound
	if sound.Rate != 0 && sound.Rate != rate {
		r.t.Errorf("reply %q changed from %d Hz to %d Hz", reply, sound.Rate, rate)
	}
	sound.Rate, sound.PCM = rate, append(sound.PCM, pcm...)
}

// Event implements voiceproviders.Listener.
func (r *Recorder) Event(event voiceproviders.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		r.t.Errorf("%#v came after Closed", event)
	}
	switch e := event.(type) {
	case voiceproviders.ReplyStarted:
		if r.active != nil || r.replies[e.Reply] != nil {
			r.t.Errorf("reply %q started twice, or inside another", e.Reply)
		}
		r.active = &Reply{ID: e.Reply}
		r.replies[e.Reply] = r.active
	case voiceproviders.ReplyText:
		if r.inside(e.Reply, "text") {
			r.active.Text += e.Text
		}
	case voiceproviders.ToolCalled:
		if r.active == nil {
			r.t.Errorf("call %q came outside a reply", e.Call.ID)
		} else {
			r.active.Calls = append(r.active.Calls, e.Call)
		}
	case voiceproviders.ReplyEnded:
		if r.inside(e.Reply, "the end") {
			r.active = nil
		}
	case voiceproviders.Closed:
		r.closed = true
	}
	r.events = append(r.events, event)
	select {
	case r.changed <- struct{}{}:
	default:
	}
}

func (r *Recorder) inside(reply, what string) bool {
	if r.active == nil || r.active.ID != reply {
		r.t.Errorf("%s of reply %q came while it was not active", what, reply)
		return false
	}
	return true
}

// Events returns every event so far.
func (r *Recorder) Events() []voiceproviders.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.events)
}

// Reply returns what has arrived so far of the reply with this id.
func (r *Recorder) Reply(id string) Reply {
	r.mu.Lock()
	defer r.mu.Unlock()
	if reply := r.replies[id]; reply != nil {
		return *reply
	}
	return Reply{}
}

// AwaitReply waits for the next reply to end, and returns it.
func (r *Recorder) AwaitReply() Reply {
	r.t.Helper()
	return r.Reply(Await[voiceproviders.ReplyEnded](r).Reply)
}

// Await returns the oldest event of type E that it has not returned before,
// waiting for one if need be.
func Await[E voiceproviders.Event](r *Recorder) E {
	r.t.Helper()
	timeout := time.After(patience)
	for {
		if event, ok := take[E](r); ok {
			return event
		}
		select {
		case <-r.changed:
		case <-timeout:
			r.t.Fatalf("no %T came; the events were %#v", *new(E), r.Events())
		}
	}
}

func take[E voiceproviders.Event](r *Recorder) (next E, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, event := range r.events {
		if next, ok = event.(E); ok && !r.awaited[i] {
			r.awaited[i] = true
			return next, true
		}
	}
	return next, false
}

// All returns every event of type E so far, awaited or not.
func All[E voiceproviders.Event](r *Recorder) []E {
	var all []E
	for _, event := range r.Events() {
		if e, ok := event.(E); ok {
			all = append(all, e)
		}
	}
	return all
}
