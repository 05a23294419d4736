package media

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func (r rig) checkRealTime(t *testing.T, start time.Time) {
	t.Helper()
	time.Sleep(2 * time.Second)
	if got := Duration(len(r.heard()), testRate); !within(got, time.Since(start), lullPiece+FrameTime) {
		t.Errorf("the sink got %v in %v", got, time.Since(start))
	}
}

func TestSinkGetsGaplessRealTime(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		start, speech := time.Now(), tone(440, time.Second, testRate)
		time.Sleep(time.Second)
		r.speak(speech)
		if !slices.Equal(r.heard()[len(r.heard())-len(speech):], speech) {
			t.Error("speech was changed or delayed")
		}
		time.Sleep(time.Second)
		r.socket.Close()
		r.speak(tone(300, 100*ms, testRate))
		r.checkRealTime(t, start)
		if Level(r.heard()[Samples(2100*ms, testRate):]) != 0 {
			t.Error("a closed transport was heard")
		}
	})
}

func TestALongQuietGoesInFewerPiecesAndTheNextWordDoesNotWait(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		pieces := 0
		r.Listen(testRate, func(pcm []int16) { pieces++; r.hear(pcm) })
		quiet, word := scaled(tone(200, lullAfter+10*lullPiece+2*FrameTime, testRate), -50), tone(440, FrameTime, testRate)
		r.speak(slices.Concat(quiet, word))
		if !slices.Equal(r.heard(), slices.Concat(quiet, word)) || pieces != int(lullAfter/FrameTime)+10+1 {
			t.Errorf("%v came in %d pieces", Duration(len(r.heard()), testRate), pieces)
		}
	})
}

func TestFaintPacketsAreSkippedOnlyInALongQuiet(t *testing.T) {
	const quietFrames, wordFrames = 80, 10
	sound := slices.Concat(scaled(tone(200, quietFrames*FrameTime, testRate), -50), tone(440, wordFrames*FrameTime, testRate))
	payloads, size := packets(sound, quietFrames+wordFrames), Samples(FrameTime, testRate)
	withRig(t, pcm24, func(t *testing.T, r rig) {
		for i, payload := range payloads {
			if i != quietFrames-10 { // one is lost
				r.mic.receiveRTP(time.Now(), packet{sequence: uint16(i), timestamp: uint32(960 * i), payload: payload, faint: isFaint(LevelHeader(sound[i*size:][:size]))})
			}
			time.Sleep(FrameTime)
		}
		got := r.heard()
		if len(got) != len(sound) {
			t.Fatalf("%d samples of %d", len(got), len(sound))
		}
		early, late, word := got[10*size:50*size], got[65*size:quietFrames*size], got[quietFrames*size:]
		if Level(early) < 10 || Level(late) != 0 || Level(word[:size]) < 4000 || share(word[size:], 440, testRate) < 0.99 {
			t.Errorf("levels %.0f, %.0f and %.0f", Level(early), Level(late), Level(word[:size]))
		}
	})
}

func TestLevelHeader(t *testing.T) {
	for decibels, want := range map[float64]byte{0: 15, -44: 59, -45: 60, -200: 127} {
		if got := LevelHeader(scaled(tone(400, FrameTime, testRate), decibels)); got[0] != want || isFaint([]byte{got[0] | 0x80}) != (want >= 60) {
			t.Errorf("%v dB gives %d", decibels, got[0])
		}
	}
}

func TestLateSpeechIsNotChopped(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		start, speech, random := time.Now(), tone(440, 5*time.Second, testRate), rand.New(rand.NewPCG(1, 2))
		for i, frame := range slices.Collect(slices.Chunk(speech, 480)) {
			time.Sleep(time.Until(start.Add(time.Duration(i)*FrameTime + time.Duration(random.IntN(180))*ms)))
			_ = r.socket.Receive(AppendBytes(nil, frame))
		}
		if !contains(r.heard(), speech) {
			t.Error("silence was put into the speech")
		}
	})
}

func TestDriftingClientLosesNothing(t *testing.T) {
	for _, period := range []time.Duration{FrameTime * 99 / 100, FrameTime * 101 / 100} {
		withRig(t, pcm24, func(t *testing.T, r rig) {
			r.Listen(testRate, func(pcm []int16) {
				if pcm[1] == 0 {
					t.Errorf("a frame every %v: silence was put in", period)
				}
			})
			frame := AppendBytes(nil, tone(440, FrameTime, testRate))
			for range 12000 {
				_ = r.socket.Receive(frame)
				time.Sleep(period)
			}
			if r.Stats().Dropped > 0 {
				t.Errorf("a frame every %v: %+v", period, r.Stats())
			}
		})
	}
}

func TestFloodIsHeldToRealTime(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		frame := AppendBytes(nil, tone(440, FrameTime, testRate))
		for range 5000 {
			_ = r.socket.Receive(frame)
			time.Sleep(2 * ms)
		}
		if got := Duration(len(r.heard()), testRate); !within(got, 10*time.Second+longestBurst, 300*ms) || r.Stats().Dropped < 4000 {
			t.Errorf("%v got through in 10 s; %+v", got, r.Stats())
		}
	})
}

func TestShutMicrophoneLetsNothingThroughThenOrLater(t *testing.T) {
	withRig(t, Format{Codec: "opus"}, func(t *testing.T, r rig) {
		start, loud := time.Now(), packets(tone(440, time.Second, testRate), 0)
		r.sendRTP(loud, 0, 1, 2, 3, 5, 6) // two are waiting for the fifth
		r.SetMicOpen(false)
		before := len(r.heard())
		for _, packet := range loud {
			_ = r.socket.Receive(packet)
			time.Sleep(FrameTime)
		}
		if r.mic.decoder != nil {
			t.Error("sound was decoded")
		}
		r.SetMicOpen(true)
		r.sendRTP(packets(make([]int16, 960), 0), 0, 1)
		r.checkRealTime(t, start)
		if level := Level(r.heard()[before:]); before == 0 || level > 0.1 {
			t.Errorf("level %.1f after shutting", level)
		}
	})
}

func TestListenReplacesTheSinkAndItsRate(t *testing.T) {
	withRig(t, Format{"pcm", 44100}, func(t *testing.T, r rig) {
		next := &recorder{}
		r.Listen(16000, next.hear)
		r.speak(tone(440, time.Second, 44100))
		got := next.heard()
		if len(r.heard()) > 0 || len(got) != 16000 || share(got, 440, 16000) < 0.99 {
			t.Errorf("old sink %d samples, new sink %d", len(r.heard()), len(got))
		}
	})
}

// sendRTP delivers the numbered payloads, one a frame, with numbers that wrap.
func (r rig) sendRTP(payloads [][]byte, order ...int) {
	for _, i := range order {
		r.mic.receiveRTP(time.Now(), packet{sequence: uint16(65533 + i), timestamp: uint32(1<<32 - 2000 + 960*i), payload: payloads[i]})
		time.Sleep(FrameTime)
	}
}

func TestReorderingAndLoss(t *testing.T) {
	payloads := packets(tone(440, 200*ms, testRate), 10)
	var clean []int16
	decoder := must(NewDecoder(testRate))
	for _, payload := range payloads {
		clean = append(clean, must(decoder.Decode(payload))...)
	}
	for name, c := range map[string]struct {
		order              []int
		concealed, dropped int64
	}{
		"in order":  {order: []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}},
		"swapped":   {order: []int{0, 2, 1, 5, 4, 3, 6, 7, 8, 9}},
		"duplicate": {order: []int{0, 1, 1, 3, 3, 2, 4, 5, 6, 7, 8, 9}, dropped: 2},
		"lost":      {order: []int{0, 1, 2, 5, 6, 7, 8, 9}, concealed: 2},
		"too late":  {order: []int{0, 1, 2, 4, 5, 6, 7, 8, 3, 9}, concealed: 1, dropped: 1},
	} {
		withRig(t, pcm24, func(t *testing.T, r rig) {
			r.sendRTP(payloads, c.order...)
			got, stats := r.heard(), r.Stats()
			if len(got) != len(clean) || stats.Concealed != c.concealed || stats.Dropped != c.dropped {
				t.Fatalf("%s: %d samples, %+v", name, len(got), stats)
			}
			if (c.concealed == 0 && !slices.Equal(got, clean)) || Level(got[3*480:4*480]) < 1000 {
				t.Errorf("%s: the sound is wrong", name)
			}
		})
	}
}

func TestEmptyPayloadsAndNewNumbersCostNoSound(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		sound := packets(tone(440, FrameTime, testRate), 0)[0]
		for _, p := range []packet{
			{sequence: 5000, payload: sound}, {sequence: 5001}, {sequence: 5002, timestamp: 960, payload: sound},
			{sequence: 7, timestamp: 123456, payload: sound},
		} {
			r.mic.receiveRTP(time.Now(), p)
		}
		if got := len(r.heard()); got != 3*480 || r.Stats().Concealed != 0 {
			t.Errorf("%d samples, %+v", got, r.Stats())
		}
	})
}

func TestLossyLinkDoesNotAllocate(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		r.Listen(testRate, func([]int16) {})
		payloads, i := slices.Repeat(packets(tone(440, FrameTime, testRate), 10), 400), 0
		if n := testing.AllocsPerRun(50, func() {
			r.sendRTP(payloads, i, i+3, i+2, i+4, i+5)
			time.Sleep(FrameTime)
			i += 6
		}); n > 0 || r.Stats().Concealed < 50 {
			t.Errorf("%v allocations, %+v", n, r.Stats())
		}
	})
}

// room returns what a microphone picks up: the echo of played, and speech from a time on.
func room(played []int16, echoDB float64, delay time.Duration, speech []int16, from time.Duration) []int16 {
	mic := appendSilence(slices.Concat(make([]int16, Samples(delay, testRate)), scaled(played, echoDB)), testRate)
	for i, s := range speech {
		mic[Samples(from, testRate)+i] += s
	}
	return mic
}

func TestF14_EchoNeverReachesTheProvider(t *testing.T) {
	for _, greeting := range [][]int16{scaled(babble(220, 8*time.Second), 10), tone(440, 3*time.Second, testRate)} {
		for _, delay := range []time.Duration{30 * ms, 120 * ms, 350 * ms} {
			withRig(t, pcm24, func(t *testing.T, r rig) {
				start := time.Now()
				for range 2 {
					r.say(greeting, testRate)
					r.speak(room(greeting, -25, delay, nil, 0))
				}
				if peak := slices.Max(r.heard()); peak > 0 {
					t.Errorf("echo after %v got through, at up to %d", delay, peak)
				}
				r.checkRealTime(t, start)
			})
		}
	}
}

func TestF14_RoomNoiseDoesNotOpenTheGuard(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		greeting, hum := scaled(babble(220, 3*time.Second), 10), scaled(tone(100, 4*time.Second, testRate), -32)
		r.speak(hum)
		r.say(greeting, testRate)
		r.speak(room(greeting, -25, 120*ms, hum, 0))
		if peak := slices.Max(r.heard()); peak > slices.Max(hum) {
			t.Errorf("echo got through, at up to %d", peak)
		}
	})
}

func TestF14_SpeechOverTheAssistantPassesWhole(t *testing.T) {
	for _, c := range []struct {
		echoDB, speechDB float64
		from             time.Duration
	}{
		{-25, 0, 0}, {-25, 0, 1500 * ms}, {-25, -14, 300 * ms}, {-25, -14, 1500 * ms},
		{-70, -14, 300 * ms}, {-70, -28, 1500 * ms}, // a browser that cancels echo lets a whisper through
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			withRig(t, pcm24, func(t *testing.T, r rig) {
				played, speech := babble(220, 5*time.Second), scaled(babble(330, 3*time.Second), c.speechDB)
				mic := room(played, c.echoDB, 120*ms, speech, c.from)
				r.say(played, testRate)
				r.speak(mic)
				r.Listen(0, nil)
				at := Samples(c.from, testRate)
				if got := r.heard(); len(got) != len(mic) || !slices.Equal(got[at:][:len(speech)], mic[at:][:len(speech)]) {
					t.Errorf("the speech was changed (%d samples of %d)", len(got), len(mic))
				}
			})
		})
	}
}

func TestLoudSpeechBothWaysIsNeitherChangedNorDelayed(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		speech := tone(300, 3*time.Second, testRate)
		r.say(tone(440, 4*time.Second, testRate), testRate)
		if r.speak(speech); !slices.Equal(r.heard(), speech) {
			t.Error("it was")
		}
	})
}
