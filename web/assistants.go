package web

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

type assistant struct {
	Name     string   `json:"name"`
	Title    string   `json:"title"`
	Language string   `json:"language"`
	Voice    *channel `json:"voice,omitempty" doc:"Absent if the assistant only chats."`
	Text     channel  `json:"text"`
	Commands []string `json:"commands,omitempty" doc:"What can be said or typed to a command demo, up to 200."`
}

type channel struct {
	Provider     string `json:"provider"`
	Video        bool   `json:"video"`
	CommandsOnly bool   `json:"commands_only" doc:"A command demo answers, not a language model."`
}

func (s *Server) describe(ctx context.Context, learner auth.Learner, a *realtime.Assistant) assistant {
	out := assistant{Name: a.Name, Title: a.Title, Language: a.Language, Text: channel{Provider: a.ModelLabel, CommandsOnly: a.CommandsOnly}}
	if len(a.Voices) > 0 {
		can := a.Voices[0].Provider.Capabilities()
		out.Voice = &channel{Provider: can.Label, Video: can.Video, CommandsOnly: a.ObeysCommands(a.Voices[0])}
	}
	if a.CommandsOnly || out.Voice != nil && out.Voice.CommandsOnly {
		out.Commands = s.Engine.Commands(ctx, learner, a)
	}
	return out
}

func (s *Server) routeAssistants() {
	api.Route(s.Router, http.StatusOK, http.MethodGet, "/v1/me", "Say who the token belongs to",
		func(_ context.Context, learner auth.Learner, _ *api.None) (auth.Learner, error) { return learner, nil })

	type assistantList struct {
		Assistants []assistant `json:"assistants"`
	}
	api.Route(s.Router, http.StatusOK, http.MethodGet, "/v1/assistants", "List the workspace's assistants",
		func(ctx context.Context, learner auth.Learner, _ *api.None) (assistantList, error) {
			out := assistantList{Assistants: []assistant{}}
			for _, a := range s.Engine.Assistants(learner) {
				out.Assistants = append(out.Assistants, s.describe(ctx, learner, a))
			}
			return out, nil
		})
}
