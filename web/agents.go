package web

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

func (s *Server) routeAgents() {
	api.Route(s.Router, http.StatusOK, http.MethodPost, "/v1/activities/{id}/stop", "Stop an agent and those that it delegated to",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (realtime.Activity, error) {
			return s.Engine.StopActivity(ctx, learner, in.ID)
		})

	plan := func(action, summary string, act func(context.Context, auth.Learner, string) (realtime.Plan, error)) {
		api.Route(s.Router, http.StatusOK, http.MethodPost, "/v1/plans/{id}/"+action, summary,
			func(ctx context.Context, learner auth.Learner, in *api.ByID) (realtime.Plan, error) {
				return act(ctx, learner, in.ID)
			})
	}
	plan("start", "Start a proposed plan", s.Engine.StartPlan)
	plan("dismiss", "Turn a proposed plan down", s.Engine.DismissPlan)
	plan("stop", "Stop a plan and all its agents", s.Engine.StopPlan)

	type retryRequest struct {
		ID   string `path:"id"`
		Step string `path:"step"`
	}
	api.Route(s.Router, http.StatusOK, http.MethodPost, "/v1/plans/{id}/steps/{step}/retry", "Run a failed or stopped step again",
		func(ctx context.Context, learner auth.Learner, in *retryRequest) (realtime.Plan, error) {
			return s.Engine.RetryStep(ctx, learner, in.ID, in.Step)
		})
}
