package openaiemu_test

import (
	"encoding/base64"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/respjson"
	"github.com/openai/openai-go/v3/realtime"
	"go.uber.org/goleak"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type clientEvent = realtime.RealtimeClientEventUnionParam

func TestTheOfficialSDKHoldsAConversation(t *testing.T) {
	var model voicetest.Model
	model.Say("", llm.ToolCall{Name: "book", Arguments: []byte(`{"day":1}`)})
	model.Say("It is booked.")
	emu := openaiemu.New(emulator.Script{Model: &model, Hear: func(media.Clip) string { return "book Monday" }})
	server := httptest.NewServer(emu)
	defer server.Close()
	defer emu.Close()

	service := realtime.NewRealtimeService(option.WithBaseURL(server.URL+"/v1/"), option.WithAPIKey(emulator.Key), option.WithHTTPClient(server.Client()))
	conn, err := service.Connect(t.Context(), realtime.RealtimeConnectionOptions{}, option.WithQuery("model", "gpt-realtime-2.1"))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Abort()
	send := func(event clientEvent) {
		if err := conn.Send(t.Context(), event); err != nil {
			t.Fatal(err)
		}
	}

	var heard, said, item string
	var audioBytes int
	var call realtime.ResponseFunctionCallArgumentsDoneEvent
	for truncated := false; !truncated; {
		event, err := conn.Recv(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		checkRequiredFields(t, event)
		switch e := event.AsAny().(type) {
		case realtime.SessionCreatedEvent:
			send(sessionUpdate())
		case realtime.SessionUpdatedEvent:
			turn := append(voicetest.Tone(time.Second/2, 24000), make([]int16, 24000)...)
			send(clientEvent{OfInputAudioBufferAppend: &realtime.InputAudioBufferAppendEventParam{Audio: string(media.AppendBase64(nil, turn))}})
		case realtime.ConversationItemInputAudioTranscriptionCompletedEvent:
			heard = e.Transcript
		case realtime.ResponseFunctionCallArgumentsDoneEvent:
			call = e
		case realtime.ResponseAudioTranscriptDeltaEvent:
			said += e.Delta
		case realtime.ResponseAudioDeltaEvent:
			sound, _ := base64.StdEncoding.DecodeString(e.Delta)
			audioBytes, item = audioBytes+len(sound), e.ItemID
		case realtime.ResponseDoneEvent:
			if e.Response.Usage.OutputTokens > 0 {
				send(clientEvent{OfConversationItemTruncate: &realtime.ConversationItemTruncateEventParam{ItemID: item, AudioEndMs: 250}})
				continue
			}
			output := realtime.RealtimeConversationItemFunctionCallOutputParam{CallID: call.CallID, Output: "booked"}
			send(clientEvent{OfConversationItemCreate: &realtime.ConversationItemCreateEventParam{Item: realtime.ConversationItemUnionParam{OfFunctionCallOutput: &output}}})
			send(clientEvent{OfResponseCreate: &realtime.ResponseCreateEventParam{}})
		case realtime.ConversationItemTruncatedEvent:
			truncated = true
		case realtime.RealtimeErrorEvent:
			t.Fatal(e.Error.Message)
		}
	}
	if heard != "book Monday" || said != "It is booked." || audioBytes != 36000 || call.Name != "book" || call.Arguments != `{"day":1}` {
		t.Errorf("heard %q, called %s %s, said %q in %d bytes", heard, call.Name, call.Arguments, said, audioBytes)
	}
	if got := model.Context(); !slices.Equal(got, []string{"user: book Monday", `call: book {"day":1}`, "tool: booked"}) {
		t.Errorf("the model saw %q", got)
	}
}

func sessionUpdate() clientEvent {
	format := realtime.RealtimeAudioFormatsUnionParam{OfAudioPCM: &realtime.RealtimeAudioFormatsAudioPCMParam{Type: "audio/pcm", Rate: 24000}}
	tool := realtime.RealtimeFunctionToolParam{Type: "function", Name: param.NewOpt("book"), Parameters: map[string]any{"type": "object"}}
	session := realtime.RealtimeSessionCreateRequestParam{
		OutputModalities: []string{"audio"},
		Audio: realtime.RealtimeAudioConfigParam{
			Input:  realtime.RealtimeAudioConfigInputParam{Format: format, Transcription: realtime.AudioTranscriptionParam{Model: "gpt-transcribe"}},
			Output: realtime.RealtimeAudioConfigOutputParam{Format: format},
		},
		Tools: realtime.RealtimeToolsConfigParam{{OfFunction: &tool}},
	}
	return clientEvent{OfSessionUpdate: &realtime.SessionUpdateEventParam{Session: realtime.SessionUpdateEventSessionUnionParam{OfRealtime: &session}}}
}

// checkRequiredFields holds an event to the SDK's own description of it, which
// the SDK does not enforce.
func checkRequiredFields(t *testing.T, event realtime.RealtimeServerEventUnion) {
	t.Helper()
	typed := reflect.ValueOf(event.AsAny())
	if !typed.IsValid() {
		t.Fatalf("the SDK does not know %q", event.Type)
	}
	for field := range typed.Type().Fields() {
		if field.Tag.Get("api") == "required" && !typed.FieldByName("JSON").FieldByName(field.Name).Interface().(respjson.Field).Valid() {
			t.Errorf("%s lacks a valid %s", event.Type, field.Name)
		}
	}
}
