// Package openaiemu is a strict stand-in for OpenAI Realtime over WebSocket.
package openaiemu

import (
	"cmp"
	"net/http"
	"slices"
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

const rate = 24000

var (
	models = []string{"gpt-realtime-2.1", "gpt-realtime-2.1-mini", "gpt-realtime-2", "gpt-realtime-1.5"}
	voices = []string{"marin", "cedar", "alloy", "ash", "ballad", "coral", "echo", "sage", "shimmer", "verse"}
)

// New returns an emulator that follows script.
func New(script emulator.Script) *Server {
	return realtimeemu.New(script, realtimeemu.Dialect{
		Admit:    admit,
		Initial:  realtimeemu.Settings{Voice: "alloy", Format: "audio/pcm", InRate: rate, OutRate: rate, DetectsTurns: true},
		Update:   update,
		Describe: describe,
		Expire:   expire,
		Lifetime: time.Hour,
	})
}

// admit upgrades even a request that it then turns away.
func admit(w http.ResponseWriter, r *http.Request) *socket.Conn {
	conn, err := socket.Upgrade(w, r)
	if err != nil {
		return nil
	}
	var fault *realtimeemu.Fault
	closeCode := 4000
	switch key, model := r.Header.Get("Authorization"), r.URL.Query().Get("model"); {
	case key != "Bearer "+emulator.Key:
		fault, closeCode = realtimeemu.Invalid("invalid_api_key", "Incorrect API key provided: %s.", key), 3000
	case r.Header.Get("OpenAI-Beta") != "":
		fault = realtimeemu.Invalid("beta_api_shape_disabled", "The beta interface is retired.")
	case model == "":
		fault = realtimeemu.Invalid("missing_model", "You must provide a model parameter.")
	case !slices.Contains(models, model):
		fault = realtimeemu.Invalid("invalid_model", "Model %q is not supported in realtime mode.", model)
	default:
		return conn
	}
	_ = conn.SendJSON(fault.Event(nil))
	conn.CloseWith(closeCode, fault.Type+"."+fault.Code)
	return nil
}

func update(settings *realtimeemu.Settings, session realtimeemu.Fields) *realtimeemu.Fault {
	input, output := session.In("audio", "input"), session.In("audio", "output")
	voice := cmp.Or(output.Text("voice"), output.In("voice").Text("id"), settings.Voice)
	switch {
	case session.Text("type") != "realtime":
		return realtimeemu.Invalid("missing_required_parameter", "Missing required parameter: 'session.type'.")
	case session.Has("output_modalities") && !slices.Equal(session.List("output_modalities"), []any{"audio"}):
		return realtimeemu.Invalid("invalid_value", "Invalid modalities: %v.", session["output_modalities"])
	case output.Text("voice") != "" && !slices.Contains(voices, voice): // a custom one is an object
		return realtimeemu.Invalid("invalid_value", "Invalid value: %q. Supported voices are %v.", voice, voices)
	case settings.Spoken && voice != settings.Voice:
		return realtimeemu.Invalid("cannot_update_voice", "The voice cannot change once the assistant has spoken.")
	}
	settings.Voice = voice
	if input.Has("turn_detection") {
		settings.DetectsTurns = input.In("turn_detection") != nil
	}
	if input.Has("transcription") {
		settings.Transcribes = input.In("transcription") != nil
	}
	return cmp.Or(
		session.Only("session", "type", "model", "instructions", "output_modalities", "audio", "tools", "tool_choice",
			"parallel_tool_calls", "reasoning", "max_output_tokens", "include", "prompt", "tracing", "truncation"),
		input.Only("session.audio.input", "format", "transcription", "turn_detection", "noise_reduction"),
		input.In("transcription").Only("session.audio.input.transcription", "model", "language", "languages", "keywords", "prompt", "delay"),
		output.Only("session.audio.output", "format", "voice", "speed"),
		realtimeemu.ReadRate(&settings.InRate, input.In("format"), rate),
		realtimeemu.ReadRate(&settings.OutRate, output.In("format"), rate),
	)
}

func describe(settings realtimeemu.Settings) object {
	tools := []object{}
	for _, tool := range settings.Tools {
		tools = append(tools, object{"type": "function", "name": tool.Name, "description": tool.Description, "parameters": tool.Schema})
	}
	var detection object
	if settings.DetectsTurns {
		detection = object{"type": "server_vad", "create_response": true, "interrupt_response": true}
	}
	return object{
		"type": "realtime", "object": "realtime.session", "model": settings.Model, "instructions": settings.Instructions,
		"output_modalities": []string{"audio"}, "tools": tools, "tool_choice": "auto", "max_output_tokens": "inf",
		"audio": object{
			"input":  object{"format": object{"type": settings.Format, "rate": settings.InRate}, "turn_detection": detection},
			"output": object{"format": object{"type": settings.Format, "rate": settings.OutRate}, "voice": settings.Voice},
		},
	}
}

func expire(conn *socket.Conn) {
	fault := realtimeemu.Invalid("session_expired", "Your session hit the maximum duration of 60 minutes.")
	_ = conn.SendJSON(fault.Event(nil))
	conn.CloseWith(websocket.CloseGoingAway, fault.Message)
}
