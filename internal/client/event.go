package client

import (
	"encoding/json"

	"github.com/pion/webrtc/v4"
)

// Event is one message from the server, with the fields that clients act on.
// Which are set depends on Type.
type Event struct {
	Raw json.RawMessage `json:"-"` // as it was sent

	Type     string   `json:"type"`
	Call     CallInfo `json:"call"`
	Approval Action   `json:"approval"`
	Step     Action   `json:"step"`
	Message  Message  `json:"message"`
	State    string   `json:"state"`
	Reason   string   `json:"reason"`
	Move     bool     `json:"move"`
	SDP      string   `json:"sdp"`
	Error    struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	} `json:"error"`
}

// CallInfo describes a call.
type CallInfo struct {
	ID        string `json:"id"`
	ThreadID  string `json:"thread_id"`
	Provider  string `json:"provider"`
	Transport string `json:"transport"`
	Movable   bool   `json:"movable"`
	// ICEServers come only with a new call.
	ICEServers []webrtc.ICEServer `json:"ice_servers"`
}

// Action is a tool call, seen as a step (with Status) or an approval (with State and Run).
type Action struct {
	ID        string          `json:"id"`
	Connector string          `json:"connector"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Status    string          `json:"status"`
	State     string          `json:"state"`
	Run       string          `json:"run"`
	Result    string          `json:"result"`
	// Kind is set if the approval is a question.
	Kind     string `json:"kind"`
	Question struct {
		Message string `json:"message"`
	} `json:"question"`
}

// Message is a line of the transcript. In call.ended it has only Text.
type Message struct {
	ID          string `json:"id"`
	Role        string `json:"role"`
	Text        string `json:"text"`
	Final       bool   `json:"final"`
	Interrupted bool   `json:"interrupted"`
}

// UnmarshalJSON takes an object or a string.
func (m *Message) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &m.Text)
	}
	type fields Message
	return json.Unmarshal(data, (*fields)(m))
}
