// Package timelineapi is the admin's routes for how calls went.
package timelineapi

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/observe"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/web/api"
)

// Mount adds the routes.
func Mount(r *api.Router, observer *observe.Observer) {
	type callHistory struct {
		Calls []observe.CallSummary `json:"calls"`
		Next  string                `json:"next,omitempty"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/timelines", "List live and recent calls, newest first",
		func(ctx context.Context, admin auth.Learner, in *api.Paging) (out callHistory, err error) {
			out.Calls, out.Next, err = api.ListPage(*in, func(call observe.CallSummary) string { return call.ID },
				func(page store.Page) ([]observe.CallSummary, error) {
					return observer.Calls(ctx, admin.Workspace, page)
				})
			return out, err
		})

	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/timelines/{id}", "Show a call's transports, providers, loss, turns, tools and waits",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (observe.CallTimeline, error) {
			return observer.Timeline(ctx, admin.Workspace, in.ID)
		})
}
