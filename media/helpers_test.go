package media

import (
	"math"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"
)

const (
	testRate = 24000
	ms       = time.Millisecond
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func tone(hz float64, d time.Duration, rate int) []int16 {
	pcm := make([]int16, Samples(d, rate))
	for i := range pcm {
		pcm[i] = int16(8000 * math.Sin(2*math.Pi*hz*float64(i)/float64(rate)))
	}
	return pcm
}

// babble is like speech in what matters to levels: syllables that swell and
// fade, some weaker than others.
func babble(hz float64, d time.Duration) []int16 {
	pcm := tone(hz, d, testRate)
	for i := range pcm {
		syllable := float64(i) / testRate * 4
		pcm[i] = int16(float64(pcm[i]) * math.Pow(math.Sin(math.Pi*syllable), 2) * [...]float64{1, 0.3, 0.8, 0.5}[int(syllable)%4])
	}
	return pcm
}

func scaled(pcm []int16, decibels float64) []int16 {
	out := make([]int16, len(pcm))
	for i, s := range pcm {
		out[i] = int16(float64(s) * math.Pow(10, decibels/20))
	}
	return out
}

// share is the part of pcm's power that lies at hz.
func share(pcm []int16, hz float64, rate int) float64 {
	var re, im float64
	for i, s := range pcm {
		sin, cos := math.Sincos(2 * math.Pi * hz * float64(i) / float64(rate))
		re, im = re+float64(s)*cos, im+float64(s)*sin
	}
	return 2 * (re*re + im*im) / math.Pow(float64(len(pcm))*Level(pcm), 2)
}

func within(got, want, tolerance time.Duration) bool { return (got - want).Abs() <= tolerance }

// recorder is a microphone's sink and a socket's writer.
type recorder struct {
	mu       sync.Mutex
	pcm      []int16
	messages [][]byte
	times    []time.Time
	jammed   bool
}

func (r *recorder) hear(pcm []int16) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pcm = append(r.pcm, pcm...)
}

func (r *recorder) heard() []int16 {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.pcm)
}

func (r *recorder) SendBinary(p []byte) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages, r.times = append(r.messages, slices.Clone(p)), append(r.times, time.Now())
	return nil
}

func (r *recorder) sent() [][]byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.messages)
}

func (r *recorder) sentPCM() []int16 { return must(AppendSamples(nil, slices.Concat(r.sent()...))) }

func (r *recorder) Congested() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.jammed
}

func (r *recorder) jam(on bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.jammed = on
}

// rig is a stream on a socket, with both directions recorded.
type rig struct {
	*Stream
	*recorder
	socket *SocketTransport
}

func newStream(t *testing.T) *Stream {
	clock := NewClock()
	s := NewStream(clock)
	t.Cleanup(func() { s.Close(); clock.Close() })
	return s
}

func withRig(t *testing.T, f Format, test func(t *testing.T, r rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := rig{Stream: newStream(t), recorder: &recorder{}}
		r.socket = must(r.AttachSocket(r.recorder, f))
		r.Listen(testRate, r.hear)
		time.Sleep(7 * ms) // off the clock's beat
		test(t, r)
	})
}

var pcm24 = Format{Codec: "pcm", Rate: testRate}

func (r rig) say(pcm []int16, rate int) *Utterance {
	u := r.Say(rate)
	if err := u.Write(pcm); err != nil {
		panic(err)
	}
	u.End()
	return u
}

// speak sends pcm from the client in real time.
func (r rig) speak(pcm []int16) {
	for frame := range slices.Chunk(pcm, Samples(FrameTime, r.socket.rate)) {
		if err := r.socket.Receive(AppendBytes(nil, frame)); err != nil {
			panic(err)
		}
		time.Sleep(FrameTime)
	}
}

// contains reports whether part appears in pcm sample for sample.
func contains(pcm, part []int16) bool {
	for at := range len(pcm) - len(part) + 1 {
		if slices.Equal(pcm[at:at+len(part)], part) {
			return true
		}
	}
	return false
}
