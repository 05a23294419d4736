package scenarios

import (
	"slices"
	"testing"
	"testing/synctest"

	"github.com/sayso-voice/sayso/voiceproviders/cartesia/cartesiaemu"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs/elevenlabsemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/gemini/geminiemu"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
	"github.com/sayso-voice/sayso/voiceproviders/registry"
	"github.com/sayso-voice/sayso/voiceproviders/selfhosted/selfhostedemu"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

var emulators = map[string]func(emulator.Script) emulator.Emulator{
	"xai":        func(s emulator.Script) emulator.Emulator { return xaiemu.New(s) },
	"gemini":     func(s emulator.Script) emulator.Emulator { return geminiemu.New(s) },
	"cartesia":   func(s emulator.Script) emulator.Emulator { return cartesiaemu.New(s) },
	"elevenlabs": func(s emulator.Script) emulator.Emulator { return elevenlabsemu.New(s) },
	"selfhosted": func(s emulator.Script) emulator.Emulator { return selfhostedemu.New(s) },
	"openai":     func(s emulator.Script) emulator.Emulator { return openaiemu.New(s) },
}

// remote lists the providers that have a connection to lose.
func remote() []string {
	return slices.DeleteFunc(registry.Names(), func(name string) bool { return name == "offline" })
}

// on runs a scenario on each provider, in a bubble of its own.
func on(t *testing.T, providers []string, scenario func(*scene), options ...option) {
	t.Helper()
	t.Parallel()
	for _, provider := range providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { scenario(newScene(t, provider, options...)) })
		})
	}
}

// onEvery covers the registry, so a new provider cannot be left out of the contract.
func onEvery(t *testing.T, scenario func(*scene), options ...option) {
	t.Helper()
	on(t, registry.Names(), scenario, options...)
}

// once is for what no provider changes.
func once(t *testing.T, scenario func(*scene), options ...option) {
	t.Helper()
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { scenario(newScene(t, "xai", options...)) })
}
