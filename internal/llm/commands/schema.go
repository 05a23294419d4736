package commands

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// largestSpoken is the end of the range of numbers that can be said.
const largestSpoken = 20

// schema is the part of JSON Schema that commands can use. The gate, not this
// package, validates arguments.
type schema struct {
	Type       any                `json:"type"`
	Properties map[string]*schema `json:"properties"`
	Required   []string           `json:"required"`
	Enum       []json.RawMessage  `json:"enum"`
	Const      json.RawMessage    `json:"const"`
	Examples   []json.RawMessage  `json:"examples"`
	Default    json.RawMessage    `json:"default"`
	Minimum    *float64           `json:"minimum"`
	Maximum    *float64           `json:"maximum"`

	Ref         string             `json:"$ref"`
	Defs        map[string]*schema `json:"$defs"`
	Definitions map[string]*schema `json:"definitions"`
	AnyOf       []*schema          `json:"anyOf"`
	OneOf       []*schema          `json:"oneOf"`
	AllOf       []*schema          `json:"allOf"`
}

func parseSchema(raw json.RawMessage) *schema {
	var s schema
	_ = json.Unmarshal(raw, &s) // a keyword of another shape is skipped, and the rest still read
	return &s
}

// param is one argument of a tool.
type param struct {
	kind     string   // a JSON type, or "" for any
	choices  []choice // what can be said
	closed   bool     // and nothing else can be typed
	fallback json.RawMessage
}

// choice is a value, and how it is written and said.
type choice struct {
	value json.RawMessage
	text  string
	words []string
}

// param describes a property, following references and the first branch of a
// union that is not null.
func (root *schema) param(name string) param {
	const deepest = 8 // references may form a cycle
	var p param
	var examples, enum []json.RawMessage
	low, high := 0.0, float64(largestSpoken)
	for s, depth := root.Properties[name], 0; s != nil && depth < deepest; s, depth = root.inner(s), depth+1 {
		p.kind = cmp.Or(p.kind, kindOf(s))
		examples, enum = append(examples, s.Examples...), append(enum, s.Enum...)
		if s.Const != nil {
			enum = append(enum, s.Const)
		}
		if p.fallback == nil {
			p.fallback = s.Default
		}
		low, high = max(low, *cmp.Or(s.Minimum, &low)), min(high, *cmp.Or(s.Maximum, &high))
	}
	switch {
	case len(enum) > 0:
		p.closed = true
		p.offer(enum...)
	case p.kind == "boolean":
		p.closed = true
		for _, pair := range [][2]string{{"yes", "true"}, {"no", "false"}, {"true", "true"}, {"false", "false"}} {
			p.choices = append(p.choices, choice{json.RawMessage(pair[1]), pair[0], Words(pair[0])})
		}
	default:
		p.offer(examples...)
		for i := 1; p.numeric() && i <= largestSpoken+1; i++ {
			if n := i % (largestSpoken + 1); float64(n) >= low && float64(n) <= high { // zero last: it makes a poor example
				p.offer(json.RawMessage(strconv.Itoa(n)))
			}
		}
	}
	return p
}

func (root *schema) inner(s *schema) *schema {
	if name, ok := strings.CutPrefix(s.Ref, "#/$defs/"); ok {
		return root.Defs[name]
	}
	if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); ok {
		return root.Definitions[name]
	}
	for _, branch := range slices.Concat(s.AnyOf, s.OneOf, s.AllOf) {
		if branch != nil && branch.Type != "null" {
			return branch
		}
	}
	return nil
}

func kindOf(s *schema) string {
	kinds, several := s.Type.([]any)
	if !several {
		kinds = []any{s.Type}
	}
	for _, kind := range kinds {
		if name, _ := kind.(string); name != "null" {
			return name
		}
	}
	return ""
}

func (p *param) offer(values ...json.RawMessage) {
	for _, value := range values {
		text := string(value)
		_ = json.Unmarshal(value, &text) // anything but a string is written as it is
		p.choices = append(p.choices, choice{value, text, Words(text)})
	}
}

func (p param) numeric() bool { return p.kind == "integer" || p.kind == "number" }

// free reports whether any text will do.
func (p param) free() bool { return !p.closed && (p.kind == "string" || p.kind == "") }

var (
	integerPattern = regexp.MustCompile(`^-?(0|[1-9]\d*)$`)
	numberPattern  = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
)

// value reads text as this argument, or returns nil. Numbers keep their digits.
func (p param) value(text string) json.RawMessage {
	switch {
	case p.closed:
		return p.choose(text)
	case p.kind == "integer" && integerPattern.MatchString(text), p.kind == "number" && numberPattern.MatchString(text):
		return json.RawMessage(text)
	case p.numeric():
		return spokenNumber(text)
	case p.kind != "string" && json.Valid([]byte(text)):
		return json.RawMessage(text)
	case p.free():
		return encode(text)
	default:
		return nil
	}
}

// choose prefers the exact spelling, which alone tells C from C++, or 1 from -1.
func (p param) choose(text string) json.RawMessage {
	if len(p.choices) == 0 {
		return nil
	}
	words := Words(text)
	for _, same := range []func(choice) bool{
		func(c choice) bool { return c.text == text },
		func(c choice) bool { return strings.EqualFold(c.text, text) },
		func(c choice) bool {
			return len(words) > 0 && slices.Equal(c.words, words) && !numberPattern.MatchString(text)
		},
	} {
		if i := slices.IndexFunc(p.choices, same); i >= 0 {
			return p.choices[i].value
		}
	}
	return nil
}

// spokenNumber reads "seven" or "forty two".
func spokenNumber(text string) json.RawMessage {
	first, second, two := strings.Cut(strings.ReplaceAll(strings.ToLower(text), "-", " "), " ")
	n := slices.Index(units, first)
	ten, unit := slices.Index(tens, first), slices.Index(units[:10], second)
	switch {
	case ten >= 0 && (!two || unit > 0):
		n = 20 + 10*ten + max(unit, 0)
	case n < 0 || two:
		return nil
	}
	return json.RawMessage(strconv.Itoa(n))
}

// encode leaves <, > and & as they were typed, because a card shows these bytes.
func encode(v any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // strings, and maps of JSON that has been checked
	return bytes.TrimSpace(out.Bytes())
}
