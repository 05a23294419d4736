package web

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// Paging is the query of a list that runs newest first.
type Paging struct {
	Before string `query:"before" doc:"The previous page's next."`
	Limit  int    `query:"limit" default:"50" minimum:"1" maximum:"200"`
}

// listPage fetches one row too many, to know whether there is a next page.
func listPage[T any](p Paging, id func(T) string, list func(store.Page) ([]T, error)) (rows []T, next string, err error) {
	if rows, err = list(store.Page{Before: p.Before, Limit: p.Limit + 1}); len(rows) > p.Limit {
		rows = rows[:p.Limit]
		next = id(rows[p.Limit-1])
	}
	return rows, next, err
}

func (s *Server) routeApprovals() {
	approvals := s.Engine.Approvals

	type listRequest struct {
		Paging
		State approval.State `query:"state" enum:"pending,approved,denied,expired,cancelled"`
	}
	type approvalList struct {
		Approvals []approval.Approval `json:"approvals"`
		Next      string              `json:"next,omitempty"`
	}
	route(s, http.StatusOK, http.MethodGet, "/v1/approvals", "List the learner's approvals, newest first",
		func(ctx context.Context, learner auth.Learner, in *listRequest) (out approvalList, err error) {
			out.Approvals, out.Next, err = listPage(in.Paging, func(a approval.Approval) string { return a.ID },
				func(page store.Page) ([]approval.Approval, error) {
					return approvals.List(ctx, learner, in.State, page)
				})
			return out, err
		})

	route(s, http.StatusOK, http.MethodGet, "/v1/approvals/{id}", "Get an approval and its history",
		func(ctx context.Context, learner auth.Learner, in *byID) (approval.Approval, error) {
			return approvals.Get(ctx, learner, in.ID)
		})

	type decisionRequest struct {
		ID   string `path:"id"`
		Body struct {
			Decision approval.Decision `json:"decision" enum:"approve,approve_for_conversation,deny"`
		}
	}
	route(s, http.StatusOK, http.MethodPost, "/v1/approvals/{id}/decision", "Decide an approval; 409 if it had already ended",
		func(ctx context.Context, learner auth.Learner, in *decisionRequest) (approval.Approval, error) {
			return approvals.Decide(ctx, learner, in.ID, in.Body.Decision)
		})

	route(s, http.StatusOK, http.MethodPost, "/v1/approvals/{id}/extend", "Restart an approval's deadline",
		func(ctx context.Context, learner auth.Learner, in *byID) (approval.Approval, error) {
			return approvals.Extend(ctx, learner, in.ID)
		})

	type grantsRequest struct {
		ThreadID string `query:"thread_id" required:"true"`
	}
	type grantList struct {
		Grants []approval.Grant `json:"grants"`
	}
	route(s, http.StatusOK, http.MethodGet, "/v1/grants", "List the tools approved for a whole thread",
		func(ctx context.Context, learner auth.Learner, in *grantsRequest) (out grantList, err error) {
			assistant, err := s.Engine.ThreadAssistant(ctx, learner, in.ThreadID)
			if err != nil {
				return out, err
			}
			current := assistant.Catalog.Toolset(ctx)
			out.Grants, err = approvals.Grants(ctx, learner, in.ThreadID, func(g approval.Grant) bool {
				return current.Outdates(g.Connector, g.Tool, g.Fingerprint)
			})
			return out, err
		})

	route(s, http.StatusNoContent, http.MethodDelete, "/v1/grants/{id}", "Revoke a grant",
		func(ctx context.Context, learner auth.Learner, in *byID) (none, error) {
			return none{}, approvals.Revoke(ctx, learner, in.ID)
		})
}
