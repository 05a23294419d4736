package commands

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

// longestReport is how many bytes of a result are read out: about 20 seconds.
const longestReport = 300

var (
	notRun = regexp.MustCompile(`(?i)\b(nothing (ran|was run|was sent)|(did not|was not) run)\b`)
	// A failure is worded for a language model, with orders that the learner need not hear.
	orders = regexp.MustCompile(`(?i)(^|[.;] +)(do not|don't|tell the (user|learner)|ask the (user|learner))\b[^.]*`)
)

// report words one result.
func report(result llm.ToolResult, tools []llm.Tool) string {
	name := result.Name
	if i := slices.IndexFunc(tools, func(t llm.Tool) bool { return t.Name == name }); i >= 0 {
		name = cmp.Or(tools[i].Title, name)
	}
	name = strings.Join(nameWords(name), " ")
	output := flatten(result.Output)
	if !result.Failed {
		return brief(cmp.Or(output, "Done, with nothing to show"))
	}
	verdict := "There was a problem with " + name + ". "
	if notRun.MatchString(output) {
		verdict = "About " + name + ": "
	}
	return verdict + brief(strings.TrimLeft(orders.ReplaceAllString(output, ""), ". "))
}

// flatten puts output on one line, and turns JSON into its keys and values.
func flatten(output string) string {
	var pieces []string
	if json.Valid([]byte(output)) {
		decoder := json.NewDecoder(strings.NewReader(output))
		decoder.UseNumber()
		pieces = readJSON(decoder, "", nil)
	} else {
		pieces = strings.Split(output, "\n")
	}
	var line strings.Builder
	separator := ""
	for _, piece := range pieces {
		if piece = strings.Join(strings.Fields(strings.TrimPrefix(piece, "- ")), " "); piece != "" {
			line.WriteString(separator + piece)
			if separator = "; "; strings.ContainsAny(piece[len(piece)-1:], punctuation+":") {
				separator = " "
			}
		}
	}
	return line.String()
}

// readJSON appends the next value's leaves, each after its own key if it has one.
func readJSON(decoder *json.Decoder, label string, pieces []string) []string {
	token, _ := decoder.Token() // the text is valid
	opening, nested := token.(json.Delim)
	if !nested {
		if token == nil {
			return pieces
		}
		return append(pieces, label+fmt.Sprint(token))
	}
	if !decoder.More() {
		pieces = append(pieces, label+"none")
	}
	for ; decoder.More(); label = "" {
		if opening == '{' {
			key, _ := decoder.Token()
			label = strings.ReplaceAll(fmt.Sprint(key), "_", " ") + ": "
		}
		pieces = readJSON(decoder, label, pieces)
	}
	_, _ = decoder.Token()
	return pieces
}

// brief makes text one short sentence.
func brief(text string) string {
	if len(text) > longestReport {
		text = strings.ToValidUTF8(text[:longestReport], "")
		if space := strings.LastIndexByte(text, ' '); space > 0 {
			text = text[:space]
		}
		return strings.TrimRight(text, punctuation) + ", and there is more."
	}
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".!?") {
		return text
	}
	return text + "."
}
