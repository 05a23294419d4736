package gemini

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"net/url"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
)

// Render uses a text-to-speech model, which has the same prebuilt voices as Live
// and tells the language from the text.
func (p *provider) Render(ctx context.Context, text, _ string) (media.Clip, error) {
	var answer struct {
		Candidates []struct {
			Content struct {
				Parts []struct{ InlineData *blob }
			}
		}
	}
	request := object{"contents": []turn{{"user", textParts(text)}}, "generationConfig": p.speech()}
	if err := p.Request(ctx, http.MethodPost, "/v1beta/models/"+url.PathEscape(p.ttsModel)+":generateContent", request, &answer); err != nil {
		return media.Clip{}, err
	}
	for _, candidate := range answer.Candidates {
		for _, part := range candidate.Content.Parts {
			if part.InlineData != nil {
				clip, err := part.InlineData.clip()
				if err != nil {
					return media.Clip{}, p.Error(upstream.Malformed, err.Error())
				}
				return clip, nil
			}
		}
	}
	return media.Clip{}, p.Error(upstream.Broken, p.ttsModel+" answered without speech")
}

type blob struct {
	MimeType string
	Data     []byte
}

func (b *blob) clip() (clip media.Clip, err error) {
	if len(b.Data) == 0 {
		return clip, errors.New("its speech is empty")
	}
	if bytes.HasPrefix(b.Data, []byte("RIFF")) {
		return media.ReadWAV(bytes.NewReader(b.Data))
	}
	if clip.Rate, err = rateOf(b.MimeType); err == nil {
		clip.PCM, err = media.AppendSamples(nil, b.Data) // little-endian, although it is called L16
	}
	return clip, err
}
