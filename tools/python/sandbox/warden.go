package sandbox

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"

	"github.com/sayso-voice/sayso/internal/config"
)

// warden is the server's end of warden.py. It serves one run at a time, and has no goroutine between runs.
type warden struct {
	process *exec.Cmd
	control *net.UnixConn
}

// limitPassed is why a run was stopped, as a sentence.
type limitPassed string //nolint:errname // it is read as a sentence, not handled as a fault

func (l limitPassed) Error() string { return string(l) }

func (w *warden) run(ctx context.Context, request []byte, limits config.Limits) (outcome Outcome, _ error) {
	pipes, err := w.fork()
	if err != nil {
		return outcome, fmt.Errorf("the sandbox could not start a process: %w", err)
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	running, cancel := context.WithTimeoutCause(running, limits.PythonRunTime,
		limitPassed(fmt.Sprintf("The tool was stopped: it ran past the time limit of %v.", limits.PythonRunTime)))
	defer cancel()
	defer closeAll(pipes)
	defer context.AfterFunc(running, func() { closeAll(pipes) })()

	collect := func(pipe *os.File, verb string) []byte {
		most := int64(limits.PythonOutput)
		text, _ := io.ReadAll(io.LimitReader(pipe, most+1)) // it fails only when the run is stopped
		if int64(len(text)) > most {
			stop(limitPassed(fmt.Sprintf("The tool was stopped: it %s more than the limit of %v.", verb, limits.PythonOutput)))
		}
		return text
	}
	var flowing sync.WaitGroup
	flowing.Go(func() {
		_, _ = pipes[0].Write(request) // a process that does not read it does not answer either
		_ = pipes[0].Close()
	})
	flowing.Go(func() { outcome.Printed = collect(pipes[1], "printed") })
	outcome.Answer = collect(pipes[2], "returned")
	flowing.Wait()

	cause := context.Cause(running)
	status, err := w.reap()
	switch passed, stopped := errors.AsType[limitPassed](cause); {
	case stopped:
		outcome.Stopped = string(passed)
	case cause != nil:
		return outcome, cause
	case err != nil:
		outcome.Stopped = "The tool was stopped: its sandbox ended."
	case len(outcome.Answer) > 0:
	case status.Signaled() && status.Signal() != syscall.SIGKILL:
		outcome.Stopped = fmt.Sprintf("The tool crashed (%v).", status.Signal())
	default:
		outcome.Stopped = "The tool's process ended without an answer."
	}
	return outcome, nil
}

// fork has the warden start a process, and returns the pipes for its request, its printing and its answer.
func (w *warden) fork() (ours []*os.File, err error) {
	var theirs []*os.File
	defer func() {
		if closeAll(theirs); err != nil {
			closeAll(ours)
		}
	}()
	var numbers []int
	for i := range 3 {
		mine, other, err := os.Pipe()
		if err != nil {
			return ours, err
		}
		if i == 0 {
			mine, other = other, mine
		}
		ours, theirs, numbers = append(ours, mine), append(theirs, other), append(numbers, int(other.Fd())) // Fd makes it block
	}
	_, _, err = w.control.WriteMsgUnix([]byte{0}, syscall.UnixRights(numbers...), nil)
	return ours, err
}

// reap has the warden kill the run's process, and returns how that ended.
func (w *warden) reap() (syscall.WaitStatus, error) {
	if _, err := w.control.Write([]byte{0}); err != nil {
		return 0, err
	}
	var status uint16
	err := binary.Read(w.control, binary.BigEndian, &status)
	return syscall.WaitStatus(status), err
}

// alive reports whether the warden is still waiting: one that has ended has closed its socket.
func (w *warden) alive() bool {
	_, err := w.control.Write(nil)
	return err == nil
}

// stop ends the warden, which leaves when its socket closes.
func (w *warden) stop() {
	_ = w.control.Close()
	_ = w.process.Wait()
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// lastLine is where Python and bubblewrap say what went wrong.
func lastLine(printed []byte, otherwise string) string {
	if printed = bytes.TrimSpace(printed); len(printed) == 0 {
		return otherwise
	}
	return string(printed[bytes.LastIndexByte(printed, '\n')+1:])
}
