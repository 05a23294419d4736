package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/realtime/prompts"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// voiceUse is one way in which a provider is used. Assistants that agree on it share a check.
type voiceUse struct {
	config.Voice
	language string
	wording  config.Prompts
	spare    bool // no assistant uses the account
}

func (d Doctor) voiceChecks() (checks []check) {
	seen, used := map[string]bool{}, map[string]bool{}
	add := func(use voiceUse) {
		if key := fmt.Sprintf("%#v", use); !seen[key] {
			seen[key], used[use.Provider] = true, true
			details := slices.DeleteFunc([]string{cmp.Or(use.Model, "default model"), use.Voice.Voice, use.language}, func(s string) bool { return s == "" })
			checks = append(checks, check{
				title: fmt.Sprintf("Voice %s (%s)", use.Provider, strings.Join(details, ", ")), account: "providers." + use.Provider,
				run: func(ctx context.Context, r *report) { d.checkVoice(ctx, r, use) },
			})
		}
	}
	for _, assistant := range d.assistants() {
		for _, voice := range assistant.Voice {
			add(voiceUse{Voice: voice, language: assistant.Language, wording: assistant.Prompts})
		}
	}
	names := slices.Sorted(maps.Keys(d.Config.Providers))
	if len(names) == 0 && len(d.Config.Workspaces) == 0 {
		names = []string{"offline"} // the demo's voice
	}
	for _, name := range names {
		if !used[name] {
			add(voiceUse{Voice: config.Voice{Provider: name}, language: "en", spare: true})
		}
	}
	return checks
}

func (d Doctor) checkVoice(ctx context.Context, r *report, use voiceUse) {
	provider, err := d.parts(r.log()).Voice(d.Config, use.Voice)
	if err != nil {
		r.failSetup(err, use.spare)
		return
	}
	defer release(provider)
	if err = converse(ctx, r, provider, use.language); err == nil {
		err = renderPrompt(ctx, r, provider, use)
	}
	if err != nil {
		r.failService(err, "providers."+use.Provider)
	}
}

func renderPrompt(ctx context.Context, r *report, provider voiceproviders.Provider, use voiceUse) error {
	renderer, ok := provider.(voiceproviders.Renderer)
	if !ok {
		return nil
	}
	set := prompts.New(provider, use.language, prompts.Wording(use.wording), nil)
	defer set.Close()
	clip, err := renderer.Render(ctx, set.Text(prompts.Request), set.Language(prompts.Request))
	if err == nil && !audible(clip.PCM) {
		err = errors.New("it is silent")
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		r.note("A recording will speak the approval request: %v", err)
	case err != nil:
		return fmt.Errorf("calls work, but the approval request cannot be spoken in this voice: %w", err)
	default:
		r.note("Rendered the approval request (%.1f s).", clip.Duration().Seconds())
	}
	return nil
}

func release(provider voiceproviders.Provider) {
	if closer, ok := provider.(io.Closer); ok {
		_ = closer.Close()
	}
}
