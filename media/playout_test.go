package media

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/rtp"
	"github.com/pion/webrtc/v4"
)

func TestBurstIsPacedPaddedAndStartsAtOnce(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		speech, start := tone(440, 1010*ms, testRate), time.Now()
		u := r.say(speech, testRate)
		time.Sleep(2 * time.Second)
		if !slices.Equal(r.sentPCM(), appendSilence(speech, 240)) {
			t.Error("what was sent is not the speech, padded to a frame")
		}
		for i, at := range r.times {
			if early := time.Duration(i)*FrameTime - at.Sub(start); early < 0 || early >= FrameTime {
				t.Fatalf("frame %d left %v early", i, early)
			}
		}
		if got := u.Progress(); got != (Progress{Heard: 1010 * ms, Total: 1010 * ms, Started: true, Done: true}) {
			t.Errorf("%+v", got)
		}
	})
}

func TestSpeechWrittenInRealTimeIsNotDelayed(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		u := r.Say(testRate)
		for i := range 20 {
			_ = u.Write(tone(440, FrameTime, testRate))
			if len(r.sent()) != i+1 {
				t.Fatalf("frame %d waited", i)
			}
			time.Sleep(FrameTime)
		}
	})
}

func TestFlushKnowsWhatWasHeard(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		first, second := r.say(tone(440, 20*time.Second, testRate), testRate), r.say(tone(440, time.Second, testRate), testRate)
		time.Sleep(4 * time.Second)
		r.Flush()
		_ = first.Write(tone(440, time.Second, testRate))
		time.Sleep(time.Second)
		got := first.Progress()
		if !got.Cut || !got.Done || !within(got.Heard, 4*time.Second, FrameTime) || got.Heard != Duration(len(r.sentPCM()), testRate) {
			t.Errorf("%+v, with %d frames sent", got, len(r.sent()))
		}
		if got := second.Progress(); got != (Progress{Total: time.Second, Done: true, Cut: true}) {
			t.Errorf("%+v", got)
		}
	})
}

func TestOpenUtteranceHoldsTheQueue(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		open := r.Say(testRate)
		_ = open.Write(tone(440, 100*ms, testRate))
		cut, last := r.say(tone(440, 100*ms, testRate), testRate), r.say(tone(440, 100*ms, testRate), testRate)
		time.Sleep(time.Second)
		<-r.Changed()
		if open.Progress().Done || cut.Progress().Started {
			t.Fatal("the queue moved on")
		}
		cut.Cut()
		open.End()
		<-r.Changed()
		time.Sleep(time.Second)
		if open.Cut(); open.Progress().Cut || !last.Progress().Done || len(r.sent()) != 10 {
			t.Errorf("%+v, %+v, %d frames", open.Progress(), last.Progress(), len(r.sent()))
		}
	})
}

func TestSpeechWaitsForAClientThatIsAwayOrBehind(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		speech := tone(440, time.Second, testRate)
		u := r.say(speech, testRate)
		for _, away := range []func(bool){r.jam, func(gone bool) {
			if r.socket.Close(); !gone {
				must(r.AttachSocket(r.recorder, pcm24))
			}
		}} {
			away(true)
			before := u.Progress()
			time.Sleep(3 * time.Second)
			away(false)
			time.Sleep(200 * ms)
			if gained := u.Progress().Heard - before.Heard; !within(gained, 200*ms, FrameTime) {
				t.Errorf("%v was heard in the 200 ms after coming back", gained)
			}
		}
		time.Sleep(time.Second)
		if !slices.Equal(r.sentPCM(), speech) {
			t.Error("speech was lost")
		}
	})
}

func TestQueueIsBounded(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		r.SetMaxQueued(3 * time.Second)
		r.say(tone(440, 2*time.Second, 16000), 16000)
		u, more := r.Say(testRate), tone(440, 2*time.Second, testRate)
		if err := u.Write(more); !errors.Is(err, ErrQueueFull) {
			t.Errorf("got %v", err)
		}
		time.Sleep(time.Second)
		if err := u.Write(more); err != nil {
			t.Errorf("after a second of playing: %v", err)
		}
		if r.Say(0).Write(more) == nil {
			t.Error("a rate of zero was taken")
		}
	})
}

func TestPitchAndLengthSurviveEveryFormat(t *testing.T) {
	for _, f := range []Format{{"pcm", 8000}, {"pcm", 11025}, {"pcm", 44100}, {"pcm", 48000}, {"opus", 0}} {
		withRig(t, f, func(t *testing.T, r rig) {
			r.say(tone(440, 500*ms, 22050), 22050)
			last := r.say(tone(440, 500*ms, 16000), 16000)
			time.Sleep(1100 * ms)
			var got Clip
			if f.Codec == "opus" {
				decoder := must(NewDecoder(testRate))
				for _, packet := range r.sent() {
					got = Clip{testRate, append(got.PCM, must(decoder.Decode(packet))...)}
				}
			} else {
				got = Clip{f.Rate, r.sentPCM()}
			}
			for half := range slices.Chunk(got.PCM[:got.Rate/2*2], got.Rate/2) {
				if s := share(half[got.Rate/20:], 440, got.Rate); s < 0.95 {
					t.Errorf("%v: %.3f of the power is at the tone", f, s)
				}
			}
			if !within(got.Duration(), 1020*ms, FrameTime) || !last.Progress().Done {
				t.Errorf("%v: lasted %v", f, got.Duration())
			}
		})
	}
}

func TestBadFormatsAndFramesAreNamed(t *testing.T) {
	withRig(t, pcm24, func(t *testing.T, r rig) {
		attach := func(f Format) error { _, err := r.AttachSocket(r.recorder, f); return err }
		check := func(err error, want string) {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		check(attach(Format{"mp3", 24000}), `not "mp3"`)
		check(attach(Format{"pcm", 96000}), "8000 to 48000")
		check(r.socket.Receive(make([]byte, 961)), "odd length")
		check(r.socket.Receive(make([]byte, 100000)), "at most 1s")
		check(must(r.AttachSocket(r.recorder, Format{Codec: "opus"})).Receive([]byte{0xFF, 0xFF}), "not an Opus packet")
		r.Close()
		check(attach(pcm24), "ended")
	})
}

// stampTrack keeps what a browser would see of each packet.
type stampTrack struct {
	webrtc.TrackLocal
	write func(*rtp.Packet)
}

func (s stampTrack) WriteRTP(p *rtp.Packet) error { s.write(p); return nil }

// uncodedPeer skips the encoder, which an hour of sound would make slow.
type uncodedPeer struct{ *peer }

func (p uncodedPeer) send(f frame) error { return p.audio.send(nil, f.at, f.resumes) }
func (p uncodedPeer) close()             {}

func TestF13_RTPTimeKeepsUpForAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const rate = 8000
		s, start := newStream(t), time.Now()
		s.clock.Close() // the test ticks, so that it can stall
		var previous rtp.Header
		var worst time.Duration
		markers, sender := 0, new(rtpSender)
		*sender = *newRTPSender(stampTrack{write: func(p *rtp.Packet) {
			worst = max(worst, (time.Since(start) - Duration(int(p.Timestamp-sender.origin), opusClock)).Abs())
			if p.Marker {
				markers++
			} else if p.Timestamp-previous.Timestamp != 960 || p.SequenceNumber-previous.SequenceNumber != 1 {
				t.Fatalf("%v follows %v with no marker", p.Header, previous)
			}
			previous = p.Header
		}})
		transport := uncodedPeer{&peer{audio: sender}}
		_ = s.begin(transport)
		s.attach(transport)
		run := func(d time.Duration) {
			for range d / FrameTime {
				time.Sleep(FrameTime)
				s.tick(time.Now())
			}
		}
		speech, turns := tone(440, 5*time.Second, rate), 0
		for ; time.Since(start) < time.Hour; turns++ {
			u := rig{Stream: s}.say(speech, rate)
			if run(time.Second); turns == 100 {
				time.Sleep(2 * time.Second)
			}
			if run(4100 * ms); !u.Progress().Done {
				t.Fatalf("turn %d: %+v", turns, u.Progress())
			}
			if time.Sleep(9903 * ms); turns%40 == 0 {
				time.Sleep(45 * time.Second)
			}
		}
		if worst > FrameTime || markers != turns+1 {
			t.Errorf("RTP time was up to %v off; %d markers in %d turns and a stall", worst, markers, turns)
		}
	})
}

type discardWriter struct{}

func (discardWriter) SendBinary([]byte) error { return nil }
func (discardWriter) Congested() bool         { return false }

func TestNoAllocationPerFrame(t *testing.T) {
	sound := tone(440, FrameTime, testRate)
	for f, message := range map[Format][]byte{
		pcm24:          AppendBytes(nil, sound),
		{"pcm", 44100}: AppendBytes(nil, scaled(tone(440, FrameTime, 44100), -40)), // resampled, and held as echo
		{"opus", 0}:    packets(sound, 0)[0],
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStream(t)
			socket, u := must(s.AttachSocket(discardWriter{}, f)), s.Say(testRate)
			text, pcm := make([]byte, 0, 4096), make([]int16, 0, 1024)
			s.Listen(testRate, func(heard []int16) { pcm = must(AppendFromBase64(pcm[:0], AppendBase64(text, heard))) })
			step := func() {
				_ = u.Write(sound)
				_ = socket.Receive(message)
				time.Sleep(FrameTime)
			}
			if n := testing.AllocsPerRun(200, step); n > 0 || s.Stats().FramesOut < 200 || s.Stats().Dropped > 0 {
				t.Errorf("%v: %v allocations a frame, %+v", f, n, s.Stats())
			}
		})
	}
}

func TestClockServesManyStreamsAndRestsWithNone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // it would fail on a goroutine left behind
		clock, r := NewClock(), &recorder{}
		var streams []*Stream
		for range laneSize + 5 {
			s := NewStream(clock)
			s.Listen(8000, r.hear)
			streams = append(streams, s)
		}
		time.Sleep(101 * ms)
		for _, s := range streams {
			s.Close()
		}
		if got, want := len(r.heard()), len(streams)*800; got != want {
			t.Errorf("%d samples, want %d", got, want)
		}
	})
}
