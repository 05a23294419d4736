package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
)

// Rate is the sample rate of a call's sound, both ways.
const Rate = 24000

// The transports.
const (
	WebRTC    = "webrtc"
	WebSocket = "websocket"
)

// The protocol's times.
const (
	fallbackTime = 3 * time.Second
	resumeTime   = 10 * time.Second
	silenceTime  = 15 * time.Second
)

const (
	redialPause = 250 * time.Millisecond
	goodbyeTime = 3 * time.Second
)

// CallOptions say whom to call and where what comes back goes.
type CallOptions struct {
	Assistant string
	ThreadID  string // empty starts a new thread
	Unbound   bool
	Context   string // what the learner is looking at
	Transport string // WebSocket, or else WebRTC with the fallback
	// OnEvent gets every event, in order. OnSound gets the assistant's speech,
	// one call at a time; concealed sound stands in for a lost packet. Neither
	// may wait long, and OnSound must not keep pcm.
	OnEvent func(Event)
	OnSound func(pcm []int16, concealed bool)
}

// Call is a live call. It falls back from WebRTC, resumes after a drop and moves to another node by itself.
type Call struct {
	Info CallInfo // as it was created

	client  *Client
	options CallOptions
	abandon context.CancelFunc
	workers sync.WaitGroup
	started chan struct{}
	done    chan struct{}
	err     error // set before done closes

	hearing sync.Mutex // serialises OnSound

	mu    sync.Mutex
	conn  *socket.Conn
	peer  *peer // nil when the sound is on conn
	frame []byte
	leg   leg
	// What a call that moves takes along.
	hungUp   bool
	muted    *bool    // nil until Mute
	unheard  []string // typed on this socket, and not yet in the transcript
	doubtful []string // the same, of earlier sockets
}

// Call places a call; ctx bounds only that. End it with Hangup.
func (c *Client) Call(ctx context.Context, options CallOptions) (*Call, error) {
	call := &Call{client: c, options: options, started: make(chan struct{}), done: make(chan struct{})}
	var err error
	if call.Info, err = call.place(ctx, ""); err != nil {
		return nil, fmt.Errorf("placing the call: %w", err)
	}
	life, abandon := context.WithCancel(context.WithoutCancel(ctx))
	call.abandon = abandon
	if err := call.begin(life, call.Info, options.Transport != WebSocket); err != nil {
		abandon()
		return nil, err
	}
	conn, err := call.connect(ctx)
	if err != nil {
		abandon()
		call.workers.Wait()
		return nil, fmt.Errorf("opening the call's socket: %w", err)
	}
	call.workers.Go(func() {
		call.err = call.run(life, conn)
		abandon()
		close(call.done)
	})
	return call, nil
}

// Started is closed at call.started.
func (c *Call) Started() <-chan struct{} { return c.started }

// Done is closed when the call is over.
func (c *Call) Done() <-chan struct{} { return c.done }

// Send sends one of the protocol's JSON messages.
func (c *Call) Send(message any) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conn.SendJSON(message)
}

// Type sends a line as typed input.
func (c *Call) Type(text string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.conn.SendJSON(map[string]string{"type": "text", "text": text})
	if err == nil {
		c.unheard = append(c.unheard, text)
	}
	return err
}

// Mute shuts or opens the microphone, also on the sockets that follow.
func (c *Call) Mute(muted bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.muted = &muted
	_ = c.conn.SendJSON(map[string]any{"type": "mute", "muted": muted})
}

// Speak sends the microphone's next 20 ms. With no way to the server it is lost.
func (c *Call) Speak(frame []int16) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.peer != nil {
		c.peer.speak(frame)
	} else if !c.conn.Congested() {
		c.frame = media.AppendBytes(c.frame[:0], frame)
		_ = c.conn.SendBinary(c.frame) // the reader notices a broken socket
	}
}

// Hangup ends the call, if it is not over, and waits for it. It returns what
// went wrong with the call, if anything did.
func (c *Call) Hangup() error {
	c.mu.Lock()
	c.hungUp = true
	c.mu.Unlock()
	_ = c.Send(map[string]string{"type": "hangup"})
	select {
	case <-c.done:
		c.workers.Wait()
		return c.err
	case <-time.After(goodbyeTime):
	}
	c.abandon()
	c.workers.Wait()
	if err := c.client.Do(context.Background(), http.MethodDelete, c.path(), nil, nil); err != nil {
		return fmt.Errorf("hanging up: %w", err)
	}
	return nil
}

func (c *Call) path() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return "/v1/calls/" + url.PathEscape(c.leg.id)
}

func (c *Call) connect(ctx context.Context) (*socket.Conn, error) {
	conn, err := c.client.Socket(ctx, c.path()+"/socket?moves=1")
	if err != nil {
		return nil, err
	}
	conn.SetIdleTimeout(silenceTime)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.conn = conn
	c.restore()
	if c.peer == nil {
		c.startSocketAudio()
	} else if !c.leg.opened {
		_ = conn.SendJSON(map[string]string{"type": "webrtc.offer", "sdp": c.peer.offer}) // if it is lost, the call falls back
		c.leg.offered <- struct{}{}
	}
	c.leg.opened = true
	return conn, nil
}

// startSocketAudio needs mu. If the socket is down, connect calls it again.
func (c *Call) startSocketAudio() {
	_ = c.conn.SendJSON(map[string]any{"type": "audio.start", "codec": "pcm", "rate": Rate})
}

// watch moves the sound to the socket if WebRTC is slow to connect, or fails.
func (c *Call) watch(ctx context.Context, p *peer, offered <-chan struct{}) {
	defer p.close()
	select {
	case <-offered:
	case <-ctx.Done():
		return
	}
	select {
	case <-p.connected:
		select {
		case <-p.failed:
		case <-ctx.Done():
			return
		}
	case <-p.failed:
	case <-time.After(fallbackTime):
	case <-ctx.Done():
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.peer == p {
		c.peer = nil
		c.startSocketAudio()
	}
}

func (c *Call) run(ctx context.Context, conn *socket.Conn) error {
	for {
		end, err := c.read(ctx, conn)
		switch {
		case err != nil:
			pause(ctx, redialPause)
			conn, err = c.resume(ctx)
		case !end.Move:
			return endError(end)
		}
		if c.Info.Movable && (err != nil || end.Move) {
			if conn, err = c.move(ctx); errors.Is(err, errHungUp) {
				return nil
			}
		}
		if err != nil {
			return fmt.Errorf("the connection was lost and the call could not be resumed: %w", err)
		}
	}
}

func (c *Call) resume(ctx context.Context) (conn *socket.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, resumeTime-redialPause)
	defer cancel()
	for {
		conn, err = c.connect(ctx)
		if err == nil || refusedForGood(err) || !pause(ctx, redialPause) {
			return conn, err
		}
	}
}

func refusedForGood(err error) bool {
	status := Status(err)
	return status != 0 && status < http.StatusInternalServerError && status != http.StatusTooManyRequests
}

// read follows one socket, up to call.ended or a failure.
func (c *Call) read(ctx context.Context, conn *socket.Conn) (Event, error) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var pcm []int16
	for {
		data, binary, err := conn.Receive()
		if err != nil {
			return Event{}, err
		}
		if binary {
			if pcm, err = media.AppendSamples(pcm[:0], data); err == nil {
				c.hear(pcm, false)
			}
			continue
		}
		event := Event{Raw: bytes.Clone(data)}
		// A newer server's event may use a known name for another kind of value.
		if _ = json.Unmarshal(data, &event); event.Type == "" {
			continue
		}
		if c.handle(event); event.Type == "call.ended" {
			return event, nil
		}
	}
}

func (c *Call) handle(event Event) {
	if c.options.OnEvent != nil {
		c.options.OnEvent(event)
	}
	c.noteHeard(event)
	switch event.Type {
	case "webrtc.answer":
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.peer != nil {
			c.peer.accept(event.SDP)
		}
	case "call.started", "call.resumed": // the first may have been lost in a drop
		select {
		case <-c.started:
		default:
			close(c.started)
		}
	}
}

func (c *Call) hear(pcm []int16, concealed bool) {
	if c.options.OnSound != nil {
		c.hearing.Lock()
		defer c.hearing.Unlock()
		c.options.OnSound(pcm, concealed)
	}
}

func endError(end Event) error {
	switch end.Reason {
	case "hangup", "idle", "too_long", "continued_in_text":
		return nil
	default:
		return fmt.Errorf("the call ended (%s): %s", end.Reason, cmp.Or(end.Message.Text, "no more was said"))
	}
}
