package web

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/fault"
)

//go:embed dist
var dist embed.FS

// Files is the built browser code.
func Files() fs.FS {
	files, _ := fs.Sub(dist, "dist") // the name is valid
	return files
}

// form is a file as it is sent, plain or compressed.
type form struct {
	body []byte
	etag string
}

type file struct{ plain, gzipped form }

// files compresses each file once, when it is first asked for.
var files = func() map[string]func() file {
	all := map[string]func() file{}
	_ = fs.WalkDir(Files(), ".", func(name string, entry fs.DirEntry, _ error) error { // it is in memory
		if !entry.IsDir() {
			all[name] = sync.OnceValue(func() file { return prepare(name) })
		}
		return nil
	})
	return all
}()

func prepare(name string) file {
	plain, _ := fs.ReadFile(Files(), name)
	var packed bytes.Buffer
	packer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // nothing here can fail
	_, _ = packer.Write(plain)
	_ = packer.Close()
	sum := sha256.Sum256(plain)
	return file{form{plain, fmt.Sprintf(`"%.12x"`, sum)}, form{packed.Bytes(), fmt.Sprintf(`"%.12x-gzip"`, sum)}}
}

// acceptsGzip matches gzip in an Accept-Encoding header, unless its weight is zero.
var acceptsGzip = regexp.MustCompile(`(?i)(^|,)\s*gzip\s*(;\s*q=[0.]*[1-9][\d.]*\s*)?(,|$)`)

// ServeFile answers with one of the browser's files. Their names do not change
// with their contents, so a cache must ask each time, and is answered with 304.
func ServeFile(w http.ResponseWriter, r *http.Request, name string) error {
	load, ok := files[name]
	if !ok || r.Method != http.MethodGet && r.Method != http.MethodHead {
		return fault.New(fault.NotFound, "no such route: %s %s", r.Method, r.URL.Path)
	}
	file, header := load(), w.Header()
	sent := file.plain
	if len(file.gzipped.body) < len(sent.body) && r.Header.Get("Range") == "" && acceptsGzip.MatchString(r.Header.Get("Accept-Encoding")) {
		sent = file.gzipped
		header.Set("Content-Encoding", "gzip")
		header.Set("Content-Length", strconv.Itoa(len(sent.body)))
	}
	header.Set("ETag", sent.etag)
	header.Set("Cache-Control", "no-cache")
	header.Add("Vary", "Accept-Encoding")
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(sent.body))
	return nil
}

// AllowFraming lets pages at these sources frame the response, which by default none may.
func AllowFraming(w http.ResponseWriter, sources ...string) {
	const name, directive = "Content-Security-Policy", "frame-ancestors "
	w.Header().Set(name, strings.Replace(w.Header().Get(name), directive+"'none'", directive+strings.Join(sources, " "), 1))
}

func (s *Server) routeFiles() {
	s.Router.Mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(r.URL.Path, "/")
		switch name {
		case "":
			name = "index.html"
		case "console":
			name = "console.html"
		case "widget.js": // partners' pages load it, some as a module or with an integrity check
			w.Header().Set("Access-Control-Allow-Origin", "*")
			w.Header().Set("Cross-Origin-Resource-Policy", "cross-origin")
		}
		if err := ServeFile(w, r, name); err != nil {
			s.Router.Refuse(w, err)
		}
	})
}
