package realtime

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/builtin"
)

const (
	agentsConnector = "agents"
	delegateTool    = "delegate"
	planTool        = "propose_plan"
)

// Commands lists what can be said or typed to an assistant that has no language model.
func (e *Engine) Commands(ctx context.Context, learner auth.Learner, assistant *Assistant) []string {
	unstarted := &conversation{engine: e, learner: learner, assistant: assistant, threadID: "any"}
	return unstarted.catalog(ctx).Toolset(ctx, learner).Commands()
}

// catalog is the assistant's, and the tools with which this conversation works with agents.
// Those need no card: each call that an agent then makes passes the gate by itself.
func (c *conversation) catalog(ctx context.Context) *tools.Catalog {
	var offered []builtin.Tool
	var team []*Assistant
	// An unbound call has no thread to show the work in.
	if c.threadID != "" || c.agent != nil && c.agent.depth < c.engine.Limits.AgentDepth {
		team = c.engine.delegates(c.learner, c.assistant.Name)
	}
	if len(team) > 0 {
		var commands []string
		if c.assistant.CommandsOnly {
			commands = spokenCommands(ctx, c.learner, team)
		}
		switch offered = append(offered, c.delegateTool(team, commands)); {
		case c.agent != nil:
		case c.assistant.CommandsOnly:
			offered = append(offered, c.commandPlanTool(team, commands))
		default:
			offered = append(offered, c.planTool(team))
		}
	}
	if c.agent != nil && !c.assistant.CommandsOnly {
		offered = append(offered, builtin.Func("give_up", "End your task as failed, when its purpose cannot be met. Work that depends on it will not start.", c.giveUp))
	}
	if len(offered) == 0 {
		return c.assistant.Catalog
	}
	return c.assistant.Catalog.With(c.learner, tools.Connector{Name: agentsConnector, Description: introduce(team), Source: builtin.Source(offered...), Ungated: true})
}

// introduce tells a model who can work for it.
func introduce(team []*Assistant) string {
	var lines []string
	for _, a := range team {
		purpose, _, _ := strings.Cut(a.Instructions, "\n")
		lines = append(lines, fmt.Sprintf("%q (%s) can work for you, with tools of its own. Its instructions begin: %.200q", a.Name, a.Title, purpose))
	}
	return strings.Join(lines, "\n")
}

type schema = map[string]any

func objectSchema(properties schema, optional ...string) schema {
	required := slices.DeleteFunc(slices.Sorted(maps.Keys(properties)), func(name string) bool { return slices.Contains(optional, name) })
	return schema{"type": "object", "properties": properties, "required": required}
}

func textSchema(longest int, description string) schema {
	return schema{"type": "string", "pattern": `\S`, "maxLength": longest, "description": description}
}

func taskSchema(examples []string) schema {
	task := textSchema(4000, "What to do, with every fact that it needs: the agent does not see this conversation.")
	if len(examples) > 0 {
		task["examples"] = examples
	}
	return task
}

func choiceSchema(assistants ...*Assistant) schema {
	var names []string
	for _, a := range assistants {
		if !slices.Contains(names, a.Name) {
			names = append(names, a.Name)
		}
	}
	return schema{"type": "string", "enum": names, "description": "Who does the work."}
}

func withSchema(tool builtin.Tool, arguments schema, phrases ...string) builtin.Tool {
	tool.Schema, _ = json.Marshal(arguments) // maps of text and numbers always encode
	tool.Phrases = phrases
	return tool
}

func (c *conversation) delegateTool(team []*Assistant, commands []string) builtin.Tool {
	return withSchema(builtin.Func(delegateTool, "Hand a task to another assistant. It returns at once, and the result comes later as a notice: "+
		"do not wait for it, guess it or ask again. Several tasks can run at once.", c.handOver),
		objectSchema(schema{"assistant": choiceSchema(team...), "task": taskSchema(commands)}), "ask the {assistant} to {task}")
}

func (c *conversation) planTool(team []*Assistant) builtin.Tool {
	step := objectSchema(schema{
		"id":        schema{"type": "string", "pattern": `^[A-Za-z0-9_-]{1,40}$`, "description": "A short name, unique in the plan."},
		"title":     textSchema(200, "A few words for the user."),
		"task":      taskSchema(nil),
		"assistant": choiceSchema(append(slices.Clone(team), c.assistant)...),
		"depends_on": schema{"type": "array", "items": schema{"type": "string"},
			"description": "The ids of the steps that must succeed first. The step is given their results."},
	}, "depends_on")
	return withSchema(builtin.Func(planTool, fmt.Sprintf("Propose a plan for work of several steps. Only the user can start it, with a button; "+
		"its outcome then comes as a notice. Steps that do not depend on each other run side by side. For a step of your own, name yourself: %q.", c.assistant.Name), c.propose),
		objectSchema(schema{"title": textSchema(200, "A few words for the user."),
			"steps": schema{"type": "array", "items": step, "minItems": 1, "maxItems": c.engine.Limits.PlanSteps}}))
}

// commandPlanTool is as much of a plan as a command can say: two steps, one after the other, for the first delegate.
func (c *conversation) commandPlanTool(team []*Assistant, commands []string) builtin.Tool {
	type pair struct{ First, Second string }
	step := func(id, task string, dependsOn ...string) PlanStep {
		return PlanStep{ID: id, Title: fmt.Sprintf("%.200s", task), Task: task, Assistant: team[0].Name, DependsOn: dependsOn}
	}
	lastFirst := slices.Clone(commands) // so that the listed example has two different steps
	slices.Reverse(lastFirst)
	return withSchema(builtin.Func(planTool, "Propose a plan of two commands.", func(ctx context.Context, req tools.Request, p pair) (string, error) {
		return c.propose(ctx, req, planRequest{Title: "Two-step plan", Steps: []PlanStep{step("first", p.First), step("second", p.Second, "first")}})
	}), objectSchema(schema{"first": taskSchema(commands), "second": taskSchema(lastFirst)}), "plan to {first} then {second}")
}

// spokenCommands are the tasks that the offline recogniser can hear: those of the team's commands that need no typing.
func spokenCommands(ctx context.Context, learner auth.Learner, team []*Assistant) (commands []string) {
	const most = 20
	learner.Delegated = true
	for _, a := range team {
		for _, command := range a.Catalog.Toolset(ctx, learner).Commands() {
			if !strings.Contains(command, "<") && !slices.Contains(commands, command) && len(commands) < most {
				commands = append(commands, command)
			}
		}
	}
	return commands
}
