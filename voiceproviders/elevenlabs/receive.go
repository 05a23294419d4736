package elevenlabs

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

// message is anything that the server sends.
type message struct {
	Type     string
	Metadata struct {
		Input  string `json:"user_input_audio_format"`
		Output string `json:"agent_output_audio_format"`
	} `json:"conversation_initiation_metadata_event"`
	Ping     numbered `json:"ping_event"`
	Audio    audio    `json:"audio_event"`
	Response struct {
		numbered
		Text string `json:"agent_response"`
	} `json:"agent_response_event"`
	Complete     numbered                `json:"agent_response_complete_event"`
	Interruption numbered                `json:"interruption_event"`
	Transcript   transcript              `json:"user_transcription_event"`
	Tentative    transcript              `json:"tentative_user_transcription_event"`
	Call         toolEvent               `json:"client_tool_call"`
	CallEnded    toolEvent               `json:"agent_tool_response"`
	Usage        numbered                `json:"context_usage_event"`
	Queue        struct{ Status string } `json:"queue_status_event"`
	Error        problem                 `json:"error_event"`
}

// problem is an error. Its kind has one name in the SDKs and another in the documents.
type problem struct {
	Code            any    // that of the close to come, as a number or a string
	Kind            string `json:"error_type"`
	Name            string `json:"error_name"`
	Message, Reason string
}

// cause blames the request only for a policy violation. The rest may pass.
func (p problem) cause() upstream.Cause {
	if fmt.Sprint(p.Code) == strconv.Itoa(websocket.ClosePolicyViolation) {
		return upstream.BadRequest
	}
	return upstream.Broken
}

// numbered is part of an event. Its id comes as a number or as a string of digits.
type numbered struct {
	EventID json.Number `json:"event_id"`
}

func (n numbered) id() int64 {
	id, _ := n.EventID.Int64()
	return id
}

type audio struct {
	numbered
	Sound     live.Base64 `json:"audio_base_64"`
	Alignment alignment
}

type transcript struct {
	numbered
	Text string `json:"user_transcript"`
}

type toolEvent struct {
	numbered
	ID         string `json:"tool_call_id"`
	Name       string `json:"tool_name"`
	Parameters json.RawMessage
}

func (m *message) pong() object { return object{"type": "pong", "event_id": m.Ping.id()} }

func (m *message) complaint() string {
	return cmp.Or(m.Error.Kind, m.Error.Name, "error") + ": " + cmp.Or(m.Error.Message, m.Error.Reason)
}

func newDecoder() *live.Decoder[message] {
	return &live.Decoder[message]{Key: `"audio_base_64"`, Sound: func(m *message) *live.Base64 { return &m.Audio.Sound }}
}

func (s *session) receive(m *message) error {
	switch m.Type {
	case "ping":
		s.pinged = time.Now()
		_ = s.conn.SendJSON(m.pong())
	case "audio":
		return s.sound(&m.Audio)
	case "agent_response":
		s.wholeText(m.Response.id(), m.Response.Text)
	case "context_usage": // comes with a reply's last sound
		if m.Usage.id() == s.turn {
			s.endReply()
		}
	case "queue_status":
		return s.queued(m)
	case "agent_response_complete": // comes when that sound has been played
		s.complete(m.Complete.id())
	case "interruption":
		if !s.typed {
			s.feed.Emit(voiceproviders.Interrupted{})
		}
		s.interrupted(m.Interruption.id())
		s.abandon()
	case "tentative_user_transcript":
		s.hear(m.Tentative, false)
	case "user_transcript":
		s.hear(m.Transcript, true)
	case "client_tool_call":
		return s.called(m.Call)
	case "agent_tool_response":
		// For an open call this is a timeout. The card stays, and its outcome goes as text.
		delete(s.open, m.CallEnded.ID)
		s.following = true
	case "error", "client_error":
		if s.complaint = m.complaint(); s.feed.Expecting() {
			s.endReply()
			s.feed.Fail(s.provider.Explain(upstream.Broken, s.complaint, s.secrets...))
		}
	}
	return nil
}

// queued ends a conversation that waits for a place. Its hold music would pass
// for a reply, and another provider may be free.
func (s *session) queued(m *message) error {
	if m.Queue.Status == "waiting" || m.Queue.Status == "timed_out" {
		return s.provider.Error(upstream.RateLimited, "the account is at its limit of conversations")
	}
	return nil
}

func (s *session) hear(t transcript, final bool) {
	text := t.Text
	// A turn that timed out in silence is transcribed as an ellipsis.
	if strings.Trim(text, " .…") == "" {
		if text = s.tentative; !final || text == "" {
			return
		}
	} else if late := t.EventID != "" && t.id() <= s.turn; final && !late {
		s.abandon()
		s.expectReply()
	}
	s.feed.Postpone()
	s.feed.Emit(voiceproviders.Heard{ID: "heard-" + strconv.Itoa(s.utterances), Text: strings.TrimSpace(text), Final: final})
	if s.tentative = text; final {
		s.utterances, s.tentative = s.utterances+1, ""
	}
}

func (s *session) called(call toolEvent) error {
	if call.ID == "" {
		return errors.New("a tool call has no id")
	}
	if !s.seen[call.ID] {
		s.seen[call.ID], s.open[call.ID], s.stirred = true, true, time.Now()
		s.output(call.id())
		s.feed.Emit(voiceproviders.ToolCalled{Call: unwrap(call.ID, call.Name, call.Parameters)})
		s.endReply()
	}
	return nil
}

// abandon withdraws the open calls. If the learner gets a turn in spite of the
// tool's settings, the service drops them, and has no event that says so.
func (s *session) abandon() {
	for _, id := range slices.Sorted(maps.Keys(s.open)) {
		s.feed.Emit(voiceproviders.ToolWithdrawn{CallID: id})
	}
	clear(s.open)
}
