package media

import (
	"math"
	"slices"
)

const (
	sincLobes = 16   // on each side, counted at the lower rate
	passband  = 0.92 // of the lower rate's Nyquist frequency, at the -6 dB point
	maxPhases = 512  // the usual rates need fewer; odd ones take the nearest
	// resampleBatch bounds the working memory, whatever the size of the input.
	resampleBatch = 2048
)

// Resampler converts a stream from one rate to another with a windowed-sinc
// filter. How the input is cut into pieces has no effect on the output.
type Resampler struct {
	from, to int
	fed      bool      // since the last reset
	up, down int       // output and input samples per cycle
	phases   int       // rows of filter
	taps     int       // columns of filter
	filter   []float32 // nil when the rates are equal
	input    []float32 // starts at the next output's first tap
	phase    int       // the next output's place between two inputs, in 1/up
}

// NewResampler converts between two positive rates.
func NewResampler(from, to int) *Resampler {
	if from == to {
		return &Resampler{from: from, to: to}
	}
	common := from
	for rest := to; rest != 0; {
		common, rest = rest, common%rest
	}
	scale := min(1, float64(to)/float64(from))
	half := int(math.Ceil(sincLobes / scale))
	r := &Resampler{from: from, to: to, up: to / common, down: from / common, phases: min(to/common, maxPhases), taps: 2 * half}
	r.filter = make([]float32, r.phases*r.taps)
	for i := range r.filter {
		distance := float64(i%r.taps-half+1) - float64(i/r.taps)/float64(r.phases)
		edge := math.Pi * distance / float64(half)
		blackman := 0.42 + 0.5*math.Cos(edge) + 0.08*math.Cos(2*edge)
		r.filter[i] = float32(scale * passband * sinc(scale*passband*distance) * blackman)
	}
	r.input = make([]float32, half-1)
	return r
}

func sinc(x float64) float64 {
	if x == 0 {
		return 1
	}
	return math.Sin(math.Pi*x) / (math.Pi * x)
}

// Append converts the next piece. It holds back about a millisecond, until it
// has seen what follows.
func (r *Resampler) Append(dst, pcm []int16) []int16 {
	if r.filter == nil {
		return append(dst, pcm...)
	}
	r.fed = true
	dst = slices.Grow(dst, len(pcm)*r.up/r.down+1)
	for batch := range slices.Chunk(pcm, resampleBatch) {
		for _, s := range batch {
			r.input = append(r.input, float32(s))
		}
		dst = r.convert(dst)
	}
	return dst
}

// Flush appends what was held back, and makes r ready for a new stream.
func (r *Resampler) Flush(dst []int16) []int16 {
	if r.filter == nil {
		return dst
	}
	r.input = append(r.input, make([]float32, r.taps/2)...)
	dst = r.convert(dst)
	r.reset()
	return dst
}

func (r *Resampler) reset() {
	if r.filter != nil {
		r.input, r.phase, r.fed = r.input[:r.taps/2-1], 0, false
		clear(r.input)
	}
}

// prime starts a stream with silence as long as what is held back. Whole frames
// in then give whole frames out, and the last one need not wait for the next.
func (r *Resampler) prime() {
	if !r.fed {
		r.input, r.fed = append(r.input, make([]float32, r.taps/2)...), true
	}
}

// idle reports that nothing is held back.
func (r *Resampler) idle() bool { return !r.fed }

// tune starts afresh if the rates are not those in use.
func (r *Resampler) tune(from, to int) {
	if r.from != from || r.to != to {
		*r = *NewResampler(from, to)
	}
}

//go:norace
func (r *Resampler) convert(dst []int16) []int16 {
	at := 0
	for at+r.taps <= len(r.input) {
		row := r.filter[r.phase*r.phases/r.up*r.taps:][:r.taps]
		var sum float32
		for i, s := range r.input[at:][:len(row)] {
			sum += s * row[i]
		}
		dst = append(dst, toSample(float64(sum)))
		r.phase += r.down
		at, r.phase = at+r.phase/r.up, r.phase%r.up
	}
	r.input = r.input[:copy(r.input, r.input[at:])]
	return dst
}

func toSample(v float64) int16 {
	return int16(math.RoundToEven(max(math.MinInt16, min(math.MaxInt16, v))))
}

// Resampled returns the clip at another rate. At its own rate it is not copied.
func (c Clip) Resampled(rate int) Clip {
	if rate == c.Rate || len(c.PCM) == 0 {
		return Clip{Rate: rate, PCM: c.PCM}
	}
	r := NewResampler(c.Rate, rate)
	return Clip{Rate: rate, PCM: r.Flush(r.Append(nil, c.PCM))}
}
