// Package xaiemu is a strict stand-in for xAI Realtime. It also refuses what the
// real service lets pass but is a client's mistake.
package xaiemu

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/realtimeemu"
)

// Server implements emulator.Emulator.
type Server = realtimeemu.Server

// Quirks are for Server.SetQuirks.
type Quirks = realtimeemu.Quirks

type object = realtimeemu.Object

var (
	models = []string{"", "grok-voice-latest", "grok-voice-3.0", "grok-voice-think-fast-2.0", "grok-voice-think-fast-1.0"}
	hints  = strings.Fields("en ar-EG ar-SA ar-AE bn zh fr de hi id it ja ko pt-BR pt-PT ru es-MX es-ES tr vi")
	rates  = []int{8000, 16000, 22050, 24000, 32000, 44100, 48000}
)

// New returns an emulator that follows script.
func New(script emulator.Script) *Server {
	return realtimeemu.New(script, realtimeemu.Dialect{
		Admit: admit,
		// The real default is 24 kHz. Another makes it audible when a format was not applied.
		Initial:  realtimeemu.Settings{Voice: "ara", Format: "audio/pcm", InRate: 16000, OutRate: 16000},
		Update:   update,
		Describe: describe,
		Expire:   expire,
		Lifetime: 2 * time.Hour,
		Grok:     true,
	})
}

func admit(w http.ResponseWriter, r *http.Request) *socket.Conn {
	switch key := r.Header.Get("Authorization"); {
	case key == "":
		http.Error(w, `{"error":"No credentials presented."}`, http.StatusUnauthorized)
	case key != "Bearer "+emulator.Key:
		http.Error(w, "Incorrect API key provided: "+key, http.StatusBadRequest)
	case !slices.Contains(models, r.URL.Query().Get("model")):
		http.Error(w, `{"error":"The model does not exist."}`, http.StatusNotFound)
	default:
		conn, _ := socket.Upgrade(w, r) // it has answered a failure
		return conn
	}
	return nil
}

func update(settings *realtimeemu.Settings, session realtimeemu.Fields) *realtimeemu.Fault {
	input, output := session.In("audio", "input"), session.In("audio", "output")
	if fault := cmp.Or(
		session.Only("session", "instructions", "voice", "reasoning", "turn_detection", "resumption", "audio", "tools", "tool_choice"),
		input.Only("session.audio.input", "format", "transport", "transcription"),
		input.In("transcription").Only("session.audio.input.transcription", "model", "language_hint", "keyterms"),
		output.Only("session.audio.output", "format", "transport", "speed"),
		realtimeemu.ReadRate(&settings.InRate, input.In("format"), rates...),
		realtimeemu.ReadRate(&settings.OutRate, output.In("format"), rates...),
	); fault != nil {
		return fault
	}
	if hint := input.In("transcription").Text("language_hint"); hint != "" && !slices.Contains(hints, hint) {
		return realtimeemu.Invalid("invalid_value", "The language hint %q would be refused or ignored.", hint)
	}
	settings.Voice = cmp.Or(session.Text("voice"), settings.Voice)
	if session.Has("turn_detection") {
		settings.DetectsTurns = session.In("turn_detection").Text("type") == "server_vad"
	}
	if session.Has("resumption") {
		settings.Resumption = session.In("resumption")["enabled"] == true
	}
	if input.Has("transcription") {
		settings.Transcribes = input.In("transcription") != nil
	}
	if output.Has("transport") {
		settings.BinaryOutput = output.Text("transport") == "binary"
	}
	return nil
}

// describe echoes as xAI does, which is not in the shape of the request.
func describe(settings realtimeemu.Settings) object {
	tools := []object{}
	for _, tool := range settings.Tools {
		tools = append(tools, object{"type": "function", "function": object{"name": tool.Name, "description": tool.Description, "parameters": tool.Schema}})
	}
	detection := object{"type": nil}
	if settings.DetectsTurns {
		detection["type"] = "server_vad"
	}
	return object{
		"object": "realtime.session", "model": settings.Model, "instructions": settings.Instructions,
		"voice": "xai_" + settings.Voice, "turn_detection": detection, "tools": tools, "modalities": []string{"audio"},
		"input_audio_format": "not specified", "output_audio_format": "not specified",
		"audio": object{
			"input":  object{"format": object{"type": settings.Format, "rate": settings.InRate}},
			"output": object{"format": object{"type": settings.Format, "rate": settings.OutRate}},
		},
	}
}

func expire(conn *socket.Conn) {
	fault := realtimeemu.Fault{Type: "max_duration", Message: "The session has reached its maximum duration."}
	_ = conn.SendJSON(fault.Event(nil))
	conn.CloseWith(websocket.CloseNormalClosure, "")
}
