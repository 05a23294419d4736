package socket

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/upstream"
)

const handshakeTime = 15 * time.Second

// RefusedError is an HTTP answer where an upgrade was asked for.
type RefusedError struct {
	Status int
	Body   string // its first KiB
	Header http.Header
}

// Error leaves out the body, in which services echo keys.
func (e *RefusedError) Error() string {
	return fmt.Sprintf("the WebSocket was refused with HTTP %d %s", e.Status, http.StatusText(e.Status))
}

// Dial opens a WebSocket. ctx bounds the handshake only. A nil dial means the
// real network, through the proxy that the environment names.
func Dial(ctx context.Context, dial upstream.DialFunc, address string, header http.Header) (*Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTime)
	defer cancel()
	var dialer websocket.Dialer
	if dial == nil {
		dial, dialer.Proxy = new(net.Dialer).DialContext, http.ProxyFromEnvironment
	}
	var w *wire
	var disarm func() bool
	dialer.NetDialContext = func(_ context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		w = newWire(conn)
		disarm = context.AfterFunc(ctx, func() { _ = w.Conn.Close() })
		return w, nil
	}
	ws, response, err := dialer.DialContext(context.WithoutCancel(ctx), address, header) //nolint:bodyclose // gorilla's is in memory
	if err == nil && disarm() {
		return newConn(ws, w), nil
	}
	if w != nil {
		_ = w.Close()
	}
	if ctx.Err() != nil {
		return nil, fmt.Errorf("opening the WebSocket: %w", ctx.Err())
	}
	if errors.Is(err, websocket.ErrBadHandshake) {
		body, _ := io.ReadAll(response.Body)
		return nil, &RefusedError{Status: response.StatusCode, Body: string(body), Header: response.Header}
	}
	if bad, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("malformed WebSocket address: %w", bad.Err) // the address may hold a key
	}
	return nil, err
}

// Upgrade accepts a WebSocket, or answers the request with an error. Checking
// the origin is the caller's business.
func Upgrade(w http.ResponseWriter, r *http.Request, subprotocols ...string) (*Conn, error) {
	upgrader := websocket.Upgrader{Subprotocols: subprotocols, CheckOrigin: func(*http.Request) bool { return true }}
	h := &hijacker{ResponseWriter: w}
	ws, err := upgrader.Upgrade(h, r, nil)
	if err != nil {
		return nil, err
	}
	h.wire.flush(flushTime) // a Close right away must not swallow the handshake
	return newConn(ws, h.wire), nil
}

// hijacker slips a wire beneath the WebSocket.
type hijacker struct {
	http.ResponseWriter
	wire *wire
}

func (h *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(h.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	if secured, ok := conn.(*tls.Conn); ok {
		if beneath, ok := secured.NetConn().(*replaceable); ok {
			h.wire = newWire(beneath.Conn)
			beneath.Conn = h.wire
			return secured, buffers, nil
		}
	}
	h.wire = newWire(conn)
	return h.wire, buffers, nil
}

// Secure is tls.NewListener for a server of WebSockets. It lets their wire lie
// beneath TLS, where it can reach the kernel's socket.
func Secure(l net.Listener, config *tls.Config) net.Listener {
	return tls.NewListener(replaceables{l}, config)
}

type (
	replaceable  struct{ net.Conn }
	replaceables struct{ net.Listener }
)

func (l replaceables) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &replaceable{conn}, nil
}
