package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
)

var echo = fstest.MapFS{"main.py": {Data: []byte("def handle(request: bytes) -> bytes: return b'got ' + request")}}

func TestWardensComeAndGoWithTheNeed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := New(echo, config.Default().Limits)
		defer s.Close()
		run := func() *warden {
			t.Helper()
			if outcome, err := s.Run(t.Context(), auth.Learner{}, []byte("this"), nil); err != nil || string(outcome.Answer) != "got this" {
				t.Fatalf("%+v, %v", outcome, err)
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			return s.idle[0]
		}
		leftLater := func() int {
			time.Sleep(idleTime + time.Second)
			s.mu.Lock()
			defer s.mu.Unlock()
			return len(s.idle)
		}
		s.KeepWarm(true)
		first := run()
		if leftLater() != 1 || run() != first {
			t.Error("the warden was not kept")
		}

		_ = syscall.Kill(-first.process.Process.Pid, syscall.SIGKILL)
		_, _ = first.control.Read(make([]byte, 1)) // until it has gone
		second := run()
		if second == first {
			t.Error("a dead warden was kept")
		}

		s.KeepWarm(false)
		if leftLater() != 0 || second.process.ProcessState == nil {
			t.Error("a warden that nobody needs is still there")
		}
	})
}

// A service that may open port 443 is an ordinary user with an ambient capability.
func TestItStartsForAServerWithCapabilities(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "unshare", "--map-user=1000", "--map-group=1000", "--keep-caps",
		os.Args[0], "-test.v", "-test.run=^TestWardensComeAndGo").CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestASandboxThatCannotConfineARunIsOff(t *testing.T) {
	limits := config.Default().Limits
	limits.PythonMemory = config.MiB
	s := New(fstest.MapFS{"main.py": {Data: []byte("def handle(request: bytes) -> bytes: return bytes(1 << 19)")}}, limits)
	defer s.Close()
	_, err := s.Run(t.Context(), auth.Learner{}, nil, func() error { return errors.New("the run began") })
	if off, ok := errors.AsType[*OffError](err); !ok || !strings.Contains(off.Reason, "a trial run failed") {
		t.Errorf("got %v", err)
	}
}
