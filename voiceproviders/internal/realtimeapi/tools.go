package realtimeapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/toolschema"
	"github.com/sayso-voice/sayso/internal/upstream"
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

// fitting is the tools of the latest session, which the next will most likely have too.
type fitting struct {
	tools     []llm.Tool
	functions []function
}

func (p *Provider) declare(tools []llm.Tool) []function {
	last := p.fitted.Load()
	if last == nil || !slices.EqualFunc(tools, last.tools, func(a, b llm.Tool) bool {
		return a.Name == b.Name && a.Description == b.Description && bytes.Equal(a.Schema, b.Schema)
	}) {
		last = &fitting{tools: slices.Clone(tools)}
		for _, tool := range tools {
			if f, err := fit(tool); err == nil {
				last.functions = append(last.functions, f)
			}
		}
		p.fitted.Store(last)
	}
	return slices.DeleteFunc(slices.Clone(last.functions), func(f function) bool { return p.refused.reason(f) != nil })
}

// negotiate configures the link with every tool that the provider will take.
// One bad tool fails a whole session.update, and neither vendor lists what it
// refuses, so the culprits are found by asking.
func (l *link) negotiate(tools []function) error {
	refusal := l.configure(tools)
	if len(tools) == 0 || !hasCause(refusal, upstream.BadRequest) {
		return refusal
	}
	if err := l.configure(nil); err != nil {
		return err // the fault is not in the tools
	}
	good, err := l.sift(tools, refusal)
	if err != nil {
		return err
	}
	return l.configure(good)
}

// sift halves a set of tools that drew refusal, and returns the acceptable ones.
func (l *link) sift(tools []function, refusal error) (good []function, err error) {
	if len(tools) == 1 {
		l.log.Warn("a tool is left out because the provider refused it", "tool", tools[0].Name, "error", refusal)
		l.refused.add(tools[0], refusal)
		return nil, nil
	}
	for half := range slices.Chunk(tools, (len(tools)+1)/2) {
		if err = l.configure(half); hasCause(err, upstream.BadRequest) {
			half, err = l.sift(half, err)
		}
		if err != nil {
			return nil, err
		}
		good = append(good, half...)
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
