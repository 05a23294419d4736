// Package registry knows the voice providers by name.
package registry

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/anam"
	"github.com/sayso-voice/sayso/voiceproviders/cartesia"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs"
	"github.com/sayso-voice/sayso/voiceproviders/gemini"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
	"github.com/sayso-voice/sayso/voiceproviders/openai"
	"github.com/sayso-voice/sayso/voiceproviders/selfhosted"
	"github.com/sayso-voice/sayso/voiceproviders/xai"
)

var providers = map[string]func(voiceproviders.Config) (voiceproviders.Provider, error){
	"anam":       anam.New,
	"cartesia":   cartesia.New,
	"elevenlabs": elevenlabs.New,
	"gemini":     gemini.New,
	"offline":    offline.New,
	"openai":     openai.New,
	"selfhosted": selfhosted.New,
	"xai":        xai.New,
}

// Names lists the providers.
func Names() []string { return slices.Sorted(maps.Keys(providers)) }

// New makes the provider with this name.
func New(name string, config voiceproviders.Config) (voiceproviders.Provider, error) {
	create, ok := providers[name]
	if !ok {
		return nil, fmt.Errorf("there is no voice provider %q; there are %s", name, strings.Join(Names(), ", "))
	}
	return create(config)
}
