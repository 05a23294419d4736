package geminiemu

import (
	"cmp"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"
	"google.golang.org/genai"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestGooglesClientHoldsAConversation(t *testing.T) {
	model := new(voicetest.Model)
	model.Say("", livetest.Call("c1"))
	model.Say("Booked.")
	emu := New(emulator.Script{Model: model, Hear: func(media.Clip) string { return "book it" }})
	server := httptest.NewServer(emu)
	defer server.Close()
	defer emu.Close()
	client := func(scheme string) *genai.Client {
		return must(genai.NewClient(t.Context(), &genai.ClientConfig{Backend: genai.BackendGeminiAPI, APIKey: emulator.Key,
			HTTPOptions: genai.HTTPOptions{BaseURL: scheme + "://" + server.Listener.Addr().String(), APIVersion: "v1beta"}}))
	}
	voice := &genai.SpeechConfig{VoiceConfig: &genai.VoiceConfig{PrebuiltVoiceConfig: &genai.PrebuiltVoiceConfig{VoiceName: "Puck"}}}
	config := &genai.LiveConnectConfig{
		ResponseModalities: []genai.Modality{genai.ModalityAudio}, SpeechConfig: voice,
		SystemInstruction:       genai.NewContentFromText("Be brief.", genai.RoleUser),
		InputAudioTranscription: &genai.AudioTranscriptionConfig{}, OutputAudioTranscription: &genai.AudioTranscriptionConfig{},
		SessionResumption:        &genai.SessionResumptionConfig{},
		ContextWindowCompression: &genai.ContextWindowCompressionConfig{SlidingWindow: &genai.SlidingWindow{}},
		Tools: []*genai.Tool{{FunctionDeclarations: []*genai.FunctionDeclaration{{Name: "book", Behavior: genai.BehaviorNonBlocking,
			Parameters: &genai.Schema{Type: genai.TypeObject, Properties: map[string]*genai.Schema{"day": {Type: genai.TypeInteger}}}}}}},
	}
	session := must(client("ws").Live.Connect(t.Context(), "gemini-3.8-live", config))
	speech := append(voicetest.Tone(time.Second, 16000), make([]int16, 16000)...)
	must(0, session.SendRealtimeInput(genai.LiveRealtimeInput{Audio: &genai.Blob{MIMEType: "audio/pcm;rate=16000", Data: media.AppendBytes(nil, speech)}}))

	var heard, said string
	var sound int
	var tokens int32
	for leaving := false; !leaving; {
		m := must(session.Receive())
		content := cmp.Or(m.ServerContent, &genai.LiveServerContent{})
		heard += cmp.Or(content.InputTranscription, &genai.Transcription{}).Text
		said += cmp.Or(content.OutputTranscription, &genai.Transcription{}).Text
		switch {
		case m.ToolCall != nil:
			call := m.ToolCall.FunctionCalls[0]
			must(0, session.SendToolResponse(genai.LiveToolResponseInput{FunctionResponses: []*genai.FunctionResponse{
				{ID: call.ID, Name: call.Name, Response: map[string]any{"output": "done"}, Scheduling: genai.FunctionResponseSchedulingWhenIdle},
			}}))
		case content.ModelTurn != nil && content.ModelTurn.Parts[0].InlineData != nil:
			sound += len(content.ModelTurn.Parts[0].InlineData.Data) / 2
		case content.TurnComplete && said != "":
			tokens = m.UsageMetadata.ResponseTokenCount
			emu.Expire()
		case m.SessionResumptionUpdate != nil:
			config.SessionResumption.Handle = m.SessionResumptionUpdate.NewHandle
		case m.GoAway != nil:
			leaving = m.GoAway.TimeLeft == Notice
		}
	}
	if heard != "book it" || said != "Booked." || media.Duration(sound, outputRate) != emulator.WordTime || tokens != 1 {
		t.Errorf("heard %q, said %q in %d samples and %d tokens", heard, said, sound, tokens)
	}

	must(0, session.Close())
	session = must(client("ws").Live.Connect(t.Context(), "gemini-3.8-live", config))
	defer session.Close()
	must(0, session.SendClientContent(genai.LiveClientContentInput{Turns: genai.Text("thanks")}))
	for len(model.Requests()) < 3 {
		must(session.Receive())
	}
	if got := strings.Join(model.Context(), "|"); got != `user: book it|call: book {"day":1}|tool: done|assistant: Booked.|user: thanks` {
		t.Errorf("the resumed context is %s", got)
	}

	spoken := must(client("http").Models.GenerateContent(t.Context(), "gemini-3.1-flash-tts-preview", genai.Text("Hello."),
		&genai.GenerateContentConfig{ResponseModalities: []string{"AUDIO"}, SpeechConfig: voice}))
	if got := len(spoken.Candidates[0].Content.Parts[0].InlineData.Data) / 2; got != sound || len(emu.Violations()) > 0 {
		t.Errorf("got %d samples; violations: %q", got, emu.Violations())
	}
}

func setupOf(model, generation, rest string) string {
	return `{"setup":{"model":"models/gemini-` + model + `","generationConfig":{"responseModalities":["AUDIO"]` + generation + `}` + rest + `}}`
}

func TestRefusals(t *testing.T) {
	plain := func(rest string) string { return setupOf("3.8-live", "", rest) }
	declare := func(fields string) string { return `,"tools":[{"functionDeclarations":[{` + fields + `}]}]` }
	parameter := func(property string) string {
		return plain(declare(`"name":"f","parameters":{"type":"OBJECT","properties":{` + property + `}}`))
	}
	result := func(fields string) string {
		return `{"toolResponse":{"functionResponses":[{"name":"book",` + fields + `}]}}`
	}
	const (
		low    = `,"thinkingConfig":{"thinkingLevel":"LOW"}`
		audio  = `{"realtimeInput":{"audio":{"mimeType":"audio/pcm","data":"AAA="}}}`
		text   = `{"realtimeInput":{"text":"hi"}}`
		start  = `{"realtimeInput":{"activityStart":{}}}`
		manual = `,"realtimeInputConfig":{"automaticActivityDetection":{"disabled":true}}`
	)
	ready, answer := plain(""), result(`"id":"c1","response":{"output":"x"}`)
	for _, c := range []struct {
		code   int
		reason string
		frames []string
	}{
		{1008, "unregistered callers", []string{ready}},
		{1008, "is not found for API version", []string{setupOf("1.0", "", "")}},
		{1008, "session not found", []string{plain(`,"sessionResumption":{"handle":"h"}`)}},
		{1011, "still in use", []string{ready, "resume"}},
		{1008, "GoAway", []string{ready, "expire"}},
		{1007, "invalid argument", []string{audio}},
		{1007, "invalid argument", []string{ready, ready}},
		{1007, "invalid argument", []string{setupOf("3.8-live", `,"enableAffectiveDialog":true`, ""), audio}},
		{1007, "history is not complete", []string{plain(`,"historyConfig":{"initialHistoryInClientContent":true}`), audio}},
		{1007, "exactly one", []string{ready, `{"realtimeInput":{},"toolResponse":{}}`}},
		{1007, `Unknown name "transparent"`, []string{plain(`,"sessionResumption":{"transparent":true}`)}},
		{1007, `Unknown name "additionalProperties"`, []string{parameter(`"a":{"type":"STRING","additionalProperties":false}`)}},
		{1007, "schema is missing", []string{parameter(`"a":{"type":"ARRAY"}`)}},
		{1007, "non-empty", []string{parameter(`"a":{"type":"OBJECT"}`)}},
		{1007, "parameter name", []string{parameter(`"a-b":{"type":"STRING"}`)}},
		{1007, "function name", []string{plain(declare(`"name":"1 up"`))}},
		{1007, "media_chunks is deprecated", []string{ready, `{"realtimeInput":{"mediaChunks":[{"data":"AAA="}]}}`}},
		{1007, "not supported for this model", []string{setupOf("3.8-live", low, "")}},
		{1007, "must be specified", []string{setupOf("3.8-live-extended-thinking", "", "")}},
		{1007, "BLOCKING", []string{setupOf("3.8-live-extended-thinking", low, declare(`"name":"f","behavior":"BLOCKING"`))}},
		{1007, "scheduling", []string{setupOf("3.8-live-extended-thinking", low, ""), text, result(`"id":"c1","response":{},"scheduling":"SILENT"`)}},
		{1007, "modalities", []string{strings.Replace(ready, "AUDIO", "TEXT", 1)}},
		{1007, "proactive", []string{plain(`,"proactivity":{"proactiveAudio":false}`)}},
		{1007, `role "system"`, []string{ready, `{"clientContent":{"turns":[{"role":"system","parts":[{"text":"x"}]}]}}`}},
		{1007, "audio type", []string{ready, strings.Replace(audio, "pcm", "opus", 1)}},
		{1007, "Activity markers", []string{ready, start}},
		{1007, "audio_stream_end", []string{plain(manual), `{"realtimeInput":{"audioStreamEnd":true}}`}},
		{1007, "Precondition check failed", []string{plain(manual), start, `{"realtimeInput":{"activityEnd":{}}}`}},
		{1007, "No call", []string{ready, text, result(`"response":{}`)}},
		{1007, "No call", []string{ready, text, answer, answer}},
		{1007, "No call", []string{ready, text, "withdraw", answer}},
		{1007, "Invalid JSON", []string{ready, text, result(`"id":"c1","response":"x"`)}},
	} {
		synctest.Test(t, func(t *testing.T) {
			model, network := new(voicetest.Model), new(testkit.Network)
			model.Say("", livetest.Call("c1"))
			emu := New(emulator.Script{Model: model})
			defer emu.Close()
			address, header := "ws://"+network.Serve(t, emu)+livePath, http.Header{"X-Goog-Api-Key": {emulator.Key}}
			if c.reason == "unregistered callers" {
				header = nil
			}
			conn := must(socket.Dial(t.Context(), network.Dial, address, header))
			defer conn.Close()
			for _, frame := range c.frames {
				switch frame {
				case "expire":
					emu.Expire()
				case "withdraw":
					emu.Withdraw()
				case "resume":
					conn = must(socket.Dial(t.Context(), network.Dial, address, header))
					defer conn.Close()
					for handle := range emu.handles {
						must(0, conn.SendText([]byte(plain(`,"sessionResumption":{"handle":"`+handle+`"}`))))
					}
				default:
					must(0, conn.SendText([]byte(frame)))
				}
				time.Sleep(time.Millisecond)
				synctest.Wait()
			}
			conn.SetIdleTimeout(time.Minute)
			var err error
			for err == nil {
				_, _, err = conn.Receive()
			}
			if closed, ok := errors.AsType[*websocket.CloseError](err); !ok || closed.Code != c.code || !strings.Contains(closed.Text, c.reason) {
				t.Errorf("%s: got %v, want %d %s", c.frames, err, c.code, c.reason)
			}
		})
	}
}
