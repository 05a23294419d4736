package sandbox

import (
	"context"
	_ "embed"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sayso-voice/sayso/internal/config"
)

//go:embed warden.py
var wardenSource []byte

const (
	interpreter = "/usr/bin/python3"
	nobody      = 65534
)

// The sandbox sees the interpreter, the system's libraries and time zones, and nothing else:
// the rest of /usr may hold a server's configuration. With one arena, threads reserve no memory.
//
// There is no --new-session, because a session of its own would get an equal share of the CPU
// whatever its priority (see sched(7), autogroups). No terminal can be reached without /dev.
const walls = `--unshare-all --unshare-user --as-pid-1 --cap-drop ALL --hostname sandbox --chdir /
	--ro-bind ` + interpreter + ` ` + interpreter + ` --ro-bind /usr/lib /usr/lib --ro-bind-try /usr/lib64 /usr/lib64
	--ro-bind-try /lib /lib --ro-bind-try /lib64 /lib64 --ro-bind-try /usr/share/zoneinfo /usr/share/zoneinfo
	--setenv MALLOC_ARENA_MAX 1 --dir /program`

// startWarden returns once the warden is waiting. Its errors are for the operator.
func startWarden(ctx context.Context, program fs.FS, limits config.Limits) (*warden, error) {
	process, err := wardenCommand(program, limits)
	if err != nil {
		return nil, err
	}
	defer closeAll(process.ExtraFiles)
	control, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	complaints, stderr, err := os.Pipe()
	if err == nil {
		defer complaints.Close()
		process.Stdin, process.Stdout, process.Stderr = theirs, stderr, stderr
		err = startUnprivileged(process)
	}
	if closeAll([]*os.File{theirs, stderr}); err != nil {
		_ = control.Close()
		return nil, fmt.Errorf("bubblewrap could not be started: %w", err)
	}
	w := &warden{process: process, control: control}
	spare := context.AfterFunc(ctx, func() { _ = syscall.Kill(-process.Process.Pid, syscall.SIGKILL) })
	_, err = control.Read(make([]byte, 1))
	if spare() && err == nil {
		return w, nil
	}
	w.stop()
	said, _ := io.ReadAll(complaints)
	reason := lastLine(said, "it did not start in time")
	if strings.HasPrefix(reason, "bwrap:") {
		reason += " (the system must let an ordinary user create user namespaces)"
	}
	return nil, fmt.Errorf("the sandbox cannot start: %s", reason)
}

// startUnprivileged keeps from the process any capability that the server was given, such as the one
// for port 443: bubblewrap refuses to run with one. The set that a child inherits belongs to the thread.
func startUnprivileged(process *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	_ = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) // fails only where there is no such set
	return process.Start()
}

func wardenCommand(program fs.FS, limits config.Limits) (*exec.Cmd, error) {
	bubblewrap, err := exec.LookPath("bwrap")
	if err != nil {
		return nil, errors.New("bubblewrap is not installed (Debian's package is bubblewrap)")
	}
	if _, err := os.Stat(interpreter); err != nil {
		return nil, errors.New("there is no " + interpreter + " (Debian's package is python3)")
	}
	filter, err := systemCallFilter()
	if err != nil {
		return nil, fmt.Errorf("there is no system call filter for %s: %w", runtime.GOARCH, err)
	}
	files := map[string][]byte{"/warden.py": wardenSource}
	modules, _ := fs.Glob(program, "*.py") // the pattern is well formed
	for _, name := range modules {
		if files["/program/"+name], err = fs.ReadFile(program, name); err != nil {
			return nil, err
		}
	}

	process := exec.Command(bubblewrap, strings.Fields(walls)...) //nolint:gosec,noctx // no argument comes from a user
	process.Env, process.Dir = []string{}, "/"
	process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 { // root is exempt from the limit on processes
		process.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	for path, source := range files {
		file, err := memoryFile(source)
		if err != nil {
			closeAll(process.ExtraFiles)
			return nil, err
		}
		const firstExtra = 3
		process.Args = append(process.Args, "--file", strconv.Itoa(firstExtra+len(process.ExtraFiles)), path)
		process.ExtraFiles = append(process.ExtraFiles, file)
	}
	// The server keeps the time. This limit holds while the server is suspended, and leaves room for threads.
	cpuSeconds := int(limits.PythonRunTime/time.Second+1) * runtime.NumCPU()
	process.Args = append(process.Args, "--remount-ro", "/", interpreter, "-I", "-S", "-B", "-u", "-X", "utf8", "/warden.py",
		strconv.FormatInt(int64(limits.PythonMemory), 10), strconv.Itoa(cpuSeconds), hex.EncodeToString(filter))
	return process, nil
}

func memoryFile(content []byte) (*os.File, error) {
	fd, err := unix.MemfdCreate("source", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "source")
	if _, err := file.WriteAt(content, 0); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	mine, theirs := os.NewFile(uintptr(pair[0]), "control"), os.NewFile(uintptr(pair[1]), "control")
	defer mine.Close()
	conn, err := net.FileConn(mine)
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}
