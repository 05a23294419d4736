package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/registry"
)

const (
	toolsEach      = 200
	connectorsPath = "/v1/admin/connectors"
)

// toolCounts are a large connector's tools, and the most that one may have.
var toolCounts = []int{toolsEach, 10 * toolsEach}

// connectorTable times the admin's lists and the start of a call, in workspaces with few connectors and with many.
func (b *benchCmd) connectorTable(ctx context.Context, w io.Writer) error {
	title := fmt.Sprintf("Connectors of %d tools each, %s. A call is timed until it has started on the xAI emulator", toolsEach, timings)
	return compare(w, title, "connectors", []int{5, 50}, func(connectors int, report reporter) error {
		c := newCast("xai", emulator.Script{})
		url := "http://" + c.listen(recordTools(toolsEach))
		return b.perform(ctx, c, func(s *server, admin *client.Client) error {
			id, err := stock(ctx, admin, url, connectors)
			if err != nil {
				return err
			}
			call := func(name, assistant string) probe {
				return probe{name, func(done func()) error {
					call, err := ring(ctx, admin, assistant, nil)
					if done(); err != nil {
						return err
					}
					return call.Hangup()
				}}
			}
			return s.timeEach(report,
				download(ctx, "Connectors, with health and counts", admin, connectorsPath),
				download(ctx, "One connector's tools", admin, connectorsPath+"/"+id+"/tools"),
				download(ctx, "Assistants, for an admin", admin, "/v1/admin/assistants"),
				download(ctx, "Assistants, for a learner", admin, "/v1/assistants"),
				call("Call: one connector attached", "one"),
				call("Call: 200 tools, from all the connectors", "spread"),
				call("Call: every tool attached", "all"))
		})
	})
}

// stock adds connectors and assistants through the API, and returns a connector's id.
func stock(ctx context.Context, admin *client.Client, url string, connectors int) (id string, _ error) {
	if err := admin.Do(ctx, http.MethodPost, "/v1/admin/connector-tests", object{"url": url}, nil); err != nil {
		return "", err
	}
	var share []string
	for i := range toolsEach / connectors {
		share = append(share, recordTool(i))
	}
	var whole, parts []object
	var saved struct{ ID string }
	for i := range connectors {
		if err := admin.Do(ctx, http.MethodPost, connectorsPath, object{"name": fmt.Sprint("c", i), "url": url}, &saved); err != nil {
			return "", err
		}
		whole, parts = append(whole, object{"connector_id": saved.ID}), append(parts, object{"connector_id": saved.ID, "tools": share})
	}
	for name, attachments := range map[string][]object{"one": whole[:1], "spread": parts, "all": whole} {
		form := object{"name": name, "voices": []object{{"provider": "xai"}}, "attachments": attachments}
		if err := admin.Do(ctx, http.MethodPost, "/v1/admin/assistants", form, nil); err != nil {
			return "", err
		}
	}
	return saved.ID, awaitTools(ctx, admin)
}

// toolTable times a call to an assistant with many tools, on each provider, and a chat turn.
func (b *benchCmd) toolTable(ctx context.Context, w io.Writer) error {
	title := "From placing a call to the first sound of the answer to a typed line, and a chat turn, " + timings
	return compare(w, title, "tools", toolCounts, func(tools int, report reporter) error {
		records := recordTools(tools)
		for _, provider := range registry.Names() {
			c := newCast(provider, emulator.Script{})
			c.addRecords(records)
			err := b.perform(ctx, c, func(s *server, _ *client.Client) error {
				return s.timeEach(report, probe{"Call: " + provider, func(done func()) error { return hearAnswer(ctx, s.stranger(), done) }})
			})
			if err != nil {
				return err
			}
		}
		c := newCast("offline", emulator.Script{})
		c.addRecords(records)
		c.addModels()
		c.addLead()
		return b.perform(ctx, c, func(s *server, _ *client.Client) error {
			for _, name := range append([]string{assistant, "lead"}, vendors...) {
				if err := s.timeTurns(ctx, report, name, 0); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func hearAnswer(ctx context.Context, learner *client.Client, done func()) (err error) {
	heard := make(chan struct{})
	hear := sync.OnceFunc(func() { close(heard) })
	call, err := ring(ctx, learner, assistant, func(pcm []int16, _ bool) {
		if media.Level(pcm) > audibleLevel {
			hear()
		}
	})
	if err != nil {
		return err
	}
	err = call.Type("Is that so?")
	select {
	case <-heard:
		done()
	case <-time.After(startTime):
		err = errors.Join(err, errors.New("no answer was heard"))
	}
	return errors.Join(err, call.Hangup())
}
