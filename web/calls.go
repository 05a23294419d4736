package web

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

func (s *Server) routeCalls() {
	api.Route(s.Router, http.StatusCreated, http.MethodPost, "/v1/calls", "Make a call; open its socket within 10 s",
		func(ctx context.Context, learner auth.Learner, in *api.Body[realtime.CallRequest]) (NewCall, error) {
			info, err := s.Engine.StartCall(ctx, learner, in.Body)
			if err != nil {
				return NewCall{}, err
			}
			return s.withRelay(info)
		})

	api.Route(s.Router, http.StatusNoContent, http.MethodDelete, "/v1/calls/{id}", "Hang up",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, s.Engine.HangUp(ctx, learner, in.ID)
		})

	api.Route(s.Router, http.StatusNoContent, http.MethodPost, "/v1/calls/{id}/continue-in-text", "End the audio and keep the open cards",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, s.Engine.ContinueInText(ctx, learner, in.ID)
		})
}
