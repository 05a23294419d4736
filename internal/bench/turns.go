package main

import (
	"context"
	"errors"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
	"github.com/sayso-voice/sayso/voiceproviders/openai/openaiemu"
)

const (
	// In each turnCycle the learner speaks for questionTime, the emulator waits
	// for the end of the turn, and the reply takes half a second.
	turnCycle    = 2500 * time.Millisecond
	questionTime = 590 * time.Millisecond // ends inside a frame, so that a resampler does not smear it into the next
	audibleLevel = 500
	modelKey     = llmemu.Key
	instantReply = "Quite right."
)

var instantModel = llm.ModelFunc(func(_ context.Context, _ llm.Request, onText func(string)) (llm.Reply, error) {
	onText(instantReply)
	return llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Text: instantReply}}, nil
})

// talk is the rhythm of a conversation: in each cycle the learner asks, and the assistant answers.
type talk struct {
	transport string
	cycle     time.Duration
	question  []int16
}

// In a natural conversation the learner talks for 3 s of every 10 and the assistant for 4. The rest is pauses.
const naturalCycle, naturalQuestion, naturalAnswer = 10 * time.Second, 3 * time.Second, 4 * time.Second

func measureNatural(ctx context.Context, start starter, transport string, calls int, window time.Duration) (r turnResult, err error) {
	answer := speech(naturalAnswer)
	voice := openaiemu.New(emulator.Script{Model: instantModel,
		Hear: func(media.Clip) string { return "Is that so?" }, Speak: func(string, int) []int16 { return answer }})
	listener := httptest.NewServer(voice)
	defer listener.Close()
	defer voice.Close()
	r, err = takeTurns(ctx, start, services{provider: "openai", voice: voice.Config(listener.Listener.Addr().String())},
		talk{transport, naturalCycle, speech(naturalQuestion)}, calls, window)
	return r, errors.Join(err, violations(voice))
}

type turnResult struct {
	cpu    float64
	turns  int
	delays []time.Duration // of the turns that were answered
}

// stopwatch times one call's replies.
type stopwatch struct {
	mu     sync.Mutex
	since  time.Time // zero unless a reply is awaited
	turns  int
	delays []time.Duration
}

func (s *stopwatch) turnEnded(media.Clip) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.since = time.Now()
	s.turns++
}

func (s *stopwatch) hear(pcm []int16, _ bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.since.IsZero() && media.Level(pcm) > audibleLevel {
		s.delays, s.since = append(s.delays, time.Since(s.since)), time.Time{}
	}
}

// measureTurns holds conversations. A delay runs from the frame that completes
// the end-of-turn silence, which the caller finds with the emulators' own
// endpointer, to the first sound of the reply.
func measureTurns(ctx context.Context, start starter, provider string, calls int, window time.Duration) (r turnResult, err error) {
	if provider == "offline" {
		// It really recognises and speaks, in subprocesses, so it gets one real word at a time.
		question, err := offline.Speak(ctx, "help")
		if err != nil {
			return r, err
		}
		return takeTurns(ctx, start, services{provider: provider}, talk{client.WebSocket, turnCycle, question.Resampled(client.Rate).PCM}, min(calls, 5), window)
	}
	voice := emulate(provider, emulator.Script{Model: instantModel, Hear: func(media.Clip) string { return "Is that so?" }})
	model := llmemu.New("emulated", instantModel)
	voiceServer, modelServer := httptest.NewServer(voice), httptest.NewServer(model)
	defer modelServer.Close()
	defer voiceServer.Close()
	defer voice.Close()
	r, err = takeTurns(ctx, start, services{
		provider: provider, voice: voice.Config(voiceServer.Listener.Addr().String()), modelURL: model.URL(modelServer.Listener.Addr().String()),
	}, talk{client.WebSocket, turnCycle, speech(questionTime)}, calls, window)
	return r, errors.Join(err, violations(voice), violations(model))
}

func takeTurns(ctx context.Context, start starter, with services, t talk, calls int, window time.Duration) (r turnResult, err error) {
	s, err := start(ctx, with)
	if err != nil {
		return r, err
	}
	var placed callers
	defer func() { err = s.stop(errors.Join(err, placed.hangup())) }()
	watches := make([]stopwatch, calls)
	for i := range calls {
		if err := placed.add(ctx, s, t.transport, watches[i].hear); err != nil {
			return r, err
		}
	}

	cycle := frames(append(t.question, roomNoise(t.cycle)[len(t.question):]...))
	cycles, begin := max(1, int(window/t.cycle)), time.Now()
	var talking sync.WaitGroup
	for i, call := range placed {
		talking.Go(func() {
			from := begin.Add(stagger(i, calls, t.cycle).Truncate(media.FrameTime) + stagger(i, calls, media.FrameTime))
			endpointer := media.NewEndpointer(client.Rate)
			for n := range (cycles + 1) * len(cycle) {
				sleepUntil(ctx, from.Add(time.Duration(n)*media.FrameTime))
				endpointer.Write(cycle[n%len(cycle)], func() {}, watches[i].turnEnded)
				call.Speak(cycle[n%len(cycle)])
			}
		})
	}
	r.cpu, _, err = s.watch(ctx, begin.Add(t.cycle), time.Duration(cycles)*t.cycle, calls)
	talking.Wait()
	for i := range watches {
		w := &watches[i]
		w.mu.Lock()
		r.turns, r.delays = r.turns+w.turns, append(r.delays, w.delays...)
		w.mu.Unlock()
	}
	return r, err
}
