package anam

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
)

const (
	// watchInterval is how often speech under way is looked at.
	watchInterval = 40 * time.Millisecond
	// streamIdle ends a stream that gets no text, before Anam does so at 15 s.
	streamIdle = 10 * time.Second
	// An interruption goes by the data channel and text by the socket, so either can
	// overtake the other. New text waits for settleTime without one and without
	// sound, and sound within hushTime of one is interrupted again.
	settleTime = 250 * time.Millisecond
	hushTime   = 3 * time.Second
)

// voice is a cascade.LiveVoice. It speaks a reply as one talk stream, or as
// several in turn if the model stalls or the socket is replaced.
type voice struct {
	link  *link
	relay *media.Relay

	mu            sync.Mutex
	talk          *talk     // nil between streams
	lastMessage   string    // the engine's id for the speech that it last reported
	hushedAt      time.Time // zero once there is new speech
	interruptedAt time.Time
}

// Speak implements cascade.Voice.
func (v *voice) Speak(ctx context.Context, clauses <-chan string, out cascade.Output) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(v.link.ctx, cancel)()
	for text := range clauses {
		t, err := v.stream(ctx, text, clauses, out)
		if err == nil && t.lost() {
			if t, err = v.stream(ctx, t.text, clauses, out); err == nil && t.lost() {
				err = v.link.error(upstream.Dropped, "its socket keeps losing the text to be spoken")
			}
		}
		if v.link.ctx.Err() != nil {
			return context.Cause(v.link.ctx)
		} else if err != nil {
			return err
		}
	}
	return nil
}

// stream speaks first and the clauses that follow in time, and returns when the avatar is silent.
func (v *voice) stream(ctx context.Context, first string, clauses <-chan string, out cascade.Output) (*talk, error) {
	ticker := time.NewTicker(watchInterval)
	defer ticker.Stop()
	conn, err := v.awaitFloor(ctx, ticker)
	if err != nil {
		return nil, err
	}
	t, signals := &talk{id: uuid.NewString(), began: time.Now()}, v.link.signals
	v.with(func() { v.talk, v.hushedAt, t.staleMessage = t, time.Time{}, v.lastMessage })
	defer v.with(func() { v.talk = nil })
	send := func(text string, end bool) {
		chunk := talkChunk{ID: t.id, Content: text, Start: t.text == "", End: end}
		if chunk.Start {
			chunk.Content = strings.TrimLeft(text, " ")
		}
		signals.send(conn, "talkstream", chunk)
		if t.add(text, end); end {
			clauses = nil
		}
	}
	send(first, false)
	for {
		select {
		case text, more := <-clauses:
			if ctx.Err() == nil {
				send(text, !more)
			}
			continue
		case <-ctx.Done():
			v.Hush()
			return t, ctx.Err()
		case <-ticker.C:
		}
		switch {
		case signals.current() != conn && !t.orphaned:
			// Whether the engine knows the stream cannot be told, so it gets no more.
			t.orphaned, clauses = true, nil
		case clauses != nil && time.Since(t.fedAt) >= streamIdle:
			send("", true)
		}
		var state talkState
		var said string
		lastSpeech := v.link.peer.source.LastSpeech()
		v.with(func() { state, said = t.advance(time.Now(), lastSpeech) })
		out.Said(said, 0)
		switch state {
		case talkCut:
			v.with(func() { v.interruptedAt = time.Now() })
			return t, cascade.ErrInterrupted
		case talkMute:
			return t, v.link.error(upstream.Broken, fmt.Sprintf("the avatar did not speak within %v", speechWait))
		case talkOver:
			if t.orphaned {
				v.Hush() // the engine may be waiting for the stream's end
			}
			return t, nil
		case talkGoing:
		}
	}
}

// awaitFloor returns the socket once speech would be both heard and left alone.
func (v *voice) awaitFloor(ctx context.Context, ticker *time.Ticker) (*socket.Conn, error) {
	for {
		if err := v.relay.AwaitListener(ctx); err != nil {
			return nil, err
		}
		var since time.Duration
		v.with(func() { since = time.Since(v.interruptedAt) })
		settled := since >= hushTime || min(since, time.Since(v.link.peer.source.LastSpeech())) >= settleTime
		if conn := v.link.signals.current(); conn != nil && settled {
			return conn, ctx.Err()
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Hush implements cascade.LiveVoice.
func (v *voice) Hush() {
	v.with(func() { v.hushedAt, v.interruptedAt = time.Now(), time.Now() })
	v.link.peer.interrupt()
}

// keepHushed stops speech whose text reached the engine after its interruption.
func (v *voice) keepHushed() {
	lastSpeech, again := v.link.peer.source.LastSpeech(), false
	v.with(func() {
		if again = time.Since(v.hushedAt) < hushTime && lastSpeech.Sub(v.interruptedAt) > settleTime; again {
			v.interruptedAt = time.Now()
		}
	})
	if again {
		v.link.peer.interrupt()
	}
}

// echo takes the engine's report of what the avatar is saying.
func (v *voice) echo(text speechText) {
	v.with(func() {
		if v.lastMessage = text.ID; v.talk != nil {
			v.talk.echo(text)
		}
	})
}

// interrupted takes the engine's word that the learner talked over a stream.
func (v *voice) interrupted(id string) {
	v.with(func() {
		if v.talk != nil && v.talk.id == id {
			v.talk.cut = true
		}
	})
}

func (v *voice) with(change func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	change()
}
