package cartesia

import (
	"strings"
	"time"
	"unicode"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
)

// passage follows a piece of text as it is spoken. Sonic's word times only mark
// places in it, so the transcript is our text whatever Sonic makes of the words.
type passage struct {
	out     cascade.Output
	unsaid  string
	elapsed time.Duration // of the whole reply's sound so far
	start   time.Duration // of the current generation, from which Sonic counts
	said    time.Duration // where the words reported so far end
	timed   []timedWord   // those whose sound has yet to come
}

type timedWord struct {
	word string
	end  time.Duration
}

// begin starts a generation, unless no word is left: Sonic refuses bare punctuation.
func (p *passage) begin() bool {
	p.start, p.timed = p.elapsed, nil
	if !strings.ContainsFunc(p.unsaid, inWord) {
		p.finish()
	}
	return p.unsaid != ""
}

func (p *passage) sound(pcm []int16) {
	p.out.Audio(outputRate, pcm)
	p.elapsed += media.Duration(len(pcm), outputRate)
	p.catchUp(false)
}

func (p *passage) time(words []string, ends []float64) {
	for i := 0; i < min(len(words), len(ends)) && len(p.timed) < len(p.unsaid); i++ {
		p.timed = append(p.timed, timedWord{words[i], p.start + time.Duration(ends[i]*float64(time.Second))})
	}
	p.catchUp(false)
}

func (p *passage) finish() {
	p.catchUp(true)
	p.say(len(p.unsaid), p.elapsed)
}

// catchUp reports the words whose sound has arrived, or all of them.
func (p *passage) catchUp(all bool) {
	const reach = 40 // bytes that Sonic may skip; further on, a match is another use of the word
	for ; len(p.timed) > 0 && (all || p.timed[0].end <= p.elapsed); p.timed = p.timed[1:] {
		word := strings.TrimFunc(p.timed[0].word, func(r rune) bool { return !inWord(r) })
		if at := strings.Index(p.unsaid, word); word != "" && at >= 0 && at <= reach {
			rest := strings.TrimLeftFunc(p.unsaid[at+len(word):], unicode.IsPunct)
			p.say(len(p.unsaid)-len(rest), min(p.timed[0].end, p.elapsed))
		}
	}
}

func (p *passage) say(n int, endsAt time.Duration) {
	p.said = max(p.said, p.start, endsAt) // the times are Sonic's, and may run backwards
	p.out.Said(p.unsaid[:n], p.said)
	p.unsaid = p.unsaid[n:]
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }
