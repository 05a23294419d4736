package media

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"time"
)

const (
	// echoTail is the longest round trip from our speech to its echo.
	echoTail = 600 * time.Millisecond
	// loudestEcho is -18 dB: anything nearer to what was played is the learner.
	loudestEcho = 1.0 / 8
	// margin is how far speech must stand above the measured echo and noise.
	margin = 3
	// The room's noise counts as between these levels (-70 and -50 dBFS). Sound
	// played below the higher has no echo that matters.
	leastNoise, mostNoise = 10, 100
	// speechHold keeps the guard open through the soft parts of speech, and
	// onsetHold is how much of a soft beginning it can give back.
	speechHold = 500 * time.Millisecond
	onsetHold  = 200 * time.Millisecond
	// The echo is measured over each trialTime of playing.
	trialTime = time.Second
)

// playedLevels remembers how loud the last frames sent were.
type playedLevels struct {
	mu     sync.Mutex
	next   int
	frames [echoTail/FrameTime + 2]struct {
		at    time.Time
		level float64
	}
}

func (p *playedLevels) add(now time.Time, level float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frames[p.next].at, p.frames[p.next].level = now, level
	p.next = (p.next + 1) % len(p.frames)
}

// loudest returns the level of the loudest frame that may still be echoing.
func (p *playedLevels) loudest(now time.Time) (level float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	since := now.Add(-echoTail)
	for i := range p.frames {
		if f := &p.frames[i]; f.level > level && f.at.After(since) {
			level = f.level
		}
	}
	return level
}

// echoGuard silences microphone sound that is far below what was just played.
// Speech passes with no delay. Doubtful sound is held briefly, and let through
// if speech follows, so the output has the input's length and order.
type echoGuard struct {
	played *playedLevels

	noise float64       // the room's level; zero until measured
	power float64       // of the last frame's worth of input
	open  time.Duration // what is left of speechHold
	held  []int16
	out   []int16

	// A client that cancels its own echo shows it: the microphone stays quiet
	// while we play. The guard then asks less of speech.
	trial             time.Duration
	trialIn, trialOut float64   // peak levels
	couplings         []float64 // trialIn/trialOut of the last few trials
}

// filter returns the sound to pass on, which is valid until the next call.
func (g *echoGuard) filter(now time.Time, pcm []int16, rate int) []int16 {
	played := g.played.loudest(now)
	g.out = g.out[:0]
	for piece := range slices.Chunk(pcm, Samples(FrameTime, rate)) {
		length := Duration(len(piece), rate)
		level := g.measure(piece, length)
		g.open = max(0, g.open-length)
		if level > max(margin*g.noise, played*g.threshold()) {
			g.open = speechHold
		}
		if played > mostNoise {
			g.learn(level, played, length)
		}
		if g.open > 0 || played <= mostNoise {
			g.out, g.held = append(append(g.out, g.held...), piece...), g.held[:0]
			continue
		}
		g.held = append(g.held, piece...)
		if stale := len(g.held) - Samples(onsetHold, rate); stale > 0 {
			g.out, g.held = appendSilence(g.out, stale), slices.Delete(g.held, 0, stale)
		}
	}
	return g.out
}

// measure returns the level over about one frame, however short the piece. The
// noise estimate falls to it at once, and creeps up.
func (g *echoGuard) measure(piece []int16, length time.Duration) float64 {
	const creep = 0.02 // a frame
	level, frames := Level(piece), float64(length)/float64(FrameTime)
	g.power += (level*level - g.power) * frames
	level = math.Sqrt(g.power)
	g.noise = max(leastNoise, min(level, cmp.Or(g.noise, mostNoise)*(1+creep*frames), mostNoise))
	return level
}

// threshold is the share of the played level above which sound is speech. It
// goes by the quietest trial, since the learner may have spoken in the others.
func (g *echoGuard) threshold() float64 {
	if len(g.couplings) == 0 {
		return loudestEcho
	}
	return min(loudestEcho, margin*slices.Min(g.couplings))
}

func (g *echoGuard) learn(level, played float64, length time.Duration) {
	const trialsKept = 5
	g.trialIn, g.trialOut = max(g.trialIn, level), max(g.trialOut, played)
	if g.trial += length; g.trial < trialTime {
		return
	}
	if len(g.couplings) == trialsKept {
		g.couplings = slices.Delete(g.couplings, 0, 1)
	}
	g.couplings = append(g.couplings, g.trialIn/g.trialOut)
	g.trial, g.trialIn, g.trialOut = 0, 0, 0
}

// drop discards the held sound and returns how many samples that was.
func (g *echoGuard) drop() int {
	held := len(g.held)
	g.held, g.open, g.power = g.held[:0], 0, 0
	return held
}

// forget starts the measuring again, for what may be another device.
func (g *echoGuard) forget() {
	g.couplings, g.trial, g.trialIn, g.trialOut, g.noise = g.couplings[:0], 0, 0, 0, 0
}
