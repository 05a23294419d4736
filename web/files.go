package web

import (
	"embed"
	"io/fs"
	"net/http"
	"strings"

	"github.com/sayso-voice/sayso/internal/fault"
)

//go:embed dist
var dist embed.FS

// Files is the built browser code.
func Files() fs.FS {
	files, _ := fs.Sub(dist, "dist") // the name is valid
	return files
}

func (s *Server) routeFiles() {
	files := Files()
	s.Router.Mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		switch name {
		case "":
			name = "index.html"
		case "console":
			name = "console.html"
		}
		if _, err := fs.Stat(files, name); err != nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
			s.Router.Refuse(w, fault.New(fault.NotFound, "no such route: %s %s", r.Method, r.URL.Path))
			return
		}
		w.Header().Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, files, name)
	})
}
