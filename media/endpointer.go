package media

import "time"

const (
	speechLevel   = 300 // about -41 dBFS
	speechOnset   = 60 * time.Millisecond
	speechLeadIn  = 300 * time.Millisecond
	speechHangs   = 600 * time.Millisecond
	speechLongest = 30 * time.Second
)

// Endpointer cuts a stream of sound into utterances by loudness.
type Endpointer struct {
	rate     int
	sound    []int16
	judged   int // samples of sound already measured
	speaking bool
	run      time.Duration // of frames that disagree with speaking
}

// NewEndpointer listens to sound at rate.
func NewEndpointer(rate int) *Endpointer { return &Endpointer{rate: rate} }

// Write takes the next sound, in pieces of any size. It calls started when
// speech begins, and ended with the utterance, which the callee may keep.
func (e *Endpointer) Write(pcm []int16, started func(), ended func(Clip)) {
	frame := Samples(FrameTime, e.rate)
	e.sound = append(e.sound, pcm...)
	for len(e.sound)-e.judged >= frame {
		loud := Level(e.sound[e.judged:e.judged+frame]) > speechLevel
		e.judged += frame
		if e.run += FrameTime; loud == e.speaking {
			e.run = 0
		}
		switch {
		case !e.speaking && e.run >= speechOnset:
			e.speaking, e.run = true, 0
			started()
		case e.speaking && (e.run >= speechHangs || Duration(e.judged, e.rate) >= speechLongest):
			utterance := e.sound[:e.judged:e.judged]
			e.sound, e.judged, e.speaking, e.run = e.sound[e.judged:], 0, false, 0
			ended(Clip{Rate: e.rate, PCM: utterance})
		case !e.speaking && e.judged > Samples(speechLeadIn, e.rate):
			e.sound = e.sound[:copy(e.sound, e.sound[frame:])]
			e.judged -= frame
		}
	}
}
