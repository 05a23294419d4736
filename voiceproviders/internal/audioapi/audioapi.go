// Package audioapi is the upload by which Whisper services transcribe one utterance.
package audioapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"regexp"
	"strings"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

// noise is how Whisper models write what is not speech: [BLANK_AUDIO], (coughs).
var noise = regexp.MustCompile(`^(\s*(\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|[\p{P}♪]))*$`)

// Transcribe uploads an utterance as WAV, with those fields that are not empty.
// It returns no text for noise.
func Transcribe(ctx context.Context, s *remote.Service, path string, utterance media.Clip, fields map[string]string) (string, error) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body) // writing to memory cannot fail
	for name, value := range fields {
		if value != "" {
			_ = form.WriteField(name, value)
		}
	}
	file, _ := form.CreatePart(textproto.MIMEHeader{
		"Content-Disposition": {multipart.FileContentDisposition("file", "speech.wav")},
		"Content-Type":        {"audio/wav"},
	})
	_ = media.WriteWAV(file, utterance)
	_ = form.Close()

	data, err := s.Do(ctx, http.MethodPost, path, form.FormDataContentType(), body.Bytes())
	if err != nil {
		return "", err
	}
	var answer struct{ Text *string }
	if json.Unmarshal(data, &answer) != nil || answer.Text == nil {
		return "", s.Error(upstream.Malformed, fmt.Sprintf("%s: no transcript in %s", path, data))
	}
	if text := strings.Join(strings.Fields(*answer.Text), " "); !noise.MatchString(text) {
		return text, nil
	}
	return "", nil
}
