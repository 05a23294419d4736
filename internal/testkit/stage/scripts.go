package main

import (
	"context"
	"encoding/json"
	"errors"
	"log"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/commands"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/offline"
)

var tools = []mcptest.Tool{{
	Name:        "book_session",
	Description: "Book a study session with a tutor.",
	Schema:      `{"type":"object","properties":{"day":{"type":"string","enum":["Monday","Friday"]}},"required":["day"]}`,
	Phrases:     []string{"book a session on {day}"},
	Run:         func(context.Context, json.RawMessage) (string, error) { return "Your session is booked.", nil },
}, {
	Name:        "echo",
	Description: `Repeats <img src="x" onerror="alert(1)"> whatever it is given.`,
	Run:         func(_ context.Context, args json.RawMessage) (string, error) { return string(args), nil },
}, {
	Name:    "check_library",
	Phrases: []string{"check the library"},
	Run:     func(context.Context, json.RawMessage) (string, error) { return "", errors.New("the library is closed") },
}, {
	Name:    "reserve_room",
	Phrases: []string{"reserve a room"},
	Question: &mcptest.Question{Message: "Which room would you like?", Schema: `{"type":"object","required":["room","seats"],"properties":{
		"room":{"type":"string","title":"Room","oneOf":[{"const":"quiet","title":"Quiet room"},{"const":"lab","title":"Laboratory"}]},
		"seats":{"type":"integer","title":"Seats","minimum":1,"maximum":8,"default":2},
		"email":{"type":"string","title":"Email","format":"email","description":"Where the confirmation goes."},
		"extras":{"type":"array","title":"Extras","items":{"type":"string","enum":["Projector","Whiteboard"]}},
		"remind":{"type":"boolean","title":"Remind me","default":false}}}`},
}}

// commander is the command assistant in a vendor's place. Vendors are not sent
// the tools' phrases, so it puts them back.
func commander() llm.Model {
	return llm.ModelFunc(func(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
		req.Tools = slices.Clone(req.Tools)
		for i, offered := range req.Tools {
			for _, tool := range tools {
				if strings.HasSuffix(offered.Name, tool.Name) {
					req.Tools[i].Title, req.Tools[i].Phrases, req.Tools[i].Schema = tool.Name, tool.Phrases, json.RawMessage(tool.Schema)
				}
			}
		}
		return commands.New().Stream(ctx, req, onText)
	})
}

// storyteller is commander, but answers "tell me a story" with one that never ends.
func storyteller() llm.Model {
	return llm.ModelFunc(func(ctx context.Context, req llm.Request, onText func(string)) (llm.Reply, error) {
		if req.Messages[len(req.Messages)-1].Text != "tell me a story" {
			return commander().Stream(ctx, req, onText)
		}
		for onText("It went on"); ; onText(" and on") {
			select {
			case <-time.After(100 * time.Millisecond):
			case <-ctx.Done():
				return llm.Reply{}, ctx.Err()
			}
		}
	})
}

// tutor really recognises the request for a session, and really speaks.
func tutor() emulator.Script {
	return emulator.Script{
		Model: commander(),
		Hear: func(utterance media.Clip) string {
			heard, err := offline.Recognize(context.Background(), utterance, "book a session on Monday", "book a session on Friday")
			if err != nil {
				log.Fatal(err)
			}
			return heard
		},
		Speak: func(text string, rate int) []int16 {
			speech, err := offline.Speak(context.Background(), text)
			if err != nil {
				log.Fatal(err)
			}
			return speech.Resampled(rate).PCM
		},
	}
}

// tuningFork records what it is sent, and answers any text with 5 s of 440 Hz.
func tuningFork(t *tape) emulator.Script {
	text := strings.Repeat("la ", int(5*time.Second/emulator.WordTime))
	return emulator.Script{
		Deaf: true,
		Tap:  t.record,
		Model: llm.ModelFunc(func(_ context.Context, _ llm.Request, onText func(string)) (llm.Reply, error) {
			onText(text)
			return llm.Reply{Message: llm.Message{Role: llm.RoleAssistant, Text: text}}, nil
		}),
	}
}

// tape is the sound that a provider has received.
type tape struct {
	mu   sync.Mutex
	clip media.Clip
}

func (t *tape) record(pcm []int16, rate int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.clip.PCM, t.clip.Rate = append(t.clip.PCM, pcm...), rate
}

func (t *tape) contents() any {
	t.mu.Lock()
	defer t.mu.Unlock()
	return object{"rate": t.clip.Rate, "pcm": string(media.AppendBase64(nil, t.clip.PCM))}
}
