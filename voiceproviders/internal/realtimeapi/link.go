package realtimeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
)

const (
	setupTime = 15 * time.Second
	// A connection is pinged every pingEvery, and is dead after deadAfter with no frame.
	pingEvery = 5 * time.Second
	deadAfter = 15 * time.Second
)

// link is one connection, and what its handshake settled.
type link struct {
	*Provider
	conn     *socket.Conn
	opened   time.Time
	settings Object
	tools    []function

	conversation    string
	replay          []item // what a resumed conversation holds
	inRate, outRate int
}

// connect opens and configures a connection, continuing conversation if that is
// set. No audio may be sent sooner: xAI would read it in its default format.
func (p *Provider) connect(ctx context.Context, conversation string, settings Object, tools []function) (*link, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTime)
	defer cancel()
	address := p.address
	if conversation != "" {
		query := address.Query()
		query.Set("conversation_id", conversation)
		address.RawQuery = query.Encode()
	}
	conn, err := p.service.Dial(ctx, address.String(), p.service.Header())
	if err != nil {
		return nil, cmp.Or(p.stopped(ctx), err)
	}
	l := &link{Provider: p, conn: conn, opened: time.Now(), settings: settings}
	disarm := context.AfterFunc(ctx, func() { _ = conn.Close() })
	if _, err = l.await(sessionCreated); err == nil {
		err = l.negotiate(tools)
	}
	if !disarm() || err != nil {
		_ = conn.Close()
		return nil, cmp.Or(p.stopped(ctx), err)
	}
	conn.SetIdleTimeout(deadAfter)
	return l, nil
}

// stopped says why ctx has ended, if it has. Only a deadline is the service's fault.
func (p *Provider) stopped(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return p.failure(upstream.Unreachable, "it did not answer in time")
	}
	return ctx.Err()
}

// configure applies the settings with these tools, and checks the formats confirmed.
func (l *link) configure(tools []function) error {
	session := maps.Clone(l.settings)
	session["tools"] = append([]function{}, tools...) // never null
	l.send(Object{"type": "session.update", "session": session})
	e, err := l.await(sessionUpdated)
	if err != nil {
		return err
	}
	// Some of OpenAI's transcription models turn it off, and then no speech is ever answered.
	if nested := l.settings["turn_detection"] == nil; nested && string(e.Session.Audio.Input.Detection) == "null" {
		return l.failure(upstream.BadModel, "it turned off turn detection; choose another transcription_model")
	}
	l.tools = tools
	if l.inRate, err = l.confirmedRate("input", e.Session.Audio.Input.Format); err == nil {
		l.outRate, err = l.confirmedRate("output", e.Session.Audio.Output.Format)
	}
	return err
}

func (l *link) confirmedRate(direction string, f format) (int, error) {
	f.Type, f.Rate = cmp.Or(f.Type, formatPCM), cmp.Or(f.Rate, Rate)
	if f.Type != formatPCM || f.Rate < 8000 || f.Rate > 48000 {
		return 0, l.failure(upstream.Malformed, fmt.Sprintf("it confirmed %s at %d Hz for audio %s, where %s at %d Hz was asked for",
			f.Type, f.Rate, direction, formatPCM, Rate))
	}
	return f.Rate, nil
}

// await reads the handshake up to an event of the given type.
func (l *link) await(kind string) (event, error) {
	for {
		data, err := l.receive()
		if err != nil {
			return event{}, err
		}
		e, err := l.parse(data)
		if err != nil {
			return e, err
		}
		switch e.Type {
		case kind:
			return e, nil
		case errorEvent:
			return e, l.reported(e.Error)
		case conversationCreated:
			l.conversation = e.Conversation.ID
		case itemAdded, itemCreated:
			l.replay = append(l.replay, e.Item)
		}
	}
}

func (l *link) receive() ([]byte, error) {
	data, binary, err := l.conn.Receive()
	switch {
	case err != nil:
		return nil, l.readFailure(err, time.Since(l.opened))
	case binary:
		return nil, l.failure(upstream.Malformed, "a binary frame, where JSON was agreed")
	}
	return data, nil
}

func (l *link) parse(data []byte) (event, error) {
	e, err := parseEvent(data)
	if err != nil {
		return e, l.failure(upstream.Malformed, err.Error())
	}
	return e, nil
}

// send reports nothing: a connection that cannot be written cannot be read
// either, and its reader tells.
func (l *link) send(event Object) { _ = l.conn.SendJSON(event) }
