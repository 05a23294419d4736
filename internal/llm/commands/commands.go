// Package commands is the offline assistant: a model that understands only the
// commands that its tools offer, and reads their results back. It is what
// answers when no language model is configured.
package commands

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

const (
	mostFields   = 200 // in one message; a quoted string counts as one
	mostExamples = 10  // read out for "help"
)

// New returns the command assistant. It keeps no state: each reply follows from
// the request's tools, and from the messages since the assistant last spoke.
func New() llm.Model { return llm.ModelFunc(stream) }

func stream(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	if err := ctx.Err(); err != nil {
		return llm.Reply{}, err
	}
	start := len(req.Messages)
	for start > 0 && req.Messages[start-1].Role != llm.RoleAssistant {
		start--
	}
	var sentences []string
	var said *llm.Message // only the last counts: it may take back the one before
	for _, message := range req.Messages[start:] {
		if message.Result != nil {
			sentences = append(sentences, report(*message.Result, req.Tools))
		} else {
			said = &message
		}
	}
	reply := llm.Message{Role: llm.RoleAssistant}
	if said != nil {
		var answer string
		answer, reply.Calls = interpret(said.Text, req.Tools)
		sentences = append(sentences, answer)
	}
	if reply.Text = strings.TrimSpace(strings.Join(sentences, " ")); reply.Text != "" {
		onText(reply.Text)
	}
	return llm.Reply{Message: reply}, nil
}

// interpret returns the calls that text asks for. If any part of it is unclear,
// there are none, and the answer says why.
func interpret(text string, tools []llm.Tool) (answer string, calls []llm.ToolCall) {
	fields, whole := split(text, mostFields)
	if !whole {
		return "That is too long for a command. Put long values in quotes.", nil
	}
	commands := compile(tools)
	for fields = skipCourtesy(fields); ; {
		best, rest := next(commands, fields)
		if len(best) == 0 {
			return notUnderstood(commands, fields), nil
		}
		if objection := objectTo(best); objection != "" {
			return objection, nil
		}
		if tool := best[0].command.tool; tool == nil {
			answer = help(tools)
		} else {
			calls = append(calls, llm.ToolCall{ID: "call_" + rand.Text(), Name: tool.Name, Arguments: encode(best[0].args)})
		}
		if fields = rest; len(fields) == 0 {
			return answer, calls
		}
	}
}

func skipCourtesy(fields []field) []field {
	for len(fields) > 0 && fields[0].is(Please, "then") {
		fields = fields[1:]
	}
	return fields
}

// next reads one command. It ends at the first "and" that another command follows.
func next(commands []command, fields []field) (best []reading, rest []field) {
	for end, f := range fields {
		if !f.is(And) {
			continue
		}
		rest = skipCourtesy(fields[end+1:])
		if slices.ContainsFunc(commands, func(c command) bool { return c.opens(rest) }) {
			if best = closest(commands, fields[:end]); len(best) > 0 {
				return best, rest
			}
		}
	}
	return closest(commands, fields), nil
}

// opens reports whether fields look like the start of this command.
func (c command) opens(fields []field) bool {
	rest, ok := after(fields, c.lead)
	if !ok || len(c.lead) == 0 {
		return false
	}
	return len(c.steps()) > 0 || wordless(rest) || rest[0].is(And, Please) || rest[0].exact || rest[0].key != ""
}

// closest returns the best readings of fields, one for each tool.
func closest(commands []command, fields []field) (best []reading) {
	if n := len(fields); n > 0 && fields[n-1].is(Please) {
		fields = fields[:n-1]
	}
	for _, c := range commands {
		r, ok := c.read(fields)
		switch {
		case !ok:
		case len(best) == 0 || r.rank() > best[0].rank():
			best = []reading{r}
		case r.rank() == best[0].rank() && c.tool != nil && c.tool != best[len(best)-1].command.tool:
			best = append(best, r)
		}
	}
	return best
}

// objectTo says why the readings make no call, or returns "".
func objectTo(best []reading) string {
	r := best[0]
	switch {
	case len(best) > 1:
		var names []string
		for _, r := range best[:min(len(best), mostExamples)] {
			names = append(names, strings.Join(nameWords(r.command.tool.Name), " "))
		}
		return "Nothing ran, because several tools fit. Use a full name: " + list(names, "or") + "."
	case r.problem != "":
		return "Nothing ran. " + r.problem
	case len(r.missing) > 0:
		var needs []string
		for _, name := range r.missing {
			needs = append(needs, fmt.Sprintf("%s for %q", r.command.schema().param(name).describe(), name))
		}
		return "Nothing ran. I need " + list(needs, "and") + ". " + r.command.suggestion()
	default:
		return ""
	}
}

func (c command) suggestion() string {
	example := c.example()
	if strings.Contains(example, "<") {
		return "Type: " + example + "."
	}
	return "Try: " + example + "."
}

func notUnderstood(commands []command, fields []field) string {
	var nearest command
	for _, c := range commands {
		if _, ok := after(fields, c.lead); ok && c.tool != nil && len(c.lead) > len(nearest.lead) {
			nearest = c
		}
	}
	if nearest.tool != nil {
		return "Sorry, I did not understand that. " + nearest.suggestion()
	}
	return `Sorry, I did not understand that. I only know a few commands: say "help" for the list.`
}

func help(tools []llm.Tool) string {
	examples := Examples(tools)
	if len(examples) == 0 {
		return "I only run tools on command, and none is available now."
	}
	text := "You can say: " + strings.Join(examples[:min(len(examples), mostExamples)], "; ") + "."
	if more := len(examples) - mostExamples; more > 0 {
		text += fmt.Sprintf(" The page lists %d more.", more)
	}
	return text
}
