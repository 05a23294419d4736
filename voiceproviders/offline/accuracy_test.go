package offline

import (
	"bytes"
	"errors"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/commands"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/cascade"
)

var recordings = flag.String("recordings", "", "a folder of NAME.wav and NAME.txt for BenchmarkAccuracy")

var planner = []llm.Tool{
	{Name: "list_notes", Phrases: []string{"list my notes"}},
	{Name: "list_bookings", Phrases: []string{"list my bookings"}},
	{Name: "due", Phrases: []string{"what is due"}},
	{Name: "delete_notes", Phrases: []string{"delete my notes"}},
	{Name: "note", Phrases: []string{"take a note about {topic}"}, Schema: plannerSchema},
	{Name: "email", Phrases: []string{"email my tutor about {topic}"}, Schema: plannerSchema},
	{Name: "book", Phrases: []string{"book a session on {day}", "book a session on {day} at {time}"}, Schema: plannerSchema},
	{Name: "cancel", Phrases: []string{"cancel my session on {day}"}, Schema: plannerSchema},
	{Name: "sum", Title: "get-sum", Schema: []byte(`{"properties":{"a":{"type":"number"},"b":{"type":"number"}},"required":["a","b"]}`)},
}

var plannerSchema = []byte(`{"properties":{"day":{"enum":["monday","tuesday","wednesday","thursday","friday"]},
	"time":{"enum":["9 am","noon","3 pm"]},"topic":{"type":"string","examples":["algebra","biology","the exam"]}}}`)

var (
	onTopic = []string{
		"list my notes", "list my bookings", "what is due", "delete my notes", "help", "please list my notes", "what is due please",
		"take a note about algebra", "take a note about the exam", "email my tutor about biology", "email my tutor about algebra",
		"book a session on monday", "book a session on tuesday", "book a session on thursday at noon", "book a session on friday at three pm",
		"cancel my session on wednesday", "cancel my session on friday", "get sum two three", "get sum seven twelve",
		"list my notes and what is due",
	}
	offTopic = []string{
		"what is the capital of france", "tell me a joke", "how is the weather today", "i would like a pizza", "play some music",
		"my dog ate my homework", "hello there", "thank you very much", "can you explain photosynthesis", "good morning",
		"who won the game last night", "turn off the lights", "i am not sure", "where is the library", "yes",
	}
	// nearMisses are a word or two from a command.
	nearMisses = []string{
		"don't delete my notes", "do not book a session on monday", "delete my photos", "book a session on saturday", "book a flight on monday",
		"email my mother about biology", "take a note about history", "what is new", "cancel my session tomorrow", "i lost my notes",
	}
)

type sample struct {
	sound media.Clip
	want  string // "" if it is no command
}

// BenchmarkAccuracy reports how many utterances are recognised word for word, and
// how many are taken for a command that they are not. Of recordings, every second
// one is made a command, and the rest are off topic.
func BenchmarkAccuracy(b *testing.B) {
	for _, voice := range voices {
		b.Run(voice, func(b *testing.B) {
			speaker := &provider{programs: newPrograms(""), voice: voice}
			for name, texts := range map[string][]string{"commands": onTopic, "off-topic": offTopic, "near-misses": nearMisses} {
				var samples []sample
				for _, text := range texts {
					s := sample{sound: must(speaker.Render(b.Context(), text, "en"))}
					if name == "commands" {
						s.want = text
					}
					samples = append(samples, s)
				}
				b.Run(name, func(b *testing.B) { measure(b, planner, samples, 1, 0) })
			}
		})
	}
	if *recordings == "" {
		return
	}
	var tool llm.Tool
	var known, other []sample
	for i, path := range must(filepath.Glob(filepath.Join(*recordings, "*.wav"))) {
		sound := must(media.ReadWAV(bytes.NewReader(must(os.ReadFile(path))))).Resampled(Rate)
		text := strings.Join(commands.Words(string(must(os.ReadFile(strings.TrimSuffix(path, "wav")+"txt")))), " ")
		if i%2 == 0 {
			known, tool.Phrases = append(known, sample{sound, text}), append(tool.Phrases, text)
		} else {
			other = append(other, sample{sound: sound})
		}
	}
	b.Run("recorded/commands", func(b *testing.B) { measure(b, []llm.Tool{tool}, known, 1, 0) })
	b.Run("recorded/quiet", func(b *testing.B) { measure(b, []llm.Tool{tool}, known, 0.06, 0) })
	b.Run("recorded/noisy", func(b *testing.B) { measure(b, []llm.Tool{tool}, known, 1, 0.1) })
	b.Run("recorded/near-misses", func(b *testing.B) { measure(b, []llm.Tool{tool}, other, 1, 0) })
	b.Run("recorded/off-topic", func(b *testing.B) { measure(b, planner, other, 1, 0) })
}

// measure scales each sample by gain, adds white noise at a share of its level,
// and passes it through the endpointer and the recogniser.
func measure(b *testing.B, tools []llm.Tool, samples []sample, gain, noise float64) {
	p, random := newPrograms(""), rand.New(rand.NewPCG(1, 2))
	g := must(compile(commands.Grammar(tools), p.dictionary(), true))
	var right, wrong float64
	for b.Loop() {
		right, wrong = 0, 0
		for _, s := range samples {
			pause := make([]int16, media.Samples(time.Second, Rate))
			pcm, hiss := slices.Concat(pause, s.sound.PCM, pause), noise*media.Level(s.sound.PCM)
			for i, v := range pcm {
				pcm[i] = int16(min(max(gain*(float64(v)+hiss*random.NormFloat64()), -32768), 32767))
			}
			var heard []string
			media.NewEndpointer(Rate).Write(pcm, func() {}, func(utterance media.Clip) {
				text, err := p.recognize(b.Context(), g, utterance)
				if err != nil && !errors.Is(err, cascade.ErrUnclear) {
					b.Fatal(err)
				}
				heard = append(heard, strings.Fields(text)...)
			})
			switch text := strings.Join(heard, " "); text {
			case "":
			case s.want:
				right++
			default:
				wrong++
			}
		}
	}
	b.ReportMetric(float64(len(samples)), "utterances")
	b.ReportMetric(right, "right")
	b.ReportMetric(wrong, "wrong")
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}
