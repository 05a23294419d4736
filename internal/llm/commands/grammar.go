package commands

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Words that a recogniser should also take: Please may come before or after the
// commands, and And between them.
const (
	Please = "please"
	And    = "and"
)

var helpPhrases = []string{"help", "what can i say", "what can you do"}

// command is one way to ask for a tool, or for help if tool is nil.
type command struct {
	tool   *llm.Tool
	schema func() *schema // read on first use: most commands fail at their first word
	lead   []string       // the words before the first slot
	phrase []step         // what follows lead; unused if byName
	byName bool           // lead is the tool's name, and its required arguments follow
	listed bool           // shown and spoken, not only typed
}

// step is a slot, and the words that follow it.
type step struct {
	slot  string
	words []string
}

var slotPattern = regexp.MustCompile(`\{([^{}]+)\}`)

func compile(tools []llm.Tool) []command {
	titles, count := make([][]string, len(tools)), map[string]int{}
	for i, tool := range tools {
		titles[i] = nameWords(cmp.Or(tool.Title, tool.Name))
		count[strings.Join(titles[i], " ")]++
	}
	var commands []command
	for i := range tools {
		tool := &tools[i]
		base := command{tool: tool, schema: sync.OnceValue(func() *schema { return parseSchema(tool.Schema) })}
		for _, phrase := range tool.Phrases {
			c, runs := base, slotPattern.Split(phrase, -1)
			c.lead, c.listed = Words(runs[0]), true
			for j, slot := range slotPattern.FindAllStringSubmatch(phrase, -1) {
				c.phrase = append(c.phrase, step{strings.TrimSpace(slot[1]), Words(runs[j+1])})
			}
			if len(c.lead) > 0 || len(c.phrase) > 0 {
				commands = append(commands, c)
			}
		}
		// Any tool can be typed by title or by full name. Where two connectors share a
		// title, the full name is the one to list.
		names := [][]string{titles[i], nameWords(tool.Name), Words(tool.Title), Words(tool.Name)}
		if count[strings.Join(titles[i], " ")] > 1 {
			names[0], names[1] = names[1], names[0]
		}
		for j, name := range names {
			if len(name) > 0 && !slices.ContainsFunc(names[:j], func(earlier []string) bool { return slices.Equal(earlier, name) }) {
				c := base
				c.lead, c.byName, c.listed = name, true, j == 0 && len(tool.Phrases) == 0
				commands = append(commands, c)
			}
		}
	}
	for _, phrase := range helpPhrases {
		commands = append(commands, command{lead: Words(phrase), schema: func() *schema { return &schema{} }})
	}
	return commands
}

// steps returns the slots that follow the lead.
func (c command) steps() []step {
	if !c.byName {
		return c.phrase
	}
	var needed, defaulted []step
	for _, name := range c.schema().Required {
		if c.schema().param(name).fallback == nil {
			needed = append(needed, step{slot: name})
		} else {
			defaulted = append(defaulted, step{slot: name})
		}
	}
	return append(needed, defaulted...)
}

// example writes the command out, with <slot> where no value is known.
func (c command) example() string {
	parts := slices.Clone(c.lead)
	for i, step := range c.steps() {
		switch p := c.schema().param(step.slot); {
		case len(p.choices) > 0 && p.numeric():
			parts = append(parts, p.choices[i%len(p.choices)].text)
		case len(p.choices) > 0:
			parts = append(parts, p.choices[0].text)
		case !c.byName || p.fallback == nil:
			parts = append(parts, "<"+step.slot+">")
		}
		parts = append(parts, step.words...)
	}
	return strings.Join(parts, " ")
}

// Examples lists one sentence for each command, up to 200. <name> stands for a
// value that has to be typed.
func Examples(tools []llm.Tool) []string {
	const most = 200
	first := slices.Clone(tools[:min(len(tools), most)])
	titles := map[string]bool{}
	for _, tool := range first {
		titles[tool.Title] = true
	}
	for _, tool := range tools[len(first):] {
		if titles[tool.Title] { // a namesake changes how a tool is listed
			first, titles[tool.Title] = append(first, tool), false
		}
	}
	var examples []string
	for _, c := range compile(first) {
		if c.listed && len(examples) < most {
			examples = append(examples, c.example())
		}
	}
	return examples
}

// Pattern is a family of sentences: one alternative from each element, in order.
// An alternative is one or more of Words' words, with spaces between them.
type Pattern [][]string

// Grammar returns all that can be said. A command whose values must be typed is
// there without them, so that the assistant can name what is missing.
func Grammar(tools []llm.Tool) []Pattern {
	var patterns []Pattern
	for _, c := range compile(tools) {
		if !c.listed && c.tool != nil {
			continue
		}
		pattern := Pattern(nil).then(c.lead)
		for _, step := range c.steps() {
			var alternatives []string
			for _, choice := range c.schema().param(step.slot).choices {
				if len(choice.words) > 0 {
					alternatives = append(alternatives, strings.Join(choice.words, " "))
				}
			}
			if len(alternatives) == 0 {
				break
			}
			if c.byName {
				patterns = append(patterns, slices.Clone(pattern))
			}
			pattern = append(pattern, alternatives).then(step.words)
		}
		if len(pattern) > 0 {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}

func (p Pattern) then(words []string) Pattern {
	if len(words) == 0 {
		return p
	}
	return append(p, []string{strings.Join(words, " ")})
}
