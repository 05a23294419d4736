package realtimeapi_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/voiceproviders"
)

func TestF10_TheModelKeepsOnlyWhatWasHeard(t *testing.T) {
	for heard, kept := range map[time.Duration]int{0: 0, 4 * time.Second: 16, time.Hour: 80} {
		onBoth(t, func(_ *testing.T, r *rig) {
			r.model.Say(words(80))
			r.start()
			cut := voiceproviders.Cut{Reply: r.ask("talk").ID, Heard: heard}
			r.Interrupt(cut)
			r.Interrupt(cut)
			r.ask("stop")
			if kept == 0 {
				r.wantContext("user: talk", "user: stop")
			} else {
				r.wantContext("user: talk", "assistant: "+words(kept), "user: stop")
			}
			r.wantSettled(2)
		})
	}
}

// Each way that a reply can be stopped must end it once, with no sound afterwards.
func TestInterruptingAnActiveReply(t *testing.T) {
	for _, vanish := range []bool{false, true} {
		for _, spoken := range []bool{false, true} {
			t.Run(fmt.Sprintf("vanish=%v,spoken=%v", vanish, spoken), func(t *testing.T) {
				onBoth(t, func(t *testing.T, r *rig) {
					r.script.Pace = 250 * time.Millisecond
					r.server().SetQuirks(quirks{Vanish: vanish})
					r.model.Say(words(40), book("c1", "{}"))
					r.start()
					r.send("talk")
					id := await[voiceproviders.ReplyStarted](r).Reply
					time.Sleep(2100 * time.Millisecond)
					if spoken {
						r.mic.Speak(100 * time.Millisecond)
						await[voiceproviders.SpeechStarted](r)
					}
					r.Interrupt(voiceproviders.Cut{Reply: id, Heard: time.Second})
					began, before := time.Now(), r.Reply(id).Sound.Duration()
					if reply := r.AwaitReply(); time.Since(began) > time.Second || reply.Sound.Duration() != before || len(reply.Calls) > 0 {
						t.Errorf("it ended after %v with %v more sound and %d calls", time.Since(began), reply.Sound.Duration()-before, len(reply.Calls))
					}
					if spoken {
						r.mic.Pause(time.Second)
					} else {
						r.send(utterance)
					}
					r.wantSettled(2)
					r.wantContext("user: talk", "assistant: "+words(4), "user: "+utterance)
				})
			})
		}
	}
}

func TestInterruptClampsToTheSoundReceived(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig) {
		r.script.Pace = 250 * time.Millisecond
		r.model.Say(words(40))
		r.start()
		r.send("talk")
		id := await[voiceproviders.ReplyStarted](r).Reply
		time.Sleep(300 * time.Millisecond)
		r.Interrupt(voiceproviders.Cut{Reply: id, Heard: time.Minute})
		r.Interrupt(voiceproviders.Cut{Reply: "no such reply"})
		r.AwaitReply()
		r.ask("stop")
		r.wantContext("user: talk", "assistant: "+words(2), "user: stop")
	})
}

func TestAReplyWithNoSoundIsNotTruncated(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig) {
		r.model.Say("", book("c1", "{}"))
		r.start()
		r.Interrupt(voiceproviders.Cut{Reply: r.ask("book").ID, Heard: time.Second})
		r.wantSettled(1) // the emulator would report a violation
	})
}

func TestAVanishedReplyEndsWithoutInterrupt(t *testing.T) {
	onXAI.run(t, func(_ *testing.T, r *rig) {
		r.script.Pace = paced
		r.server().SetQuirks(quirks{Vanish: true})
		r.model.Say(words(40))
		r.start()
		r.send("talk")
		r.mic.Speak(time.Second)
		r.wantSettled(1)
	})
}

// Whenever the speech before a call is cut, the call is either reported and
// answerable, or not held by the provider: the next question gets its answer.
func TestF7_InterruptingAroundACall(t *testing.T) {
	for offset := time.Duration(0); offset <= 1200*time.Millisecond; offset += paced {
		onBoth(t, func(t *testing.T, r *rig) {
			r.script.Pace = paced
			r.model.Say(words(4), book("c1", "{}"))
			r.start()
			r.send("book")
			id := await[voiceproviders.ReplyStarted](r).Reply
			time.Sleep(offset)
			r.Interrupt(voiceproviders.Cut{Reply: id, Heard: offset})
			calls := r.AwaitReply().Calls
			if offset < 900*time.Millisecond && len(calls) > 0 || offset > 900*time.Millisecond && len(calls) != 1 {
				t.Errorf("a cut at %v left %d calls", offset, len(calls))
			}
			for _, call := range calls {
				r.answer(call.ID, "booked")
			}
			r.send("next")
			r.wantSettled(2)
		})
	}
}

func TestSoundOfAnotherReplyIsThrownAway(t *testing.T) {
	onOpenAI.run(t, func(t *testing.T, r *rig) {
		r.start()
		for _, frame := range []string{
			`{"type":"response.created","response":{"id":"new"}}`,
			`{"type":"response.output_audio.delta","response_id":"old","item_id":"a","delta":"AQA="}`,
			`{"type":"response.output_audio.delta","response_id":"new","item_id":"b","delta":"\/\/8=","extra":{"a":1}}`,
			`{"type":"response.output_audio_transcript.done","response_id":"new","item_id":"b","transcript":"One."}`,
			`{"type":"response.output_audio_transcript.delta","response_id":"new","item_id":"c","delta":"Two."}`,
		} {
			r.server().Inject(frame)
		}
		synctest.Wait()
		if got := r.Reply("new"); len(got.Sound.PCM) != 1 || got.Sound.PCM[0] != -1 || got.Text != "One. Two." {
			t.Errorf("got %+v", got)
		}
	})
}
