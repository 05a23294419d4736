package voicetest

import (
	"math"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// Mic feeds a session frame by frame, in real time. Its methods return when the
// sound has been sent.
type Mic struct {
	Session voiceproviders.Session
	Rate    int // the provider's InputRate
}

// Play sends pcm.
func (m Mic) Play(pcm []int16) {
	for frame := range slices.Chunk(pcm, media.Samples(media.FrameTime, m.Rate)) {
		m.Session.SendAudio(frame)
		time.Sleep(media.FrameTime)
	}
}

// Speak sends a tone, which emulators take for speech.
func (m Mic) Speak(d time.Duration) { m.Play(Tone(d, m.Rate)) }

// Pause sends silence.
func (m Mic) Pause(d time.Duration) { m.Play(make([]int16, media.Samples(d, m.Rate))) }

// Turn sends one utterance and the silence that ends it.
func (m Mic) Turn() {
	m.Speak(400 * time.Millisecond)
	m.Pause(time.Second)
}

// TonePitch is the pitch of Tone, in Hz.
const TonePitch = 440

// Tone returns a steady tone.
func Tone(d time.Duration, rate int) []int16 {
	pcm := make([]int16, media.Samples(d, rate))
	for i := range pcm {
		pcm[i] = int16(8000 * math.Sin(2*math.Pi*TonePitch*float64(i)/float64(rate)))
	}
	return pcm
}

// Pitch measures a clip that is one steady tone, in Hz.
func Pitch(clip media.Clip) float64 {
	rises := 0
	for i := 1; i < len(clip.PCM); i++ {
		if clip.PCM[i-1] < 0 && clip.PCM[i] >= 0 {
			rises++
		}
	}
	return float64(rises) / clip.Duration().Seconds()
}
