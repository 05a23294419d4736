package fleet

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
)

// patience bounds a start or a drain, on a machine that may be very busy.
const patience = 90 * time.Second

// Node is one server, which keeps its ports across restarts. Its methods are for one goroutine at a time.
type Node struct {
	Name, URL string

	fleet        *Fleet
	listen, link string
	process      *process
}

// Start starts a node that is not running, and waits until it is ready.
func (n *Node) Start(ctx context.Context) (err error) {
	f := n.fleet
	n.process, err = run(f.file(n.Name+".log"), []string{"SAYSO_NODE_LISTEN=" + n.link},
		f.sayso, "serve", "--listen", n.listen, "--config", f.file("sayso.yaml"), "--data", f.file(n.Name))
	if err != nil {
		return err
	}
	return n.Ready(ctx)
}

// Ready waits until the node says that it is.
func (n *Node) Ready(ctx context.Context) error { return n.process.answers(ctx, n.URL) }

// Kill ends the node with SIGKILL.
func (n *Node) Kill() { n.process.kill() }

// Pause freezes the node until resume is called.
func (n *Node) Pause() (resume func()) {
	n.process.signal(syscall.SIGSTOP)
	return func() { n.process.signal(syscall.SIGCONT) }
}

// Drain sends SIGTERM, and waits until the node has ended well.
func (n *Node) Drain() error {
	n.process.signal(syscall.SIGTERM)
	select {
	case <-n.process.exited:
		return n.process.err
	case <-time.After(patience):
		return fmt.Errorf("%s did not end after SIGTERM", n.Name)
	}
}

type process struct {
	cmd    *exec.Cmd
	log    string
	exited chan struct{}
	err    error // set before exited closes
}

// run starts a program that ends with this one, and that gets none of its keys, proxies or settings.
func run(log string, env []string, program string, args ...string) (*process, error) {
	output, err := os.OpenFile(log, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600) //nolint:gosec // the fleet's own folder
	if err != nil {
		return nil, err
	}
	defer output.Close()
	p := &process{cmd: exec.Command(program, args...), log: log, exited: make(chan struct{})} //nolint:gosec // the caller names the program
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append([]string{"PATH=" + os.Getenv("PATH")}, env...), output, output
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = p.cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) signal(s syscall.Signal) { _ = p.cmd.Process.Signal(s) } // it may have ended

func (p *process) kill() {
	if p != nil {
		p.signal(syscall.SIGKILL)
		<-p.exited
	}
}

func (p *process) answers(ctx context.Context, url string) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := (&client.Client{URL: url}).Do(ctx, http.MethodGet, "/readyz", nil, nil)
		if err == nil {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
			continue
		case <-p.exited:
		case <-ctx.Done():
		}
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s is not ready: %w\n%s", url, err, log[max(0, len(log)-2000):])
	}
}
