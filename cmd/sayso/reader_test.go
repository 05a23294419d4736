package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/alecthomas/kong"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/sayso-voice/sayso/internal/config"
)

// theirs are the programs whose commands are not run: they need another machine's state, or would change this one's.
var theirs = []string{"apt", "apt-get", "cd", "claude", "createdb", "createuser", "docker", "git", "go", "install", "journalctl", "npm", "systemctl", "tar"}

var (
	// unrunnable marks a command that the reader must complete, or that is about an installed server.
	unrunnable = regexp.MustCompile(`…|[ =]/|https://`)
	// promise is the comment on a curl command: its status, and the variable that takes the first id in its answer.
	promise = regexp.MustCompile(`^ (\d{3})\b(?:.* id is (\w+))?`)
	firstID = regexp.MustCompile(`"id":"([^"]+)"`)
	address = regexp.MustCompile(`^(?:http://)?(?:localhost|127\.0\.0\.1):8080(/|$)`)
)

// reader types the manual's commands in one folder, which has a sayso.yaml and the demo's data with one account.
type reader struct {
	t         *testing.T
	dir       string
	server    *server // nil while stopped
	page      string
	variables []string // those that this page has set
}

func newReader(t *testing.T) *reader {
	t.Helper()
	r := &reader{t: t, dir: filepath.Dir(writeFile(t, "sayso.yaml", []byte("workspaces: [{name: school, assistants: [{name: tutor}]}]")))}
	s := r.running()
	must(t, s.Do(t.Context(), http.MethodPost, "/v1/auth/setup", map[string]string{"code": s.printed(`#setup=(\S+)\n`),
		"email": "ada@school.example", "password": "a long password", "workspace": "school"}, nil))
	return r
}

func (r *reader) turnTo(page string) { r.page, r.variables = page, nil }

func (r *reader) check(example string, err error) {
	if err != nil {
		r.t.Errorf("%s: %s: %v", r.page, example, err)
	}
}

func (r *reader) start(program string, args ...string) *process {
	return launch(r.t, "SAYSO_WEBRTC_PORT=0", "env", slices.Concat([]string{"-C", r.dir, "SAYSO_LISTEN=127.0.0.1:0", program}, args)...)
}

// running returns the demo, signed in as its owner.
func (r *reader) running() *server {
	if r.server == nil {
		r.server = &server{process: r.start(self(r.t), "serve", "--demo", "--data", "data", "--config", "sayso.yaml")}
		r.server.URL, r.server.Token, _ = strings.Cut(r.server.printed(`(http://\S+/#token=\S+)\n`), "/#token=")
		r.server.withTools()
	}
	return r.server
}

func (r *reader) stop() {
	if r.server != nil {
		r.server.signal(syscall.SIGTERM).succeeds()
		r.server = nil
	}
}

// mentions checks the commands that a text names in passing, perhaps without the flags that they need.
func (r *reader) mentions(text string) {
	for _, command := range ownCommand.FindAllString(text, -1) {
		command, _, _ = strings.Cut(command, " >")
		switch words := strings.Fields(strings.NewReplacer("[", "", "]", "", "COMMAND", "serve").Replace(command)); words[0] {
		case "make":
			r.check(command, hasTargets(words[1:]))
		case "curl":
			r.check(command, errors.New("only a command in an sh block is run"))
		default:
			traced, err := kong.Trace(newParser(r.t.Context()), words[1:])
			if err == nil {
				err = traced.Error
			}
			r.check(command, err)
		}
	}
}

// follow runs a block of shell, command by command.
func (r *reader) follow(block string) {
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(strings.NewReader(block), r.page)
	must(r.t, err)
	r.statements(file.Stmts, io.Discard)
}

func (r *reader) statements(list []*syntax.Stmt, out io.Writer) {
	for _, statement := range list {
		var source strings.Builder
		must(r.t, syntax.NewPrinter().Print(&source, statement))
		switch command := statement.Cmd.(type) {
		case *syntax.BinaryCmd:
			r.statements([]*syntax.Stmt{command.X, command.Y}, out)
		case *syntax.CallExpr:
			r.check(source.String(), r.call(command, statement.Comments, out))
		default:
			r.check(source.String(), errors.New("the test knows no such shell syntax"))
		}
	}
}

func (r *reader) call(command *syntax.CallExpr, comments []syntax.Comment, out io.Writer) error {
	shell := &expand.Config{Env: expand.ListEnviron(r.variables...), NoUnset: true, CmdSubst: func(out io.Writer, inner *syntax.CmdSubst) error {
		r.statements(inner.Stmts, out)
		return nil
	}}
	var assigned []string
	for _, assignment := range command.Assigns {
		value, err := expand.Literal(shell, assignment.Value)
		if err != nil {
			return err
		}
		assigned = append(assigned, assignment.Name.Value+"="+value)
	}
	words, err := expand.Fields(shell, command.Args...)
	if err != nil {
		return err
	}
	if len(words) == 0 {
		r.variables = append(r.variables, assigned...)
		return areSettings(assigned)
	}
	runnable := len(assigned) == 0 && !unrunnable.MatchString(strings.Join(words, " "))
	if words[0] == "sudo" {
		if words = words[1:]; words[0] == "-u" {
			words = words[2:]
		}
		runnable = false
	}
	switch program, args := words[0], words[1:]; {
	case program == "sayso" || program == "bin/sayso":
		return r.sayso(args, runnable, out)
	case program == "curl":
		return r.curl(args, comments)
	case program == "make":
		return hasTargets(args)
	case program == "flite":
		r.start(program, args...).succeeds()
	case !slices.Contains(theirs, program):
		return fmt.Errorf("the test does not know %s", program)
	}
	return nil
}

func (r *reader) sayso(args []string, runnable bool, out io.Writer) error {
	if !runnable {
		_, err := newParser(r.t.Context()).Parse(args)
		return err
	}
	switch args[0] {
	case "serve":
		r.stop()
		p := r.start(self(r.t), append(args, "--listen", "127.0.0.1:0")...)
		p.printed(`(listening) on`)
		p.signal(syscall.SIGTERM).succeeds()
		return nil
	case "call": // whether it is understood is TestDemoCallWithDecide's question
		if !slices.ContainsFunc(args, address.MatchString) {
			return errors.New("want localhost:8080")
		}
		c := &call{process: r.start(self(r.t), r.local(args)...)}
		c.event("call.started")
		c.signal(os.Interrupt).succeeds()
		return nil
	case "rotate-key":
		r.stop()
	case "restore":
		r.stop()
		must(r.t, os.RemoveAll(filepath.Join(r.dir, "data")))
	}
	_, err := io.WriteString(out, r.start(self(r.t), args...).succeeds())
	return err
}

// local points the manual's address at the server that the test started.
func (r *reader) local(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		args[i] = address.ReplaceAllString(arg, r.running().URL+"$1")
	}
	return args
}

func (r *reader) curl(args []string, comments []syntax.Comment) error {
	var promised []string
	if len(comments) > 0 {
		promised = promise.FindStringSubmatch(comments[len(comments)-1].Text)
	}
	if promised == nil || len(args) == 0 || !address.MatchString(args[0]) {
		return errors.New("want localhost:8080 first, and a comment that begins with the status")
	}
	var answer string
	// An id may be that of a card which is still on its way.
	r.running().until("an id from "+args[0], func() bool {
		answer = r.start("curl", append([]string{"-q", "--write-out", " %{http_code}"}, r.local(args)...)...).succeeds()
		return promised[2] == "" || firstID.MatchString(answer) || !strings.HasSuffix(answer, " 200")
	})
	if !strings.HasSuffix(answer, " "+promised[1]) {
		return fmt.Errorf("the answer is %s", answer)
	}
	if id := firstID.FindStringSubmatch(answer); id != nil && promised[2] != "" {
		r.variables = append(r.variables, promised[2]+"="+id[1])
	}
	return nil
}

// tryPython has the server read a tool, as the console's editor does.
func (r *reader) tryPython(code string) error {
	var result struct{ Error json.RawMessage }
	if err := r.running().Do(r.t.Context(), http.MethodPost, "/v1/admin/python-tests", map[string]string{"code": code}, &result); err != nil || result.Error == nil {
		return err
	}
	return fmt.Errorf("%s", result.Error)
}

// areSettings checks that each of Sayso's variables is read, and has a value that is accepted.
func areSettings(assignments []string) error {
	for _, assignment := range assignments {
		name, value, _ := strings.Cut(assignment, "=")
		read := false
		_, err := config.Load("", func(asked string) string {
			if asked != name {
				return ""
			}
			read = true
			return value
		})
		if err == nil && !read && strings.HasPrefix(name, "SAYSO_") {
			err = fmt.Errorf("%s is no setting", name)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func hasTargets(args []string) error {
	makefile, err := os.ReadFile(filepath.Join(root, "Makefile"))
	for _, target := range args {
		if strings.Contains(target, "=") {
			break
		}
		if err == nil && !strings.Contains(string(makefile), "\n"+target+":") {
			err = fmt.Errorf("the Makefile has no target %s", target)
		}
	}
	return err
}
