package main

import (
	"github.com/sayso-voice/sayso/voiceproviders/anam/anamemu"
	"github.com/sayso-voice/sayso/voiceproviders/cartesia/cartesiaemu"
	"github.com/sayso-voice/sayso/voiceproviders/elevenlabs/elevenlabsemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/gemini/geminiemu"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
	"github.com/sayso-voice/sayso/voiceproviders/selfhosted/selfhostedemu"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

// provider is a row of the second table.
type provider struct {
	name    string                                  // as in the configuration
	emulate func(emulator.Script) emulator.Emulator // nil for the offline provider
}

func emulated[E emulator.Emulator](name string, build func(emulator.Script) E) provider {
	return provider{name, func(script emulator.Script) emulator.Emulator { return build(script) }}
}

var providers = []provider{
	emulated("xai", xaiemu.New),
	emulated("openai", openaiemu.New),
	emulated("gemini", geminiemu.New),
	emulated("elevenlabs", elevenlabsemu.New),
	emulated("cartesia", cartesiaemu.New),
	emulated("anam", func(script emulator.Script) *anamemu.Server {
		server := anamemu.New(script)
		server.SetQuirks(anamemu.Quirks{Instant: true})
		return server
	}),
	emulated("selfhosted", selfhostedemu.New),
	{name: "offline"},
}
