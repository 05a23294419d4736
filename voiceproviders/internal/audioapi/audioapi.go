// Package audioapi is the client side of speech services that take one HTTP
// request for each utterance or sentence.
package audioapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/textproto"
	"regexp"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
)

const (
	// requestTime leaves room for a server that loads its model on first use.
	requestTime   = time.Minute
	largestAnswer = 16 << 20
)

// Service is one server. Its errors are *upstream.Error.
type Service struct {
	Label  string
	Base   string // with no final slash
	Key    string // sent as a bearer token, if set
	Header http.Header
	Client *http.Client
}

// Error describes a failure, leaving out the key.
func (s Service) Error(cause upstream.Cause, detail string) error {
	return upstream.New(s.Label, cause, detail, s.Key)
}

// Do makes one request and returns the answer's body.
func (s Service) Do(ctx context.Context, method, path, contentType string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.Base+path, bytes.NewReader(body))
	if err != nil {
		return nil, s.Error(upstream.BadRequest, err.Error())
	}
	maps.Copy(request.Header, s.Header)
	request.Header["Idempotency-Key"] = nil // not sent; lets net/http retry if a kept-alive connection had closed
	if contentType != "" {
		request.Header.Set("Content-Type", contentType)
	}
	if s.Key != "" {
		request.Header.Set("Authorization", "Bearer "+s.Key)
	}
	response, err := s.Client.Do(request)
	if err != nil {
		return nil, s.Error(upstream.Unreachable, err.Error())
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, largestAnswer))
	if response.StatusCode != http.StatusOK {
		return nil, s.Error(upstream.CauseOfStatus(response.StatusCode), fmt.Sprintf("%s: HTTP %d %s", path, response.StatusCode, answer))
	}
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, s.Error(upstream.Malformed, path+": the answer is over 16 MiB")
	} else if err != nil {
		return nil, s.Error(upstream.Dropped, err.Error())
	}
	return answer, nil
}

// noise is how Whisper models write what is not speech: [BLANK_AUDIO], (coughs).
var noise = regexp.MustCompile(`^(\s*(\[[^\]]*\]|\([^)]*\)|\*[^*]*\*|[\p{P}♪]))*$`)

// Transcribe uploads an utterance as WAV, with those fields that are not empty.
// It returns no text for noise.
func (s Service) Transcribe(ctx context.Context, path string, utterance media.Clip, fields map[string]string) (string, error) {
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

// Language returns the first part of a BCP 47 tag, which is all that these services take.
func Language(tag string) string {
	base, _, _ := strings.Cut(strings.ToLower(tag), "-")
	return base
}
