package services

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// Redis returns the URL of a server that is the test's own. Call it outside a synctest bubble.
func Redis(t testing.TB) string { return NewRedis(t).URL() }

// NewRedis is StartRedis for the length of a test.
func NewRedis(t testing.TB, settings ...string) *RedisServer {
	t.Helper()
	server, err := StartRedis(settings...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Close() })
	return server
}

// RedisServer is a real server on a loopback port, which it keeps across restarts.
// It stores nothing. Its methods are for one goroutine at a time.
type RedisServer struct {
	Addr     string
	Password string

	dir      string
	sentinel bool
	process  *exec.Cmd
	lifeline io.Closer
}

// redisKeeper kills the server once its input closes, which it does however this process ends.
const redisKeeper = `redis-server redis.conf "$@" & read -r _; kill -KILL $!; wait`

// StartRedis makes a server and starts it. settings are lines of its configuration
// file. If one begins with "sentinel", it is a Sentinel.
func StartRedis(settings ...string) (_ *RedisServer, err error) {
	if _, err := exec.LookPath("redis-server"); err != nil {
		return nil, errors.New("redis-server is not installed; `make test` installs it")
	}
	r := &RedisServer{Password: "redis-test-password"}
	if r.Addr, err = FreeAddress(); err != nil {
		return nil, err
	}
	if r.dir, err = os.MkdirTemp("", "sayso-redis-"); err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(r.Addr)
	file := fmt.Sprintf("bind %s\nport %s\nrequirepass %s\nmasterauth %[3]s\nsave \"\"\nlogfile log\n%s\n", host, port, r.Password, strings.Join(settings, "\n"))
	r.sentinel = strings.Contains(file, "\nsentinel ")
	if err = os.WriteFile(filepath.Join(r.dir, "redis.conf"), []byte(file), 0o600); err == nil {
		err = r.Start()
	}
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// FreeAddress returns a loopback address that nothing listens on.
func FreeAddress() (string, error) {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return free.Addr().String(), free.Close()
}

// URL is the server's address as the redis setting spells it.
func (r *RedisServer) URL() string { return "redis://:" + r.Password + "@" + r.Addr }

// Do runs one command on a connection of its own.
func (r *RedisServer) Do(args ...any) *redis.Cmd {
	client := redis.NewClient(&redis.Options{Addr: r.Addr, Password: r.Password, MaxRetries: -1, DialerRetries: 1})
	defer client.Close()
	return client.Do(context.Background(), args...)
}

// Start starts a stopped server, and waits until it answers.
func (r *RedisServer) Start() (err error) {
	process := exec.Command("sh", "-c", redisKeeper, "sh")
	if r.sentinel {
		process.Args = append(process.Args, "--sentinel")
	}
	process.Dir, process.SysProcAttr = r.dir, &syscall.SysProcAttr{Setpgid: true}
	if r.lifeline, err = process.StdinPipe(); err == nil {
		err = process.Start()
	}
	if err != nil {
		return err
	}
	r.process = process
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var conn net.Conn
		if conn, err = net.Dial("tcp", r.Addr); err == nil {
			return errors.Join(conn.Close(), r.Do("ping").Err())
		}
	}
	output, _ := os.ReadFile(filepath.Join(r.dir, "log"))
	return fmt.Errorf("redis-server did not start: %w\n%s", err, output[max(0, len(output)-2000):])
}

// Stop kills the server, if it is running.
func (r *RedisServer) Stop() error {
	if r.process == nil {
		return nil
	}
	err := errors.Join(r.lifeline.Close(), r.process.Wait())
	r.process = nil
	return err
}

// Restart is Stop and then Start.
func (r *RedisServer) Restart() error { return errors.Join(r.Stop(), r.Start()) }

// Close stops the server and removes its files.
func (r *RedisServer) Close() error { return errors.Join(r.Stop(), os.RemoveAll(r.dir)) }
