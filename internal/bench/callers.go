package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sayso-voice/sayso/internal/client"
)

// callers are the calls of one measurement.
type callers []*client.Call

// add places one more call, and waits until it has started on its transport.
func (c *callers) add(ctx context.Context, s *server, transport string, onSound func([]int16, bool)) error {
	var used string
	call, err := s.stranger().Call(ctx, client.CallOptions{
		Assistant: assistant, Transport: transport, OnSound: onSound,
		OnEvent: func(e client.Event) {
			if e.Type == "call.started" {
				used = e.Call.Transport
			}
		},
	})
	if err != nil {
		return err
	}
	*c = append(*c, call)
	select {
	case <-call.Started():
		if used != transport {
			return fmt.Errorf("a call fell back to %s", used)
		}
		return nil
	case <-call.Done():
	case <-ctx.Done():
	case <-time.After(startTime):
	}
	return errors.New("a call did not start")
}

// hangup ends the calls, and returns the first failure among them.
func (c *callers) hangup() error {
	var ending errgroup.Group
	for _, call := range *c {
		ending.Go(call.Hangup)
	}
	return ending.Wait()
}

// stagger spreads the calls evenly over a period, as strangers' calls would be.
func stagger(i, calls int, period time.Duration) time.Duration {
	return period * time.Duration(i) / time.Duration(calls)
}
