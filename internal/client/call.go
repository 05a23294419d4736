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

// Call is a live call. It falls back from WebRTC and resumes after a drop by itself.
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
}

// Call places a call; ctx bounds only that. End it with Hangup.
func (c *Client) Call(ctx context.Context, options CallOptions) (*Call, error) {
	call := &Call{client: c, options: options, started: make(chan struct{}), done: make(chan struct{})}
	request := struct {
		Assistant string `json:"assistant"`
		ThreadID  string `json:"thread_id,omitempty"`
		Unbound   bool   `json:"unbound,omitempty"`
		Context   string `json:"context,omitempty"`
	}{options.Assistant, options.ThreadID, options.Unbound, options.Context}
	if err := c.Do(ctx, http.MethodPost, "/v1/calls", request, &call.Info); err != nil {
		return nil, fmt.Errorf("placing the call: %w", err)
	}
	if options.Transport != WebSocket {
		var err error
		if call.peer, err = newPeer(call.Info.ICEServers, call.hear); err != nil {
			return nil, fmt.Errorf("setting up WebRTC: %w", err)
		}
	}
	p := call.peer
	conn, err := call.connect(ctx)
	if err != nil {
		p.close()
		return nil, fmt.Errorf("opening the call's socket: %w", err)
	}
	life, abandon := context.WithCancel(context.WithoutCancel(ctx))
	call.abandon = abandon
	if p != nil {
		_ = call.Send(map[string]string{"type": "webrtc.offer", "sdp": p.offer}) // if it is lost, the call falls back
		call.workers.Go(func() { call.watch(life, p) })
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
	return c.Send(map[string]string{"type": "text", "text": text})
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

func (c *Call) path() string { return "/v1/calls/" + url.PathEscape(c.Info.ID) }

func (c *Call) connect(ctx context.Context) (*socket.Conn, error) {
	conn, err := c.client.Socket(ctx, c.path()+"/socket")
	if err != nil {
		return nil, err
	}
	conn.SetIdleTimeout(silenceTime)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.conn = conn; c.peer == nil {
		c.startSocketAudio()
	}
	return conn, nil
}

// startSocketAudio needs mu. If the socket is down, connect calls it again.
func (c *Call) startSocketAudio() {
	_ = c.conn.SendJSON(map[string]any{"type": "audio.start", "codec": "pcm", "rate": Rate})
}

// watch moves the sound to the socket if WebRTC is slow to connect, or fails.
func (c *Call) watch(ctx context.Context, p *peer) {
	defer p.close()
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
	c.peer = nil
	c.startSocketAudio()
}

func (c *Call) run(ctx context.Context, conn *socket.Conn) error {
	for {
		end, err := c.read(ctx, conn)
		if err == nil {
			return endError(end)
		}
		if conn, err = c.resume(ctx); err != nil {
			return fmt.Errorf("the connection was lost and the call could not be resumed: %w", err)
		}
	}
}

func (c *Call) resume(ctx context.Context) (*socket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, resumeTime)
	defer cancel()
	var err error
	for {
		select {
		case <-ctx.Done():
			return nil, cmp.Or(err, ctx.Err())
		case <-time.After(redialPause):
		}
		var conn *socket.Conn
		conn, err = c.connect(ctx)
		if problem, refused := errors.AsType[*ProblemError](err); err == nil || (refused && problem.Status < http.StatusInternalServerError) {
			return conn, err
		}
	}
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
