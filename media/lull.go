package media

import "time"

const (
	// lullAfter is well past the silence by which providers tell that a turn has ended.
	lullAfter = 1200 * time.Millisecond
	lullPiece = 100 * time.Millisecond
)

// lull passes sound on at once, except in a long quiet, which it gathers into
// fewer messages. Nothing is lost, and the first sound of a word does not wait.
type lull struct {
	quiet time.Duration
	held  []int16
}

func (l *lull) long() bool { return l.quiet > lullAfter }

func (l *lull) pass(pcm []int16, rate int, sink func([]int16)) {
	if l.quiet += Duration(len(pcm), rate); Level(pcm) > mostNoise {
		l.quiet = 0
	}
	if !l.long() && len(l.held) == 0 {
		sink(pcm)
		return
	}
	if l.held = append(l.held, pcm...); l.quiet == 0 || len(l.held) >= Samples(lullPiece, rate) {
		l.flush(sink)
	}
}

func (l *lull) flush(sink func([]int16)) {
	if len(l.held) > 0 {
		sink(l.held)
		l.held = l.held[:0]
	}
}
