package realtimeapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/toolschema"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

// function is a tool as it is declared. No other type is ever sent: a tool that
// the provider ran itself would pass by the approval gate.
type function struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// CheckTool implements voiceproviders.ToolChecker.
func (p *Provider) CheckTool(tool llm.Tool) error {
	f, err := fit(tool)
	if err != nil {
		return err
	}
	return p.refused.reason(f)
}

func fit(tool llm.Tool) (function, error) {
	schema, err := toolschema.Object(tool.Schema)
	return function{Type: "function", Name: tool.Name, Description: tool.Description, Parameters: schema}, err
}

// declare leaves out the tools that CheckTool refuses.
func (p *Provider) declare(tools []llm.Tool) (functions []function) {
	for _, tool := range tools {
		if f, err := fit(tool); err == nil && p.refused.reason(f) == nil {
			functions = append(functions, f)
		}
	}
	return functions
}

// negotiate configures the link with every tool that the provider will take.
// One bad tool, or one too many, fails a whole session.update, and neither
// vendor says which, so it is found by asking.
func (l *link) negotiate(tools []function) error {
	refusal := l.configure(tools)
	if len(tools) == 0 || !refusedRequest(refusal) {
		return refusal
	}
	err := l.configure(nil) // if this fails, the fault is not in the tools
	for good := 0; err == nil && refusedRequest(refusal) && good < len(tools); {
		if good, err = l.longestTaken(tools, good); err != nil {
			break
		}
		// If the next tool is fine alone, the list is full.
		left := tools[good:]
		if alone := l.configure(left[:1]); refusedRequest(alone) {
			left, refusal = left[:1], alone
		} else if alone != nil {
			return alone
		}
		l.log.Warn("the provider refused tools, which are left out", "first", left[0].Name, "count", len(left), "error", refusal)
		for _, tool := range left {
			l.refused.add(tool, refusal)
		}
		tools = slices.Concat(tools[:good], tools[good+len(left):]) // the caller keeps its own
		refusal = l.configure(tools)
	}
	return cmp.Or(err, refusal)
}

func refusedRequest(err error) bool { return remote.HasCause(err, upstream.BadRequest) }

// longestTaken counts the tools at the start of a refused list that the provider
// takes together. The first good of them are known to be taken.
func (l *link) longestTaken(tools []function, good int) (int, error) {
	for bad := len(tools); bad-good > 1; {
		middle := (good + bad) / 2
		switch err := l.configure(tools[:middle]); {
		case err == nil:
			good = middle
		case refusedRequest(err):
			bad = middle
		default:
			return 0, err
		}
	}
	return good, nil
}

// refusalTime is how long a refused tool is left out before it is tried again.
const refusalTime = time.Hour

// refusals spares later sessions the search for a bad tool. It keeps the latest
// refusal of each name.
type refusals struct{ byName sync.Map }

type refusal struct {
	tool function
	at   time.Time
	err  error
}

func (r *refusals) add(f function, err error) {
	r.byName.Store(f.Name, refusal{tool: f, at: time.Now(), err: err})
}

func (r *refusals) reason(f function) error {
	stored, _ := r.byName.Load(f.Name)
	old, ok := stored.(refusal)
	if !ok || time.Since(old.at) > refusalTime || old.tool.Description != f.Description || !slices.Equal(old.tool.Parameters, f.Parameters) {
		return nil
	}
	return fmt.Errorf("the provider does not take it (%w)", old.err)
}
