package demo

import (
	"crypto/rand"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/sites"
)

//go:embed partner
var partnerFiles embed.FS

// Partner returns a small course site with the bubble on it, and the site that
// the demo's workspace must declare for it. It signs in anyone who asks, so host
// must be a loopback address. sayso is the origin of the server.
func Partner(host, sayso string) (http.Handler, config.Site) {
	site := config.Site{Name: "demo", Title: "Fieldnotes, the demo's partner", Enabled: true,
		Origins: []string{"http://" + host}, Assistants: []string{"tutor"}, Secret: rand.Text() + rand.Text()}
	mux := http.NewServeMux()
	for path, name := range map[string]string{"/{$}": "course.html", "/photosynthesis": "lesson.html"} {
		page := template.Must(template.ParseFS(partnerFiles, "partner/layout.html", "partner/"+name))
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { _ = page.Execute(w, sayso) })
	}
	for _, name := range []string{"site.css", "leaf.svg"} {
		mux.HandleFunc("GET /"+name, func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, partnerFiles, "partner/"+name) })
	}
	mux.HandleFunc("/sayso-token", func(w http.ResponseWriter, _ *http.Request) {
		claims := jwt.MapClaims{"aud": site.Name, "sub": "learner", "course": "Biology 101", "exp": time.Now().Add(5 * time.Minute).Unix()}
		signed, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, claims).SignedString([]byte(site.Secret)) // any bytes are a key
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		fmt.Fprint(w, signed)
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Any web page could otherwise point its own name at loopback, and read a token.
		if r.Host != host {
			http.Error(w, "Open this site at http://"+host+"/", http.StatusMisdirectedRequest)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; "+sites.HostCSP(sayso))
		w.Header().Set("Permissions-Policy", sites.HostPermissions(sayso))
		w.Header().Set("X-Content-Type-Options", "nosniff")
		mux.ServeHTTP(w, r)
	}), site
}
