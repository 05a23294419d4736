package media

import (
	"math"
	"slices"
	"time"
)

const (
	speechOnset   = 60 * time.Millisecond
	speechLeadIn  = 300 * time.Millisecond
	speechHangs   = 600 * time.Millisecond
	speechLongest = 30 * time.Second

	// Speech is three times as loud as the background (10 dB), within these levels.
	overBackground = 3
	quietestSpeech = 90   // -51 dBFS: anything less is never speech
	certainSpeech  = 1000 // -30 dBFS: anything more always is, however steady
	// Speech that has begun goes on at this share of the level that began it.
	speechHolds = 0.6

	// The background is the quietest frame of the last few blocks: about two
	// seconds, in which any talker pauses.
	backgroundBlocks = 4
	blockFrames      = 25
)

// Endpointer cuts a stream of sound into utterances by loudness, measured against
// the background, so that it suits both a quiet microphone and a noisy room.
type Endpointer struct {
	rate       int
	sound      []int16 // the utterance, or what may lead into one
	partial    int     // samples at the end of sound that do not yet fill a frame
	speaking   bool
	run        time.Duration // of frames that disagree with speaking
	background background
}

// NewEndpointer listens to sound at rate.
func NewEndpointer(rate int) *Endpointer { return &Endpointer{rate: rate} }

// Write takes the next sound, in pieces of any size. It calls started when
// speech begins, and ended with the utterance, which the callee may keep.
func (e *Endpointer) Write(pcm []int16, started func(), ended func(Clip)) {
	frame, leadIn := Samples(FrameTime, e.rate), Samples(speechLeadIn, e.rate)
	for len(pcm) > 0 {
		n := min(frame-e.partial, len(pcm))
		e.sound, pcm = append(e.sound, pcm[:n]...), pcm[n:]
		if e.partial = (e.partial + n) % frame; e.partial > 0 {
			return
		}
		if e.run += FrameTime; e.loud(Level(e.sound[len(e.sound)-frame:])) == e.speaking {
			e.run = 0
		}
		switch {
		case !e.speaking && e.run >= speechOnset:
			e.speaking, e.run = true, 0
			e.keep(leadIn)
			started()
		case e.speaking && (e.run >= speechHangs || Duration(len(e.sound), e.rate) >= speechLongest):
			utterance := Clip{Rate: e.rate, PCM: e.sound}
			e.sound, e.speaking, e.run = nil, false, 0
			ended(utterance)
		case !e.speaking && len(e.sound) >= 2*leadIn:
			e.keep(leadIn)
		}
	}
}

// keep drops all but the newest samples.
func (e *Endpointer) keep(samples int) {
	e.sound = e.sound[:copy(e.sound, e.sound[max(0, len(e.sound)-samples):])]
}

func (e *Endpointer) loud(level float64) bool {
	threshold := overBackground * e.background.measure(level)
	if e.speaking {
		threshold *= speechHolds
	}
	return level > min(max(threshold, quietestSpeech), certainSpeech)
}

type background struct {
	quietest [backgroundBlocks]float64 // of each block
	frames   int
	live     bool // the frame before had sound in it
}

// measure takes a frame's level and returns the background's. Digital silence is
// a paused microphone and says nothing about the room; nor does the frame that
// follows it, which may be partly silent.
func (b *background) measure(level float64) float64 {
	wasLive := b.live
	if b.live = level >= 1; b.live && wasLive {
		block := &b.quietest[b.frames/blockFrames%backgroundBlocks]
		if b.frames%blockFrames == 0 || level < *block {
			*block = level
		}
		b.frames++
	}
	if b.frames == 0 {
		return math.Inf(1)
	}
	return slices.Min(b.quietest[:min(1+(b.frames-1)/blockFrames, backgroundBlocks)])
}
