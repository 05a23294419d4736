package sitesapi

import (
	"context"
	"embed"
	"errors"
	"html/template"
	"net/http"
	"net/url"

	"github.com/danielgtaylor/huma/v2"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/lti"
	"github.com/sayso-voice/sayso/web"
	"github.com/sayso-voice/sayso/web/api"
)

//go:embed launch
var launchFiles embed.FS

var launchTemplate = template.Must(template.ParseFS(launchFiles, "launch/page.html"))

// launchPage is a step of a launch, or why it failed. launch/step.js acts on it.
type launchPage struct {
	Problem                string
	Platform, Nonce, Proof string
	Next, Again            string // the platform's auth address; this login, for a new window
	StorageFrame, AuthURL  string
}

func (r routes) routeLaunch() {
	login := r.launchStep(func(request *http.Request, p lti.Platform) (launchPage, error) {
		login, err := r.lti.Login(p, request.Form, addresses(request.Context(), p.ID).LaunchURL)
		return launchPage{Nonce: login.Nonce, Proof: login.Proof, Next: login.URL, Again: "login?" + request.Form.Encode()}, err
	})
	r.Raw(http.MethodGet, "/lti/{id}/login", "Begin a platform's launch", login)
	r.Raw(http.MethodPost, "/lti/{id}/login", "Begin a platform's launch", login)

	r.Raw(http.MethodPost, "/lti/{id}/launch", "Take a platform's id_token", r.launchStep(func(request *http.Request, p lti.Platform) (launchPage, error) {
		nonce, err := r.lti.Launch(request.Context(), p, request.PostForm)
		return launchPage{Nonce: nonce}, err
	}))
	r.Raw(http.MethodGet, "/lti/{id}/launch", "Explain that a launch begins in the course", r.launchStep(func(*http.Request, lti.Platform) (launchPage, error) {
		return launchPage{}, fault.New(fault.Invalid, "this address works only through its link in a course")
	}))

	// The token comes in an answer that only our own page can read. A redirect
	// would let another site finish its own launch in the learner's browser.
	type launchProof struct {
		ID   string `path:"id"`
		Body struct {
			Nonce string `json:"nonce" maxLength:"64"`
			Proof string `json:"proof" maxLength:"64"`
		}
	}
	type finishedLaunch struct {
		URL string `json:"url" doc:"The app, with the learner's token in the fragment."`
	}
	api.Route(r.Router, http.StatusOK, http.MethodPost, api.PublicPrefix+"lti/{id}/finish", "Finish a launch in the browser that began it",
		func(ctx context.Context, _ auth.Learner, in *launchProof) (finishedLaunch, error) {
			p, err := r.lti.Active(ctx, in.ID)
			if err != nil {
				return finishedLaunch{}, err
			}
			token, err := r.lti.Finish(ctx, p, in.Body.Nonce, in.Body.Proof)
			return finishedLaunch{"/lti?platform=" + p.ID + "#token=" + token.Token + "&assistant=" + url.QueryEscape(p.Assistant)}, err
		})

	// It lies beside the app's own page, so that relative addresses mean the same.
	r.Raw(http.MethodGet, "/lti", "The app, which the platform in ?platform= may frame", func(w http.ResponseWriter, request *http.Request) error {
		p, err := r.lti.Active(request.Context(), request.URL.Query().Get("platform"))
		if err != nil {
			return r.explain(w, err)
		}
		web.AllowFraming(w, p.Origins...)
		return web.ServeFile(w, request, "index.html")
	})

	for _, name := range []string{"step.js", "page.css"} {
		r.Mux.HandleFunc("GET /lti/"+name, func(w http.ResponseWriter, request *http.Request) {
			http.ServeFileFS(w, request, launchFiles, "launch/"+name)
		})
	}
}

func (r routes) launchStep(step func(*http.Request, lti.Platform) (launchPage, error)) func(http.ResponseWriter, *http.Request) error {
	return func(w http.ResponseWriter, request *http.Request) error {
		p, err := r.lti.Active(request.Context(), request.PathValue("id"))
		if err != nil {
			return r.explain(w, err)
		}
		if request.ParseForm() != nil {
			return r.explain(w, fault.New(fault.Invalid, "the platform's request is not a form, or is too large"))
		}
		page, err := step(request, p)
		if err != nil {
			return r.explain(w, err)
		}
		page.Platform, page.AuthURL, page.StorageFrame = p.ID, p.AuthURL, request.Form.Get("lti_storage_target")
		web.AllowFraming(w, p.Origins...)
		showLaunchPage(w, http.StatusOK, page)
		return nil
	}
}

// explain shows a failure to the learner. Anyone may frame it: it has nothing to
// press, and the fault may lie in the list of origins.
func (r routes) explain(w http.ResponseWriter, err error) error {
	problem, _ := errors.AsType[huma.StatusError](r.Problem(err))
	web.AllowFraming(w, "*")
	showLaunchPage(w, problem.GetStatus(), launchPage{Problem: problem.Error()})
	return nil
}

func showLaunchPage(w http.ResponseWriter, status int, page launchPage) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = launchTemplate.Execute(w, page) // the client may have left
}
