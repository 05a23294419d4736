// Package emulators knows the voice providers' emulators by the registry's names.
package emulators

import (
	"slices"

	"github.com/sayso-voice/sayso/voiceproviders/anam/anamemu"
	"github.com/sayso-voice/sayso/voiceproviders/cartesia/cartesiaemu"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs/elevenlabsemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/gemini/geminiemu"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
	"github.com/sayso-voice/sayso/voiceproviders/registry"
	"github.com/sayso-voice/sayso/voiceproviders/selfhosted/selfhostedemu"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

// Names lists the providers that talk to a service. It follows the registry, so
// that a new provider cannot be left out of the tests.
func Names() []string {
	return slices.DeleteFunc(registry.Names(), func(name string) bool { return name == "offline" })
}

// New makes a provider's emulator. Any UDP that it uses is in memory, on its Config's Packets.
func New(name string, script emulator.Script) emulator.Emulator {
	switch name {
	case "anam":
		return anamemu.NewInMemory(script)
	case "cartesia":
		return cartesiaemu.New(script)
	case "elevenlabs":
		return elevenlabsemu.New(script)
	case "gemini":
		return geminiemu.New(script)
	case "openai":
		return openaiemu.New(script)
	case "selfhosted":
		return selfhostedemu.New(script)
	case "xai":
		return xaiemu.New(script)
	default:
		panic("no emulator is listed for the provider " + name)
	}
}
