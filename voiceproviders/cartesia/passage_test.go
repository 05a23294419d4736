package cartesia

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

type transcript struct{ strings.Builder }

func (*transcript) Audio(int, []int16) {}

func (t *transcript) Said(text string, endsAt time.Duration) { fmt.Fprintf(t, "%s@%v|", text, endsAt) }

func TestTheTranscriptIsOurTextWhateverSonicCallsTheWords(t *testing.T) {
	var out transcript
	p := passage{out: &out, unsaid: " It costs $5, okay? Yes", elapsed: time.Second}
	p.begin()
	p.time([]string{"It", "five", "okay", "no end"}, []float64{0.5, 1, 1.5})
	p.sound(make([]int16, outputRate))
	if got := out.String(); got != " It@1.5s|" {
		t.Errorf("words came ahead of their sound: %s", got)
	}
	p.sound(make([]int16, outputRate))
	if p.finish(); out.String() != " It@1.5s| costs $5, okay?@2.5s| Yes@3s|" {
		t.Errorf("got %s", &out)
	}
}
