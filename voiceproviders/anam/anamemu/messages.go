package anamemu

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pion/ice/v4"
	"github.com/pion/webrtc/v4"
)

// exact is a JSON object. Unlike a struct, it minds the case of its keys.
type exact map[string]json.RawMessage

// field returns the value at key, or zero if there is none of that type.
func field[T any](o exact, key string) (value T) {
	_ = json.Unmarshal(o[key], &value)
	return value
}

// onSignal takes a frame from the socket.
func (s *Session) onSignal(frame []byte, binary bool) {
	s.handling.Lock()
	defer s.handling.Unlock()
	var envelope exact
	err := json.Unmarshal(frame, &envelope)
	switch action := field[string](envelope, "actionType"); {
	case binary:
		err = errors.New("a binary frame")
	case err != nil:
	case field[string](envelope, "sessionId") != s.ID:
		err = errors.New("the wrong sessionId")
	case action == "endsession":
		s.with(func() { s.record.Left = true })
		s.cancel()
	case s.ctx.Err() == nil:
		err = s.act(action, field[exact](envelope, "payload"))
	}
	if err != nil {
		s.server.Violate("on the socket: %v", err)
	}
}

func (s *Session) act(action string, payload exact) (err error) {
	switch action {
	case "offer":
		return s.answer(field[webrtc.SessionDescription](payload, "connectionDescription"))
	case "icecandidate":
		// The engine is ICE-lite, so it checks a candidate and sends nothing to it.
		_, err = ice.UnmarshalCandidate(strings.TrimPrefix(field[string](payload, "candidate"), "candidate:"))
		s.with(func() {
			if s.engine == nil {
				err = errors.New("a candidate before the offer")
			}
		})
	case "heartbeat":
		s.with(func() {
			s.record.Heartbeats++
			if s.beatAt = time.Now(); payload["seq"] != nil && !s.quirks.OldEngine {
				s.signal("heartbeat", payload)
			}
		})
	case "talkstream":
		return s.talk(field[string](payload, "correlationId"), field[string](payload, "content"),
			field[bool](payload, "startOfSpeech"), field[bool](payload, "endOfSpeech"))
	case "agentaudioinput", "agentaudioinputend":
		if !s.Settings.Persona.Passthrough {
			return errors.New(action + " outside passthrough")
		}
		s.with(func() { err = s.passThrough(payload, action == "agentaudioinputend") })
	default:
		err = fmt.Errorf("the unknown actionType %q", action)
	}
	return err
}

// onMessage takes a message from the data channel.
func (s *Session) onMessage(message webrtc.DataChannelMessage) {
	var m exact
	err := json.Unmarshal(message.Data, &m)
	switch kind := field[string](m, "message_type"); {
	case err != nil, kind == "remote_rtp_stats":
	case kind == "":
		err = errors.New("no message_type")
	case field[string](m, "session_id") != s.ID:
		err = errors.New("the wrong session_id")
	case kind == "interrupt":
		_, err = time.Parse(time.RFC3339, field[string](m, "timestamp"))
		s.with(func() {
			s.record.Interruptions++
			s.interrupt()
		})
	case kind == "tool_result":
		err = errors.New("a tool_result for an unknown call") // with no model, the engine makes none
	case kind != "speech" && kind != "context":
		err = fmt.Errorf("the unknown message_type %q", kind)
	}
	if err != nil {
		s.server.Violate("on the data channel: %v", err)
	}
}
