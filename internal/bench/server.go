package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/voiceproviders"
)

const (
	assistant = "bench"
	startTime = 20 * time.Second
)

type object = map[string]any

// services are the emulators that a server is to use.
type services struct {
	provider string
	voice    voiceproviders.Config
	// The rest are optional.
	modelURL     string // of an OpenAI-compatible text model
	connectorURL string
	greeting     string
	metricsToken string
	edits        []func(settings, workspace object) // of the configuration file
}

// starter starts a server.
type starter func(ctx context.Context, s services) (*server, error)

// server is a process under measurement.
type server struct {
	process *exec.Cmd
	exited  chan struct{}
	log     bytes.Buffer // read once exited is closed
	url     string
	token   string
	folder  string
	ready   string       // a path that answers once it has started
	beside  *server      // a second program that it needs
	tokens  *auth.Tokens // only Sayso has them
}

// saysoAt runs a binary as it is shipped: only addresses are configured.
func saysoAt(binary string) starter {
	return func(ctx context.Context, s services) (_ *server, err error) {
		sayso := &server{ready: "/readyz"}
		if sayso.folder, err = os.MkdirTemp("", "sayso-bench-"); err != nil {
			return nil, err
		}
		defer func() {
			if err != nil {
				_ = os.RemoveAll(sayso.folder)
			}
		}()
		file := filepath.Join(sayso.folder, "sayso.yaml")
		if err := writeConfig(file, s); err != nil {
			return nil, err
		}
		run := func(args ...string) *exec.Cmd {
			return command(ctx, binary, append(args, "--data", filepath.Join(sayso.folder, "data"), "--config", file)...)
		}
		var complaint bytes.Buffer
		mint := run("token", "--workspace", "bench", "--user", "learner")
		mint.Stderr = &complaint
		token, err := mint.Output()
		if err != nil {
			return nil, fmt.Errorf("sayso token: %w: %s", err, &complaint)
		}
		sayso.token = string(token)
		key, err := auth.LoadKey("", filepath.Join(sayso.folder, "data"))
		if err == nil {
			sayso.tokens, err = auth.NewTokens(key)
		}
		if err != nil {
			return nil, err
		}
		return sayso, sayso.start(ctx, func(listen string) *exec.Cmd { return run("serve", "--listen", listen) })
	}
}

func writeConfig(file string, s services) error {
	tutor := object{"name": assistant, "instructions": "Be brief.", "greeting": s.greeting, "voice": object{
		"provider": s.provider, "model": s.voice.Model, "voice": s.voice.Voice, "options": s.voice.Options,
	}}
	workspace := object{"name": "bench", "assistants": []object{tutor}}
	if s.connectorURL != "" {
		workspace["connectors"], tutor["connectors"] = []object{{"name": "records", "url": s.connectorURL}}, "records"
	}
	settings := object{
		"webrtc":     object{"port": 0},
		"network":    object{"allow": "127.0.0.1"},
		"metrics":    object{"token": s.metricsToken},
		"providers":  object{s.provider: object{"api_key": s.voice.APIKey, "url": s.voice.URL}},
		"workspaces": []object{workspace},
	}
	if s.modelURL != "" {
		settings["models"] = object{"emulated": object{"api_key": modelKey, "url": s.modelURL}}
		tutor["model"] = object{"provider": "emulated", "name": "instant"}
	}
	for _, edit := range s.edits {
		edit(settings, workspace)
	}
	text, err := json.Marshal(settings) // JSON is YAML
	if err != nil {
		return err
	}
	return os.WriteFile(file, text, 0o600)
}

// command leaves the caller's keys, proxies and settings out of the environment.
func command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...) //nolint:gosec // the operator names the program
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	return cmd
}

func (s *server) start(ctx context.Context, serve func(listen string) *exec.Cmd) error {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_ = free.Close()
	s.url, s.process, s.exited = "http://"+free.Addr().String(), serve(free.Addr().String()), make(chan struct{})
	s.process.Stdout, s.process.Stderr, s.process.WaitDelay = &s.log, &s.log, time.Second
	if err := s.process.Start(); err != nil {
		return err
	}
	go func() {
		_ = s.process.Wait() // the log says why
		close(s.exited)
	}()
	for giveUp := time.After(startTime); s.client().Do(ctx, http.MethodGet, s.ready, nil, nil) != nil; {
		select {
		case <-s.exited:
			return s.stop(errors.New("the server ended at start-up"))
		case <-giveUp:
			return s.stop(errors.New("the server did not become ready"))
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}

// stop ends the process. If something failed, it adds the end of the log to that.
func (s *server) stop(failure error) error {
	_ = s.process.Process.Signal(syscall.SIGTERM)
	kill := time.AfterFunc(startTime, func() { _ = s.process.Process.Kill() })
	<-s.exited
	kill.Stop()
	_ = os.RemoveAll(s.folder)
	if s.beside != nil {
		failure = s.beside.stop(failure)
	}
	if failure == nil {
		return nil
	}
	return fmt.Errorf("%w\n%s", failure, s.log.Bytes()[max(0, s.log.Len()-2000):])
}

func (s *server) client() *client.Client {
	return &client.Client{URL: s.url, Token: s.token}
}

// stranger is a learner who has not called before.
func (s *server) stranger() *client.Client {
	learner := s.client()
	if s.tokens != nil {
		learner.Token, _ = s.tokens.Issue(auth.Learner{Workspace: "bench", ID: store.NewID()}, time.Hour) // a bad token is refused
	}
	return learner
}

// admin is a client that may use the console's routes.
func (s *server) admin() (*client.Client, error) {
	token, err := s.tokens.Issue(auth.Learner{Workspace: "bench", ID: "admin", Role: auth.RoleAdmin}, time.Hour)
	return &client.Client{URL: s.url, Token: token}, err
}
