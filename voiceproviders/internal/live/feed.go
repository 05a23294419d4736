// Package live is shared by the adapters of services that take turns by
// themselves, and so have no message that opens, cancels or trims a reply.
package live

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
)

const (
	// Tick is how often Keep looks at the clock.
	Tick = 500 * time.Millisecond
	// ReplyWait is how long an expected reply may take to begin.
	ReplyWait = 30 * time.Second
)

// Feed frames a service's output as replies and passes it to the listener in
// order. Its lock also guards the session that owns it, and is never held while
// the listener runs. Methods other than Step and Keep need that lock.
type Feed struct {
	sync.Mutex
	listener voiceproviders.Listener
	wake     chan struct{}

	queue    []item
	closed   bool
	replies  int
	reply    string // the active one
	rate     int    // of its sound; zero before the first
	samples  int
	expected time.Time // since when a reply is owed; zero if none is

	delivering sync.Mutex // taken before the lock above; guards the fields below
	batch      []item
	pcm        []int16
}

// item is an event, or else sound.
type item struct {
	event voiceproviders.Event
	reply string
	rate  int
	pcm   []int16
}

// NewFeed returns a feed with no active reply.
func NewFeed(listener voiceproviders.Listener) *Feed {
	return &Feed{listener: listener, wake: make(chan struct{}, 1)}
}

// Step runs change under the lock, then delivers what has been queued.
func (f *Feed) Step(change func()) {
	f.delivering.Lock()
	defer f.delivering.Unlock()
	f.Lock()
	f.pcm = f.pcm[:0]
	change()
	f.batch, f.queue = f.queue, f.batch[:0]
	f.Unlock()
	for _, it := range f.batch {
		if it.event != nil {
			f.listener.Event(it.event)
		} else {
			f.listener.Audio(it.reply, it.rate, it.pcm)
		}
	}
	clear(f.batch)
}

// Keep runs tick as a Step at every Tick and Wake, until ctx ends.
func (f *Feed) Keep(ctx context.Context, tick func()) {
	ticker := time.NewTicker(Tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		case <-f.wake:
		}
		f.Step(tick)
	}
}

// Wake has Keep deliver what was queued outside a Step.
func (f *Feed) Wake() {
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

// Emit queues an event.
func (f *Feed) Emit(event voiceproviders.Event) { f.push(item{event: event}) }

func (f *Feed) push(it item) {
	if !f.closed {
		f.queue = append(f.queue, it)
	}
}

// Shut queues nothing more.
func (f *Feed) Shut() { f.closed = true }

// IsShut reports whether Shut has been called.
func (f *Feed) IsShut() bool { return f.closed }

// Active returns the id of the active reply, or "".
func (f *Feed) Active() string { return f.reply }

// Begin starts a reply unless one is active, and returns its id.
func (f *Feed) Begin() string {
	if f.reply == "" {
		f.replies++
		f.reply, f.expected = "reply-"+strconv.Itoa(f.replies), time.Time{}
		f.Emit(voiceproviders.ReplyStarted{Reply: f.reply})
	}
	return f.reply
}

// End ends the active reply, if there is one.
func (f *Feed) End() {
	if f.reply != "" {
		f.Emit(voiceproviders.ReplyEnded{Reply: f.reply})
		f.reply, f.rate, f.samples = "", 0, 0
		f.Postpone()
	}
}

// Text adds to the active reply's transcript, starting a reply if need be.
func (f *Feed) Text(text string, endsAt time.Duration) {
	if text != "" {
		f.Emit(voiceproviders.ReplyText{Reply: f.Begin(), Text: text, EndsAt: endsAt})
	}
}

// Sound adds PCM to the active reply, starting one if need be. It is for use inside a Step.
func (f *Feed) Sound(rate int, sound Base64) (err error) {
	from := len(f.pcm)
	if f.pcm, err = media.AppendFromBase64(f.pcm, sound); err != nil || len(f.pcm) == from {
		return err
	}
	if f.rate != 0 && f.rate != rate {
		f.End() // a reply has one rate
	}
	f.push(item{reply: f.Begin(), rate: rate, pcm: f.pcm[from:]})
	f.rate, f.samples = rate, f.samples+len(f.pcm)-from
	return nil
}

// Length is how much sound the active reply has so far.
func (f *Feed) Length() time.Duration { return media.Duration(f.samples, max(f.rate, 1)) }

// Expect notes that the service now owes a reply.
func (f *Feed) Expect() { f.expected = time.Now() }

// Expecting reports whether a reply is owed.
func (f *Feed) Expecting() bool { return !f.expected.IsZero() }

// Postpone restarts the wait for a reply that is owed.
func (f *Feed) Postpone() {
	if f.Expecting() {
		f.Expect()
	}
}

// Overdue reports that a reply has been owed for ReplyWait.
func (f *Feed) Overdue() bool {
	return f.Expecting() && f.reply == "" && time.Since(f.expected) >= ReplyWait
}

// NoReply is the failure of a reply that is Overdue.
func NoReply(provider string) error {
	return upstream.New(provider, upstream.Broken, fmt.Sprintf("no reply began within %v", ReplyWait))
}

// Fail ends the active reply with err. It makes one if need be, so that whoever
// asked for a reply stops waiting.
func (f *Feed) Fail(err error) {
	f.Begin()
	f.Emit(voiceproviders.Failed{Err: err})
	f.End()
}
