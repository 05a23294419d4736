package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
)

// moment is the time at which something happened, set from any goroutine.
type moment struct{ at atomic.Pointer[time.Time] }

func (m *moment) first() { m.at.CompareAndSwap(nil, new(time.Now())) }
func (m *moment) again() { m.at.Store(new(time.Now())) }

func (m *moment) await(ctx context.Context) (time.Time, error) {
	for giveUp := time.Now().Add(startTime); m.at.Load() == nil; time.Sleep(media.FrameTime / 4) {
		if time.Now().After(giveUp) || ctx.Err() != nil {
			return time.Time{}, errors.New("it did not happen")
		}
	}
	return *m.at.Load(), nil
}

// oneCall is what is timed in a call that is greeted, barges in, and has a tool approved.
type oneCall struct {
	heardUp, heardDown, interrupted, lastFrame, clicked, requested moment

	turns atomic.Int32
	ears  *media.Endpointer // the emulator's twin: it fires on the frame that makes the emulator signal
}

// momentTable times the waits that a learner feels, one call after another.
func (b *benchCmd) momentTable(ctx context.Context, w io.Writer) (err error) {
	var current atomic.Pointer[oneCall]
	greeting := speech(5 * time.Second)
	voice := openaiemu.New(emulator.Script{
		Hear: func(media.Clip) string {
			if current.Load().turns.Add(1) == 1 {
				return "Is that so?"
			}
			return "Send it."
		},
		Speak: func(string, int) []int16 { return greeting },
		Tap: func(pcm []int16, _ int) {
			c := current.Load()
			if media.Level(pcm) > 0 {
				c.heardUp.first()
			}
			c.ears.Write(pcm, c.interrupted.again, func(media.Clip) {})
		},
		Model: llm.ModelFunc(func(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
			if n := len(req.Messages); n > 0 && req.Messages[n-1].Text == "Send it." {
				return llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Calls: []llm.ToolCall{{ID: "call", Name: "records__send", Arguments: json.RawMessage(`{}`)}}}}, nil
			}
			return instantModel(ctx, req, onText)
		}),
	})
	records := httptest.NewServer(mcptest.New(mcptest.Tool{Name: "send", Run: func(context.Context, json.RawMessage) (string, error) {
		current.Load().requested.first()
		return "Sent.", nil
	}}))
	defer records.Close()
	provider := httptest.NewServer(voice)
	defer provider.Close()
	defer voice.Close()
	s, err := saysoAt(b.Sayso)(ctx, services{provider: "openai", voice: voice.Config(provider.Listener.Addr().String()), connectorURL: records.URL, greeting: "Hello."})
	if err != nil {
		return err
	}
	defer func() { err = s.stop(err) }()

	const row, repeats = "| %-9v | %-26v | %-26v | %-26v |\n", 20
	fmt.Fprintf(w, "\nOne call at a time, as p50/p95 of %d:\n\n", repeats)
	fmt.Fprintf(w, row, "Transport", "Start to sound both ways", "Barge-in to the last frame", "Approve to tool's request")
	fmt.Fprintf(w, row, "---", "---", "---", "---")
	for _, transport := range b.Transports {
		var start, bargeIn, approve []time.Duration
		for range repeats {
			c := &oneCall{ears: media.NewEndpointer(client.Rate)}
			current.Store(c)
			times, err := c.run(ctx, s.stranger(), transport)
			if err != nil {
				return err
			}
			start, bargeIn, approve = append(start, times[0]), append(bargeIn, times[1]), append(approve, times[2])
		}
		fmt.Fprintf(w, row, transport, spread(start, 95), spread(bargeIn, 95), spread(approve, 95))
	}
	return violations(voice)
}

func (c *oneCall) run(ctx context.Context, learner *client.Client, transport string) (times [3]time.Duration, err error) {
	// The learner speaks at once, is answered, and asks for the tool over the answer.
	words, pause := speech(500*time.Millisecond), roomNoise(time.Second)
	cards, began := make(chan string, 1), time.Now()
	call, err := learner.Call(ctx, client.CallOptions{Assistant: assistant, Transport: transport,
		OnSound: func([]int16, bool) {
			if c.heardDown.first(); c.turns.Load() < 2 { // after that it is the spoken request
				c.lastFrame.again()
			}
		},
		OnEvent: func(e client.Event) {
			if e.Type == "approval.requested" {
				cards <- e.Approval.ID
			}
		},
	})
	if err != nil {
		return times, err
	}
	defer func() { err = errors.Join(err, call.Hangup()) }()
	mic := slices.Concat(words, pause, words)
	for n, frame := range frames(mic) {
		sleepUntil(ctx, began.Add(time.Duration(n)*media.FrameTime))
		call.Speak(frame)
	}
	interrupted, interruptedErr := c.interrupted.await(ctx)
	up, upErr := c.heardUp.await(ctx)
	down, downErr := c.heardDown.await(ctx)
	if err := errors.Join(interruptedErr, upErr, downErr); err != nil {
		return times, err
	}
	select {
	case card := <-cards:
		time.Sleep(5 * media.FrameTime) // a person reads it
		c.clicked.first()
		err = learner.Decide(ctx, card, "approve")
	case <-time.After(startTime):
		return times, errors.New("no card came")
	}
	lastFrame := *c.lastFrame.at.Load()
	if gap := lastFrame.Sub(interrupted); gap < -5*media.FrameTime || gap > 25*media.FrameTime {
		return times, fmt.Errorf("the barge-in did not cut the speech, which ended %v after it", gap)
	}
	requested, requestedErr := c.requested.await(ctx)
	return [3]time.Duration{max(up.Sub(began), down.Sub(began)), max(0, lastFrame.Sub(interrupted)), requested.Sub(*c.clicked.at.Load())}, errors.Join(err, requestedErr)
}
