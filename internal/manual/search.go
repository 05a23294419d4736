package manual

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kljensen/snowball/english"
)

// The ranking is BM25F, with the usual constants.
const (
	saturation   = 1.2
	lengthWeight = 0.75
	// A word in a section's own heading, or in one above it, counts as this many in its text.
	headingWeight, trailWeight = 4, 2
)

var word = regexp.MustCompile(`[\pL\pN]+(_[\pL\pN]+)*`)

// terms returns a text's stems. A name such as skip_approval counts both whole and in its parts.
func terms(text string) (all []string) {
	for _, whole := range word.FindAllString(strings.ToLower(text), -1) {
		if strings.Contains(whole, "_") {
			all = append(all, whole)
		}
		for part := range strings.SplitSeq(whole, "_") {
			if !english.IsStopWord(part) {
				all = append(all, english.Stem(part, false))
			}
		}
	}
	return all
}

// index holds each term's weight in each section that has it.
type index map[string]map[int]float64

func newIndex(sections []Section) index {
	bodies, total := make([][]string, len(sections)), 0.0
	for i, s := range sections {
		bodies[i] = terms(s.Text)
		total += float64(len(bodies[i]))
	}
	x, count := index{}, float64(len(sections))
	for i, s := range sections {
		add := func(terms []string, weight float64) {
			for _, term := range terms {
				if x[term] == nil {
					x[term] = map[int]float64{}
				}
				x[term][i] += weight
			}
		}
		own := len(s.Trail) - 1
		add(bodies[i], 1/(1-lengthWeight+lengthWeight*float64(len(bodies[i]))*count/total))
		add(terms(s.Trail[own]), headingWeight)
		add(terms(strings.Join(s.Trail[:own], " ")), trailWeight)
	}
	for _, found := range x {
		rarity := math.Log((count + 1) / (float64(len(found)) + 0.5))
		for i, frequency := range found {
			found[i] = rarity * frequency / (frequency + saturation)
		}
	}
	return x
}

// Search returns up to limit sections, best first. The Text of a long one is only its best lines.
func (m *Manual) Search(query string, limit int) []Section {
	wanted := slices.Compact(slices.Sorted(slices.Values(terms(query))))
	scores := map[int]float64{}
	for _, term := range wanted {
		for i, weight := range m.index[term] {
			scores[i] += weight
		}
	}
	ranked := slices.SortedFunc(maps.Keys(scores), func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	found := make([]Section, min(limit, len(ranked)))
	for n := range found {
		found[n] = m.sections[ranked[n]]
		found[n].Text = m.excerpt(ranked[n], wanted)
	}
	return found
}

// excerpt returns a section's text without its heading, and of a long one the lines around the best.
func (m *Manual) excerpt(section int, wanted []string) string {
	const room = 1200 // bytes
	_, body, _ := strings.Cut(m.sections[section].Text, "\n")
	if body = strings.TrimSpace(body); len(body) <= room {
		return body
	}
	lines := strings.Split(body, "\n")
	best, top := 0, 0.0
	for i, line := range lines {
		score := 0.0
		for _, term := range slices.Compact(slices.Sorted(slices.Values(terms(line)))) {
			if _, ok := slices.BinarySearch(wanted, term); ok {
				score += m.index[term][section]
			}
		}
		if score > top {
			best, top = i, score
		}
	}
	from, to := best, best
	size := 0
	for ; from > 0 && size+len(lines[from-1]) < room/3; from-- {
		size += len(lines[from-1]) + 1
	}
	for ; to < len(lines) && (to == best || size+len(lines[to]) < room); to++ {
		size += len(lines[to]) + 1
	}
	text := strings.TrimSpace(strings.Join(lines[from:to], "\n"))
	if from > 0 {
		text = "[…]\n" + text
	}
	if to < len(lines) {
		text += "\n[…]"
	}
	return text
}
