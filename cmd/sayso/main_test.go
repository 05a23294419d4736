package main

import (
	"bytes"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// asMain turns the test binary into sayso itself. That saves a second link, and
// puts the server under the race detector too.
const asMain = "RUN_AS_SAYSO=1"

// patience bounds every wait. Only a failing test spends it.
const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	if slices.Contains(os.Environ(), asMain) {
		main()
		return
	}
	_ = flag.Set("test.parallel", "6") // these tests mostly wait for speech to play
	m.Run()
}

// process is one run of sayso.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{}
}

// start runs sayso until the test ends. It inherits no key or setting.
func start(t *testing.T, args ...string) *process {
	t.Helper()
	return startWith(t, "SAYSO_WEBRTC_PORT=0", args...)
}

func startWith(t *testing.T, variable string, args ...string) *process {
	t.Helper()
	return launch(t, variable, self(t), args...)
}

func self(t *testing.T) string {
	t.Helper()
	path, err := os.Executable()
	must(t, err)
	return path
}

// launch runs any program until the test ends.
func launch(t *testing.T, variable, program string, args ...string) *process {
	t.Helper()
	p := &process{t: t, cmd: exec.CommandContext(t.Context(), program, args...), exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = t.TempDir(), &p.stdout, &p.stderr
	p.cmd.Env = []string{asMain, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + p.cmd.Dir, variable, "GORACE=atexit_sleep_ms=0"}
	must(t, p.cmd.Start())
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
	t.Cleanup(func() {
		<-p.exited
		if strings.Contains(p.stderr.String(), "DATA RACE") {
			t.Error("sayso has a data race")
		}
		if t.Failed() {
			t.Logf("%s %s printed:\n%s%s", filepath.Base(program), args[0], &p.stdout, &p.stderr)
		}
	})
	return p
}

// until waits for something that the process should bring about before it exits.
func (p *process) until(what string, done func() bool) {
	p.t.Helper()
	for deadline := time.After(patience); !done(); {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-deadline:
			p.t.Fatalf("gave up waiting for %s", what)
		case <-p.exited:
			if !done() {
				p.t.Fatalf("sayso exited before %s", what)
			}
		}
	}
}

// printed waits for a match on standard output, and returns its first group.
func (p *process) printed(pattern string) string {
	p.t.Helper()
	re := regexp.MustCompile(pattern)
	p.until(pattern, func() bool { return re.MatchString(p.stdout.String()) })
	return re.FindStringSubmatch(p.stdout.String())[1]
}

func (p *process) status() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatal("sayso did not exit")
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) signal(signal os.Signal) *process {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
	return p
}

// succeeds waits for a clean exit, and returns standard output.
func (p *process) succeeds() string {
	p.t.Helper()
	equal(p.t, "the exit status", p.status(), 0)
	return p.stdout.String()
}

// fails waits for an exit with an error that holds each of texts.
func (p *process) fails(texts ...string) {
	p.t.Helper()
	equal(p.t, "the exit status", p.status(), 1)
	contains(p.t, p.stderr.String(), texts...)
}

type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

func contains(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Fatalf("want %q in %q", text, got)
		}
	}
}
