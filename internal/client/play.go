package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/media"
)

// Script is a whole call, as `sayso call` places it.
type Script struct {
	Assistant, ThreadID, Transport string

	In       media.Clip    // the microphone from call.started on; silence follows
	Text     string        // typed at call.started
	Decision string        // given to every card; empty leaves them alone
	Duration time.Duration // zero means until ctx or the call ends

	Events io.Writer // gets a line for each event
	JSON   bool
	Out    io.Writer // if set, gets what was heard as a WAV file, even after a failure
}

// Play places the call and hangs up when ctx or the script's time ends. Event
// times and the recording count from the moment it is called.
func (c *Client) Play(ctx context.Context, script Script) error {
	mic := script.In.Resampled(Rate).PCM
	start := time.Now()
	p := &player{client: c, script: script, decided: map[string]bool{}, tape: tape{start: start}}
	p.printer = printer{w: script.Events, json: script.JSON, start: start}
	if script.Duration > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, script.Duration)
		defer cancel()
	}
	err := p.play(ctx, mic)
	if err != nil {
		p.printer.failure(err)
	}
	if script.Out != nil {
		err = errors.Join(err, media.WriteWAV(script.Out, p.tape.finish()))
	}
	return errors.Join(err, p.printer.err)
}

type player struct {
	client  *Client
	script  Script
	printer printer
	tape    tape

	decided   map[string]bool // owned by onEvent
	decisions sync.WaitGroup
	failure   chan error // holds the first decision that failed
}

func (p *player) play(ctx context.Context, mic []int16) error {
	p.failure = make(chan error, 1)
	options := CallOptions{Assistant: p.script.Assistant, ThreadID: p.script.ThreadID, Transport: p.script.Transport}
	options.OnEvent = func(event Event) { p.onEvent(ctx, event) }
	if p.script.Out != nil {
		options.OnSound = func(pcm []int16, _ bool) { p.tape.add(pcm) }
	}
	call, err := p.client.Call(ctx, options)
	if err != nil {
		return err
	}
	defer p.decisions.Wait()
	select {
	case <-call.Started():
	case <-call.Done():
	case <-ctx.Done():
	}
	select {
	case <-call.Started():
		return errors.Join(p.talk(ctx, call, mic), call.Hangup())
	default:
		if err := call.Hangup(); err != nil {
			return err
		}
		return errors.New("the call ended before it had started")
	}
}

// talk is the microphone: a frame every 20 ms, with no drift.
func (p *player) talk(ctx context.Context, call *Call, mic []int16) error {
	if p.script.Text != "" {
		if err := call.Type(p.script.Text); err != nil {
			return fmt.Errorf("typing: %w", err)
		}
	}
	frame := make([]int16, media.Samples(media.FrameTime, Rate))
	timer := time.NewTimer(0)
	defer timer.Stop()
	for next := time.Now(); ; timer.Reset(time.Until(next)) {
		select {
		case <-ctx.Done():
			return nil
		case <-call.Done():
			return nil
		case err := <-p.failure:
			return err
		case <-timer.C:
		}
		clear(frame)
		mic = mic[copy(frame, mic):]
		call.Speak(frame)
		next = next.Add(media.FrameTime)
	}
}

func (p *player) onEvent(ctx context.Context, event Event) {
	p.printer.print(event)
	if event.Type == "audio.flush" {
		p.tape.flush()
	}
	card := event.Approval
	if p.script.Decision == "" || card.State != "pending" || p.decided[card.ID] {
		return
	}
	p.decided[card.ID] = true
	decision := p.script.Decision
	if card.Kind != "" {
		decision = "deny" // nobody is there to fill in a form
	}
	p.decisions.Go(func() {
		err := p.client.Decide(ctx, card.ID, decision)
		if err == nil || ctx.Err() != nil || Status(err) == http.StatusConflict {
			return // a card that ended first says so in its own event
		}
		select {
		case p.failure <- fmt.Errorf("deciding on %s: %w", card.Tool, err):
		default:
		}
	})
}
