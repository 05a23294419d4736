// Package wire is what the vendors' wire formats share: putting a history into
// a shape that all of them accept, fitting it into the context, explaining
// failures and retrying. A format only translates one request and its stream.
package wire

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// Config is a model's settings, with every default filled in.
type Config struct {
	Label           string // the provider, as people write it
	Name            string
	APIKey          string
	URL             string
	MaxOutputTokens int // 0 leaves it to the server
	ContextTokens   int
	MaxTools        int
	Dial            upstream.DialFunc
	Log             *slog.Logger
}

// Format sends one request, through the client from Config.HTTPClient and with
// no retry, and writes what comes back into the draft.
type Format func(ctx context.Context, p Prompt, d *Draft) error

// Prompt is a request that is ready to translate.
type Prompt struct {
	Instructions string
	// Turns begins with the user and does not end with the assistant. Neighbours
	// differ in role, and a turn with calls is followed by one with their results.
	Turns []Turn
	Tools []Tool
	// WantsReasoning means that the server refuses an assistant's turn that has none.
	WantsReasoning bool
}

// Turn is what one side said. It has at least one part.
type Turn struct {
	Role  llm.Role
	Parts []Part
}

// Part is text, a call or a result, or with none of them, hidden reasoning.
type Part struct {
	Text   string
	Call   *llm.ToolCall
	Result *llm.ToolResult
	// Private is whatever the format wants back with the part during a tool
	// loop. It only ever returns to the model that wrote it.
	Private any
}

func (p Part) isReasoning() bool { return p.Text == "" && p.Call == nil && p.Result == nil }

// Output is a result's text, for formats with no field that marks a failure.
func (p Part) Output() string {
	if p.Result.Failed {
		return "[failed] " + p.Result.Output
	}
	return p.Result.Output
}

func (t Turn) hasPrivate() bool {
	return slices.ContainsFunc(t.Parts, func(p Part) bool { return p.Private != nil })
}

// Text joins the turn's text, for formats that take one string.
func (t Turn) Text() string {
	var texts []string
	for _, part := range t.Parts {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}
