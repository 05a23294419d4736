package gemini_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	vp "github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/gemini/geminiemu"
	"github.com/sayso-voice/sayso/voiceproviders/internal/live/livetest"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func introduce(r *rig) {
	r.Open(vp.Setup{Greeting: "Hello."})
	r.WantReply("Hello.")
	r.Type("I am Sam")
	r.WantReply("Okay.")
	r.Pause(100 * time.Millisecond)
}

func wantResumptions(r *rig, want int) {
	r.T.Helper()
	livetest.WantCount[vp.Closed](r.T, r.Recorder, 0)
	if got := r.Emu.Resumptions(); got != want || r.Emu.Connections() != 1 {
		r.T.Fatalf("%d resumptions and %d connections, want %d and 1", got, r.Emu.Connections(), want)
	}
}

func TestF18_TheConversationOutlivesItsConnections(t *testing.T) {
	onEveryModel(t, func(t *testing.T, r *rig) {
		introduce(r)
		for i, end := range []func(){r.Emu.Expire, r.Emu.Drop, r.Emu.Expire} {
			end()
			time.Sleep(7 * time.Second)
			wantResumptions(r, i+1)
		}
		livetest.WantCount[vp.ReplyStarted](t, r.Recorder, 2)
		r.Turn()
		r.WantReply("Okay.")
		r.WantContext("I am Sam", livetest.Spoken)
	})
}

func TestF18_LeavingWaitsForAQuietMoment(t *testing.T) {
	onModels(t, func(_ *testing.T, r *rig) {
		introduce(r)
		long := strings.Repeat("word ", 20)
		r.Model.Say(long)
		r.Emu.Expire()
		r.Speak(3 * time.Second)
		r.Pause(5 * time.Second)
		wantResumptions(r, 0)
		r.Pause(3 * time.Second)
		wantResumptions(r, 1)
		r.WantReply(long)
	}, current, legacy)
}

func TestF18_NothingSentInTheGapIsLost(t *testing.T) {
	var samples atomic.Int64
	with(t, emulator.Script{Tap: func(pcm []int16, _ int) { samples.Add(int64(len(pcm))) }}, func(t *testing.T, r *rig) {
		introduce(r)
		r.Emu.SetQuirks(geminiemu.Quirks{SetupDelay: 4 * time.Second})
		r.Emu.Drop()
		time.Sleep(time.Millisecond)
		samples.Store(0)
		r.Type("typed in the gap")
		r.Turn()
		r.Pause(3600 * time.Millisecond)
		r.WantContext("I am Sam", "typed in the gap", livetest.Spoken)
		if got := media.Duration(int(samples.Load()), r.Rate); got != 5*time.Second {
			t.Errorf("%v of sound arrived, want 5s", got)
		}
	})
}

func TestF18_ACardAnsweredInTimeKeepsItsCall(t *testing.T) {
	onEveryModel(t, func(_ *testing.T, r *rig) {
		introduce(r)
		r.Ask("", livetest.Call("a"))
		r.Emu.Expire()
		time.Sleep(40 * time.Second)
		r.Answer("a")
		r.WantReply("Okay.")
		r.Pause(2 * time.Second)
		wantResumptions(r, 1)
	})
}

func TestF18_ACardThatOutlastsTheConnection(t *testing.T) {
	onModels(t, func(t *testing.T, r *rig) {
		introduce(r)
		r.Ask("", livetest.Call("a"))
		r.Emu.Expire()
		time.Sleep(geminiemu.Notice + time.Second)
		wantForgotten(r, "a")
		livetest.WantCount[vp.ToolWithdrawn](t, r.Recorder, 0)
		if r.Config.Model == legacy { // no handle comes during a blocking call
			livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, upstream.Expired)
			return
		}
		r.Respond([]llm.Message{llm.LateResult(livetest.Result("a"))})
		r.WantReply("Okay.")
		r.WantContext("I am Sam", "call: book", "booked a")
	}, current, legacy)
}

func TestF18_WhatCannotBeResumedWholeIsClosed(t *testing.T) {
	for name, prepare := range map[string]func(*rig){
		"stale handle":   func(r *rig) { r.Emu.SetQuirks(geminiemu.Quirks{RareHandles: true}); introduce(r) },
		"unknown handle": func(r *rig) { r.Emu.SetQuirks(geminiemu.Quirks{LostHandles: true}); introduce(r) },
		"service down":   func(r *rig) { introduce(r); r.Emu.SetDown(true) },
		"mid-reply":      func(r *rig) { introduce(r); r.Type("more"); r.Pause(media.FrameTime) },
		"second drop":    func(r *rig) { introduce(r); r.Emu.Drop(); r.Pause(time.Second) },
		"seeded history": func(r *rig) {
			r.Open(vp.Setup{History: []llm.Message{{Role: llm.RoleUser, Text: "I am Sam"}}})
			r.Pause(time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			with(t, emulator.Script{}, func(t *testing.T, r *rig) {
				prepare(r)
				r.Emu.Drop()
				livetest.WantCause(t, voicetest.Await[vp.Closed](r.Recorder).Err, upstream.Dropped)
			})
		})
	}
}

func TestCloseDoesNotWaitForAResumption(t *testing.T) {
	with(t, emulator.Script{}, func(t *testing.T, r *rig) {
		introduce(r)
		r.Emu.SetQuirks(geminiemu.Quirks{SetupDelay: time.Hour})
		r.Emu.Drop()
		r.Pause(time.Second)
		start := time.Now()
		if r.Close(); time.Since(start) > 0 {
			t.Errorf("Close took %v", time.Since(start))
		}
		livetest.WantCount[vp.Closed](t, r.Recorder, 0)
	})
}

func TestPingsKeepASilentSessionAlive(t *testing.T) {
	with(t, emulator.Script{}, func(_ *testing.T, r *rig) {
		introduce(r)
		time.Sleep(5 * time.Minute)
		wantResumptions(r, 0)
	})
}
