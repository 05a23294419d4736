// Stage is the outside world of the browser tests: emulated providers, a text
// model, an MCP server and an LTI platform, all on loopback. It prints one line of
// JSON, with a Sayso configuration that uses them, the platform's registration and
// the address of its controls, and runs until its standard input closes. Given the
// path of a Sayso binary, it also runs three nodes of that behind nginx.
//
// The assistant "lead" may delegate to "researcher", "secretary" and "librarian". A test
// scripts the model of each with POST /script/NAME and a list of llmemu.Rule. The first
// rule whose "when" is in the newest message or tool result answers; with none, the
// model repeats that message. An agent's first message is its task.
//
//	[{"when": "plan my week", "say": "Here is a plan.", "calls": [{"name": "agents__propose_plan", "arguments":
//	    {"title": "Week", "steps": [{"id": "a", "title": "Book", "task": "book Monday", "assistant": "secretary", "depends_on": []}]}}]},
//	 {"when": "ask", "calls": [{"name": "agents__delegate", "arguments": {"assistant": "secretary", "task": "book Monday"}}]},
//	 {"when": "book Monday", "calls": [{"name": "records__book_session", "arguments": {"day": "Monday"}}]},
//	 {"when": "denied", "calls": [{"name": "agents__give_up", "arguments": {"reason": "No booking."}}]},
//	 {"when": "has ended", "say": "All done.", "delay_ms": 200}]
//
// A step for the assistant itself names "lead". The end of a task or plan reaches the
// lead as a notice that holds "has ended". To see an agent's card time out in seconds,
// start Sayso with SAYSO_LIMITS_AGENT_CARD=5s.
package main

import (
	"encoding/json"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"

	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/testkit/ltiplatform"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/voiceproviders/anam/anamemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/gemini/geminiemu"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

type object = map[string]any

func main() {
	records, tape, team := mcptest.New(tools...), new(tape), team{}
	voices := map[string]emulator.Emulator{
		"xai":    xaiemu.New(tutor()),
		"gemini": geminiemu.New(tutor()),
		"anam":   anamemu.New(tutor()),
		"openai": openaiemu.New(tuningFork(tape)),
	}
	platform := ltiplatform.New()
	origin := "http://" + serve(platform)
	config, mux := configuration(records, voices, team), controls(records, voices, team, tape, platform)
	ready := object{"config": config, "control": serve(mux), "lti": object{"origin": origin, "registration": ltiplatform.Registration(origin, "xai")}}
	if len(os.Args) > 1 {
		var stop func()
		ready["proxy"], ready["token"], stop = serveFleet(os.Args[1], config, mux)
		defer stop()
	}
	if err := json.NewEncoder(os.Stdout).Encode(ready); err != nil {
		log.Print(err)
		return
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}

// serve serves h until the process ends, and returns its host and port.
func serve(h http.Handler) string { return httptest.NewServer(h).Listener.Addr().String() }

// configuration has an assistant for each voice, named after it, and "writer", which has only a text model.
func configuration(records *mcptest.Server, voices map[string]emulator.Emulator, team team) object {
	assistant := func(name, title, kind string, choice object) object {
		return object{"name": name, "title": title, "connectors": []string{"records"}, kind: choice}
	}
	assistants := []object{
		assistant("offline", "Offline tutor", "voice", object{"provider": "offline"}),
		assistant("writer", "Writer", "model", object{"provider": "local", "name": "storyteller"}),
	}
	providers := object{}
	for name, voice := range voices {
		config := voice.Config(serve(voice))
		providers[name] = object{"api_key": config.APIKey, "url": config.URL}
		choice := object{"provider": name, "model": config.Model, "voice": config.Voice, "options": config.Options}
		assistants = append(assistants, assistant(name, "Tutor on "+name, "voice", choice))
	}
	writer := llmemu.New("local", storyteller())
	models := object{"local": object{"api_key": llmemu.Key, "url": writer.URL(serve(writer))}}
	assistants = append(assistants, team.join(models)...)
	connector := object{"name": "records", "url": "http://" + serve(records), "skip_approval": []string{"check_library", "reserve_room"}}
	return object{
		"network":    object{"allow": []string{"127.0.0.1/32"}},
		"providers":  providers,
		"models":     models,
		"workspaces": []object{{"name": "school", "connectors": []object{connector}, "assistants": assistants}},
	}
}

func controls(records *mcptest.Server, voices map[string]emulator.Emulator, team team, tape *tape, platform *ltiplatform.Platform) *http.ServeMux {
	mux := http.NewServeMux()
	get := func(path string, answer func() any) {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(answer()) })
	}
	get("/calls", func() any {
		calls := []string{}
		for _, call := range records.Calls() {
			calls = append(calls, call.Tool+" "+string(call.Arguments))
		}
		return calls
	})
	get("/connections", func() any {
		open := 0
		for _, voice := range voices {
			open += voice.Connections()
		}
		return open
	})
	get("/violations", func() any {
		violations := append([]string{}, platform.Violations()...)
		for _, voice := range voices {
			violations = append(violations, voice.Violations()...)
		}
		return violations
	})
	get("/tape", tape.contents)
	team.control(mux)
	for name, voice := range voices {
		mux.HandleFunc("POST /kill/"+name, func(http.ResponseWriter, *http.Request) {
			voice.SetDown(true)
			voice.Drop()
		})
	}
	return mux
}
