package media_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/media"
)

// stretch is some milliseconds of a tone and of noise, at these levels.
type stretch struct{ ms, tone, noise float64 }

func scene(stretches ...stretch) (pcm []int16) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, s := range stretches {
		for i := range int(s.ms * 16) {
			pcm = append(pcm, int16(s.tone*math.Sqrt2*math.Sin(float64(i)/6)+s.noise*random.NormFloat64()))
		}
	}
	return pcm
}

func TestEndpointerFindsUtterances(t *testing.T) {
	const margins = 240 + 600 // the lead-in before the speech, and the silence that ends it
	for name, test := range map[string]struct {
		sound []int16
		want  []int64 // in ms
	}{
		"a long steady tone":   {scene(stretch{1000, 0, 0}, stretch{9000, 2000, 0}, stretch{1000, 0, 0}), []int64{9000 + margins}},
		"a quiet microphone":   {scene(stretch{1000, 0, 5}, stretch{800, 120, 5}, stretch{1000, 0, 5}), []int64{800 + margins}},
		"a noisy room":         {scene(stretch{5000, 0, 500}, stretch{800, 3000, 500}, stretch{5000, 0, 500}), []int64{800 + margins}},
		"noise after a pause":  {scene(stretch{1018, 0, 0}, stretch{3000, 0, 400}, stretch{9000, 0, 0}, stretch{3000, 0, 400}), nil},
		"a fan is switched on": {scene(stretch{1000, 0, 10}, stretch{20000, 0, 400}), []int64{1520 + margins}},
		"a click":              {scene(stretch{1000, 0, 5}, stretch{40, 9000, 5}, stretch{1000, 0, 5}), nil},
		"a short pause":        {scene(stretch{1000, 0, 5}, stretch{400, 2000, 5}, stretch{400, 0, 5}, stretch{400, 2000, 5}, stretch{1000, 0, 5}), []int64{1200 + margins}},
		"no pause at all":      {scene(stretch{31000, 5000, 0}, stretch{1000, 0, 0}), []int64{30000, 1600}},
	} {
		for _, piece := range []int{77, 320, len(test.sound)} {
			var got []int64
			starts, e := 0, media.NewEndpointer(16000)
			for pcm := range slices.Chunk(test.sound, piece) {
				e.Write(pcm, func() { starts++ }, func(c media.Clip) { got = append(got, c.Duration().Milliseconds()) })
			}
			if !slices.Equal(got, test.want) || starts != len(got) {
				t.Errorf("%s, in pieces of %d: %d starts and %v, want %v", name, piece, starts, got, test.want)
			}
		}
	}
}

func TestEndpointerWaitsWithoutAllocating(t *testing.T) {
	e, room := media.NewEndpointer(16000), scene(stretch{1000, 0, 30})
	if n := testing.AllocsPerRun(10, func() { e.Write(room, nil, nil) }); n > 0 {
		t.Errorf("%v allocations a second", n)
	}
}

func BenchmarkEndpointerFrame(b *testing.B) {
	e, frame := media.NewEndpointer(16000), scene(stretch{float64(media.FrameTime / time.Millisecond), 0, 30})
	for b.Loop() {
		e.Write(frame, nil, nil)
	}
}
