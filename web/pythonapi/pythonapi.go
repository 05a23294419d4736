// Package pythonapi is the routes for Python tools.
package pythonapi

import (
	"context"
	"net/http"
	"strconv"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools/python"
	"github.com/sayso-voice/sayso/web/api"
)

const all, one = "/v1/admin/python-tools", "/v1/admin/python-tools/{id}"

// Mount adds the routes.
func Mount(r *api.Router, s *python.Service) {
	mountTools(r, s)
	mountVersions(r, s)
}

func mountTools(r *api.Router, s *python.Service) {
	api.Route(r, http.StatusOK, http.MethodGet, "/v1/admin/python-sandbox", "Say whether Python tools can run, and if not, why",
		func(ctx context.Context, _ auth.Learner, _ *api.None) (python.PythonSandbox, error) {
			return s.Status(ctx), nil
		})

	type pythonTestForm struct {
		Code          string `json:"code"`
		ArgumentsJSON string `json:"arguments_json,omitempty" doc:"A JSON object, as text so that no digit is lost. Without it the function is read and not called."`
	}
	api.Route(r, http.StatusOK, http.MethodPost, "/v1/admin/python-tests", "Read and run Python code in the sandbox; a failed run is also 200",
		func(ctx context.Context, admin auth.Learner, in *api.Body[pythonTestForm]) (python.PythonTest, error) {
			return s.Test(ctx, admin, in.Body.Code, pasted.Trim(in.Body.ArgumentsJSON))
		})

	type pythonToolList struct {
		Tools []python.PythonTool `json:"tools"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, all, "List the Python tools by name",
		func(ctx context.Context, admin auth.Learner, _ *api.None) (list pythonToolList, err error) {
			list.Tools, err = s.List(ctx, admin)
			return list, err
		})

	api.Route(r, http.StatusCreated, http.MethodPost, all, "Add a Python tool",
		func(ctx context.Context, admin auth.Learner, in *api.Body[python.PythonToolForm]) (python.PythonTool, error) {
			return s.Save(ctx, admin, "", in.Body)
		})

	api.Route(r, http.StatusOK, http.MethodGet, one, "Get a Python tool, with its code",
		func(ctx context.Context, admin auth.Learner, in *api.ByID) (python.PythonTool, error) {
			return s.Get(ctx, admin, in.ID)
		})

	type change struct {
		ID   string `path:"id"`
		Body python.PythonToolForm
	}
	api.Route(r, http.StatusOK, http.MethodPut, one, "Change a Python tool; a new version ends its grants and open cards",
		func(ctx context.Context, admin auth.Learner, in *change) (python.PythonTool, error) {
			return s.Save(ctx, admin, in.ID, in.Body)
		})

	type removal struct {
		ID      string `path:"id"`
		Confirm string `query:"confirm" doc:"The tool's name."`
	}
	api.Route(r, http.StatusNoContent, http.MethodDelete, one, "Remove a Python tool and its versions",
		func(ctx context.Context, admin auth.Learner, in *removal) (api.None, error) {
			return api.None{}, s.Remove(ctx, admin, in.ID, in.Confirm)
		})
}

func mountVersions(r *api.Router, s *python.Service) {
	type history struct {
		ID string `path:"id"`
		api.Paging
	}
	type pythonVersionList struct {
		Versions []python.PythonVersion `json:"versions"`
		Next     string                 `json:"next,omitempty"`
	}
	api.Route(r, http.StatusOK, http.MethodGet, one+"/versions", "List a Python tool's versions with their code, newest first",
		func(ctx context.Context, admin auth.Learner, in *history) (list pythonVersionList, err error) {
			list.Versions, list.Next, err = api.ListPage(in.Paging, func(v python.PythonVersion) string { return strconv.Itoa(v.Version) },
				func(page store.Page) ([]python.PythonVersion, error) { return s.Versions(ctx, admin, in.ID, page) })
			return list, err
		})

	type comparison struct {
		ID   string `path:"id"`
		From int    `query:"from" required:"true"`
		To   int    `query:"to" required:"true"`
	}
	type pythonDiff struct {
		Diff string `json:"diff" doc:"In the unified format. Empty if the code is the same."`
	}
	api.Route(r, http.StatusOK, http.MethodGet, one+"/diff", "Compare two versions of a Python tool",
		func(ctx context.Context, admin auth.Learner, in *comparison) (out pythonDiff, err error) {
			out.Diff, err = s.Compare(ctx, admin, in.ID, in.From, in.To)
			return out, err
		})

	type pythonRestore struct {
		Version int `json:"version"`
	}
	type restoring struct {
		ID   string `path:"id"`
		Body pythonRestore
	}
	api.Route(r, http.StatusOK, http.MethodPost, one+"/restore", "Save an earlier version's code as the next version",
		func(ctx context.Context, admin auth.Learner, in *restoring) (python.PythonTool, error) {
			return s.Restore(ctx, admin, in.ID, in.Body.Version)
		})
}
