// Package socket is a WebSocket whose writes never wait, so that one slow peer
// cannot hold up the audio clock or a call's loop.
package socket

import (
	"bytes"
	"encoding/json"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	defaultReadLimit = 16 << 20
	// keptBuffer is the largest buffer that outlives the message it grew for.
	keptBuffer = 64 << 10
	// flushTime bounds the sending of a goodbye, and lingerTime the wait for its answer.
	flushTime  = time.Second
	lingerTime = 200 * time.Millisecond
	// longestReason is what a close frame holds after its code.
	longestReason = 123
)

// Conn is one WebSocket. Any goroutine may send or close; one may receive.
type Conn struct {
	ws   *websocket.Conn
	wire *wire
	idle atomic.Int64 // a time.Duration

	sending sync.Mutex

	receiving sync.Mutex
	message   bytes.Buffer
}

func newConn(ws *websocket.Conn, w *wire) *Conn {
	c := &Conn{ws: ws, wire: w}
	ws.SetReadLimit(defaultReadLimit)
	pong := ws.PingHandler()
	// A pong that cannot be sent must not hide the peer's last messages.
	ws.SetPingHandler(func(data string) error { c.stayAwake(); _ = pong(data); return nil })
	ws.SetPongHandler(func(string) error { c.stayAwake(); return nil })
	return c
}

// SendText sends a text message. The caller may reuse p.
func (c *Conn) SendText(p []byte) error { return c.send(websocket.TextMessage, p) }

// SendBinary sends a binary message. The caller may reuse p.
func (c *Conn) SendBinary(p []byte) error { return c.send(websocket.BinaryMessage, p) }

// SendJSON sends v as a text message.
func (c *Conn) SendJSON(v any) error {
	p, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return c.SendText(p)
}

// Ping asks the peer for a sign of life.
func (c *Conn) Ping() error { return c.send(websocket.PingMessage, nil) }

func (c *Conn) send(kind int, p []byte) error {
	c.sending.Lock()
	defer c.sending.Unlock()
	return c.ws.WriteMessage(kind, p)
}

// Congested reports that the peer has fallen behind. Audio sent now would
// arrive too late to be of use, so its senders drop it.
func (c *Conn) Congested() bool { return c.wire.congested() }

// Receive waits for the next message, which is valid until the next call.
// The peer's close frame is a *websocket.CloseError.
func (c *Conn) Receive() (data []byte, binary bool, err error) {
	c.receiving.Lock()
	defer c.receiving.Unlock()
	if c.message.Reset(); c.message.Cap() > keptBuffer {
		c.message = bytes.Buffer{}
	}
	c.stayAwake()
	kind, r, err := c.ws.NextReader()
	if err == nil {
		_, err = c.message.ReadFrom(r)
	}
	if err != nil {
		return nil, false, c.wire.explain(err)
	}
	return c.message.Bytes(), kind == websocket.BinaryMessage, nil
}

// SetReadLimit sets the size of the largest message; a larger one ends the
// connection. Call it before Receive or from the goroutine that receives.
func (c *Conn) SetReadLimit(n int64) { c.ws.SetReadLimit(n) }

// SetBacklogLimit sets how many unsent bytes end the connection.
func (c *Conn) SetBacklogLimit(n int) { c.wire.setLimit(n) }

// SetIdleTimeout makes Receive fail after d with no message, ping or pong.
// Zero means never.
func (c *Conn) SetIdleTimeout(d time.Duration) {
	c.idle.Store(int64(d))
	_ = c.wire.SetReadDeadline(time.Time{})
	c.stayAwake()
}

func (c *Conn) stayAwake() {
	if d := time.Duration(c.idle.Load()); d > 0 {
		_ = c.wire.SetReadDeadline(time.Now().Add(d)) // on a closed connection the read fails too
	}
}

// CloseWith says goodbye, gives what was sent a moment to arrive, and closes.
func (c *Conn) CloseWith(code int, reason string) {
	reason = strings.ToValidUTF8(reason[:min(len(reason), longestReason)], "")
	err := c.send(websocket.CloseMessage, websocket.FormatCloseMessage(code, reason))
	c.wire.flush(flushTime)
	if err == nil && c.wire.raw != nil {
		c.linger()
	}
	_ = c.Close()
}

// linger reads up to the peer's own goodbye. Closing a kernel socket with input
// unread resets it, and the peer may then lose the last messages.
func (c *Conn) linger() {
	giveUp := time.AfterFunc(lingerTime, func() { _ = c.wire.Conn.Close() })
	defer giveUp.Stop()
	c.receiving.Lock()
	defer c.receiving.Unlock()
	for {
		if _, _, err := c.ws.NextReader(); err != nil {
			return
		}
	}
}

// Close drops the connection and whatever is unsent. It may be called again.
func (c *Conn) Close() error { return c.wire.Close() }
