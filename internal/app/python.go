package app

import (
	"context"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/python"
)

// openPython sets a.Python, and offers its tools to the assistants.
func (a *App) openPython(ctx context.Context, parts realtime.Parts) (err error) {
	a.Python, err = python.Open(ctx, python.Options{DB: parts.DB, Bus: parts.Bus, Assistants: a.Workspaces, Limits: parts.Limits, Log: parts.Log,
		Changed: a.Workspaces.Changed})
	if err != nil {
		return err
	}
	a.cleanups.add(a.Python.Close)
	a.Workspaces.OnCatchUp(a.Python.CatchUp)
	a.Workspaces.Offer(func(learner auth.Learner, assistant *workspaces.AssistantForm) []*tools.Connector {
		return a.Python.Attached(learner, assistant.Name)
	})
	a.Workspaces.Offer(func(learner auth.Learner, assistant *workspaces.AssistantForm) []*tools.Connector {
		if len(assistant.Models) == 0 { // the command assistant cannot write code
			return nil
		}
		return a.Python.ChatTools(learner)
	})
	return nil
}
