package media

import "time"

// catchUp is how late a frame may be and still keep its place on the timeline.
// After a longer stall the speech resumes from the present, so that the client
// gets no flood and its delay does not grow.
const catchUp = 100 * time.Millisecond

// playout is the state of the paced way out. Stream.mu guards it.
type playout struct {
	queue     []*Utterance
	maxQueued time.Duration

	next      time.Time // when the next frame is due
	rate      int       // of ready
	ready     []int16   // the first utterance's next sound
	resampler Resampler
	// ringing means that a codec still holds the last speech's end. One silent
	// frame brings it out, and spares the client from concealing a sudden stop.
	ringing bool
}

// play sends every frame that is due before the next tick. While the client is
// away or behind, speech waits, so what counts as heard was really sent.
func (s *Stream) play(now time.Time) {
	p := &s.playout
	for len(p.queue) > 0 {
		u := p.queue[0]
		if u.ended && u.progress.Heard == u.progress.Total {
			u.finish()
			continue
		}
		if !s.due(now) {
			return
		}
		rate, coded := s.current.format(u.rate)
		if !p.prepare(u, rate) {
			return
		}
		patience := catchUp
		if !u.progress.Started {
			u.progress.Started, patience = true, FrameTime
			s.signal()
		}
		length := s.sendReady(now, patience)
		u.progress.Heard = min(u.progress.Heard+length, u.progress.Total)
		if u.ended && u.sound.empty() && len(p.ready) == 0 && p.resampler.idle() {
			u.progress.Heard = u.progress.Total
		}
		p.ringing = coded
	}
	if p.ringing && s.due(now) {
		p.ringing = false
		if rate, coded := s.current.format(p.rate); coded && rate == p.rate {
			p.pad()
			s.sendReady(now, catchUp)
		}
	}
}

func (s *Stream) due(now time.Time) bool {
	return s.current != nil && s.playout.next.Sub(now) < FrameTime && !s.current.congested()
}

// prepare reports whether it could make a whole frame of u ready at rate.
func (p *playout) prepare(u *Utterance, rate int) bool {
	if u.written == 0 {
		return false
	}
	if p.rate != rate {
		p.rate, p.ready = rate, p.ready[:0]
	}
	p.resampler.tune(u.rate, rate)
	size := Samples(FrameTime, rate)
	for len(p.ready) < size && !u.sound.empty() {
		pcm := u.sound.peek((size-len(p.ready))*u.rate/rate + 1)
		p.ready = p.resampler.Append(p.ready, pcm)
		u.sound.discard(len(pcm))
	}
	if len(p.ready) < size && u.ended {
		p.ready = p.resampler.Flush(p.ready)
		p.pad()
	}
	return len(p.ready) >= size
}

func (p *playout) pad() {
	p.ready = appendSilence(p.ready, max(0, Samples(FrameTime, p.rate)-len(p.ready)))
}

// sendReady sends one frame and returns its length. If it is later than
// patience allows, the timeline jumps to now.
func (s *Stream) sendReady(now time.Time, patience time.Duration) time.Duration {
	p := &s.playout
	f := frame{pcm: p.ready[:Samples(FrameTime, p.rate)], rate: p.rate, at: p.next}
	if now.Sub(f.at) > patience {
		f.at, f.resumes = now, true
	}
	s.count(s.current.send(f))
	s.played.add(now, Level(f.pcm))
	length := Duration(len(f.pcm), f.rate)
	p.next = f.at.Add(length)
	p.ready = p.ready[:copy(p.ready, p.ready[len(f.pcm):])]
	return length
}
