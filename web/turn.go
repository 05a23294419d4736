package web

import (
	"time"

	"github.com/pion/turn/v5"

	"github.com/sayso-voice/sayso/realtime"
)

// NewCall is a call that has just been made.
type NewCall struct {
	realtime.CallInfo
	ICEServers []ICEServer `json:"ice_servers,omitempty" doc:"For RTCPeerConnection, if the server has a TURN relay."`
}

// ICEServer has the shape of the browser's RTCIceServer.
type ICEServer struct {
	URLs       []string `json:"urls"`
	Username   string   `json:"username"`
	Credential string   `json:"credential"`
}

// withRelay adds credentials that name the call, not the learner, and last as long
// as it can: some relays check them again at each refresh.
func (s *Server) withRelay(info realtime.CallInfo) (NewCall, error) {
	if len(s.TURN.URLs) == 0 {
		return NewCall{CallInfo: info}, nil
	}
	username, credential, err := turn.GenerateLongTermTURNRESTCredentials(s.TURN.Secret, info.ID, s.Engine.Limits.CallLength+time.Minute)
	return NewCall{info, []ICEServer{{s.TURN.URLs, username, credential}}}, err
}
