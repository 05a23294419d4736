package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

// cast plays the outside services of one measurement. Its model answers at once, or calls the tools that it was cued to.
type cast struct {
	services
	cued      atomic.Pointer[[]llm.ToolCall]
	listeners []*httptest.Server
	voice     emulator.Emulator
	models    []*llmemu.Server
}

// newCast emulates a provider, which follows script, and an OpenAI-compatible model.
func newCast(name string, script emulator.Script) *cast {
	c := &cast{services: services{provider: name}}
	script.Model, c.modelURL = c, c.addModel("emulated")
	if name != "offline" {
		c.voice = emulate(name, script)
		c.services.voice = c.voice.Config(c.listen(c.voice))
	}
	return c
}

func (c *cast) listen(handler http.Handler) (address string) {
	listener := httptest.NewServer(handler)
	c.listeners = append(c.listeners, listener)
	return listener.Listener.Addr().String()
}

func (c *cast) addModel(vendor string) (url string) {
	model := llmemu.New(vendor, c)
	c.models = append(c.models, model)
	return model.URL(c.listen(model))
}

// addRecords gives the assistant a connector whose tools need no card. It has a secret, which Sayso must keep out of all that comes back.
func (c *cast) addRecords(mcp http.Handler) {
	c.connectorURL = "http://" + c.listen(mcp)
	c.edits = append(c.edits, func(_, workspace object) {
		records := workspace["connectors"].([]object)[0]
		records["require_approval"], records["headers"] = false, object{"Authorization": "Bearer " + store.NewID()}
	})
}

// addLead adds the assistant "lead", a copy of the usual one that may delegate to it.
func (c *cast) addLead() {
	c.edits = append(c.edits, func(_, workspace object) {
		addAssistant(workspace, "lead")["delegates"] = assistant
	})
}

// addAssistant adds a copy of the workspace's first.
func addAssistant(workspace object, name string) object {
	all := workspace["assistants"].([]object)
	added := maps.Clone(all[0])
	added["name"], workspace["assistants"] = name, append(all, added)
	return added
}

// cue has the model's next reply call a tool, once for each of arguments.
func (c *cast) cue(tool string, arguments ...string) {
	var calls []llm.ToolCall
	for _, a := range arguments {
		calls = append(calls, llm.ToolCall{ID: store.NewID(), Name: tool, Arguments: json.RawMessage(a)})
	}
	c.cued.Store(&calls)
}

// Stream implements llm.Model.
func (c *cast) Stream(ctx context.Context, request llm.Request, onText func(string)) (llm.Reply, error) {
	reply, err := instantModel(ctx, request, onText)
	if calls := c.cued.Swap(nil); calls != nil {
		reply.Message.Calls = *calls
	}
	return reply, err
}

// perform runs measure against a Sayso that uses the cast, and then dismisses it.
func (b *benchCmd) perform(ctx context.Context, c *cast, measure func(s *server, admin *client.Client) error) error {
	err := b.serving(ctx, c.services, func(s *server, admin *client.Client) error {
		if err := awaitTools(ctx, admin); err != nil {
			return err
		}
		return measure(s, admin)
	})
	if c.voice != nil {
		c.voice.Close()
		err = errors.Join(err, violations(c.voice))
	}
	for _, model := range c.models {
		err = errors.Join(err, violations(model))
	}
	for _, listener := range c.listeners {
		listener.Close()
	}
	return err
}

// awaitTools returns once each connector has listed its tools.
func awaitTools(ctx context.Context, admin *client.Client) error {
	type connector struct{ Counts struct{ Listed int } }
	for giveUp := time.Now().Add(startTime); time.Now().Before(giveUp); time.Sleep(50 * time.Millisecond) {
		var list struct{ Connectors []connector }
		err := admin.Do(ctx, http.MethodGet, connectorsPath, nil, &list)
		if err != nil || !slices.ContainsFunc(list.Connectors, func(c connector) bool { return c.Counts.Listed == 0 }) {
			return err
		}
	}
	return errors.New("the connectors did not list their tools")
}

// watchedCall is a call whose events can be waited for.
type watchedCall struct {
	*client.Call
	events chan client.Event
}

// ring places a call over WebSocket and waits until it has started. Only events of the given types are kept.
func ring(ctx context.Context, learner *client.Client, assistant string, onSound func([]int16, bool), types ...string) (l watchedCall, err error) {
	l.events = make(chan client.Event, 256)
	l.Call, err = learner.Call(ctx, client.CallOptions{Assistant: assistant, Transport: client.WebSocket, OnSound: onSound, OnEvent: func(e client.Event) {
		if e.Type == "call.started" || slices.Contains(types, e.Type) {
			select {
			case l.events <- e:
			default: // shows as an event that never came
			}
		}
	}})
	if err != nil {
		return l, err
	}
	if _, err := l.await("call.started"); err != nil {
		return l, errors.Join(err, l.Hangup())
	}
	return l, nil
}

func (l watchedCall) await(kind string) (client.Event, error) {
	for giveUp := time.After(startTime); ; {
		select {
		case e := <-l.events:
			if e.Type == kind {
				return e, nil
			}
		case <-giveUp:
			return client.Event{}, fmt.Errorf("no %s event came", kind)
		}
	}
}
