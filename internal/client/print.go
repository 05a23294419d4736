package client

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode"
)

// printer writes events, a line each, for a program or a person.
type printer struct {
	w     io.Writer
	json  bool
	start time.Time
	err   error // the first failure to write
}

func (p *printer) print(event Event) {
	if p.w == nil || event.Type == "heartbeat" || event.Type == "webrtc.answer" {
		return
	}
	var err error
	if at := time.Since(p.start); p.json {
		var line bytes.Buffer // the server's own bytes, so that no number is rounded
		if err = json.Compact(&line, event.Raw); err == nil {
			_, err = fmt.Fprintf(p.w, "{\"t_ms\":%d,%s\n", at.Milliseconds(), line.Bytes()[1:])
		}
	} else if text := describe(event); text != "" {
		_, err = fmt.Fprintf(p.w, "%6.1fs  %s\n", at.Seconds(), strings.Map(harmless, strings.TrimSpace(text)))
	}
	p.err = cmp.Or(p.err, err)
}

// failure tells a program that reads only events why they stopped.
func (p *printer) failure(err error) {
	if message, _ := json.Marshal(err.Error()); p.json {
		p.print(Event{Raw: fmt.Appendf(nil, `{"type":"error","error":{"code":"call_failed","message":%s}}`, message)})
	}
}

// harmless keeps a model's or a tool's text from driving the terminal.
func harmless(r rune) rune {
	if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
		return ' '
	}
	return r
}

// describe words an event, or returns "" for one that a person need not see.
func describe(e Event) string {
	card, step := e.Approval, e.Step
	switch e.Type {
	case "call.started", "call.updated", "call.resumed":
		text := fmt.Sprintf("%s: %s over %s", strings.ReplaceAll(e.Type, ".", " "), e.Call.Provider, e.Call.Transport)
		if e.Call.ThreadID != "" {
			text += ", thread " + e.Call.ThreadID
		}
		return text
	case "transcript":
		return describeMessage(e.Message)
	case "approval.requested":
		if card.Kind != "" {
			return fmt.Sprintf("question %s: %s on %s asks %q", card.ID, card.Tool, card.Connector, card.Question.Message)
		}
		return fmt.Sprintf("approval %s: may %s on %s run with %s?", card.ID, card.Tool, card.Connector, card.Arguments)
	case "approval.updated":
		if card.Kind != "" {
			return fmt.Sprintf("question from %s: %s", card.Tool, card.State)
		}
		return fmt.Sprintf("approval for %s: %s, %s", card.Tool, card.State, strings.ReplaceAll(card.Run, "_", " "))
	case "approval.reminder":
		return "reminder: " + card.Tool + " is waiting"
	case "tool.started":
		return "tool " + step.Tool + " started"
	case "tool.finished":
		return fmt.Sprintf("tool %s %s: %.200s", step.Tool, step.Status, step.Result)
	case "mic.paused", "mic.resumed":
		return "microphone " + strings.TrimPrefix(e.Type, "mic.")
	case "error":
		return "error: " + e.Error.Message
	case "call.ended":
		if e.Move {
			return "the call is moving to another server"
		}
		return fmt.Sprintf("call ended (%s) %s", e.Reason, e.Message.Text)
	default:
		return ""
	}
}

func describeMessage(m Message) string {
	switch {
	case !m.Final || m.Text == "":
		return ""
	case m.Interrupted:
		return m.Role + " (interrupted): " + m.Text
	default:
		return m.Role + ": " + m.Text
	}
}
