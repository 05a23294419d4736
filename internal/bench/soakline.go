package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
)

const (
	lossPercent = 5
	// A recording is a question, and then room noise whose second half is looped.
	questionFrames, noiseFrames = 60, 100
)

// recording is a microphone's sound, frame by frame, and as each transport carries it.
type recording struct {
	frames    [][]int16
	pcm, opus [][]byte
}

func record() (r recording, err error) {
	r.frames = frames(slices.Concat(speech(questionFrames*media.FrameTime), roomNoise(noiseFrames*media.FrameTime)))
	for _, frame := range r.frames {
		r.pcm = append(r.pcm, media.AppendBytes(nil, frame))
	}
	r.opus, err = encode(r.frames)
	return r, err
}

// line is one call of the soak. Unlike a client.Call it decodes nothing and mends nothing,
// and it can misbehave. Its microphone runs only while its owner waits in until.
type line struct {
	*learner
	phone
	client *client.Client
	id     string

	due         time.Time // the next frame
	sent, frame int       // how many so far; the next in the recording

	mu   sync.Mutex
	news news
}

// news is what has come from the server. Its learner clears what it is about to wait for.
type news struct {
	started, interrupted  bool
	state                 string
	card                  client.Action
	firstSound, lastSound time.Time
	ended                 string
	err                   error
	deafUntil             time.Time // the socket is not read until then
}

func (l *line) note(change func(*news)) news {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.news)
	return l.news
}

func (l *line) latest() news { return l.note(func(*news) {}) }

// dialNarrowly keeps the kernel from taking in a whole answer on behalf of a slow reader.
func dialNarrowly(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) {
			_ = syscall.SetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF, 16<<10) // or else no slow reader is counted
		})
	}}
	return dialer.DialContext(ctx, network, address)
}

func (l *line) place(ctx context.Context) error {
	var call client.CallInfo
	err := l.client.Do(ctx, http.MethodPost, "/v1/calls", object{"assistant": assistant}, &call)
	l.id = call.ID
	return err
}

func (l *line) connect(ctx context.Context) (err error) {
	var conn *webrtc.PeerConnection
	start := object{"type": "audio.start", "codec": "pcm", "rate": client.Rate}
	if l.transport == client.WebRTC {
		l.onRTP, l.path = func(*rtp.Packet) { l.sounded() }, &lossy{lost: func(int) bool { return l.spell.down.lose() }}
		var offer webrtc.SessionDescription
		if conn, offer, err = l.offer(); err != nil {
			return err
		}
		start = object{"type": "webrtc.offer", "sdp": offer.SDP}
	}
	if l.signal, err = l.client.Socket(ctx, "/v1/calls/"+l.id+"/socket"); err != nil {
		return err
	}
	l.readers.Go(func() {
		err := l.read(conn)
		l.note(func(n *news) { n.err = err })
	})
	if err := l.signal.SendJSON(start); err != nil {
		return err
	}
	l.due, l.frame = time.Now().Add(rand.N(media.FrameTime)), questionFrames+noiseFrames/2
	return l.until(ctx, "the call starts", func(n news) bool { return n.started })
}

// read follows the socket until something is wrong, which may be only that it has closed.
func (l *line) read(conn *webrtc.PeerConnection) error {
	for {
		time.Sleep(time.Until(l.latest().deafUntil))
		data, binary, err := l.signal.Receive()
		if err != nil {
			return err
		} else if binary {
			l.sounded()
			continue
		}
		var e client.Event
		switch err = json.Unmarshal(data, &e); e.Type {
		case "webrtc.answer":
			err = conn.SetRemoteDescription(webrtc.SessionDescription{Type: webrtc.SDPTypeAnswer, SDP: e.SDP})
		case "error":
			err = errors.New(e.Error.Message)
		case "call.ended":
			l.note(func(n *news) { n.ended = e.Reason })
			err = fmt.Errorf("the call ended (%s) %s", e.Reason, e.Message.Text)
		case "call.started":
			l.note(func(n *news) { n.started = true })
		case "state":
			l.note(func(n *news) { n.state = e.State })
		case "transcript":
			l.note(func(n *news) { n.interrupted = n.interrupted || e.Message.Interrupted })
		case "approval.requested", "approval.updated":
			l.note(func(n *news) { n.card = e.Approval })
		}
		if err != nil {
			return err
		}
	}
}

func (l *line) sounded() {
	l.note(func(n *news) {
		if n.lastSound = time.Now(); n.firstSound.IsZero() {
			n.firstSound = n.lastSound
		}
	})
}

// until keeps the microphone going until done is true.
func (l *line) until(ctx context.Context, what string, done func(news) bool) error {
	for giveUp := time.Now().Add(startTime); ; l.sendFrame() {
		switch n := l.latest(); {
		case done(n):
			return nil
		case n.err != nil || ctx.Err() != nil:
			return fmt.Errorf("waiting until %s: %w", what, errors.Join(n.err, ctx.Err()))
		case time.Now().After(giveUp):
			return fmt.Errorf("gave up waiting until %s; the state is %q", what, n.state)
		}
	}
}

// pause keeps the microphone going for a time.
func (l *line) pause(ctx context.Context, length time.Duration) {
	for end := time.Now().Add(length); l.due.Before(end) && ctx.Err() == nil; {
		l.sendFrame()
	}
}

func (l *line) sendFrame() {
	time.Sleep(time.Until(l.due))
	if l.transport == client.WebSocket {
		_ = l.signal.SendBinary(l.voice.pcm[l.frame]) // the reader notices a broken socket
	} else if l.latest().started && !l.spell.up.lose() { // until then no level is agreed
		_ = l.mic.WriteRTP(client.MicPacket(l.sent, l.voice.opus[l.frame], l.levelID(), l.voice.frames[l.frame])) // a failure shows as a turn with no answer
	}
	if l.due, l.sent, l.frame = l.due.Add(media.FrameTime), l.sent+1, l.frame+1; l.frame == len(l.voice.frames) {
		l.frame -= noiseFrames / 2
	}
}
