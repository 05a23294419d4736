// Package builtin makes tools of Go functions, so that Sayso's own actions pass
// the same gate as any other tool.
package builtin

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/sayso-voice/sayso/tools"
)

// Tool is a definition and the function behind it.
type Tool struct {
	tools.Definition
	prepare, run func(context.Context, tools.Request) (string, error)
	release      func(context.Context, tools.Request)
}

// Func makes a tool whose schema is that of Args: a field is optional if it is
// omitempty, and its `jsonschema` tag describes it. An error is a failed result,
// which the model and the learner both read.
func Func[Args any](name, description string, run func(ctx context.Context, req tools.Request, args Args) (string, error)) Tool {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(fmt.Sprintf("the arguments of %s have no schema: %v", name, err))
	}
	encoded, _ := json.Marshal(schema) // an inferred schema always encodes
	return Tool{
		Definition: tools.Definition{Name: name, Description: description, Schema: encoded},
		run: func(ctx context.Context, req tools.Request) (string, error) {
			var args Args
			if err := json.Unmarshal(req.Arguments, &args); err != nil {
				return "", err
			}
			return run(ctx, req, args)
		},
	}
}

// Source holds the tools.
func Source(all ...Tool) tools.Source {
	s := &source{all: all}
	for _, tool := range all {
		s.definitions = append(s.definitions, tool.Definition)
	}
	return s
}

type source struct {
	all         []Tool
	definitions []tools.Definition
}

func (s *source) Tools(context.Context) ([]tools.Definition, error) { return s.definitions, nil }

func (s *source) Run(ctx context.Context, req tools.Request) (tools.Output, error) {
	run := s.named(req.Tool).run
	if run == nil {
		return tools.Output{}, fmt.Errorf("there is no tool %q", req.Tool)
	}
	if err := req.Commit(); err != nil {
		return tools.Output{}, err
	}
	text, err := run(ctx, req)
	if err != nil {
		return tools.Output{Text: err.Error(), Failed: true}, nil
	}
	return tools.Output{Text: text}, nil
}
