package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"

	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
)

// switchboard gives each call an OpenAI emulator of its own, which knows that
// call's meter. Calls must be placed one by one.
type switchboard struct {
	emulators []*openaiemu.Server
	next      atomic.Int64 // the call that is being placed
}

func newSwitchboard(calls int, script func(call int) emulator.Script) *switchboard {
	s := &switchboard{}
	for i := range calls {
		s.emulators = append(s.emulators, openaiemu.New(script(i)))
	}
	return s
}

func (s *switchboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.emulators[s.next.Load()].ServeHTTP(w, r)
}

func (s *switchboard) services(listener *httptest.Server) services {
	return services{provider: "openai", voice: s.emulators[0].Config(listener.Listener.Addr().String())}
}

func (s *switchboard) Violations() (all []string) {
	for _, e := range s.emulators {
		all = append(all, e.Violations()...)
	}
	return all
}

func (s *switchboard) close() {
	for _, e := range s.emulators {
		e.Close()
	}
}
