package anam

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/anam/anamemu"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

func (r *rig) expectCause(err error, want upstream.Cause, secret string) {
	r.Helper()
	if e, ok := errors.AsType[*upstream.Error](err); !ok || e.Provider != "Anam" || e.Cause != want {
		r.Fatalf("got %v, want: Anam %s", err, want)
	}
	if told := err.Error() + r.log.String(); strings.Contains(told, secret) {
		r.Errorf("a secret is in %q", told)
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	refuse := func(status int, words string) func(*rig) {
		return func(r *rig) { r.quirks.Refusal = anamemu.Refusal{Status: status, Error: words} }
	}
	for name, c := range map[string]struct {
		arrange func(*rig)
		want    upstream.Cause
	}{
		"a wrong key":       {func(r *rig) { r.config.APIKey = "wrong-key" }, upstream.BadKey},
		"an unknown size":   {func(r *rig) { r.config.Options = map[string]string{"video_size": "640x480"} }, upstream.BadRequest},
		"no plan":           {refuse(http.StatusPaymentRequired, "No plan"), upstream.NoCredit},
		"the spend cap":     {refuse(http.StatusTooManyRequests, "Spend cap reached"), upstream.NoCredit},
		"a usage limit":     {refuse(http.StatusTooManyRequests, "Monthly minutes are used up"), upstream.NoCredit},
		"no engine free":    {refuse(http.StatusServiceUnavailable, "Busy"), upstream.Broken},
		"no session in 200": {refuse(http.StatusOK, ""), upstream.Malformed},
		"too many sessions": {func(r *rig) { r.quirks.MostSessions = 1; r.open() }, upstream.RateLimited},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				c.arrange(r)
				r.expectCause(r.tryOpen(), c.want, r.config.APIKey)
			})
		})
	}
}

func TestBlockedMediaFailsToOpenAndFreesTheSession(t *testing.T) {
	run(t, func(r *rig) {
		r.open()
		r.Close()
		r.config.Packets = anamemu.NewInMemory(r.script).Config("").Packets // another network
		err := r.tryOpen()
		time.Sleep(time.Second)
		engine := r.emu.Sessions()[1]
		if r.expectCause(err, upstream.Unreachable, engine.ID); !engine.Record().Left {
			r.Error("the session was left open")
		}
	})
}

func TestEndingsNameTheirCauseAndNoSecret(t *testing.T) {
	for name, c := range map[string]struct {
		act  func(*rig, *anamemu.Session)
		want upstream.Cause
	}{
		"F18 the time limit": {func(r *rig, _ *anamemu.Session) { r.emu.Expire() }, upstream.Expired},
		"a drop":             {func(r *rig, _ *anamemu.Session) { r.emu.Drop() }, upstream.Dropped},
		"no way back":        {func(r *rig, s *anamemu.Session) { r.emu.SetDown(true); s.DropSocket() }, upstream.Dropped},
		"another reason": {func(_ *rig, s *anamemu.Session) {
			s.Signal(`{"actionType":"warning","payload":"trouble in ` + s.ID + `"}`)
			s.End("closing " + s.ID)
		}, upstream.Dropped},
		"a malformed signal": {func(_ *rig, s *anamemu.Session) { s.Signal(`{"actionType":"answer","payload":7}`) }, upstream.Malformed},
		"a malformed report": {func(_ *rig, s *anamemu.Session) { s.Report(`{"messageType":`) }, upstream.Malformed},
	} {
		t.Run(name, func(t *testing.T) {
			run(t, func(r *rig) {
				engine := r.open()
				r.ask(wordsOf(40))
				time.Sleep(time.Second)
				start := time.Now()
				c.act(r, engine)
				if r.expectCause(await[voiceproviders.Closed](r).Err, c.want, engine.ID); time.Since(start) > 2*time.Second {
					r.Errorf("it took %v to notice", time.Since(start))
				}
			})
		})
	}
}

func TestAnAvatarThatNeverSpeaksEndsTheSession(t *testing.T) {
	run(t, func(r *rig) {
		r.quirks.Mute, r.setup.Greeting = true, "Hello."
		engine := r.open()
		r.expectCause(await[voiceproviders.Closed](r).Err, upstream.Broken, engine.ID)
	})
}

func TestADroppedSocketCostsNoSpeech(t *testing.T) {
	run(t, func(r *rig) {
		engine := r.open()
		for i := range 7 { // more than the engine's count of redials, which a stable socket earns back
			r.ask(wordsOf(4))
			time.Sleep(500 * ms)
			engine.DropSocket()
			if reply := r.AwaitReply(); reply.Text != wordsOf(4) {
				r.Errorf("reply %d was %q", i, reply.Text)
			}
			time.Sleep(stableTime)
		}
		if heard, _ := r.speaker.speech(); heard < 28*emulator.WordTime || len(engine.Record().Said) != 7 || engine.Record().Sockets != 8 {
			r.Errorf("%v of sound after %+v", heard, engine.Record())
		}
	})
}

func TestADeadSocketIsReplacedAndWhatItLostIsSaidOnce(t *testing.T) {
	run(t, func(r *rig) {
		engine := r.open()
		time.Sleep(time.Second)
		engine.StallSocket()
		r.ask("Please approve.")
		r.expectReply("Please approve.", 2*emulator.WordTime)
		if record := engine.Record(); !slices.Equal(record.Said, []string{"Please approve."}) || record.Sockets != 2 {
			r.Errorf("the engine saw %+v", record)
		}
	})
}

func TestTheEngineMayInterruptWithoutVoiceDetection(t *testing.T) {
	run(t, func(r *rig) {
		engine := r.open()
		r.ask(wordsOf(40))
		time.Sleep(time.Second)
		engine.Signal(`{"actionType":"talkinputstreaminterrupted","payload":{"correlationId":"an earlier one"}}`)
		time.Sleep(time.Second)
		if len(voicetest.All[voiceproviders.Interrupted](r.Recorder)) > 0 {
			r.Error("another stream's interruption cut this one")
		}
		engine.Interrupt()
		await[voiceproviders.Interrupted](r)
		if n := len(strings.Fields(r.AwaitReply().Text)); n < 7 || n > 9 {
			r.Errorf("%d words count as heard; 8 were", n)
		}
	})
}
