package offline

import (
	"bufio"
	"bytes"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm/commands"
)

var (
	negations = strings.Fields("don't not never")
	// decoys give other speech somewhere to go, however few the commands are.
	decoys = append(strings.Fields(`a about after all also an are as at back be because but by call can come could day did do
		for from get give go good had has have he hello her here him his how i if in is it just know last like look make me more much my
		new next no now of off okay on one only or other our out over people right say see she should so some take tell than thank that the
		their them then there these they thing think this time to today tomorrow two up us use very want was way we week well were
		what when where which who why will with work would year yes you your`), negations...)
)

// grammar is what pocketsphinx needs to listen for some sentences.
type grammar struct {
	dictionary []byte            // only the words in use, which makes start-up fast
	machine    []byte            // the sentences, as a finite-state grammar
	bigrams    []byte            // their word pairs, as an ARPA language model
	sounds     map[string]string // each word's main pronunciation
	unknown    []string          // words with no pronunciation; their sentences are left out
}

// compile makes a grammar. If chained, sentences may be joined by "and" and
// wrapped in "please".
func compile(patterns []commands.Pattern, dictionaryPath string, chained bool) (*grammar, error) {
	known := map[string]bool{}
	for _, word := range slices.Concat(decoys, []string{commands.Please, commands.And}) {
		known[word] = false
	}
	for _, pattern := range patterns {
		for _, alternative := range slices.Concat(pattern...) {
			for word := range strings.FieldsSeq(alternative) {
				known[word] = false
			}
		}
	}
	dictionary, err := lookUp(dictionaryPath, known)
	if err != nil {
		return nil, fmt.Errorf("reading the pronouncing dictionary: %w", err)
	}
	g := &grammar{dictionary: dictionary, sounds: map[string]string{}}
	for entry := range strings.Lines(string(dictionary)) {
		word, phones, _ := strings.Cut(entry, " ")
		g.sounds[word] = phones
	}
	var vocabulary []string
	for _, word := range slices.Sorted(maps.Keys(known)) {
		if known[word] {
			vocabulary = append(vocabulary, word)
		} else {
			g.unknown = append(g.unknown, word)
		}
	}

	m := machine{states: 2, shared: map[branch]int{}}
	for _, pattern := range patterns {
		m.add(pattern, known)
	}
	if chained {
		m.arcs = append(m.arcs, arc{start, start, commands.Please}, arc{final, final, commands.Please}, arc{final, start, commands.And})
	}
	g.machine, g.bigrams = m.fsg(), m.arpa(vocabulary)
	return g, nil
}

// lookUp returns the dictionary's lines for the words in known, and marks those found.
func lookUp(path string, known map[string]bool) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var entries []byte
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		line := lines.Bytes()
		word := line[:max(0, bytes.IndexAny(line, "( "))] // "read(2) R IY D" is a second way to say read
		if _, wanted := known[string(word)]; wanted {
			known[string(word)] = true
			entries = append(append(entries, line...), '\n')
		}
	}
	return entries, lines.Err()
}

const start, final = 0, 1

// machine is a word graph in which sentences share their beginnings, so that the
// search stays narrow with thousands of them.
type machine struct {
	states int
	arcs   []arc
	shared map[branch]int // where a branch leads
}

type arc struct {
	from, to int
	word     string // empty on the way to final
}

type branch struct {
	from int
	text string
}

func (m *machine) add(pattern commands.Pattern, known map[string]bool) {
	var elements [][]string
	for _, alternatives := range pattern {
		alternatives = slices.DeleteFunc(slices.Clone(alternatives), func(alternative string) bool {
			return alternative == "" || slices.ContainsFunc(strings.Fields(alternative), func(word string) bool { return !known[word] })
		})
		if len(alternatives) == 0 {
			return
		}
		elements = append(elements, alternatives)
	}
	at := start
	for _, alternatives := range elements {
		if len(alternatives) == 1 {
			at = m.follow(at, strings.Fields(alternatives[0]))
			continue
		}
		to, isNew := m.branch(at, strings.Join(alternatives, "|"))
		for i := 0; isNew && i < len(alternatives); i++ {
			words := strings.Fields(alternatives[i])
			last := len(words) - 1
			from := m.follow(at, words[:last])
			m.arcs = append(m.arcs, arc{from, to, words[last]})
		}
		at = to
	}
	if _, seen := m.shared[branch{at, ""}]; !seen {
		m.shared[branch{at, ""}] = final
		m.arcs = append(m.arcs, arc{at, final, ""})
	}
}

func (m *machine) follow(at int, words []string) int {
	for _, word := range words {
		to, isNew := m.branch(at, word)
		if isNew {
			m.arcs = append(m.arcs, arc{at, to, word})
		}
		at = to
	}
	return at
}

func (m *machine) branch(from int, text string) (to int, isNew bool) {
	to, ok := m.shared[branch{from, text}]
	if !ok {
		to = m.states
		m.states++
		m.shared[branch{from, text}] = to
	}
	return to, !ok
}

func (m *machine) fsg() []byte {
	out := fmt.Appendf(nil, "FSG_BEGIN commands\nNUM_STATES %d\nSTART_STATE %d\nFINAL_STATE %d\n", m.states, start, final)
	for _, a := range m.arcs {
		out = fmt.Appendf(out, "TRANSITION %d %d 1.0 %s\n", a.from, a.to, a.word)
	}
	return append(out, "FSG_END\n"...)
}

// offGrammar is the chance, in the bigram model, that the next word is any at all.
const offGrammar = 0.1

func (m *machine) arpa(vocabulary []string) []byte {
	leaving := map[int][]string{final: {"</s>"}}
	for _, a := range m.arcs {
		if a.word != "" {
			leaving[a.from] = append(leaving[a.from], a.word)
		}
	}
	for _, a := range m.arcs {
		if a.word == "" {
			leaving[a.from] = append(leaving[a.from], leaving[final]...)
		}
	}
	successors := map[string][]string{"<s>": leaving[start]}
	for _, a := range m.arcs {
		successors[a.word] = append(successors[a.word], leaving[a.to]...)
	}

	vocabulary = append([]string{"</s>", "<s>"}, vocabulary...)
	var unigrams, bigrams []byte
	pairs, anyWord := 0, 1/float64(len(vocabulary))
	for _, word := range vocabulary {
		next, backOff := slices.Compact(slices.Sorted(slices.Values(successors[word]))), 1.0
		for _, successor := range next {
			bigrams = fmt.Appendf(bigrams, "%.4f %s %s\n", math.Log10((1-offGrammar)/float64(len(next))), word, successor)
			backOff = offGrammar
		}
		pairs += len(next)
		unigrams = fmt.Appendf(unigrams, "%.4f %s %.4f\n", math.Log10(anyWord), word, math.Log10(backOff))
	}
	return fmt.Appendf(nil, "\\data\\\nngram 1=%d\nngram 2=%d\n\n\\1-grams:\n%s\n\\2-grams:\n%s\n\\end\\\n", len(vocabulary), pairs, unigrams, bigrams)
}
