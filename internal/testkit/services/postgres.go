// Package services starts the real servers that tests need.
package services

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
)

// sharedPostgres lives until the test binary ends.
var sharedPostgres = sync.OnceValues(func() (*PostgresServer, error) { return StartPostgres("fsync=off") })

// Postgres returns the URL of an empty database on a server that the binary's tests
// share. Call it outside a synctest bubble. A test that stops the server needs StartPostgres.
func Postgres(t testing.TB) string {
	t.Helper()
	server, err := sharedPostgres()
	if err != nil {
		t.Fatal(err)
	}
	url, err := server.NewDatabase()
	if err != nil {
		t.Fatal(err)
	}
	return url
}

// PostgresServer is a real server on a loopback port, which it keeps across restarts.
// Stop, Kill, Start, Restart and Close are for one goroutine at a time.
type PostgresServer struct {
	Addr     string
	Password string

	programs, dir string
	settings      []string
	owner         *syscall.Credential // PostgreSQL refuses to run as root
	process       *exec.Cmd
	janitor       *exec.Cmd
	lifeline      io.Closer
}

// janitor stops the server and removes its files once its input closes, which it
// does however this process ends.
const janitor = `read -r _
if pid=$(cat "$0/pid") && kill -QUIT "$pid"; then
	for _ in $(seq 100); do [ -e "$0/data/postmaster.pid" ] && sleep 0.05; done
fi
rm -rf "$0"`

// StartPostgres makes a server and starts it. settings read like "fsync=off".
func StartPostgres(settings ...string) (_ *PostgresServer, err error) {
	p := &PostgresServer{Password: rand.Text(), settings: settings}
	if p.programs, err = postgresPrograms(); err != nil {
		return nil, err
	}
	if p.dir, err = os.MkdirTemp("/tmp", "sayso-postgres-"); err != nil { // its owner may be shut out of TMPDIR
		return nil, err
	}
	p.janitor = exec.Command("sh", "-c", janitor, p.dir)        //nolint:gosec // our own script and folder
	p.janitor.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of Ctrl-C's reach
	if p.lifeline, err = p.janitor.StdinPipe(); err == nil {
		err = p.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(p.dir))
	}
	if err = p.create(); err == nil {
		err = p.Start()
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

func postgresPrograms() (string, error) {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		return filepath.Dir(found[len(found)-1]), nil
	}
	found, err := exec.LookPath("initdb")
	if err != nil {
		return "", errors.New("PostgreSQL is not installed; `make test` installs it")
	}
	return filepath.Dir(found), nil
}

func (p *PostgresServer) create() error {
	password := filepath.Join(p.dir, "password")
	if err := os.WriteFile(password, []byte(p.Password), 0o600); err != nil {
		return err
	}
	if os.Geteuid() == 0 {
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		uid, _ := strconv.Atoi(nobody.Uid)
		gid, _ := strconv.Atoi(nobody.Gid)
		p.owner = &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)} //nolint:gosec // ids fit
		if err := errors.Join(os.Chown(p.dir, uid, gid), os.Chown(password, uid, gid)); err != nil {
			return err
		}
	}
	output, err := p.command("initdb", "-D", "data", "-U", "sayso", "--auth=password", "--pwfile=password",
		"--encoding=UTF8", "--locale=C", "--no-sync").CombinedOutput()
	if err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, output)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	p.Addr = free.Addr().String()
	return free.Close()
}

func (p *PostgresServer) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.programs, program), args...) //nolint:gosec // one of PostgreSQL's programs
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.dir, []string{"LC_ALL=C"}, &syscall.SysProcAttr{Credential: p.owner}
	return cmd
}

// Start starts a stopped server, and waits until it answers.
func (p *PostgresServer) Start() error {
	host, port, _ := net.SplitHostPort(p.Addr)
	args := []string{"-D", "data", "-h", host, "-p", port, "-k", "", "-c", "max_connections=300", "-c", "dynamic_shared_memory_type=mmap"}
	for _, setting := range p.settings {
		args = append(args, "-c", setting)
	}
	log, err := os.Create(filepath.Join(p.dir, "log"))
	if err != nil {
		return err
	}
	defer log.Close()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		// It exits at once while the backends of a killed server linger.
		if p.process == nil || p.exited() {
			p.process = p.command("postgres", args...)
			p.process.Stderr = log
			if err := p.process.Start(); err != nil {
				p.process = nil
				return err
			}
			if err := os.WriteFile(filepath.Join(p.dir, "pid"), []byte(strconv.Itoa(p.process.Process.Pid)), 0o600); err != nil {
				return err
			}
		}
		if err = p.exec("SELECT 1"); err == nil {
			return nil
		}
	}
	output, _ := os.ReadFile(log.Name())
	return fmt.Errorf("PostgreSQL did not start: %w\n%s", err, output[max(0, len(output)-2000):])
}

func (p *PostgresServer) exited() bool {
	pid, _ := syscall.Wait4(p.process.Process.Pid, nil, syscall.WNOHANG, nil)
	return pid > 0
}

// Stop shuts the server down as a service manager would, ending its connections.
func (p *PostgresServer) Stop() error { return p.end(syscall.SIGINT) }

// Kill crashes the server. The next Start recovers from its log.
func (p *PostgresServer) Kill() error { return p.end(syscall.SIGKILL) }

// Restart is Stop, if the server is running, and then Start.
func (p *PostgresServer) Restart() error { return errors.Join(p.Stop(), p.Start()) }

func (p *PostgresServer) end(signal syscall.Signal) error {
	if p.process == nil {
		return nil
	}
	err := p.process.Process.Signal(signal)
	_ = p.process.Wait() // reports the signal
	p.process = nil
	return errors.Join(err, os.Remove(filepath.Join(p.dir, "pid")))
}

// Close stops the server and removes its files.
func (p *PostgresServer) Close() error {
	return errors.Join(p.end(syscall.SIGQUIT), p.lifeline.Close(), p.janitor.Wait())
}

// NewDatabase returns the URL of an empty database. Its locale sorts digits as
// numbers and lowers I to ı, so whatever leans on a locale fails.
func (p *PostgresServer) NewDatabase() (string, error) {
	name := "sayso_" + strings.ToLower(rand.Text()[:10])
	return p.url(name), p.exec("CREATE DATABASE " + name + " TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'tr-u-kn-ka-shifted'")
}

func (p *PostgresServer) url(database string) string {
	return "postgres://sayso:" + p.Password + "@" + p.Addr + "/" + database + "?sslmode=disable"
}

func (p *PostgresServer) exec(statement string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, p.url("postgres"))
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statement)
	return errors.Join(err, conn.Close(ctx))
}
