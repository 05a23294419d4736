package realtimeemu_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/realtimeemu"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

type vendor struct {
	emulate func(emulator.Script) *realtimeemu.Server
	query   string
	session string // what every session.update must hold
}

var vendors = map[string]vendor{
	"xai":    {xaiemu.New, "", `"instructions":""`},
	"openai": {openaiemu.New, "?model=gpt-realtime-2.1", `"type":"realtime"`},
}

var authorized = http.Header{"Authorization": {"Bearer " + emulator.Key}}

// client speaks raw frames. The first reply it asks for talks for a second, then calls c1.
type client struct {
	*socket.Conn
	t      *testing.T
	server *realtimeemu.Server
}

func (v vendor) dial(t *testing.T, query string, header http.Header) (client, error) {
	var model voicetest.Model
	model.Say("one two three four", llm.ToolCall{ID: "c1", Name: "book", Arguments: []byte("{}")})
	server := v.emulate(emulator.Script{Model: &model, Pace: 100 * time.Millisecond, Hear: func(media.Clip) string { return "hello" }})
	var network testkit.Network
	address := server.Config(network.Serve(t, server)).URL
	t.Cleanup(server.Close)
	conn, err := socket.Dial(t.Context(), network.Dial, address+query, header)
	if err == nil {
		t.Cleanup(func() { _ = conn.Close() })
		conn.SetIdleTimeout(5 * time.Second)
	}
	return client{conn, t, server}, err
}

func (c client) await(kind string) realtimeemu.Fields {
	c.t.Helper()
	for {
		data, binary, err := c.Receive()
		event := realtimeemu.Fields{"type": "binary"}
		if err == nil && !binary {
			err = json.Unmarshal(data, &event)
		}
		if err != nil || event.Text("type") == "error" && kind != "error" {
			c.t.Fatalf("waiting for %s: %s %v", kind, data, err)
		}
		if event.Text("type") == kind {
			return event
		}
	}
}

// play runs steps: a frame to send, "binary:" and its bytes, or the type of an
// event to wait for. In a frame, $item is the id from the last item waited for.
func (c client) play(v vendor, steps ...string) {
	c.t.Helper()
	var item string
	for _, step := range steps {
		if data, ok := strings.CutPrefix(step, "binary:"); ok {
			_ = c.SendBinary([]byte(data))
		} else if step[0] == '{' {
			_ = c.SendText([]byte(strings.NewReplacer("$item", item, "$session", v.session).Replace(step)))
		} else if id := c.await(step).In("item").Text("id"); id != "" {
			item = id
		}
	}
}

func update(session string) string {
	return `{"type":"session.update","session":{$session,` + session + `}}`
}
func input(settings string) string { return update(`"audio":{"input":{` + settings + `}}`) }
func create(item string) string    { return `{"type":"conversation.item.create","item":{` + item + `}}` }
func sound(base64 string) string {
	return `{"type":"input_audio_buffer.append","audio":"` + base64 + `"}`
}

func output(value string) string {
	return create(`"type":"function_call_output","call_id":"c1","output":` + value)
}

func truncate(ms int) string {
	return fmt.Sprintf(`{"type":"conversation.item.truncate","item_id":"$item","content_index":0,"audio_end_ms":%d}`, ms)
}

func TestMistakesAreRefusedAndTheSocketStaysOpen(t *testing.T) {
	const request, done, updated = `{"type":"response.create"}`, "response.done", "session.updated"
	configure := update(`"tools":[]`)
	force := create(`"type":"force_message","role":"assistant","content":[{"type":"output_text","text":"a b c"}]`)
	for _, c := range []struct {
		name, only, code string
		steps            []string
	}{
		{"not JSON", "", "invalid_json", []string{`{nope`}},
		{"unknown type", "", "invalid_value", []string{`{"type":"nope"}`}},
		{"bad base64", "", "invalid_value", []string{configure, sound("%%%%")}},
		{"odd byte count", "", "invalid_value", []string{configure, sound("AA==")}},
		{"rate outside the table", "", "invalid_value", []string{input(`"format":{"type":"audio/pcm","rate":11025}`)}},
		{"no rate", "", "invalid_value", []string{input(`"format":{"type":"audio/pcm"}`)}},
		{"Opus", "", "invalid_value", []string{input(`"format":{"type":"audio/opus","rate":24000}`)}},
		{"flat format", "", "unknown_parameter", []string{update(`"input_audio_format":"pcm16"`)}},
		{"dotted tool name", "", "invalid_value", []string{update(`"tools":[{"type":"function","name":"a.b","parameters":{"type":"object"}}]`)}},
		{"hosted tool", "", "invalid_value", []string{update(`"tools":[{"type":"mcp"}]`)}},
		{"array without items", "", "invalid_function_parameters", []string{update(`"tools":[{"type":"function","name":"a","parameters":{"type":"object","properties":{"a":{"type":"array"}}}}]`)}},
		{"nothing to cancel", "", "response_cancel_not_active", []string{`{"type":"response.cancel"}`}},
		{"cancel of another id", "", "response_cancel_not_active", []string{request, `{"type":"response.cancel","response_id":"other"}`}},
		{"request during a reply", "", "conversation_already_has_active_response", []string{request, request}},
		{"empty commit", "", "input_audio_buffer_commit_empty", []string{`{"type":"input_audio_buffer.commit"}`}},
		{"unknown call", "", "invalid_tool_call_id", []string{output(`"ok"`)}},
		{"second output", "", "invalid_value", []string{request, done, output(`"ok"`), output(`"ok"`)}},
		{"output not a string", "", "invalid_type", []string{request, done, output(`{}`)}},
		{"illegal call id", "", "invalid_value", []string{create(`"type":"function_call","call_id":"a:1","name":"a","arguments":"{}"`)}},
		{"wrong content type", "", "invalid_value", []string{create(`"type":"message","role":"assistant","content":[{"type":"input_text","text":"a"}]`)}},
		{"truncating text", "", "unsupported_content_type", []string{create(`"type":"message","role":"user","content":[{"type":"input_text","text":"a"}]`), "conversation.item.added", truncate(0)}},
		{"truncating past the end", "", "invalid_value", []string{request, "conversation.item.added", done, truncate(1001)}},

		{"audio before the settings", "xai", "invalid_event", []string{sound("AAA=")}},
		{"nested turn detection", "xai", "unknown_parameter", []string{input(`"turn_detection":{"type":"server_vad"}`)}},
		{"nested voice", "xai", "unknown_parameter", []string{update(`"audio":{"output":{"voice":"eve"}}`)}},
		{"request with an output missing", "xai", "invalid_event", []string{request, done, request}},
		{"request for a forced message", "xai", "conversation_already_has_active_response", []string{force, request}},

		{"binary frame", "openai", "invalid_event", []string{"binary:ab"}},
		{"no session type", "openai", "missing_required_parameter", []string{`{"type":"session.update","session":{}}`}},
		{"beta modalities", "openai", "unknown_parameter", []string{update(`"modalities":["audio"]`)}},
		{"top-level voice", "openai", "unknown_parameter", []string{update(`"voice":"marin"`)}},
		{"top-level turn detection", "openai", "unknown_parameter", []string{update(`"turn_detection":null`)}},
		{"48 kHz", "openai", "invalid_value", []string{input(`"format":{"type":"audio/pcm","rate":48000}`)}},
		{"both modalities", "openai", "invalid_value", []string{update(`"output_modalities":["audio","text"]`)}},
		{"new voice after audio", "openai", "cannot_update_voice", []string{request, done, update(`"audio":{"output":{"voice":"ash"}}`)}},
		{"forced message", "openai", "invalid_value", []string{force}},
	} {
		for name, v := range vendors {
			if c.only != "" && c.only != name {
				continue
			}
			t.Run(name+"/"+c.name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					client, err := v.dial(t, v.query, authorized)
					if err != nil {
						t.Fatal(err)
					}
					client.play(v, c.steps...)
					if got := client.await("error").In("error"); got.Text("code") != c.code || len(client.server.Violations()) != 1 {
						t.Errorf("got %v and violations %q, want one %s", got, client.server.Violations(), c.code)
					}
					client.play(v, configure, updated)
				})
			})
		}
	}
}

func TestOpenAITurnsAwayAfterTheUpgrade(t *testing.T) {
	v := vendors["openai"]
	for code, c := range map[string]struct {
		query  string
		header http.Header
		close  int
	}{
		"invalid_api_key":         {v.query, nil, 3000},
		"beta_api_shape_disabled": {v.query, http.Header{"Authorization": authorized["Authorization"], "Openai-Beta": {"realtime=v1"}}, 4000},
		"missing_model":           {"", authorized, 4000},
		"invalid_model":           {"?model=gpt-realtime", authorized, 4000},
	} {
		synctest.Test(t, func(t *testing.T) {
			client, err := v.dial(t, c.query, c.header)
			if err != nil {
				t.Fatal(err)
			}
			got := client.await("error").In("error").Text("code")
			_, _, err = client.Receive()
			if goodbye, ok := errors.AsType[*websocket.CloseError](err); got != code || !ok || goodbye.Code != c.close || goodbye.Text != "invalid_request_error."+code {
				t.Errorf("want %s, got %s and then %v", code, got, err)
			}
		})
	}
}

func TestXAITurnsAwayBeforeTheUpgrade(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, err := vendors["xai"].dial(t, "", nil)
		if refused, ok := errors.AsType[*socket.RefusedError](err); !ok || refused.Status != http.StatusUnauthorized {
			t.Errorf("got %v", err)
		}
	})
}

func TestXAITakesAManualTurnInBinary(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := vendors["xai"]
		client, err := v.dial(t, "", authorized)
		if err != nil {
			t.Fatal(err)
		}
		client.play(v, "session.created", "conversation.created", "ping",
			update(`"audio":{"input":{"transcription":{}},"output":{"transport":"binary"}}`),
			"binary:"+strings.Repeat("ab", 8000), `{"type":"input_audio_buffer.commit"}`,
			"conversation.item.input_audio_transcription.updated", `{"type":"response.create"}`, "binary", "response.done")
	})
}
