package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

const (
	pythonTestsPath = "/v1/admin/python-tests"
	summingTool     = "def total(numbers: list[int]) -> int:\n    \"\"\"Adds numbers up.\"\"\"\n    return sum(numbers)\n"
	loopingTool     = "def spin():\n    \"\"\"Never ends.\"\"\"\n    while True: pass\n"
)

// pythonTable times a Python tool, one run straight after another, and then calls beside tools that loop.
func (b *benchCmd) pythonTable(ctx context.Context, w io.Writer) error {
	if err := b.timePython(ctx, w); err != nil {
		return err
	}
	const row, calls = "| %-13v | %-13v | %-13v | %-12v |\n", 10
	fmt.Fprintf(w, "\n%d calls with speech both ways, beside Python tools that loop:\n\n", calls)
	fmt.Fprintf(w, row, "Looping tools", "Up p50/p99", "Down p50/p99", "Lost up/down")
	fmt.Fprintf(w, row, "---", "---", "---", "---")
	for _, loops := range []int{0, config.Default().Limits.PythonRuns} {
		var looping sync.WaitGroup
		r, err := measureLoad(ctx, func(ctx context.Context, outside services) (*server, error) {
			s, err := saysoAt(b.Sayso)(ctx, outside)
			if err != nil {
				return nil, err
			}
			admin, err := s.admin()
			for i := 0; i < loops && err == nil; i++ {
				looping.Go(func() { // until the server stops
					for admin.Do(ctx, http.MethodPost, pythonTestsPath, map[string]string{"code": loopingTool, "arguments_json": "{}"}, nil) == nil {
						continue
					}
				})
			}
			return s, err
		}, client.WebSocket, calls, b.Window)
		if looping.Wait(); err != nil {
			return err
		}
		fmt.Fprintf(w, row, loops, spread(r.up, 99), spread(r.down, 99), fmt.Sprintf("%d / %d", r.lostUp, r.lostDown))
	}
	return nil
}

func (b *benchCmd) timePython(ctx context.Context, w io.Writer) (err error) {
	var pending atomic.Pointer[llm.ToolCall] // what the model calls next
	voice := xaiemu.New(emulator.Script{Model: llm.ModelFunc(func(ctx context.Context, request llm.Request, onText func(string)) (llm.Reply, error) {
		if call := pending.Swap(nil); call != nil {
			return llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Calls: []llm.ToolCall{*call}}}, nil
		}
		return instantModel(ctx, request, onText)
	})})
	voiceServer := httptest.NewServer(voice)
	defer voiceServer.Close()
	defer voice.Close()
	s, err := saysoAt(b.Sayso)(ctx, services{provider: "xai", voice: voice.Config(voiceServer.Listener.Addr().String())})
	if err != nil {
		return err
	}
	defer func() { err = s.stop(err) }()
	admin, err := s.admin()
	if err != nil {
		return err
	}
	began := time.Now()
	if err := addSummingTool(ctx, admin); err != nil {
		return err
	}
	fmt.Fprintf(w, "\nA Python tool that adds numbers, p50/p95. Saving it, which starts the sandbox, took %d ms:\n\n", time.Since(began).Milliseconds())

	events := make(chan client.Event, 1)
	call, err := admin.Call(ctx, client.CallOptions{Assistant: assistant, Transport: client.WebSocket, OnEvent: func(e client.Event) {
		if e.Type == "call.started" || e.Type == "tool.finished" || e.Type == "state" && e.State == "speaking" {
			select {
			case events <- e:
			case <-time.After(startTime):
			}
		}
	}})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, call.Hangup()) }()
	await := func(kind string) (client.Event, error) {
		for {
			select {
			case e := <-events:
				if e.Type == kind {
					return e, nil
				}
			case <-time.After(startTime):
				return client.Event{}, fmt.Errorf("no %s event came", kind)
			}
		}
	}
	if _, err := await("call.started"); err != nil {
		return err
	}

	const row, repeats = "| %-7v | %-19v | %-42v |\n", 40
	fmt.Fprintf(w, row, "Numbers", "A test run, by HTTP", "In a call, from typing to the tool's result")
	fmt.Fprintf(w, row, "---", "---", "---")
	for _, n := range []int{2, 10_000, 100_000} {
		arguments, want := `{"numbers":[1`+strings.Repeat(",1", n-1)+`]}`, fmt.Sprint(n)
		var tests, steps []time.Duration
		for range repeats {
			var test struct{ Result string }
			began := time.Now()
			if err := admin.Do(ctx, http.MethodPost, pythonTestsPath, map[string]string{"code": summingTool, "arguments_json": arguments}, &test); err != nil || test.Result != want {
				return errors.Join(err, fmt.Errorf("a test run gave %q, not %s", test.Result, want))
			}
			tests = append(tests, time.Since(began))
		}
		for i := range repeats {
			pending.Store(&llm.ToolCall{ID: fmt.Sprintf("call_%d_%d", n, i), Name: "python__total", Arguments: json.RawMessage(arguments)})
			began := time.Now()
			if err := call.Type("Add them up."); err != nil {
				return err
			}
			finished, err := await("tool.finished")
			if steps = append(steps, time.Since(began)); err != nil || finished.Step.Result != want {
				return errors.Join(err, fmt.Errorf("a call's tool gave %q, not %s", finished.Step.Result, want))
			}
			if _, err := await("state"); err != nil {
				return err
			}
		}
		fmt.Fprintf(w, row, n, spread(tests, 95), spread(steps, 95))
	}
	return nil
}

func addSummingTool(ctx context.Context, admin *client.Client) error {
	var list struct{ Assistants []struct{ ID string } }
	if err := admin.Do(ctx, http.MethodGet, "/v1/admin/assistants", nil, &list); err != nil {
		return err
	}
	return admin.Do(ctx, http.MethodPost, "/v1/admin/python-tools", map[string]any{
		"code": summingTool, "require_approval": false, "attachments": []map[string]string{{"assistant_id": list.Assistants[0].ID}},
	}, nil)
}
