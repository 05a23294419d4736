package main

import (
	"encoding/json"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/manual"
)

// These tests take their cases from the manual itself, and fail on an example that they cannot treat.

const root = "../.."

// elsewhere names the test that runs a page's examples in a language, or says why none can.
var elsewhere = map[string]string{
	"docs/bubble.md html":          "a browser runs the same element in web/ui/tests/bubble",
	"docs/bubble.md js":            "a browser calls each method in web/ui/tests/bubble",
	"docs/deployment.md nginx":     "internal/testkit/fleet starts nginx with it",
	"docs/embedding.md html":       "a browser runs the same element in web/ui/tests/bubble",
	"docs/embedding.md js":         "internal/scenarios signs a learner in with it",
	"docs/embedding.md python":     "internal/scenarios signs a learner in with it",
	"docs/identity.md go":          "tools/outbound verifies requests with it",
	"docs/identity.md js":          "tools/outbound verifies requests with it",
	"docs/identity.md python":      "tools/outbound verifies requests with it",
	"docs/observability.md promql": "it needs a Prometheus",
	"docs/protocol.md jsonc":       "these are shapes, with parts left out",
}

var (
	fence      = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	codeSpan   = regexp.MustCompile("`([^`]+)`")
	link       = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	ownCommand = regexp.MustCompile(`(?m)^(?:bin/)?(?:sayso|make|curl) [^|\n]+`)
	reference  = regexp.MustCompile(`\$\{env:(\w+)\}`)
)

type page struct{ name, text string }

func (p page) prose() string { return fence.ReplaceAllString(p.text, "") }

func pages(t *testing.T) (all []page) {
	t.Helper()
	repository := os.DirFS(root)
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "web/ui/*.md"} {
		names, _ := fs.Glob(repository, pattern)
		equal(t, "whether there are pages at "+pattern, len(names) > 0, true)
		for _, name := range names {
			text, err := fs.ReadFile(repository, name)
			must(t, err)
			all = append(all, page{name, string(text)})
		}
	}
	return all
}

func TestManualLinksResolve(t *testing.T) {
	t.Parallel()
	read := map[string]*manual.Manual{}
	for _, p := range pages(t) {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose(), ""), -1) {
			if strings.HasPrefix(match[1], "https://") {
				continue
			}
			file, anchor, _ := strings.Cut(match[1], "#")
			target := path.Join(root, p.name)
			if file != "" {
				target = path.Join(path.Dir(target), file)
			}
			if err := resolve(read, target, anchor); err != nil {
				t.Errorf("%s links to %s: %v", p.name, match[1], err)
			}
		}
	}
}

func resolve(read map[string]*manual.Manual, file, anchor string) error {
	if anchor == "" {
		_, err := os.Stat(file)
		return err
	}
	if read[file] == nil {
		text, err := os.ReadFile(file)
		if err == nil {
			read[file], err = manual.New(fstest.MapFS{"page.md": {Data: text}})
		}
		if err != nil {
			return err
		}
	}
	_, err := read[file].Read("page#" + anchor)
	return err
}

func TestManualExamplesWork(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	for _, p := range pages(t) {
		r.turnTo(p.name)
		for _, span := range codeSpan.FindAllStringSubmatch(p.prose(), -1) {
			r.mentions(strings.ReplaceAll(span[1], "\n", " "))
		}
		for _, block := range fence.FindAllStringSubmatch(p.text, -1) {
			switch language, code := block[1], block[2]; {
			case elsewhere[p.name+" "+language] != "":
			case language == "sh":
				r.follow(code)
			case language == "yaml":
				r.check(code, load(t, code))
			case language == "json":
				r.check(code, json.Unmarshal([]byte(code), new(any)))
			case language == "python":
				r.check(code, r.tryPython(code))
			case language == "" || language == "text": // output, a diagram or a synopsis
				r.mentions(code)
			default:
				t.Errorf("%s has an example in %s, which no test runs", p.name, language)
			}
		}
	}
}

// load reads a configuration with each … filled in, and each variable that it names set to what would do even for a key.
func load(t *testing.T, file string) error {
	t.Helper()
	variables := map[string]string{}
	for _, match := range reference.FindAllStringSubmatch(file, -1) {
		variables[match[1]] = strings.Repeat("A", 43) + "="
	}
	_, err := config.Load(writeFile(t, "sayso.yaml", []byte(strings.ReplaceAll(file, "…", "key"))), func(name string) string { return variables[name] })
	return err
}
