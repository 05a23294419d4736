// Package auditapi is how admins see what has happened and what is happening now.
package auditapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/web/api"
)

// Mount adds the routes.
func Mount(r *api.Router, engine *realtime.Engine) {
	mountLog(r, engine.DB)
	mountActivity(r, engine)
}

func record(ctx context.Context, db *store.DB, admin auth.Learner, action, target string, details map[string]any) error {
	return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		return audit.Record(ctx, tx, admin, action, target, details)
	})
}

func mountLog(r *api.Router, db *store.DB) {
	type searchRequest struct {
		api.Paging
		audit.Filter
	}
	type auditPage struct {
		Entries []audit.LogEntry `json:"entries"`
		Next    string           `json:"next,omitempty"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/audit", "Search the audit log, newest first",
		func(ctx context.Context, admin auth.Learner, in *searchRequest) (out auditPage, err error) {
			out.Entries, out.Next, err = api.ListPage(in.Paging, func(e audit.LogEntry) string { return e.ID },
				func(page store.Page) ([]audit.LogEntry, error) {
					return audit.Search(ctx, db, admin.Workspace, in.Filter, page)
				})
			return out, err
		})

	type exportRequest struct {
		audit.Filter
		Format string `query:"format" enum:"csv,jsonl" default:"csv"`
	}
	api.RouteWithHeaders(r, http.StatusOK, http.MethodGet, "/v1/admin/audit/export", "Download the matching part of the audit log",
		func(ctx context.Context, admin auth.Learner, in *exportRequest) (*huma.StreamResponse, error) {
			if err := record(ctx, db, admin, "audit.export", in.Format, nil); err != nil {
				return nil, err
			}
			write, contentType := audit.WriteCSV, "text/csv; charset=utf-8"
			if in.Format == "jsonl" {
				write, contentType = audit.WriteJSONLines, "application/jsonl"
			}
			return &huma.StreamResponse{Body: func(response huma.Context) {
				response.SetHeader("Content-Type", contentType)
				response.SetHeader("Content-Disposition", fmt.Sprintf(`attachment; filename="audit-%s.%s"`, time.Now().UTC().Format(time.DateOnly), in.Format))
				if err := write(ctx, response.BodyWriter(), db, admin.Workspace, in.Filter); err != nil {
					r.Log.Warn("an audit export was cut short", "error", err)
					panic(http.ErrAbortHandler) // so that the part is not taken for the whole
				}
			}}, nil
		})
}

func mountActivity(r *api.Router, engine *realtime.Engine) {
	type pendingCard struct {
		approval.Approval
		User string `json:"user"`
	}
	type pendingList struct {
		Approvals []pendingCard `json:"approvals"`
		Next      string        `json:"next,omitempty"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/approvals", "List the cards that are open now. Only their learners can decide them",
		func(ctx context.Context, admin auth.Learner, in *api.Paging) (pendingList, error) {
			open, next, err := api.ListPage(*in, func(a approval.Approval) string { return a.ID },
				func(page store.Page) ([]approval.Approval, error) {
					return engine.Approvals.PendingIn(ctx, admin.Workspace, page)
				})
			out := pendingList{Approvals: make([]pendingCard, len(open)), Next: next}
			for i, a := range open {
				out.Approvals[i] = pendingCard{a, a.Learner.ID}
			}
			return out, err
		})

	type liveCallList struct {
		Calls []realtime.LiveCall `json:"calls"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/calls", "List the live calls",
		func(ctx context.Context, admin auth.Learner, _ *api.None) (liveCallList, error) {
			return liveCallList{engine.LiveCalls(ctx, admin.Workspace)}, nil
		})

	api.Route(r, http.StatusNoContent, http.MethodDelete, "/v1/admin/calls/{id}", "End a call and cancel its cards",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (api.None, error) {
			learner, err := engine.EndCall(ctx, admin.Workspace, in.ID)
			if learner.ID != "" { // the call ends even if the admin does not wait for it
				err = errors.Join(err, record(ctx, engine.DB, admin, "call.end", learner.ID, map[string]any{"call": in.ID}))
			}
			return api.None{}, err
		})
}
