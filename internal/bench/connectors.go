package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/xai/xaiemu"
)

const (
	manyConnectors, toolsEach = 50, 200
	connectorsPath            = "/v1/admin/connectors"
)

// connectorTable times the admin's lists and the start of a call, in a workspace
// with one connector and in one with many, each on a server of its own.
func (b *benchCmd) connectorTable(ctx context.Context, w io.Writer) (err error) {
	voice := xaiemu.New(emulator.Script{Model: instantModel})
	mcpServer, voiceServer := httptest.NewServer(recordTools(toolsEach)), httptest.NewServer(voice)
	defer mcpServer.Close()
	defer voiceServer.Close()
	defer voice.Close()

	var sizes [2]*stocked
	for i, connectors := range []int{1, manyConnectors} {
		s, failed := saysoAt(b.Sayso)(ctx, services{provider: "xai", voice: voice.Config(voiceServer.Listener.Addr().String())})
		if failed != nil {
			return failed
		}
		defer func() { err = s.stop(err) }()
		if sizes[i], err = stock(ctx, s, mcpServer.URL, connectors); err != nil {
			return err
		}
	}

	get := func(path string) func(*stocked) (time.Duration, error) {
		return func(s *stocked) (time.Duration, error) { return s.get(ctx, path) }
	}
	call := func(assistant string) func(*stocked) (time.Duration, error) {
		return func(s *stocked) (time.Duration, error) { return s.call(ctx, assistant) }
	}
	const row, repeats = "| %-42v | %-22v | %-22v |\n", 40
	fmt.Fprintf(w, "\nConnectors of %d tools each, as the first request and then p50/p95. A call is timed until it has started on the xAI emulator:\n\n", toolsEach)
	fmt.Fprintf(w, row, "Request", "1 connector", fmt.Sprint(manyConnectors, " connectors"))
	fmt.Fprintf(w, row, "---", "---", "---")
	for _, r := range []struct {
		name    string
		measure func(*stocked) (time.Duration, error)
	}{
		{"Connectors, with health and counts", get(connectorsPath)},
		{"One connector's tools", func(s *stocked) (time.Duration, error) { return s.get(ctx, connectorsPath+"/"+s.first+"/tools") }},
		{"Assistants, for an admin", get("/v1/admin/assistants")},
		{"Assistants, for a learner", get("/v1/assistants")},
		{"Call: one connector attached", call("one")},
		{"Call: 200 tools, from all the connectors", call("spread")},
		{"Call: every tool attached", call("all")},
	} {
		var delays [2][]time.Duration
		for i := range 2 * (repeats + 1) { // in turn, so that the machine's other work falls on both alike
			delay, err := r.measure(sizes[i%2])
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			delays[i%2] = append(delays[i%2], delay)
		}
		fmt.Fprintf(w, row, r.name, firstAndSpread(delays[0]), firstAndSpread(delays[1]))
	}
	return violations(voice)
}

// recordTools is an MCP server with this many tools.
func recordTools(count int) *mcptest.Server {
	mcp := mcptest.New()
	for i := range count {
		mcp.Add(mcptest.Tool{Name: fmt.Sprint("find_record_", i), Description: fmt.Sprintf("Finds records of kind %d for the learner, newest first.", i),
			Schema: `{"type":"object","properties":{"query":{"type":"string","description":"What to look for."},"limit":{"type":"integer","minimum":1}},"required":["query"]}`})
	}
	return mcp
}

func firstAndSpread(delays []time.Duration) string {
	return fmt.Sprintf("%.1f, %s", delays[0].Seconds()*1000, spread(delays[1:], 95))
}

// stocked is a server whose connectors and assistants were added through the API.
type stocked struct {
	admin *client.Client
	first string // a connector's id
}

func stock(ctx context.Context, s *server, url string, connectors int) (*stocked, error) {
	admin, err := s.admin()
	if err != nil {
		return nil, err
	}
	if err := admin.Do(ctx, http.MethodPost, "/v1/admin/connector-tests", object{"url": url}, nil); err != nil {
		return nil, err
	}
	var share []string
	for i := range toolsEach / connectors {
		share = append(share, fmt.Sprint("find_record_", i))
	}
	var whole, parts []object
	for i := range connectors {
		var saved struct{ ID string }
		if err := admin.Do(ctx, http.MethodPost, connectorsPath, object{"name": fmt.Sprint("c", i), "url": url}, &saved); err != nil {
			return nil, err
		}
		whole, parts = append(whole, object{"connector_id": saved.ID}), append(parts, object{"connector_id": saved.ID, "tools": share})
	}
	for name, attachments := range map[string][]object{"one": whole[:1], "spread": parts, "all": whole} {
		form := object{"name": name, "voices": []object{{"provider": "xai"}}, "attachments": attachments}
		if err := admin.Do(ctx, http.MethodPost, "/v1/admin/assistants", form, nil); err != nil {
			return nil, err
		}
	}
	for giveUp := time.Now().Add(startTime); time.Now().Before(giveUp); time.Sleep(100 * time.Millisecond) {
		var list struct {
			Connectors []struct {
				ID     string
				Counts struct{ Listed int }
			}
		}
		if err := admin.Do(ctx, http.MethodGet, connectorsPath, nil, &list); err != nil {
			return nil, err
		}
		listed := 0
		for _, c := range list.Connectors {
			listed += c.Counts.Listed
		}
		if listed == connectors*toolsEach {
			return &stocked{admin: admin, first: list.Connectors[0].ID}, nil
		}
	}
	return nil, errors.New("the connectors did not list their tools")
}

func (s *stocked) get(ctx context.Context, path string) (time.Duration, error) {
	began := time.Now()
	err := s.admin.Do(ctx, http.MethodGet, path, nil, &struct{}{})
	return time.Since(began), err
}

func (s *stocked) call(ctx context.Context, assistant string) (time.Duration, error) {
	began := time.Now()
	call, err := s.admin.Call(ctx, client.CallOptions{Assistant: assistant, Transport: client.WebSocket})
	if err != nil {
		return 0, err
	}
	select {
	case <-call.Started():
	case <-call.Done():
		err = errors.New("the call ended before it started")
	case <-time.After(startTime):
		err = errors.New("the call did not start")
	}
	return time.Since(began), errors.Join(err, call.Hangup())
}
