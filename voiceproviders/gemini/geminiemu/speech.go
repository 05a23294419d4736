package geminiemu

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/internal/mind"
)

// answersInWAV lists the speech models. The others answer in bare PCM.
var answersInWAV = map[string]bool{"gemini-3.8-flash-tts": true, "gemini-3.8-flash-lite-tts": true, "gemini-3.1-flash-tts-preview": false}

func (s *Server) textToSpeech(w http.ResponseWriter, r *http.Request, key, model string) {
	var request struct {
		Contents         []content
		GenerationConfig generationConfig
	}
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&request)
	wav, served := answersInWAV[model]
	w.Header().Set("Content-Type", "application/json")
	fail := func(status int, message string) {
		w.WriteHeader(status)
		_, _ = w.Write(mind.JSON(object{"error": object{"code": status, "message": message}}))
	}
	switch config := request.GenerationConfig; {
	case key != emulator.Key:
		fail(http.StatusBadRequest, badKey)
	case !served:
		fail(http.StatusNotFound, "models/"+model+" is not found for API version v1beta")
	case err != nil, len(request.Contents) != 1, len(request.Contents[0].Parts) != 1,
		!slices.Equal(config.ResponseModalities, []string{"AUDIO"}), config.SpeechConfig.VoiceConfig.PrebuiltVoiceConfig.VoiceName == "":
		s.Violate("a request for speech needs one text, the AUDIO modality and a voice (%v)", err)
		fail(http.StatusBadRequest, "Request contains an invalid argument.")
	default:
		clip := media.Clip{Rate: outputRate, PCM: s.script.Voice(request.Contents[0].Parts[0].Text, outputRate)}
		sound := object{"mimeType": "audio/L16;codec=pcm;rate=24000", "data": media.AppendBytes(nil, clip.PCM)}
		if wav {
			var file bytes.Buffer
			_ = media.WriteWAV(&file, clip)
			sound = object{"mimeType": "audio/wav", "data": file.Bytes()}
		}
		content := object{"role": "model", "parts": []object{{"inlineData": sound}}}
		_, _ = w.Write(mind.JSON(object{"candidates": []object{{"content": content, "finishReason": "STOP"}}}))
	}
}
