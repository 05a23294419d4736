package builtin

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/sayso-voice/sayso/tools"
)

// Prepared makes a tool for a connector that gates it. prepare turns the model's
// arguments into the plan that the card shows, and run gets that plan as approved.
func Prepared[Args, Plan any](name, description string, prepare func(context.Context, tools.Request, Args) (Plan, error),
	run func(context.Context, tools.Request, Plan) (string, error)) Tool {
	tool := Func(name, description, func(ctx context.Context, req tools.Request, args Args) (string, error) {
		plan, err := prepare(ctx, req, args)
		if err != nil {
			return "", err
		}
		encoded, err := json.Marshal(plan)
		return string(encoded), err
	})
	tool.prepare, tool.run = tool.run, Func(name, description, run).run
	return tool
}

// Saying returns the tool with commands for the offline assistant.
func (t Tool) Saying(phrases ...string) Tool {
	t.Phrases = phrases
	return t
}

// Finally returns the tool with a function that follows its preparation, however the call ends.
func (t Tool) Finally(release func(context.Context, tools.Request)) Tool {
	t.release = release
	return t
}

func (s *source) named(name string) (tool Tool) {
	if i := slices.IndexFunc(s.all, func(tool Tool) bool { return tool.Name == name }); i >= 0 {
		tool = s.all[i]
	}
	return tool
}

func (s *source) Prepare(ctx context.Context, req tools.Request) (json.RawMessage, error) {
	prepare := s.named(req.Tool).prepare
	if prepare == nil {
		return req.Arguments, nil
	}
	plan, err := prepare(ctx, req)
	return json.RawMessage(plan), err
}

func (s *source) Release(ctx context.Context, req tools.Request) {
	if release := s.named(req.Tool).release; release != nil {
		release(ctx, req)
	}
}
