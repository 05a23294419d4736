// Package privacyapi is how one learner's data is found, exported and erased.
package privacyapi

import (
	"context"
	"net/http"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/privacy"
	"github.com/sayso-voice/sayso/web/api"
)

// Mount adds the routes.
func Mount(r *api.Router, service *privacy.Service) {
	type search struct {
		Find string `query:"find" required:"true" minLength:"1" maxLength:"1024" doc:"A whole user id or email address."`
	}
	type holdingList struct {
		Learners []privacy.Holding `json:"learners"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/learners", "Find a learner, and count what is stored about them",
		func(ctx context.Context, admin auth.Learner, in *search) (holdingList, error) {
			found, err := service.Find(ctx, admin.Workspace, in.Find)
			return holdingList{found}, err
		})

	api.Route(r, http.StatusNoContent, http.MethodDelete, "/v1/admin/learners/{id}", "End a learner's conversations and membership, and erase their data",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (api.None, error) {
			return api.None{}, service.Erase(ctx, admin, in.ID)
		})

	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/retention", "Show how long records are kept",
		func(context.Context, auth.Learner, *api.None) (config.Retention, error) {
			return service.Retention, nil
		})

	export := func(w http.ResponseWriter, request *http.Request, user string) error {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Disposition", `attachment; filename="learner-data.json"`)
		if err := service.Export(request.Context(), w, api.SignedIn(request.Context()).Learner.Workspace, user); err != nil {
			r.Log.Warn("a learner's export broke off", "error", err)
			panic(http.ErrAbortHandler) // so that a part does not pass for the whole
		}
		return nil
	}
	r.Raw(http.MethodGet, "/v1/admin/learners/{id}/export", "Download all that is stored about a learner", func(w http.ResponseWriter, request *http.Request) error {
		user := request.PathValue("id")
		if err := service.AllowExport(request.Context(), api.SignedIn(request.Context()).Learner, user); err != nil {
			return err
		}
		return export(w, request, user)
	})
	r.Raw(http.MethodGet, "/v1/me/export", "Download all that is stored about you", func(w http.ResponseWriter, request *http.Request) error {
		if err := service.DB.PingContext(request.Context()); err != nil { // while a refusal can still be sent
			return err
		}
		return export(w, request, api.SignedIn(request.Context()).Learner.ID)
	})
}
