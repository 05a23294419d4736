// Package offline is the provider that needs no key and no network. It listens
// for its tools' commands with pocketsphinx, and speaks with flite.
package offline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm/commands"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

// Rate is the sample rate of all sound that this package makes and recognises.
const Rate = 16000

// voices are flite's own at Rate, the default first. It would take any other
// name for a file or an address to load.
var voices = []string{"slt", "rms", "awb", "kal16"}

type provider struct {
	programs
	voice string
	log   *slog.Logger
}

// New makes the provider. Its one option, model_dir, is the folder that holds
// pocketsphinx's US English model.
func New(config voiceproviders.Config) (voiceproviders.Provider, error) {
	options := remote.ReadOptions(config.Options)
	modelDir := options.Text("model_dir")
	if err := options.Err("Offline"); err != nil {
		return nil, err
	}
	voice := cmp.Or(config.Voice, voices[0])
	if !slices.Contains(voices, voice) {
		return nil, fmt.Errorf("offline has no voice %q; it has %s", voice, strings.Join(voices, ", "))
	}
	return &provider{newPrograms(modelDir), voice, cmp.Or(config.Log, slog.Default())}, nil
}

func (*provider) Capabilities() voiceproviders.Capabilities {
	return voiceproviders.Capabilities{Label: "Offline", InputRate: Rate, Truncates: true, NeedsModel: true, CommandsOnly: true}
}

func (p *provider) Open(_ context.Context, setup voiceproviders.Setup, listener voiceproviders.Listener) (voiceproviders.Session, error) {
	if err := p.installed(); err != nil {
		return nil, err
	}
	grammar, err := compile(commands.Grammar(setup.Tools), p.dictionary(), true)
	if err != nil {
		return nil, err
	}
	if unknown := grammar.unknown; len(unknown) > 0 {
		p.log.Info("commands with these words can be typed but not spoken", "words", unknown[:min(len(unknown), 20)], "count", len(unknown))
	}
	return cascade.Open(setup, listener, func(inbox cascade.Inbox) (cascade.Halves, error) {
		ears := cascade.NewUtteranceEars(inbox, Rate, func(ctx context.Context, utterance media.Clip) (string, error) {
			return p.recognize(ctx, grammar, utterance)
		})
		return cascade.Halves{Ears: ears, Voice: cascade.Synthesizer(p.synthesize), Close: ears.Close}, nil
	})
}

// Render implements voiceproviders.Renderer, for English only.
func (p *provider) Render(ctx context.Context, text, language string) (media.Clip, error) {
	if base, _, _ := strings.Cut(language, "-"); base != "" && !strings.EqualFold(base, "en") {
		return media.Clip{}, fmt.Errorf("the offline voice cannot speak %q: %w", language, errors.ErrUnsupported)
	}
	return cascade.Render(ctx, cascade.Synthesizer(p.synthesize), text)
}

// Speak returns the sound of an English sentence, in the default voice.
func Speak(ctx context.Context, text string) (media.Clip, error) {
	return (&provider{programs: newPrograms(""), voice: voices[0]}).Render(ctx, text, "")
}

// Recognize returns the one of sentences that clip holds, or "" if it holds none
// of them, or holds more than that.
func Recognize(ctx context.Context, clip media.Clip, sentences ...string) (string, error) {
	spoken := make([]string, len(sentences))
	for i, sentence := range sentences {
		spoken[i] = strings.Join(commands.Words(sentence), " ")
	}
	programs := newPrograms("")
	grammar, err := compile([]commands.Pattern{{spoken}}, programs.dictionary(), false)
	if err != nil {
		return "", err
	}
	if len(grammar.unknown) > 0 {
		return "", fmt.Errorf("the dictionary lacks %q", grammar.unknown)
	}
	heard, err := programs.recognize(ctx, grammar, clip.Resampled(Rate))
	if err != nil && !errors.Is(err, cascade.ErrUnclear) {
		return "", err
	}
	if i := slices.Index(spoken, heard); i >= 0 {
		return sentences[i], nil
	}
	return "", nil
}
