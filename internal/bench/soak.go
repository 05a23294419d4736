package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/testkit/fleet"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
)

const (
	// The least that lets every trouble happen: a card has to expire, and each caller begins with another act.
	shortestSoak, fewestSoakCalls = time.Minute, 30
	longestSoakWarmUp             = time.Minute
	rampTime                      = 5 * time.Second
)

type soakCmd struct {
	Sayso  string        `default:"bin/sayso" type:"existingfile" help:"The binary to test."`
	Length time.Duration `default:"30m" help:"How long the calls go on, after the warm-up."`
	Calls  int           `default:"100" help:"How many at once, half on each transport."`
}

func (c *soakCmd) Validate() error {
	if c.Length < shortestSoak || c.Calls < fewestSoakCalls {
		return fmt.Errorf("a soak needs at least %v and %d calls, or some of its troubles cannot happen", shortestSoak, fewestSoakCalls)
	}
	return nil
}

// soak is a server and the world around it.
type soak struct {
	*server
	school *fleet.School
	voice  recording
	// providerLines holds the provider's end of a call's connection, by the message that asked for it.
	providerLines sync.Map
}

func (c *soakCmd) Run(ctx context.Context) (err error) {
	s := &soak{school: fleet.NewSchool()}
	defer s.school.Close()
	if s.voice, err = record(); err != nil {
		return err
	}
	answer := speech(naturalAnswer)
	provider := openaiemu.New(emulator.Script{Model: llm.ModelFunc(s.think),
		Hear: func(media.Clip) string { return "Is that so?" }, Speak: func(string, int) []int16 { return answer }})
	listener := httptest.NewUnstartedServer(provider)
	listener.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		return context.WithValue(ctx, providerLine{}, conn)
	}
	listener.Start()
	defer listener.Close()
	defer provider.Close()
	s.server, err = saysoAt(c.Sayso)(ctx, services{provider: "openai", voice: provider.Config(listener.Listener.Addr().String()),
		connectorURL: s.school.ConnectorURL, metricsToken: metricsToken})
	if err != nil {
		return err
	}
	defer func() { err = s.stop(err) }()

	warm := min(c.Length/3, longestSoakWarmUp)
	fmt.Printf("%d calls for %v, after %v of warming up.\n", c.Calls, c.Length, warm)
	first, err := s.hold(ctx, c.Calls, warm)
	if err == nil {
		err = first.faults()
	}
	if err != nil {
		return fmt.Errorf("warming up: %w", err)
	}
	second, err := s.hold(ctx, c.Calls, c.Length)
	if err != nil {
		return err
	}
	return errors.Join(report(os.Stdout, second.findings(first.rest)), second.faults(), violations(provider))
}

// hold keeps calls going for a time, and then lets the server come to rest.
func (s *soak) hold(ctx context.Context, calls int, length time.Duration) (_ *spell, err error) {
	p := newSpell(calls, length)
	var learners sync.WaitGroup
	for i := range calls {
		l := &learner{soak: s, spell: p, transport: soakTransports[i%2], stays: i/2%5 == 0, nextAct: i / 2}
		learners.Go(func() {
			sleepUntil(ctx, p.began.Add(rampTime*time.Duration(i)/time.Duration(calls)))
			for ; p.left() > 0 && ctx.Err() == nil; sleepUntil(ctx, time.Now().Add(100*time.Millisecond)) {
				p.fail(l.call(ctx))
			}
		})
	}
	for next := p.began.Add(2 * rampTime); time.Until(next) < p.left() && ctx.Err() == nil; next = next.Add(rampTime) {
		sleepUntil(ctx, next)
		now, err := s.metrics(ctx)
		p.fail(err)
		p.samples = append(p.samples, now)
	}
	learners.Wait()
	p.rest, err = s.atRest(ctx)
	p.runs = s.school.TakeRuns()
	return p, err
}

type providerLine struct{}

// dropPrefix begins a message whose sender wants to cut the provider's connection.
const dropPrefix = "Drop "

func (s *soak) think(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
	if n := len(req.Messages); n > 0 && strings.HasPrefix(req.Messages[n-1].Text, dropPrefix) {
		s.providerLines.Store(req.Messages[n-1].Text, ctx.Value(providerLine{}))
	}
	return s.school.Think(ctx, req, onText)
}

var soakTransports = [2]string{client.WebSocket, client.WebRTC}
