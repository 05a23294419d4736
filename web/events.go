package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

// serveEvents is the event stream. Browsers prefer its WebSocket form, since
// they allow only six HTTP/1.1 connections to a server across all their tabs.
func (s *Server) serveEvents(ctx context.Context, w http.ResponseWriter, r *http.Request) (err error) {
	who, query := api.SignedIn(ctx), r.URL.Query()
	from := realtime.Position{ThreadID: query.Get("thread"), Batch: query.Get("batch") == "1"}
	for name, number := range map[string]*int64{"after": &from.After, "revision": &from.Revision} {
		if *number, err = strconv.ParseInt(cmp.Or(query.Get(name), "-1"), 10, 64); err != nil {
			return fault.New(fault.Invalid, "%s must be a whole number", name)
		}
	}
	if from.ThreadID != "" {
		if _, err := s.Engine.Thread(ctx, who.Learner, from.ThreadID); err != nil {
			return err
		}
	}
	leave, err := s.admitStream(who.Learner)
	if err != nil {
		return err
	}
	defer leave()
	page := query.Get("page")
	defer s.Engine.OpenPage(who.Learner, page)()
	follow := func(ctx context.Context, send func(any) error) {
		if err := s.Engine.Follow(ctx, who.Learner, from, s.whileSignedIn(ctx, who.Token, send)); err != nil {
			s.Log.Debug("an event stream ended", "error", err)
		}
	}
	if !websocket.IsWebSocketUpgrade(r) {
		follow(ctx, eventSource(w))
	} else if left := s.followOnSocket(ctx, w, r, follow); left {
		_ = s.Engine.ClosePage(s.closing, who.Learner, page) // nobody is left to tell
	}
	return nil
}

// recheck is how often a live connection's token is checked again.
const recheck = 30 * time.Second

// refuses reports that a token is no good any more. A check that fails or is slow says nothing.
func (s *Server) refuses(ctx context.Context, token string) bool {
	ctx, cancel := context.WithTimeout(ctx, realtime.HeartbeatInterval/2)
	defer cancel()
	_, _, err := s.Verify(auth.Recheck(ctx), token)
	refusal, ok := errors.AsType[*fault.Error](err)
	return ok && refusal.Kind != fault.Unavailable
}

// whileSignedIn has send fail soon after the token expires or is revoked. Heartbeats bring it round in time.
func (s *Server) whileSignedIn(ctx context.Context, token string, send func(any) error) func(any) error {
	checked := time.Now()
	return func(event any) error {
		if time.Since(checked) >= recheck-realtime.HeartbeatInterval/2 {
			if checked = time.Now(); s.refuses(ctx, token) {
				return errors.New("its token is no good any more")
			}
		}
		return send(event)
	}
}

func eventSource(w http.ResponseWriter) func(any) error {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back
	response := http.NewResponseController(w)
	return func(event any) error {
		data, err := json.Marshal(event)
		if err != nil {
			return err
		}
		_ = response.SetWriteDeadline(time.Now().Add(silentPeer))
		if _, err := fmt.Fprintf(w, "data: %s\n\n", data); err != nil {
			return err
		}
		return response.Flush()
	}
}

// followOnSocket reports whether the browser said that the page is going away.
func (s *Server) followOnSocket(ctx context.Context, w http.ResponseWriter, r *http.Request, follow func(context.Context, func(any) error)) (left bool) {
	conn, ok := s.upgrade(w, r)
	if !ok {
		return false
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var reader sync.WaitGroup
	reader.Go(func() {
		defer cancel()
		for {
			if _, _, err := conn.Receive(); err != nil {
				left = websocket.IsCloseError(err, websocket.CloseGoingAway)
				return
			}
		}
	})
	var pinged time.Time
	follow(ctx, func(event any) error {
		// A long thread is sent as fast as the client takes it, not piled up here.
		for conn.Congested() && ctx.Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		if time.Since(pinged) >= realtime.HeartbeatInterval/2 {
			pinged = time.Now()
			_ = conn.Ping()
		}
		return conn.SendJSON(event)
	})
	conn.CloseWith(websocket.CloseNormalClosure, "")
	reader.Wait()
	return left
}
