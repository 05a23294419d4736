// Package relay is the benchmark's floor: the plain way to pass sound between a
// caller and OpenAI in Go, with no product logic. It has no sign-in, store, jitter
// buffer or RTCP, and speaks just enough of Sayso's protocol to be called.
package relay

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

const (
	rate       = 24000
	frameBytes = 2 * rate / 50
)

type object = map[string]any

// Serve relays calls to the OpenAI emulator at providerURL until ctx ends.
func Serve(ctx context.Context, listen, providerURL string) error {
	udp, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	defer udp.Close()
	api := newAPI(udp)
	routes := http.NewServeMux()
	routes.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	routes.HandleFunc("POST /v1/calls", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"id":"any"}`) })
	routes.HandleFunc("GET /v1/calls/any/socket", func(w http.ResponseWriter, r *http.Request) {
		if conn, err := new(websocket.Upgrader).Upgrade(w, r, nil); err == nil {
			c := &call{caller: link{Conn: conn}}
			c.serve(r.Context(), api, providerURL)
		}
	})
	server := &http.Server{Addr: listen, Handler: routes, ReadHeaderTimeout: time.Minute}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// link is a WebSocket that several goroutines write to. Its reader notices failures.
type link struct {
	*websocket.Conn
	mu sync.Mutex
}

func (l *link) send(kind int, data []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.WriteMessage(kind, data)
}

func (l *link) sendJSON(v any) {
	data, _ := json.Marshal(v)
	l.send(websocket.TextMessage, data)
}

type call struct {
	caller, provider link
	workers          sync.WaitGroup

	mu     sync.Mutex
	queued []byte // PCM from the provider
}

func (c *call) serve(ctx context.Context, api *webrtc.API, providerURL string) {
	ctx, cancel := context.WithCancel(ctx)
	defer c.workers.Wait()
	defer cancel()
	defer c.caller.Close()
	if c.openProvider(ctx, providerURL) != nil {
		return
	}
	defer c.provider.Close()
	c.workers.Go(c.readProvider)
	for {
		kind, data, err := c.caller.ReadMessage()
		if err != nil {
			return
		}
		if kind == websocket.BinaryMessage {
			c.sendUp(data)
			continue
		}
		var m struct{ Type, SDP, Text string }
		_ = json.Unmarshal(data, &m)
		switch m.Type {
		case "audio.start":
			c.workers.Go(func() {
				c.play(ctx, "websocket", func(frame []byte) { c.caller.send(websocket.BinaryMessage, frame) })
			})
		case "webrtc.offer":
			c.workers.Go(func() { _ = c.answer(ctx, api, m.SDP) }) // on a failure the caller falls back, which the benchmark reports
		case "text":
			c.provider.sendJSON(object{"type": "conversation.item.create", "item": object{
				"type": "message", "role": "user", "content": []object{{"type": "input_text", "text": m.Text}},
			}})
			c.provider.sendJSON(object{"type": "response.create"})
		case "hangup":
			c.caller.sendJSON(object{"type": "call.ended", "reason": "hangup"})
		}
	}
}

func (c *call) openProvider(ctx context.Context, url string) (err error) {
	c.provider.Conn, _, err = new(websocket.Dialer).DialContext(ctx, url, http.Header{"Authorization": {"Bearer " + emulator.Key}})
	if err != nil {
		return err
	}
	format := object{"format": object{"type": "audio/pcm", "rate": rate}}
	c.provider.sendJSON(object{"type": "session.update", "session": object{
		"type": "realtime", "audio": object{"input": format, "output": format},
	}})
	for m := (struct{ Type string }{}); m.Type != "session.updated" && err == nil; {
		err = c.provider.ReadJSON(&m)
	}
	return err
}

func (c *call) sendUp(pcm []byte) {
	c.provider.sendJSON(struct {
		Type  string `json:"type"`
		Audio []byte `json:"audio"`
	}{"input_audio_buffer.append", pcm})
}

func (c *call) readProvider() {
	for {
		_, data, err := c.provider.ReadMessage()
		if err != nil {
			return
		}
		var m struct {
			Type  string
			Delta []byte
		}
		if json.Unmarshal(data, &m) == nil && m.Type == "response.output_audio.delta" {
			c.mu.Lock()
			c.queued = append(c.queued, m.Delta...)
			c.mu.Unlock()
		}
	}
}

// play sends a frame at each tick of the call's own ticker.
func (c *call) play(ctx context.Context, transport string, send func(frame []byte)) {
	c.caller.sendJSON(object{"type": "call.started", "call": object{"transport": transport}})
	frames, heartbeats := time.Tick(media.FrameTime), time.Tick(5*time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-heartbeats:
			c.caller.sendJSON(object{"type": "heartbeat"})
		case <-frames:
			var frame []byte
			c.mu.Lock()
			if len(c.queued) >= frameBytes {
				frame, c.queued = c.queued[:frameBytes], c.queued[frameBytes:]
			}
			c.mu.Unlock()
			if frame != nil {
				send(frame)
			}
		}
	}
}
