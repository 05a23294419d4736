package realtimeapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/sayso-voice/sayso/media"
)

// The server events that are acted on.
const (
	sessionCreated      = "session.created"
	sessionUpdated      = "session.updated"
	conversationCreated = "conversation.created"
	itemAdded           = "conversation.item.added"
	itemCreated         = "conversation.item.created" // the same, by its older name
	speechStarted       = "input_audio_buffer.speech_started"
	speechStopped       = "input_audio_buffer.speech_stopped"
	heardDelta          = "conversation.item.input_audio_transcription.delta"
	heardUpdated        = "conversation.item.input_audio_transcription.updated"
	heardCompleted      = "conversation.item.input_audio_transcription.completed"
	heardFailed         = "conversation.item.input_audio_transcription.failed"
	responseCreated     = "response.created"
	audioDelta          = "response.output_audio.delta"
	textDelta           = "response.output_audio_transcript.delta"
	textDone            = "response.output_audio_transcript.done"
	argumentsDone       = "response.function_call_arguments.done"
	outputItemDone      = "response.output_item.done"
	responseDone        = "response.done"
	errorEvent          = "error"
)

var actedOn = []string{
	sessionCreated, sessionUpdated, conversationCreated, itemAdded, itemCreated, speechStarted, speechStopped,
	heardDelta, heardUpdated, heardCompleted, heardFailed, responseCreated, audioDelta, textDelta, textDone,
	argumentsDone, outputItemDone, responseDone, errorEvent,
}

// Values of the protocol's fields.
const (
	formatPCM  = "audio/pcm"
	completed  = "completed"
	itemText   = "message"
	itemCall   = "function_call"
	itemOutput = "function_call_output"
	roleUser   = "user"
)

// event is a message from the server. Its type says which fields it has.
type event struct {
	Type       string `json:"type"`
	ResponseID string `json:"response_id"`
	ItemID     string `json:"item_id"`
	Delta      string `json:"delta"`
	Transcript string `json:"transcript"`
	Status     string `json:"status"`
	CallID     string `json:"call_id"`
	Name       string `json:"name"`
	Arguments  string `json:"arguments"`

	Item     item     `json:"item"`
	Response response `json:"response"`
	Usage    usage    `json:"usage"`
	Error    problem  `json:"error"`
	Session  struct {
		Audio struct {
			Input struct {
				Format    format
				Detection json.RawMessage `json:"turn_detection"`
			}
			Output struct{ Format format }
		}
	} `json:"session"`
	Conversation struct{ ID string } `json:"conversation"`
}

// item is an entry of the conversation, in either direction.
type item struct {
	Type      string `json:"type"`
	Status    string `json:"status,omitempty"`
	Role      string `json:"role,omitempty"`
	Content   []part `json:"content,omitempty"`
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    string `json:"output,omitempty"`
}

type part struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

type response struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	// Details is an object or null at OpenAI, and a string at xAI.
	Details json.RawMessage `json:"status_details"`
	Output  []item          `json:"output"`
	Usage   usage           `json:"usage"`
}

type usage struct {
	InputTokens  int64   `json:"input_tokens"`
	OutputTokens int64   `json:"output_tokens"`
	Seconds      float64 `json:"seconds"`
	// BilledSeconds is the conversation's running total.
	BilledSeconds float64 `json:"billable_audio_seconds"`
}

type format struct {
	Type string `json:"type"`
	Rate int    `json:"rate"`
}

// parseEvent reads a message. Events that are not acted on keep only their
// type, so that a vendor may give them any shape.
func parseEvent(data []byte) (event, error) {
	var e event
	err := json.Unmarshal(data, &e)
	_, misfit := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case err != nil && !misfit:
		return event{}, fmt.Errorf("not JSON: %w", err)
	case e.Type == "":
		return event{}, errors.New("an event has no type")
	case !slices.Contains(actedOn, e.Type):
		return event{Type: e.Type}, nil
	case misfit:
		return event{}, fmt.Errorf("%s: %w", e.Type, err)
	}
	return e, nil
}

// sound is a piece of a reply's audio. It points into the message.
type sound struct{ response, item, base64 []byte }

// scanSound reads an audio delta without allocating. It takes only a flat
// object with no escapes, in which every quote is the edge of a string; any
// other message is left to parseEvent.
func scanSound(data []byte) (s sound, ok bool) {
	body, opens := bytes.CutPrefix(data, []byte("{"))
	if !opens || !bytes.HasSuffix(body, []byte("}")) || bytes.IndexByte(body, '{') >= 0 || bytes.IndexByte(body, '\\') >= 0 {
		return s, false
	}
	var kind []byte
	var field *[]byte // where the value of the key just read belongs
	for {
		gap, rest, more := bytes.Cut(body, []byte(`"`))
		if !more {
			return s, string(kind) == audioDelta
		}
		text, rest, closed := bytes.Cut(rest, []byte(`"`))
		if !closed {
			return s, false
		}
		if field != nil && string(bytes.TrimSpace(gap)) == ":" {
			*field = text
		}
		field, body = nil, rest
		if bytes.HasPrefix(bytes.TrimSpace(rest), []byte(":")) {
			switch string(text) {
			case "type":
				field = &kind
			case "response_id":
				field = &s.response
			case "item_id":
				field = &s.item
			case "delta":
				field = &s.base64
			}
		}
		if field != nil {
			*field = nil // of a repeated key, the last counts
		}
	}
}

// appendAudioEvent builds the message that carries the learner's sound.
func appendAudioEvent(dst []byte, pcm []int16) []byte {
	dst = append(dst, `{"type":"input_audio_buffer.append","audio":"`...)
	return append(media.AppendBase64(dst, pcm), `"}`...)
}
