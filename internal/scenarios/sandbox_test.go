package scenarios

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/media"
)

const runaway = `import os, socket, threading, time

def runaway(way: str, target: str = "") -> str:
    """Goes too far."""
    hoard = []
    while way == "loop": pass
    if way == "sleep": time.sleep(600)
    if way == "fork": return str(os.fork())
    while way == "threads": threading.Thread(target=time.sleep, args=[600]).start()
    while way == "memory": hoard.append(b"x" * (1 << 20))
    if way == "memory file": return str(os.memfd_create("more"))
    while way == "print": print("more" * 1000)
    if way == "return": return "more" * 100_000
    if way == "read": return open(target).read()
    if way == "write": open("/scratch", "w")
    if way == "dial": socket.socket().connect(("127.0.0.1", int(target)))
    return f"root: {os.getuid() == 0}, nice: {os.getpriority(os.PRIO_PROCESS, 0) > 0}, sees: {os.listdir('/usr/bin')}"
`

// This test runs on the real clock, as the sandbox's processes do. Run by root, it also runs itself as an ordinary user.
func TestRunawayPythonIsStoppedBesideALiveCall(t *testing.T) {
	t.Parallel()
	t.Run("as this user", stopRunaways)
	if os.Geteuid() == 0 {
		t.Run("as an ordinary user", func(t *testing.T) {
			t.Parallel()
			const ordinary = 54321
			again := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.v", "-test.run=^TestRunawayPython")
			again.Dir, again.Env = "/", []string{"PATH=" + os.Getenv("PATH")}
			again.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: ordinary, Gid: ordinary}}
			if out, err := again.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS") {
				t.Errorf("%v\n%s", err, out)
			}
		})
	}
}

func stopRunaways(t *testing.T) {
	t.Parallel()
	const runTime = 3 * time.Second
	// Frames are counted and not timed, so a busy machine may make them late and still must lose none.
	sound := slices.Repeat([]int16{3000, 3000, -3000, -3000}, media.Samples(runTime+time.Second, client.Rate)/4)
	var up atomic.Int64
	s := newScene(t, "xai", withLimits(func(l *config.Limits) {
		l.PythonRunTime, l.PythonMemory, l.PythonOutput = runTime, 80*config.MiB, 64*config.KiB
	}), func(s *scene) {
		s.script.Deaf, s.script.Pace = true, media.FrameTime
		s.script.Speak = func(string, int) []int16 { return sound }
		s.script.Tap = func(pcm []int16, _ int) { up.Add(int64(audible(pcm))) }
		s.assistant().Voice = nil
		s.emulator = s.addVoice(s.provider)
	})
	(&desk{scene: s, workspace: "school"}).addPython(runaway, false)

	file, err := os.CreateTemp("", "sayso-host-file-") //nolint:usetesting // any user of the host must be able to read it
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(file.Name())
	if err := errors.Join(file.Chmod(0o644), file.Close()); err != nil {
		t.Fatal(err)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()

	c := s.call()
	s.model.Say("A long answer.")
	if err := c.Type("Go on."); err != nil {
		t.Fatal(err)
	}
	down := func() (samples int) {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, piece := range c.heard {
			samples += audible(piece.pcm)
		}
		return samples
	}
	s.until("the assistant speaks", func() bool { return down() > 0 })
	c.play(sound)

	page := s.openTab(s.newThread(), "page")
	wants := map[string]string{}
	var calls []llm.ToolCall
	for _, way := range [][3]string{
		{"loop", "", "it ran past the time limit of 3s"},
		{"sleep", "", "it ran past the time limit of 3s"},
		{"fork", "", "Line 8: PermissionError: [Errno 1] Operation not permitted. A tool cannot start processes"},
		{"threads", "", "Line 9: RuntimeError: can't start new thread. A tool has at most 16 threads."},
		{"memory", "", "Line 10: The tool was stopped: it needed more memory than the limit of 80 MiB"},
		{"memory file", "", "Line 11: PermissionError"},
		{"print", "", "it printed more than the limit of 64 KiB"},
		{"return", "", "it returned more than the limit of 64 KiB"},
		{"read", file.Name(), "No such file or directory: '" + file.Name() + "'. A tool cannot see the server's files"},
		{"write", "", "Read-only file system"},
		{"dial", fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), "Line 16: OSError: [Errno 100] Network is down. A tool has no network."},
		{"look", "", "root: False, nice: True, sees: ['python3']"},
	} {
		arguments := fmt.Sprintf(`{"way":%q,"target":%q}`, way[0], way[1])
		wants[arguments], calls = way[2], append(calls, toolCall("python__runaway", arguments))
	}
	s.model.Say("", calls...)
	page.send("Go ahead.")
	for range calls {
		step := page.next("tool.finished").Step
		contains(s, string(step.Arguments), step.Result, wants[string(step.Arguments)])
		equal(s, "whether "+string(step.Arguments)+" failed", step.Status == "failed", !strings.Contains(string(step.Arguments), "look"))
	}
	_ = listener.SetDeadline(time.Now().Add(10 * time.Millisecond))
	if _, err := listener.Accept(); err == nil {
		t.Error("the tool reached the listener")
	}

	for giveUp := time.Now().Add(30 * time.Second); min(down(), int(up.Load())) < len(sound) && time.Now().Before(giveUp); {
		time.Sleep(media.FrameTime)
	}
	equal(s, "the samples that the provider got", int(up.Load()), len(sound))
	equal(s, "the samples that the caller heard", down(), len(sound))
}

func audible(pcm []int16) int {
	return len(slices.DeleteFunc(slices.Clone(pcm), func(sample int16) bool { return sample == 0 }))
}
