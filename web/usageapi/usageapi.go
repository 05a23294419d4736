// Package usageapi is the admin's routes for usage and caps.
package usageapi

import (
	"context"
	"net/http"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/caps"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/web/api"
)

// Mount adds the routes.
func Mount(r *api.Router, service *caps.Service) {
	type usageRequest struct {
		Days int    `query:"days" default:"30" minimum:"1" maximum:"366"`
		To   string `query:"to" format:"date" doc:"The last day, in UTC. The default is today."`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/usage", "Report usage by day: in all, by assistant and by provider",
		func(ctx context.Context, admin auth.Learner, in *usageRequest) (out caps.UsageReport, err error) {
			last := time.Now()
			if in.To != "" {
				if last, err = time.Parse(time.DateOnly, in.To); err != nil {
					return out, fault.New(fault.Invalid, "to must be a date, such as 2027-01-31")
				}
			}
			return service.Usage(ctx, admin.Workspace, last, in.Days)
		})

	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/caps", "Show the caps of the workspace and its sites, and how near they are",
		func(ctx context.Context, admin auth.Learner, _ *api.None) (caps.CapsReport, error) {
			return service.Caps(ctx, admin.Workspace)
		})

	api.Route(r, http.StatusNoContent, http.MethodPut, "/v1/admin/caps", "Set the workspace's caps, within what the operator allows",
		func(ctx context.Context, admin auth.Learner, in *api.Body[config.Caps]) (api.None, error) {
			return api.None{}, service.Set(ctx, admin, "", in.Body)
		})

	type siteRequest struct {
		ID   string `path:"id"`
		Body config.SiteCaps
	}
	api.Route(r, http.StatusNoContent, http.MethodPut, "/v1/admin/caps/sites/{id}", "Set the caps of a site or a course platform",
		func(ctx context.Context, admin auth.Learner, in *siteRequest) (api.None, error) {
			return api.None{}, service.Set(ctx, admin, in.ID, config.Caps{Learner: in.Body.Learner, Site: in.Body.Site})
		})
}
