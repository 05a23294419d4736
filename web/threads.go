package web

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

func (s *Server) routeThreads() {
	type threadRequest struct {
		Body struct {
			Assistant string `json:"assistant" minLength:"1"`
		}
	}
	api.Route(s.Router, http.StatusCreated, http.MethodPost, "/v1/threads", "Start a thread",
		func(ctx context.Context, learner auth.Learner, in *threadRequest) (realtime.Thread, error) {
			return s.Engine.CreateThread(ctx, learner, in.Body.Assistant)
		})

	type threadList struct {
		Threads []realtime.Thread `json:"threads"`
		Next    string            `json:"next,omitempty"`
	}
	api.Route(s.Router, http.StatusOK, http.MethodGet, "/v1/threads", "List the learner's threads, newest first",
		func(ctx context.Context, learner auth.Learner, in *api.Paging) (out threadList, err error) {
			out.Threads, out.Next, err = api.ListPage(*in, func(t realtime.Thread) string { return t.ID },
				func(page store.Page) ([]realtime.Thread, error) { return s.Engine.Threads(ctx, learner, page) })
			return out, err
		})

	api.Route(s.Router, http.StatusOK, http.MethodGet, "/v1/threads/{id}", "Get a thread",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (realtime.Thread, error) {
			return s.Engine.Thread(ctx, learner, in.ID)
		})

	api.Route(s.Router, http.StatusNoContent, http.MethodDelete, "/v1/threads/{id}", "End a thread's conversation, and delete its messages and grants",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, s.Engine.DeleteThread(ctx, learner, in.ID)
		})

	s.Router.Raw(http.MethodGet, "/v1/threads/{id}/export", "Download a whole thread, with ?format=markdown or json", s.exportThread)

	type eventsRequest struct {
		ID    string `path:"id"`
		After int64  `query:"after" minimum:"0" doc:"The highest seq seen so far."`
		Limit int    `query:"limit" default:"200" minimum:"1" maximum:"200"`
	}
	type eventList struct {
		Events []realtime.Event `json:"events"`
		More   bool             `json:"more"`
	}
	api.Route(s.Router, http.StatusOK, http.MethodGet, "/v1/threads/{id}/events", "Read a thread's stored events, oldest change first",
		func(ctx context.Context, learner auth.Learner, in *eventsRequest) (out eventList, err error) {
			out.Events, out.More, err = s.Engine.Events(ctx, learner, in.ID, in.After, in.Limit)
			return out, err
		})

	type messageRequest struct {
		ID   string `path:"id"`
		Body realtime.MessageRequest
	}
	api.Route(s.Router, http.StatusAccepted, http.MethodPost, "/v1/threads/{id}/messages", "Type a message; the reply comes on the event stream",
		func(ctx context.Context, learner auth.Learner, in *messageRequest) (realtime.Message, error) {
			return s.Engine.Send(ctx, learner, in.ID, in.Body)
		})

	api.Route(s.Router, http.StatusNoContent, http.MethodPost, "/v1/threads/{id}/stop", "Stop the reply under way",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, s.Engine.Stop(ctx, learner, in.ID)
		})

	api.Route(s.Router, http.StatusNoContent, http.MethodDelete, "/v1/pages/{id}", "End what a closing page asked for",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, s.Engine.ClosePage(ctx, learner, in.ID)
		})
}
