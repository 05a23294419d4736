package main

import (
	"github.com/sayso-voice/sayso/internal/testkit/emulators"
	"github.com/sayso-voice/sayso/voiceproviders/anam/anamemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

// emulate makes a provider's emulator, which answers at once and which another process can reach.
func emulate(provider string, script emulator.Script) emulator.Emulator {
	if provider != "anam" {
		return emulators.New(provider, script)
	}
	server := anamemu.New(script) // on real UDP
	server.SetQuirks(anamemu.Quirks{Instant: true})
	return server
}
