package anam

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/pion/webrtc/v4"
)

// grant is Anam's answer to a sessionRequest. Its ID is the session's only credential.
type grant struct {
	ID       string `json:"sessionId"`
	Protocol string `json:"engineProtocol"`
	Host     string `json:"engineHost"`
	Endpoint string `json:"signallingEndpoint"`
	Client   struct {
		HeartbeatSeconds float64 `json:"heartbeatIntervalSeconds"`
		Redials          int     `json:"maxWsReconnectionAttempts"`
		ICEPolicy        string  `json:"iceTransportPolicy"`
		ICEServers       []struct {
			URLs       oneOrMany `json:"urls"`
			Username   string    `json:"username"`
			Credential string    `json:"credential"`
		} `json:"iceServers"`
	} `json:"clientConfig"`
}

type oneOrMany []string

func (l *oneOrMany) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	return json.Unmarshal(data, (*[]string)(l))
}

// socketURL leaves out the path that Host may have: Endpoint repeats it.
func (g *grant) socketURL() (*url.URL, error) {
	host, _, _ := strings.Cut(g.Host, "/")
	if g.ID == "" || host == "" {
		return nil, errors.New("the new session has no id or no engine")
	}
	address := &url.URL{Scheme: "wss", Host: host, Path: cmp.Or(g.Endpoint, "/ws"), RawQuery: url.Values{"session_id": {g.ID}}.Encode()}
	if g.Protocol == "http" {
		address.Scheme = "ws"
	}
	return address, nil
}

func (g *grant) heartbeat() time.Duration {
	return time.Duration(min(max(cmp.Or(g.Client.HeartbeatSeconds, 5), 1), 60) * float64(time.Second))
}

func (g *grant) redials() int { return min(cmp.Or(g.Client.Redials, 5), 10) }

func (g *grant) peerConfiguration() webrtc.Configuration {
	config := webrtc.Configuration{ICETransportPolicy: webrtc.NewICETransportPolicy(g.Client.ICEPolicy)}
	for _, server := range g.Client.ICEServers {
		config.ICEServers = append(config.ICEServers, webrtc.ICEServer{URLs: server.URLs, Username: server.Username, Credential: server.Credential})
	}
	return config
}

func (g *grant) secrets() []string {
	secrets := []string{g.ID, url.QueryEscape(g.ID)}
	for _, server := range g.Client.ICEServers {
		secrets = append(secrets, server.Credential)
	}
	return secrets
}

// signal is the socket's envelope, in both directions.
type signal[T any] struct {
	Action  string `json:"actionType"`
	Session string `json:"sessionId"`
	Payload T      `json:"payload"`
}

// What the engine says on the socket, besides webrtc.SessionDescription and webrtc.ICECandidateInit.
type (
	sessionReady struct {
		Acks bool `json:"sendsHeartbeatAcks"`
	}
	heartbeatAck    struct{}
	talkInterrupted struct {
		ID string `json:"correlationId"`
	}
	warning    string
	sessionEnd string
)

// parseSignal returns one of those, or nil for a message that is of no concern.
func parseSignal(data []byte) (any, error) {
	var s signal[json.RawMessage]
	if err := json.Unmarshal(data, &s); err != nil {
		return nil, err
	}
	switch s.Action {
	case "answer":
		return decode[webrtc.SessionDescription](s.Action, s.Payload)
	case "icecandidate":
		return decode[webrtc.ICECandidateInit](s.Action, s.Payload)
	case "talkinputstreaminterrupted":
		return decode[talkInterrupted](s.Action, s.Payload)
	case "sessionready":
		ready, _ := decode[sessionReady](s.Action, s.Payload) // older engines send other things
		return ready, nil
	case "heartbeat":
		return heartbeatAck{}, nil
	case "warning":
		return warning(wording(s.Payload)), nil
	case "endsession":
		return sessionEnd(wording(s.Payload)), nil
	}
	return nil, nil
}

// What the engine says on the data channel.
type (
	speechText struct {
		ID          string `json:"message_id"`
		Role        string `json:"role"`
		Content     string `json:"content"`
		End         bool   `json:"end_of_speech"`
		Interrupted bool   `json:"interrupted"`
	}
	speechStarted struct{}
	speechEnded   struct{}
)

// parseReport returns one of those, or nil for a message that is of no concern.
func parseReport(data []byte) (any, error) {
	var report struct {
		Type string          `json:"messageType"`
		Data json.RawMessage `json:"data"`
	}
	if err := json.Unmarshal(data, &report); err != nil {
		return nil, err
	}
	switch report.Type {
	case "speechText":
		return decode[speechText](report.Type, report.Data)
	case "userSpeechStarted":
		return speechStarted{}, nil
	case "userSpeechEnded":
		return speechEnded{}, nil
	}
	return nil, nil
}

func decode[T any](kind string, payload json.RawMessage) (value T, err error) {
	if err := json.Unmarshal(payload, &value); err != nil {
		return value, fmt.Errorf("%s: %w", kind, err)
	}
	return value, nil
}

// wording is a payload that should be a string, whatever it is.
func wording(payload json.RawMessage) string {
	text := string(payload)
	_ = json.Unmarshal(payload, &text)
	return text
}

// talkChunk is the payload of talkstream.
type talkChunk struct {
	Content string `json:"content"`
	Start   bool   `json:"startOfSpeech"`
	End     bool   `json:"endOfSpeech"`
	ID      string `json:"correlationId"`
}

// interruption is the data channel message that stops the avatar's speech.
func interruption(session string) string {
	data, _ := json.Marshal(map[string]string{ // strings always can be
		"message_type": "interrupt", "session_id": session, "timestamp": time.Now().UTC().Format("2006-01-02T15:04:05.000Z"),
	})
	return string(data)
}
