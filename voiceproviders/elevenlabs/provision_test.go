package elevenlabs_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
	vp "github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs/elevenlabsemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

// dashboard does what the account's owner might, and returns the id of the first agent in the answer.
func dashboard(r *rig, method, path, body string) string {
	r.T.Helper()
	request, recorder := httptest.NewRequest(method, "/v1/convai/"+path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("xi-api-key", emulator.Key)
	r.Emu.ServeHTTP(recorder, request)
	type agent struct {
		ID string `json:"agent_id"`
	}
	var answer struct {
		agent
		Agents []agent
	}
	if err := json.Unmarshal(recorder.Body.Bytes(), &answer); err != nil || recorder.Code != http.StatusOK {
		r.T.Fatalf("%s %s: %s", method, path, recorder.Body)
	}
	return append(answer.Agents, answer.agent)[0].ID
}

func wantWrites(r *rig, want ...string) {
	r.T.Helper()
	if got := r.Emu.Writes(); !slices.Equal(got, want) {
		r.T.Fatalf("the account saw %q, want %q", got, want)
	}
}

func call(t *testing.T, provider vp.Provider, language string) error {
	session, err := provider.Open(t.Context(), vp.Setup{Language: language}, livetest.Discard{})
	if err == nil {
		session.Close()
	}
	return err
}

func TestOneToolAndOneAgentALanguageServeEveryCall(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		for range 2 { // the second is a restart
			provider := r.Provider()
			var calls sync.WaitGroup
			for _, language := range []string{"", "en-GB", "en", "es", "es-MX", "es"} {
				calls.Go(func() {
					if err := call(t, provider, language); err != nil {
						t.Error(err)
					}
				})
			}
			calls.Wait()
		}
		wantWrites(r, "create tool", "create agent", "create agent")
	})
}

func TestToolsWithOtherSettingsAreLeftAlone(t *testing.T) {
	plainly(t, func(_ *testing.T, r *rig) {
		for range 3 { // more than a page
			dashboard(r, http.MethodPost, "tools", `{"tool_config":{"type":"client","name":"sayso_tool","description":"Edited."}}`)
		}
		r.Open(vp.Setup{})
		r.Open(vp.Setup{})
		wantWrites(r, "create tool", "create tool", "create tool", "create tool", "create agent")
	})
}

func TestOurOwnAgentIsReadBackAndRepaired(t *testing.T) {
	with(t, emulator.Script{}, quirks{CreationDropsOverrides: true}, func(t *testing.T, r *rig) {
		provider := r.Provider()
		if err := call(t, provider, ""); err != nil {
			t.Fatal(err)
		}
		wantWrites(r, "create tool", "create agent", "update agent")

		dashboard(r, http.MethodDelete, "agents/"+dashboard(r, http.MethodGet, "agents", ""), "")
		if err := call(t, provider, ""); err != nil {
			t.Fatal(err)
		}
		dashboard(r, http.MethodPatch, "agents/"+dashboard(r, http.MethodGet, "agents", ""), `{"conversation_config":{"agent":{"prompt":{"mcp_server_ids":["m"]}}}}`)
		if err := call(t, provider, ""); err != nil {
			t.Fatal(err)
		}
		wantWrites(r, "create tool", "create agent", "update agent", "create agent", "update agent", "update agent", "update agent")
		if kept := r.Emu.Keeps(); kept != 0 {
			t.Errorf("the account keeps %d conversations", kept)
		}
	})
}

func TestSomeoneElsesAgentIsCheckedAndNeverChanged(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		id := dashboard(r, http.MethodPost, "agents/create", `{"conversation_config":{"agent":{"first_message":"Its own.","prompt":{"mcp_server_ids":["m"],"built_in_tools":{"end_call":{},"transfer_to_number":{}}}}}}`)
		r.Config.Options, r.Config.Voice = map[string]string{"agent_id": id}, "chosen"
		err := r.TryOpen(vp.Setup{Language: "de"})
		livetest.WantCause(t, err, upstream.BadRequest)
		for _, want := range []string{id, "enable_auth", "prompt override", "first_message", "tool_ids", "language", "voice_id", "MCP", "add de to"} {
			if !strings.Contains(err.Error(), want) {
				t.Errorf("%q does not name %s", err, want)
			}
		}
		wantWrites(r, "create agent", "create tool")

		dashboard(r, http.MethodPatch, "agents/"+id, `{"conversation_config":{"agent":{"prompt":{"mcp_server_ids":[],"built_in_tools":{"transfer_to_number":null}}},
			"language_presets":{"de":{}}},
			"platform_settings":{"auth":{"enable_auth":true},"overrides":{"conversation_config_override":{"tts":{"voice_id":true},
			"agent":{"first_message":true,"language":true,"prompt":{"prompt":true,"tool_ids":true}}}}}}`)
		r.Open(vp.Setup{Language: "de"})
		r.Ask("", livetest.Call("a"))
		time.Sleep(45 * time.Second) // this agent prods after 7 s, unless it is told of activity
		r.Answer("a")
		r.WantReply("Okay.")
		r.WantReply("Are you still there?")
		livetest.WantCount[vp.Heard](t, r.Recorder, 0)
		wantWrites(r, "create agent", "create tool", "update agent")
		if got := r.Emu.Voices(); !slices.Equal(got, []string{"chosen"}) {
			t.Errorf("the voices were %q", got)
		}
	})
}

// ownAgent makes an agent that Sayso can use as it is, and names it in the configuration.
func ownAgent(r *rig) string {
	id := dashboard(r, http.MethodPost, "agents/create", `{"platform_settings":{"auth":{"enable_auth":true},
		"overrides":{"conversation_config_override":{"agent":{"first_message":true,"prompt":{"prompt":true,"tool_ids":true}}}}}}`)
	r.Config.Options = map[string]string{"agent_id": id}
	return id
}

func TestAnEditThatWouldBypassApprovalStopsTheNextCall(t *testing.T) {
	for want, edit := range map[string]string{
		"MCP":        `{"conversation_config":{"agent":{"prompt":{"mcp_server_ids":["m"]}}}}`,
		"procedures": `{"procedures":{"p":{"procedure_id":"p","referenced_tool_ids":["webhook"]}}}`,
	} {
		plainly(t, func(t *testing.T, r *rig) {
			id, provider := ownAgent(r), r.Provider()
			if err := call(t, provider, ""); err != nil {
				t.Fatal(err)
			}
			dashboard(r, http.MethodPatch, "agents/"+id, edit)
			if err := call(t, provider, ""); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want it to name %s", err, want)
			}
		})
	}
}

func TestHoldMusicIsNoReply(t *testing.T) {
	with(t, emulator.Script{}, quirks{Full: true}, func(t *testing.T, r *rig) {
		ownAgent(r)
		r.Open(vp.Setup{})
		livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, upstream.RateLimited)
		livetest.WantCount[vp.ReplyStarted](t, r.Recorder, 0)
	})
}

func TestEachLanguageGetsAModelThatSpeaksIt(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		provider := r.Provider()
		for _, language := range []string{"pt", "pt-BR", "nb-NO", "fil", "he"} {
			_, err := provider.(vp.Renderer).Render(t.Context(), "Hello.", language)
			if err = errors.Join(err, call(t, provider, language)); err != nil {
				t.Errorf("%s: %v", language, err)
			}
		}
		wantWrites(r, append([]string{"create tool"}, slices.Repeat([]string{"create agent"}, 5)...)...)
	})
}

func TestOnlyAViolationAtTheStartIsFinal(t *testing.T) {
	for code, want := range map[int]upstream.Cause{1008: upstream.BadRequest, 1011: upstream.Broken} {
		with(t, emulator.Script{}, quirks{Trouble: code}, func(t *testing.T, r *rig) {
			err := r.TryOpen(vp.Setup{})
			if livetest.WantCause(t, err, want); !strings.Contains(err.Error(), "trouble") {
				t.Errorf("%q does not name the error", err)
			}
		})
	}
}

func TestOpeningFails(t *testing.T) {
	for want, spoil := range map[upstream.Cause]func(*rig){
		upstream.BadKey:     func(r *rig) { r.Config.APIKey = "wrong" },
		upstream.BadRequest: func(r *rig) { r.Config.Options = map[string]string{"agent_id": "gone"} },
		upstream.Broken:     func(r *rig) { r.Emu.SetDown(true) },
		upstream.Unreachable: func(r *rig) {
			r.Config.Dial = func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("no route") }
		},
	} {
		plainly(t, func(t *testing.T, r *rig) {
			spoil(r)
			livetest.WantCause(t, r.TryOpen(vp.Setup{}), want)
		})
	}
	if _, err := elevenlabs.New(vp.Config{APIKey: "k", Model: "m", Options: map[string]string{"agent_id": "a"}}); err == nil {
		t.Error("a model was taken for someone else's agent")
	}
}

func TestTheSignedURLStaysOutOfErrors(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		var signature, key string
		network := new(testkit.Network)
		r.Config.Dial = network.Dial
		r.Config.URL = "http://" + network.Serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if request.URL.Path != "/v1/convai/conversation" {
				r.Emu.ServeHTTP(w, request)
				return
			}
			signature, key = request.URL.Query().Get("conversation_signature"), request.Header.Get("xi-api-key")
			w.WriteHeader(http.StatusForbidden)
			_, _ = io.WriteString(w, "bad signature "+signature+" in "+request.URL.String())
		}))
		if err := r.TryOpen(vp.Setup{}); err == nil || signature == "" || strings.Contains(err.Error(), signature) || key != "" {
			t.Errorf("got %v; the socket was sent the key %q", err, key)
		}
	})
}

func TestRenderUsesTheAgentsVoice(t *testing.T) {
	plainly(t, func(t *testing.T, r *rig) {
		for _, r.Config.Voice = range []string{"", "chosen"} {
			clip, err := r.Provider().(vp.Renderer).Render(t.Context(), "Please check the card.", "en-GB")
			if err != nil || clip.Duration() != 4*emulator.WordTime || math.Abs(voicetest.Pitch(clip)-voicetest.TonePitch) > 2 {
				t.Fatalf("got %d samples, %v", len(clip.PCM), err)
			}
		}
		if got := r.Emu.Voices(); !slices.Equal(got, []string{elevenlabsemu.DefaultVoice, "chosen"}) {
			t.Errorf("the voices were %q", got)
		}
	})
}
