package web

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/web/api"
)

func (s *Server) routeApprovals() {
	approvals := s.Engine.Approvals

	type listRequest struct {
		api.Paging
		State approval.State `query:"state" enum:"pending,approved,denied,expired,cancelled"`
		Kind  approval.Kind  `query:"kind" enum:"question,secret,all" doc:"If left out, only requests to run a tool are listed."`
	}
	type approvalList struct {
		Approvals []approval.Approval `json:"approvals"`
		Next      string              `json:"next,omitempty"`
	}
	api.Route(s.Router, http.StatusOK, http.MethodGet, "/v1/approvals", "List the learner's approvals, newest first",
		func(ctx context.Context, learner auth.Learner, in *listRequest) (out approvalList, err error) {
			out.Approvals, out.Next, err = api.ListPage(in.Paging, func(a approval.Approval) string { return a.ID },
				func(page store.Page) ([]approval.Approval, error) {
					return approvals.List(ctx, learner, in.Kind, in.State, page)
				})
			return out, err
		})

	api.Route(s.Router, http.StatusOK, http.MethodGet, "/v1/approvals/{id}", "Get an approval and its history",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (approval.Approval, error) {
			return approvals.Get(ctx, learner, in.ID)
		})

	type decisionRequest struct {
		ID   string `path:"id"`
		Body struct {
			Decision approval.Decision `json:"decision" enum:"approve,approve_for_conversation,deny"`
		}
	}
	api.Route(s.Router, http.StatusOK, http.MethodPost, "/v1/approvals/{id}/decision", "Decide an approval; 409 if it had already ended",
		func(ctx context.Context, learner auth.Learner, in *decisionRequest) (approval.Approval, error) {
			return approvals.Decide(ctx, learner, in.ID, in.Body.Decision)
		})

	type answerRequest struct {
		ID   string `path:"id"`
		Body approval.Answer
	}
	api.Route(s.Router, http.StatusOK, http.MethodPost, "/v1/approvals/{id}/answer", "Answer a question; 409 if it had already ended",
		func(ctx context.Context, learner auth.Learner, in *answerRequest) (approval.Approval, error) {
			return approvals.Answer(ctx, learner, in.ID, in.Body)
		})

	api.Route(s.Router, http.StatusOK, http.MethodPost, "/v1/approvals/{id}/extend", "Restart an approval's deadline",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (approval.Approval, error) {
			return approvals.Extend(ctx, learner, in.ID)
		})

	type grantsRequest struct {
		ThreadID string `query:"thread_id" required:"true"`
	}
	type grantList struct {
		Grants []approval.Grant `json:"grants"`
	}
	api.Route(s.Router, http.StatusOK, http.MethodGet, "/v1/grants", "List the tools approved for a whole thread",
		func(ctx context.Context, learner auth.Learner, in *grantsRequest) (out grantList, err error) {
			assistant, err := s.Engine.ThreadAssistant(ctx, learner, in.ThreadID)
			if err != nil {
				return out, err
			}
			out.Grants, err = approvals.Grants(ctx, learner, in.ThreadID, s.Engine.StaleGrant(ctx, learner, assistant))
			return out, err
		})

	api.Route(s.Router, http.StatusNoContent, http.MethodDelete, "/v1/grants/{id}", "Revoke a grant",
		func(ctx context.Context, learner auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, approvals.Revoke(ctx, learner, in.ID)
		})
}
