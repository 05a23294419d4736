package offline

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
)

// longestCommand is where an utterance is refused unheard, to bound the work.
const longestCommand = 20 * time.Second

// recognize decodes an utterance twice. The grammar forces any sound into one of
// its sentences, so its answer counts only if the bigram model, which may use
// the same words and some others in any order, hears nearly the same.
func (p programs) recognize(ctx context.Context, g *grammar, utterance media.Clip) (string, error) {
	if utterance.Duration() > longestCommand {
		return "", cascade.ErrUnclear
	}
	sound := media.AppendBytes(nil, utterance.PCM)
	var strict, loose []string
	decoding, ctx := errgroup.WithContext(ctx)
	decoding.Go(func() (err error) {
		strict, err = p.decode(ctx, g, sound, "-fsg", g.machine, "-bestpath", "no")
		return err
	})
	decoding.Go(func() (err error) {
		loose, err = p.decode(ctx, g, sound, "-lm", g.bigrams)
		return err
	})
	if err := decoding.Wait(); err != nil {
		return "", err
	}
	switch {
	case len(strict) == 0 && len(loose) == 0:
		return "", nil
	case agree(strict, g.respell(loose, strict)):
		return strings.Join(strict, " "), nil
	default:
		return "", cascade.ErrUnclear
	}
}

func (p programs) decode(ctx context.Context, g *grammar, sound []byte, kind string, model []byte, args ...string) ([]string, error) {
	inputs := map[string][]byte{"sound.raw": sound, "list": []byte("sound\n"), "words": g.dictionary, "model": model}
	out, err := p.run(ctx, inputs, recognizer, append(args, kind, "model", "-hmm", p.acoustics(), "-dict", "words",
		"-adcin", "yes", "-cepdir", ".", "-cepext", ".raw", "-ctl", "list", "-hyp", "out")...)
	words, _, _ := strings.Cut(string(out), "(") // "list my notes (sound -3180)"
	return strings.Fields(words), err
}

// respell takes each word for one in like that sounds the same: "to" for "two".
func (g *grammar) respell(words, like []string) []string {
	for i, word := range words {
		if j := slices.IndexFunc(like, func(other string) bool { return g.sounds[other] == g.sounds[word] }); j >= 0 && !slices.Contains(like, word) {
			words[i] = like[j]
		}
	}
	return words
}

// minorWords are often swallowed, and never tell one value from another.
var minorWords = strings.Fields("a an the my i is on at to in of for about please")

// agree allows a quarter of the words to differ, but none that carries meaning:
// a different day, or a "don't", must not become a command.
func agree(strict, loose []string) bool {
	for _, word := range strict {
		if !slices.Contains(loose, word) && !slices.Contains(minorWords, word) {
			return false
		}
	}
	for _, word := range negations {
		if slices.Contains(loose, word) && !slices.Contains(strict, word) {
			return false
		}
	}
	return len(strict) > 0 && 4*WordDistance(strict, loose) <= len(strict)
}

// WordDistance counts the words to add, drop or change to turn a into b.
func WordDistance(a, b []string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		diagonal := row[0]
		row[0] = i + 1
		for j := range b {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
