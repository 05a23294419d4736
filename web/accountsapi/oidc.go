package accountsapi

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/web/api"
)

const startPath = "/v1/auth/oidc/start"

func routeOIDC(r *api.Router, provider *accounts.OIDC) {
	route := func(method, path, summary string, serve func(http.ResponseWriter, *http.Request) error) {
		r.Raw(method, path, summary, func(w http.ResponseWriter, request *http.Request) error {
			if provider == nil {
				return fault.New(fault.NotFound, "this server has no OpenID Connect provider")
			}
			return serve(w, request)
		})
	}

	route(http.MethodGet, startPath, "Send the browser to the OpenID Connect provider; ?invite=CODE accepts an invitation",
		func(w http.ResponseWriter, request *http.Request) error {
			address, ticket, err := provider.Start(request.Context(), request.URL.Query().Get("invite"))
			if err != nil {
				return showRefusal(w, err)
			}
			http.SetCookie(w, flowCookie(provider, ticket))
			redirect(w, address)
			return nil
		})

	// The cookie comes with this answer, and not from a link, so that nobody can
	// have someone else's browser finish linking their account.
	route(http.MethodPost, "/v1/session/oidc", `Begin to link the account to the OpenID Connect provider; answers {"url"} for the browser to open`,
		func(w http.ResponseWriter, request *http.Request) error {
			address, ticket, err := provider.StartLinking(request.Context(), actor(request.Context()))
			if err != nil {
				return err
			}
			http.SetCookie(w, flowCookie(provider, ticket))
			w.Header().Set("Content-Type", "application/json")
			_ = json.NewEncoder(w).Encode(map[string]string{"url": address}) // the client may have left
			return nil
		})

	route(http.MethodGet, accounts.CallbackPath, "Take the provider's answer, and go on to /console#token=… or /console#error=…",
		func(w http.ResponseWriter, request *http.Request) error {
			spent, ticket := flowCookie(provider, ""), "" //nolint:gosec // Secure wherever there is TLS
			if cookie, err := request.Cookie(spent.Name); err == nil {
				ticket = cookie.Value
			}
			spent.MaxAge = -1
			http.SetCookie(w, spent)
			session, err := provider.Finish(request.Context(), ticket, request.URL.Query())
			if err != nil {
				return showRefusal(w, err)
			}
			redirect(w, "/console#token="+session.Token)
			return nil
		})
}

// flowCookie binds a sign-in to the browser that began it.
func flowCookie(provider *accounts.OIDC, ticket string) *http.Cookie {
	cookie := &http.Cookie{Name: "sayso_oidc", Value: ticket, Path: "/", MaxAge: int(accounts.FlowLifetime.Seconds()), //nolint:gosec // Secure wherever there is TLS
		HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if strings.HasPrefix(provider.PublicURL, "https:") {
		cookie.Name, cookie.Secure = "__Host-"+cookie.Name, true // a sibling domain cannot plant this one
	}
	return cookie
}

// showRefusal sends the browser to a page that can explain err.
func showRefusal(w http.ResponseWriter, err error) error {
	refusal, ok := errors.AsType[*fault.Error](err)
	if !ok {
		return err
	}
	redirect(w, "/console#error="+strings.ReplaceAll(url.QueryEscape(refusal.Message), "+", "%20"))
	return nil
}

// redirect writes no body, which would repeat the address.
func redirect(w http.ResponseWriter, address string) {
	w.Header().Set("Location", address)
	w.WriteHeader(http.StatusSeeOther)
}
