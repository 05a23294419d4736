package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

// vendors each have a wire format of their own. The usual assistant has the fourth, Chat Completions.
var vendors = []string{"anthropic", "gemini", "openai"}

// addModels adds an assistant for each of vendors, named after it.
func (c *cast) addModels() {
	for _, vendor := range vendors {
		url := c.addModel(vendor)
		c.edits = append(c.edits, func(settings, workspace object) {
			settings["models"].(object)[vendor] = object{"api_key": modelKey, "url": url}
			addAssistant(workspace, vendor)["model"] = object{"provider": vendor}
		})
	}
}

// chatTable times a turn on a long thread, and the ways of reading one.
func (b *benchCmd) chatTable(ctx context.Context, w io.Writer) error {
	title := "A thread in which every fifth entry is a tool call. A turn runs from sending a line to the whole answer on the event stream; " + timings
	return compare(w, title, "entries", []int{100, 1000, 10_000}, func(entries int, report reporter) error {
		c := newCast("offline", emulator.Script{})
		c.addModels()
		return b.perform(ctx, c, func(s *server, _ *client.Client) error {
			for _, name := range append([]string{assistant}, vendors...) {
				if err := s.timeTurns(ctx, report, name, entries); err != nil {
					return err
				}
			}
			t, err := s.newThread(ctx, assistant, entries)
			if err != nil {
				return err
			}
			return s.timeEach(report,
				probe{"Open the thread", func(func()) error {
					events, err := t.follow(ctx, 0)
					if err != nil {
						return err
					}
					return events.Close()
				}},
				download(ctx, "Export as Markdown", t.Client, t.path()+"/export?format=markdown"),
				download(ctx, "Export as JSON", t.Client, t.path()+"/export?format=json"))
		})
	})
}

// timeTurns reports on turns in a new thread with so many entries.
func (s *server) timeTurns(ctx context.Context, report reporter, name string, entries int) error {
	t, err := s.newThread(ctx, name, entries)
	if err != nil {
		return err
	}
	events, err := t.follow(ctx, entries)
	if err != nil {
		return err
	}
	defer events.Close()
	label := map[string]string{assistant: "OpenAI-compatible", "lead": "the same, with a delegate"}[name]
	return s.timeEach(report, probe{"Chat turn: " + cmp.Or(label, name), func(done func()) error {
		if err := t.say(ctx); err != nil {
			return err
		}
		_, err := events.await(func(e event) bool { return e.Message.Role == "assistant" && e.Message.Final })
		done()
		// Stopping waits for the reply's end. A turn that came sooner would join it, and be spared reading the thread.
		return errors.Join(err, t.Do(ctx, http.MethodPost, t.path()+"/stop", nil, nil))
	}})
}

// thread is a learner's conversation.
type thread struct {
	*client.Client
	ID string
}

// fillThread gives the thread $1 the entries in the JSON array $2.
const fillThread = `INSERT INTO messages SELECT $1, value ->> 'id', key + 1, value ->> 'role', value ->> 'text', FALSE, 0 FROM json_each($2) WHERE value ->> 'role' <> 'tool';
INSERT INTO tool_calls (id, workspace, learner, email, assistant, thread_id, seq, scope, provider_call_id, model_name, connector, tool,
	arguments, permit, status, decision, outcome, result, created_at, updated_at)
SELECT value ->> 'id', workspace, learner, '', assistant, $1, key + 1, $1, key, 'records__find', 'records', 'find',
	'{"query":"essays"}', 'free', 'succeeded', 'free', 'succeeded', value ->> 'text', 0, 0 FROM threads, json_each($2) WHERE threads.id = $1 AND value ->> 'role' = 'tool';
UPDATE threads SET seq = json_array_length($2) WHERE id = $1`

func (s *server) newThread(ctx context.Context, assistant string, entries int) (thread, error) {
	t := thread{Client: s.stranger()}
	if err := t.Do(ctx, http.MethodPost, "/v1/threads", object{"assistant": assistant}, &t); err != nil || entries == 0 {
		return t, err
	}
	random, all := rand.New(rand.NewPCG(4, 4)), make([]object, entries)
	for i := range all {
		role, text := "user", prose(random, 10+random.IntN(200))
		switch i % 5 {
		case 1, 4:
			role, text = "assistant", prose(random, 50+random.IntN(1000))
		case 3:
			role, text = "tool", recordsJSON(random, 1+random.IntN(3000))
		}
		all[i] = object{"id": store.NewID(), "role": role, "text": text}
	}
	list, _ := json.Marshal(all)
	return t, s.fill(ctx, fillThread, t.ID, string(list))
}

func (t thread) path() string { return "/v1/threads/" + t.ID }

func (t thread) say(ctx context.Context) error {
	return t.Do(ctx, http.MethodPost, t.path()+"/messages", object{"text": "Is that so?"}, nil)
}

// stream is an event stream, in the form that browsers use.
type stream struct{ *socket.Conn }

type event struct {
	Type    string
	Message client.Message
	Plan    struct{ ID, Status string }
}

// follow returns once the events after a sequence number have come.
func (t thread) follow(ctx context.Context, after int) (stream, error) {
	conn, err := t.Socket(ctx, fmt.Sprintf("/v1/events?thread=%s&after=%d&batch=1", t.ID, after))
	if err != nil {
		return stream{}, err
	}
	events := stream{conn}
	if _, err := events.await(func(e event) bool { return e.Type == "ready" }); err != nil {
		return events, errors.Join(err, conn.Close())
	}
	return events, nil
}

// await reads up to an event that is wanted. Heartbeats keep it from waiting for ever.
func (s stream) await(wanted func(event) bool) (event, error) {
	for giveUp := time.Now().Add(startTime); time.Now().Before(giveUp); {
		var message struct {
			event
			Events []event
		}
		data, _, err := s.Receive()
		if err == nil {
			err = json.Unmarshal(data, &message)
		}
		if err != nil {
			return event{}, err
		}
		for _, e := range append(message.Events, message.event) {
			if wanted(e) {
				return e, nil
			}
		}
	}
	return event{}, errors.New("an event did not come")
}
