package selfhostedemu_test

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/selfhosted/selfhostedemu"
)

func TestOpenAIsSDKIsServed(t *testing.T) {
	emu := selfhostedemu.New(emulator.Script{Hear: func(clip media.Clip) string { return clip.Duration().String() }})
	server := httptest.NewServer(emu)
	defer server.Close()
	client := openai.NewClient(option.WithBaseURL(server.URL+"/v1"), option.WithAPIKey(emulator.Key), option.WithMaxRetries(0))

	speech := openai.AudioSpeechNewParams{
		Model: "kokoro", Input: "Good morning.", ResponseFormat: openai.AudioSpeechNewParamsResponseFormatWAV,
		Voice: openai.AudioSpeechNewParamsVoiceUnion{OfString: openai.String("alloy")},
	}
	response, err := client.Audio.Speech.New(t.Context(), speech)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	clip, err := media.ReadWAV(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	transcribe := func(clip media.Clip, language string) (*openai.AudioTranscriptionNewResponseUnion, error) {
		var wav bytes.Buffer
		_ = media.WriteWAV(&wav, clip)
		return client.Audio.Transcriptions.New(t.Context(), openai.AudioTranscriptionNewParams{
			Model: "whisper-small", File: openai.File(&wav, "a.wav", "audio/wav"), Language: openai.String(language),
		})
	}
	if heard, err := transcribe(clip.Resampled(16000), "en"); err != nil || strings.TrimSpace(heard.Text) != "500ms" || len(emu.Violations()) > 0 {
		t.Fatalf("%+v, %v, %q", heard, err, emu.Violations())
	}

	speech.Input = " "
	_, noInput := client.Audio.Speech.New(t.Context(), speech)
	_, wrongRate := transcribe(clip, "en")
	_, wrongLanguage := transcribe(clip.Resampled(16000), "en-GB")
	for _, err := range []error{noInput, wrongRate, wrongLanguage} {
		if refusal, ok := errors.AsType[*openai.Error](err); !ok || refusal.StatusCode != http.StatusBadRequest || len(emu.Violations()) != 3 {
			t.Errorf("got %v; violations %q", err, emu.Violations())
		}
	}
}
