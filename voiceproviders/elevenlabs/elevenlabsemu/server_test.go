package elevenlabsemu_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs/elevenlabsemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func TestElevenLabsClientsHoldAConversation(t *testing.T) {
	model := new(voicetest.Model)
	for _, answer := range []string{"Booked.", "Booked again."} {
		model.Say("", livetest.Call(""))
		model.Say(answer)
	}
	emu := elevenlabsemu.New(emulator.Script{Model: model, Hear: func(media.Clip) string { return "book it" }})
	server := httptest.NewServer(emu)
	defer server.Close()
	defer emu.Close()

	provider, err := elevenlabs.New(emu.Config(server.Listener.Addr().String()))
	if err != nil {
		t.Fatal(err)
	}
	session, err := provider.Open(t.Context(), voiceproviders.Setup{}, livetest.Discard{})
	if err != nil {
		t.Fatal(err)
	}
	session.Close()

	node := testkit.Node(t, "elevenlabs.mjs", server.URL, emulator.Key)
	node.Stderr = os.Stderr
	got, err := node.Output()
	const want = `{"agents":["7200 true true false","600 true undefined true"],"tools":["sayso_tool -1 disable_during_tool","book -1 allow"],` +
		`"heard":["book it"],"said":["Booked.","Booked again."],"days":[1,1],"soundBytes":8000,"renderedBytes":8000}`
	if err != nil || strings.TrimSpace(string(got)) != want || len(emu.Violations()) > 0 {
		t.Errorf("got %s, %v; violations: %q", got, err, emu.Violations())
	}
}

func request(emu http.Handler, key, method, url, body string) (status int, answer map[string]any) {
	r, w := httptest.NewRequest(method, url, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("xi-api-key", key)
	emu.ServeHTTP(w, r)
	_ = json.Unmarshal(w.Body.Bytes(), &answer)
	return w.Code, answer
}

func toolWith(fields string) string {
	return `{"tool_config":{"type":"client","name":"book","description":"Books."` + fields + `}}`
}

func TestRefusedRequests(t *testing.T) {
	emu := elevenlabsemu.New(emulator.Script{})
	if status, _ := request(emu, "", http.MethodPost, "/v1/convai/tools", toolWith("")); status != http.StatusUnauthorized {
		t.Errorf("no key gave %d", status)
	}
	for _, fields := range []string{
		`,"response_timeout_secs":121`,
		`,"response_timeout_secs":-1`,
		`,"parameters":{"type":"object","properties":{"a":{"type":"array","items":{"type":"string"}}}}`,
		`,"parameters":{"type":"object","properties":{"a":{"type":"integer","description":"A.","enum":[1]}}}`,
		`,"parameters":{"type":"object","properties":{"a":{"$ref":"#"}}}`,
	} {
		if status, _ := request(emu, emulator.Key, http.MethodPost, "/v1/convai/tools", toolWith(fields)); status != http.StatusUnprocessableEntity {
			t.Errorf("%s gave %d", fields, status)
		}
	}
}

// converse plays steps against an agent that has the service's defaults, and returns how the socket closed.
func converse(t *testing.T, steps ...string) (closed *websocket.CloseError, model *voicetest.Model) {
	synctest.Test(t, func(t *testing.T) {
		model = new(voicetest.Model)
		model.Say("", livetest.Call("c1"))
		emu, network := elevenlabsemu.New(emulator.Script{Model: model}), new(testkit.Network)
		defer emu.Close()
		base := "http://" + network.Serve(t, emu) + "/v1/convai/"
		get := func(method, path, body, name string) string {
			_, answer := request(emu, emulator.Key, method, base+path, body)
			return answer[name].(string)
		}
		tool := get(http.MethodPost, "tools", toolWith(`,"expects_response":true`), "id")
		agent := get(http.MethodPost, "agents/create", `{"conversation_config":{"agent":{"prompt":{"tool_ids":["`+tool+`"]}}},"platform_settings":{"auth":{"enable_auth":true},
			"overrides":{"conversation_config_override":{"agent":{"prompt":{"prompt":true,"tool_ids":true}}}}}}`, "agent_id")
		address := get(http.MethodGet, "conversation/get-signed-url?include_conversation_id=true&agent_id="+agent, "", "signed_url")

		var conn *socket.Conn
		var err error
		for _, step := range steps {
			switch step {
			case "unsign":
				address, _, _ = strings.Cut(address, "&")
			case "misname":
				address = strings.Replace(address, agent, "other", 1)
			case "wait":
				time.Sleep(16 * time.Minute)
			case "dial":
				if conn, err = socket.Dial(t.Context(), network.Dial, address, nil); err != nil {
					t.Fatal(err)
				}
				defer conn.Close()
			case "binary":
				_ = conn.SendBinary([]byte(`{"type":"user_activity"}`))
			default:
				_ = conn.SendText([]byte(step))
			}
			synctest.Wait()
		}
		for err == nil {
			_, _, err = conn.Receive()
		}
		closed, _ = errors.AsType[*websocket.CloseError](err)
	})
	return closed, model
}

const (
	hello = `{"type":"conversation_initiation_client_data"}`
	ask   = `{"type":"user_message","text":"book it"}`
)

func result(fields string) string {
	return `{"type":"client_tool_result","tool_call_id":"c1",` + fields + `}`
}

func TestRefusedConversations(t *testing.T) {
	override := func(agent string) string {
		return `{"type":"conversation_initiation_client_data","conversation_config_override":{"agent":{` + agent + `}}}`
	}
	good := result(`"result":"done","is_error":false`)
	for _, c := range [][]string{
		{"signature", "unsign", "dial"},
		{"signature", "wait", "dial"},
		{"signature", "dial", "dial"},
		{"does not exist", "misname", "dial"},
		{"comes first", "dial", ask},
		{"comes first", "dial", hello, hello},
		{"'language' is not allowed", "dial", override(`"language":"de"`)},
		{"'tools' is not allowed", "dial", override(`"prompt":{"tools":[]}`)},
		{"no tool", "dial", override(`"prompt":{"tool_ids":["x"]}`)},
		{"dynamic variable", "dial", override(`"prompt":{"prompt":"Hi {{name}}"}`)},
		{"text frame", "dial", hello, "binary"},
		{"known JSON", "dial", hello, `{`},
		{"not base64", "dial", hello, `{"user_audio_chunk":"!"}`},
		{"odd length", "dial", hello, `{"user_audio_chunk":"AA=="}`},
		{"Unknown message type", "dial", hello, `{"type":"commit"}`},
		{"answers no ping", "dial", hello, `{"type":"pong","event_id":9}`},
		{"known JSON", "dial", hello, ask, result(`"result":{},"is_error":false`)},
		{"is_error", "dial", hello, ask, result(`"result":"done"`)},
		{"No call is open", "dial", hello, good},
		{"No call is open", "dial", hello, ask, good, good},
	} {
		if closed, _ := converse(t, c[1:]...); closed == nil || closed.Code != websocket.ClosePolicyViolation || !strings.Contains(closed.Text, c[0]) {
			t.Errorf("%q: got %v", c, closed)
		}
	}
}

func TestTheServicesDefaultsLoseResults(t *testing.T) {
	for want, steps := range map[string][]string{
		"tool: The tool failed.":        {result(`"result":"denied","is_error":true`)},
		"tool: The call was abandoned.": {ask, result(`"result":"done","is_error":false`)},
		"tool: The tool timed out.":     {},
	} {
		closed, model := converse(t, append([]string{"dial", hello, ask}, steps...)...)
		if got := strings.Join(model.Context(), "|"); !strings.Contains(got, want) || closed == nil || closed.Code != websocket.CloseProtocolError {
			t.Errorf("the model saw %s, and the idle socket ended with %v", got, closed)
		}
	}
}
