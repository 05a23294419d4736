// Package media carries a call's sound between the browser and the rest of the
// server. Inside the server, sound is 16-bit mono PCM.
package media

import (
	"math"
	"time"
)

// FrameTime is the length of one frame, in both directions.
const FrameTime = 20 * time.Millisecond

// Outside these rates, in Hz, a number is a mistake.
const lowestRate, highestRate = 1000, 768000

// Clip is a whole piece of sound.
type Clip struct {
	Rate int // in Hz
	PCM  []int16
}

// Duration is how long the clip plays.
func (c Clip) Duration() time.Duration { return Duration(len(c.PCM), c.Rate) }

// Samples is the number of samples in d.
func Samples(d time.Duration, rate int) int {
	return int(int64(d) * int64(rate) / int64(time.Second))
}

// Duration is how long a number of samples plays.
func Duration(samples, rate int) time.Duration {
	return time.Duration(samples) * time.Second / time.Duration(rate)
}

// Level is the root mean square of pcm, on the samples' own scale. Like the
// resampler's loop, it is spared the race detector, whose check of each sample would be most of the tests' time.
//
//go:norace
func Level(pcm []int16) float64 {
	if len(pcm) == 0 {
		return 0
	}
	var sum int64
	for _, s := range pcm {
		sum += int64(s) * int64(s)
	}
	return math.Sqrt(float64(sum) / float64(len(pcm)))
}

func appendSilence(dst []int16, samples int) []int16 {
	dst = extend(dst, samples)
	clear(dst[len(dst)-samples:])
	return dst
}
