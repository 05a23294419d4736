package commands

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// reading is one way to take some fields as a command.
type reading struct {
	command command
	args    map[string]json.RawMessage
	missing []string
	problem string // with a key=value
	words   int    // of the command's own that were matched: more is a closer fit
}

func (r reading) complete() bool { return len(r.missing) == 0 && r.problem == "" }

func (r reading) rank() int {
	if r.complete() {
		return 2*r.words + 1
	}
	return 2 * r.words
}

// read reports whether the fields are this command, perhaps with arguments missing.
func (c command) read(fields []field) (reading, bool) {
	r := reading{command: c, words: len(c.lead)}
	rest, ok := after(fields, c.lead)
	if !ok {
		// "book a session" for "book a session on {day}"
		if len(c.phrase) == 0 || len(c.lead) < 2 {
			return r, false
		}
		r.words--
		if rest, ok = after(fields, c.lead[:r.words]); !ok || !wordless(rest) {
			return r, false
		}
	}
	r.args = map[string]json.RawMessage{}
	rest = slices.DeleteFunc(slices.Clone(rest), r.takeNamed)

	m := matcher{reading: &r, failed: map[[2]int]bool{}}
	for _, step := range c.steps() {
		if r.args[step.slot] == nil || !c.byName {
			p := c.schema().param(step.slot)
			m.steps, m.params = append(m.steps, step), append(m.params, p)
			if c.byName && p.free() && p.fallback == nil {
				m.free++
			}
		}
	}
	// Filling every slot comes first: "twenty two" is two numbers if two are needed.
	if !m.match(0, rest) {
		m.partial = true
		clear(m.failed)
		if !m.match(0, rest) {
			return r, false
		}
	}

	needed := slices.Clone(c.schema().Required)
	for _, step := range c.phrase {
		needed = append(needed, step.slot)
	}
	for _, name := range needed {
		if r.args[name] != nil || slices.Contains(r.missing, name) {
			continue
		}
		if fallback := c.schema().param(name).fallback; fallback != nil && r.words >= len(c.lead) {
			r.args[name] = fallback
		} else {
			r.missing = append(r.missing, name)
		}
	}
	return r, true
}

// takeNamed uses a field if it is key=value or, after a tool's name, a JSON object.
func (r *reading) takeNamed(f field) bool {
	c := r.command
	var object map[string]json.RawMessage
	if c.byName && f.exact && strings.HasPrefix(f.raw, "{") && json.Unmarshal([]byte(f.value), &object) == nil {
		maps.Copy(r.args, object)
		return true
	}
	if f.key == "" {
		return false
	}
	name, known := c.schema().property(f.key)
	if !known && !c.byName {
		return false // only text, as in "take a note about e=mc2"
	}
	p := c.schema().param(name)
	switch value := p.value(f.value); {
	case !known:
		r.problem = fmt.Sprintf("It has no argument called %s.", f.key)
	case value == nil:
		r.problem = fmt.Sprintf("It needs %s for %s.", p.describe(), name)
	default:
		r.args[name] = value
	}
	return true
}

// property finds an argument's name, whatever its case.
func (root *schema) property(key string) (name string, ok bool) {
	if _, ok := root.Properties[key]; ok || len(root.Properties) == 0 {
		return key, true
	}
	for _, name := range slices.Sorted(maps.Keys(root.Properties)) {
		if strings.EqualFold(name, key) {
			return name, true
		}
	}
	return key, false
}

// matcher shares fields out among slots, each taking as few as it can.
type matcher struct {
	*reading
	steps   []step
	params  []param
	free    int             // slots for any text that have no words between them
	partial bool            // the fields may run out before the slots do
	failed  map[[2]int]bool // by step and fields left
}

func (m *matcher) match(i int, fields []field) bool {
	if i == len(m.steps) {
		return wordless(fields)
	}
	if m.partial && wordless(fields) {
		return true
	}
	state := [2]int{i, len(fields)}
	if m.failed[state] {
		return false
	}
	step, p := m.steps[i], m.params[i]
	if m.command.byName && i > 0 && len(fields) > 1 && fields[0].is(And) {
		fields = fields[1:] // "get sum two and three"
	}
	for n, size := 1, 0; n <= len(fields); n++ {
		size += len(fields[n-1].raw)
		// Between several free slots, nothing but quotes can show where one ends.
		open := p.free() && (m.free < 2 || n == 1)
		if !open && n > 1 && size > longestChoice {
			break
		}
		taken := fields[:n]
		rest, ok := after(fields[n:], step.words)
		greedy := open && i+1 == len(m.steps) && len(step.words) == 0
		if !ok || wordless(taken) || greedy && len(rest) > 0 && m.free < 2 {
			continue
		}
		if (open || p.read(taken, open) != nil) && m.match(i+1, rest) {
			m.args[step.slot] = p.read(taken, open)
			m.words += len(step.words)
			return true
		}
	}
	m.failed[state] = true
	return false
}

// longestChoice bounds, in bytes, a value of several fields that is not free text.
const longestChoice = 100

// read returns the value of some fields, or nil. If open, any text is a value.
func (p param) read(fields []field, open bool) json.RawMessage {
	if len(fields) == 1 && fields[0].exact {
		return p.value(fields[0].value)
	}
	raws := make([]string, len(fields))
	for i, f := range fields {
		raws[i] = f.raw
	}
	text := strings.TrimRight(strings.Join(raws, " "), punctuation+" ")
	if p.closed || p.free() && !open {
		return p.choose(text)
	}
	if example := p.choose(text); example != nil && text == strings.Join(Words(text), " ") {
		return example // as it is written, not as it was said: "Unit 3"
	}
	return p.value(text)
}

// describe says what kind of value is wanted.
func (p param) describe() string {
	const most = 8
	switch {
	case p.kind == "boolean":
		return "yes or no"
	case p.closed:
		var texts []string
		for _, choice := range p.choices[:min(len(p.choices), most)] {
			texts = append(texts, choice.text)
		}
		if len(p.choices) > most {
			texts = append(texts, "another of its choices")
		}
		return list(texts, "or")
	case p.kind == "integer":
		return "a whole number"
	case p.numeric():
		return "a number"
	case p.free():
		return "a value"
	default:
		return "a JSON " + p.kind
	}
}

func list(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + " " + conjunction + " " + items[len(items)-1]
}
