package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

// silentPeer is how long a socket may go without a message or a pong.
const silentPeer = 3 * realtime.HeartbeatInterval

// socketBacklog holds the most that is sent at once: every pending card, at the largest size.
const socketBacklog = 16 << 20

func (s *Server) upgrade(w http.ResponseWriter, r *http.Request) (*socket.Conn, bool) {
	conn, err := socket.Upgrade(w, r, subprotocol)
	if err != nil {
		return nil, false // it has answered
	}
	conn.SetReadLimit(int64(s.Engine.Limits.SocketMessage))
	conn.SetIdleTimeout(silentPeer)
	conn.SetBacklogLimit(socketBacklog)
	return conn, true
}

// callSocket is one connection to a call. It implements realtime.Client.
type callSocket struct {
	server *Server
	conn   *socket.Conn
	call   *realtime.Call
	end    context.CancelFunc
	lasts  func(context.Context) bool // the caller's sign-in

	// Owned by the reader.
	audio       *media.SocketTransport
	badAudioAt  time.Time
	offersTaken int
}

func (c *callSocket) Send(event any) { _ = c.conn.SendJSON(event) } // a failed socket fails its reader too
func (c *callSocket) Close()         { c.end() }

func (s *Server) serveCallSocket(ctx context.Context, w http.ResponseWriter, r *http.Request) error {
	call, err := s.Engine.Call(api.SignedIn(ctx).Learner, r.PathValue("id"))
	if err != nil {
		return err
	}
	if !websocket.IsWebSocketUpgrade(r) {
		return fault.New(fault.Invalid, "this route is a WebSocket")
	}
	conn, ok := s.upgrade(w, r)
	if !ok {
		return nil
	}
	ctx, end := context.WithCancel(ctx)
	c := &callSocket{server: s, conn: conn, call: call, end: end, lasts: s.Lasts(ctx, api.SignedIn(ctx).Token)}
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer end()
	keeper.Go(func() { c.keepAlive(ctx) })

	if r.URL.Query().Get("moves") == "1" {
		call.WillFollow()
	}
	if err := call.Attach(c); err != nil {
		c.Send(realtime.ErrorEvent("call_ended", "The call has already ended."))
		return nil
	}
	err = c.read(ctx)
	if c.audio != nil {
		c.audio.Close()
	}
	if errors.Is(err, websocket.ErrReadLimit) {
		s.Log.Info("a call's socket was closed: a message was over the limit", "limit", s.Engine.Limits.SocketMessage)
	}
	call.Detach(c, websocket.IsCloseError(err, websocket.CloseNormalClosure, websocket.CloseGoingAway, websocket.CloseNoStatusReceived))
	return nil
}

// keepAlive shows the client and any proxy that the socket lives, and closes it at the end.
func (c *callSocket) keepAlive(ctx context.Context) {
	beat := time.NewTicker(realtime.HeartbeatInterval)
	defer beat.Stop()
	for checked := time.Now(); ; {
		select {
		case now := <-beat.C:
			c.Send(realtime.Heartbeat())
			_ = c.conn.Ping()
			if now.Sub(checked) >= recheck {
				checked = now
				c.endIfRevoked(ctx)
			}
		case <-ctx.Done():
			c.conn.CloseWith(websocket.CloseNormalClosure, "")
			return
		}
	}
}

// endIfRevoked ends the call of someone who has signed out or lost their access. A token that
// only ran out or was replaced does not: pages renew theirs, and a call cannot be given the new one.
func (c *callSocket) endIfRevoked(ctx context.Context) {
	who := api.SignedIn(ctx)
	if c.server.refuses(ctx, who.Token) && (who.Expires.IsZero() || time.Now().Before(who.Expires)) && !c.lasts(ctx) {
		c.call.End("You are no longer signed in.")
	}
}

func (c *callSocket) read(ctx context.Context) error {
	for {
		data, binary, err := c.conn.Receive()
		if err != nil {
			return err
		}
		if binary {
			c.onAudio(data)
		} else if code, err := c.onMessage(ctx, data); err != nil && !errors.Is(err, realtime.ErrEnded) {
			c.Send(realtime.ErrorEvent(code, err.Error()))
		}
	}
}

func (c *callSocket) onAudio(frame []byte) {
	err := errNoAudioStart
	if c.audio != nil {
		err = c.audio.Receive(frame)
	}
	// A client that gets one frame wrong gets fifty a second wrong.
	if err != nil && time.Since(c.badAudioAt) >= time.Second {
		c.badAudioAt = time.Now()
		c.Send(realtime.ErrorEvent("bad_audio", err.Error()))
	}
}

var errNoAudioStart = errors.New("audio came before audio.start")

// clientMessage is any of the messages in docs/protocol.md.
type clientMessage struct {
	Type  string `json:"type"`
	SDP   string `json:"sdp"`
	Codec string `json:"codec"`
	Rate  int    `json:"rate"`
	Muted *bool  `json:"muted"`
	Text  string `json:"text"`
}

func (c *callSocket) onMessage(ctx context.Context, data []byte) (code string, err error) {
	var m clientMessage
	if err := json.Unmarshal(data, &m); err != nil {
		return "bad_message", fmt.Errorf("the message is not a JSON object of the protocol: %w", err)
	}
	switch m.Type {
	case "webrtc.offer":
		return "bad_offer", c.answer(ctx, m.SDP)
	case "audio.start":
		audio, err := c.call.Stream.AttachSocket(c.conn, media.Format{Codec: m.Codec, Rate: m.Rate})
		if err == nil {
			c.audio = audio
		}
		return "bad_audio", err
	case "mute":
		if m.Muted == nil {
			return "bad_message", errors.New(`mute needs "muted": true or false`)
		}
		c.call.SetMuted(*m.Muted)
	case "text":
		return "bad_text", c.call.Type(m.Text)
	case "interrupt":
		c.call.Interrupt()
	case "hangup":
		_ = c.call.HangUp(ctx) // it only fails if this socket is closing anyway
	default:
		return "bad_message", fmt.Errorf("unknown message type %.40q", m.Type)
	}
	return "", nil
}

func (c *callSocket) answer(ctx context.Context, offer string) error {
	const mostOffers = 20 // each costs a certificate and a peer connection
	if c.offersTaken++; c.offersTaken > mostOffers {
		return fmt.Errorf("a socket may send at most %d offers", mostOffers)
	}
	if c.server.WebRTC == nil {
		return errors.New("this server has no WebRTC; send audio.start")
	}
	sdp, err := c.server.WebRTC.Answer(ctx, c.call.Stream, offer)
	if err == nil {
		c.Send(map[string]string{"type": "webrtc.answer", "sdp": sdp})
	}
	return err
}
