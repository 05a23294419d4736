package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/socket"
)

// moveTime covers the 15 s in which a node is found dead.
const moveTime = 30 * time.Second

var errHungUp = errors.New("the call was hung up")

// leg is a call's stay on one node.
type leg struct {
	id      string
	opened  bool // it has had a socket
	offered chan struct{}
	end     context.CancelFunc
}

func (c *Call) place(ctx context.Context, continues string) (info CallInfo, err error) {
	request := struct {
		Assistant string `json:"assistant"`
		ThreadID  string `json:"thread_id,omitempty"`
		Continues string `json:"continues,omitempty"`
		Unbound   bool   `json:"unbound,omitempty"`
		Context   string `json:"context,omitempty"`
	}{c.options.Assistant, cmp.Or(c.Info.ThreadID, c.options.ThreadID), continues, c.options.Unbound, c.options.Context}
	err = c.client.Do(ctx, http.MethodPost, "/v1/calls", request, &info)
	return info, err
}

// begin starts a leg, which lasts no longer than ctx.
func (c *Call) begin(ctx context.Context, info CallInfo, overWebRTC bool) (err error) {
	var p *peer
	if overWebRTC {
		if p, err = newPeer(info.ICEServers, c.hear); err != nil {
			return fmt.Errorf("setting up WebRTC: %w", err)
		}
	}
	next := leg{id: info.ID, offered: make(chan struct{}, 1)}
	if ctx, next.end = context.WithCancel(ctx); p != nil {
		c.workers.Go(func() { c.watch(ctx, p, next.offered) })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leg, c.peer = next, p
	return nil
}

// move continues the call on another node. The server refuses that unless the
// call's own node has let go of it or died.
func (c *Call) move(life context.Context) (conn *socket.Conn, err error) {
	ctx, cancel := context.WithTimeout(life, moveTime)
	defer cancel()
	for {
		c.mu.Lock()
		old, hungUp := c.leg, c.hungUp
		c.mu.Unlock()
		if old.end(); hungUp {
			return nil, errHungUp
		}
		var info CallInfo
		if info, err = c.place(ctx, old.id); refusedForGood(err) {
			return nil, err
		} else if err == nil {
			if err = c.begin(life, info, c.options.Transport != WebSocket); err == nil {
				conn, err = c.resume(ctx)
			}
		}
		if err == nil || !pause(ctx, redialPause) {
			return conn, err
		}
	}
}

// restore tells a new socket what it has missed. It needs mu.
func (c *Call) restore() {
	if c.hungUp {
		_ = c.conn.SendJSON(map[string]string{"type": "hangup"})
	}
	if c.muted != nil {
		_ = c.conn.SendJSON(map[string]any{"type": "mute", "muted": c.muted})
	}
	if c.doubtful, c.unheard = append(c.doubtful, c.unheard...), nil; !c.leg.opened {
		c.retype()
	}
}

// retype needs mu.
func (c *Call) retype() {
	for _, text := range c.doubtful {
		_ = c.conn.SendJSON(map[string]string{"type": "text", "text": text})
	}
	c.unheard, c.doubtful = append(c.unheard, c.doubtful...), nil
}

// noteHeard lets go of typed text once the server has taken or refused it.
func (c *Call) noteHeard(event Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	echoes := func(texts []string) bool {
		return len(texts) > 0 && event.Message.Role == "user" && event.Message.Text == strings.TrimSpace(texts[0])
	}
	switch {
	case echoes(c.doubtful):
		c.doubtful = c.doubtful[1:]
	case echoes(c.unheard), len(c.unheard) > 0 && event.Error.Code == "bad_text":
		c.unheard = c.unheard[1:]
	case event.Type == "call.started": // nothing is repeated before it, so there is no telling
		c.doubtful = nil
	case strings.HasPrefix(event.Type, "mic."): // it follows the transcript that a resumed call repeats
		c.retype()
	}
}
