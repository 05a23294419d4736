package chat

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/wire"
)

type chunk struct {
	Error   any    `json:"error"`
	Object  string `json:"object"`
	Choices []struct {
		FinishReason string `json:"finish_reason"`
		Delta        struct {
			Content          content    `json:"content"`
			Refusal          string     `json:"refusal"`
			Reasoning        string     `json:"reasoning"`
			ReasoningContent string     `json:"reasoning_content"`
			ToolCalls        []fragment `json:"tool_calls"`
		} `json:"delta"`
	} `json:"choices"`
	Usage *struct {
		Prompt     int64 `json:"prompt_tokens"`
		Completion int64 `json:"completion_tokens"`
		Total      int64 `json:"total_tokens"`
	} `json:"usage"`
}

// content is a string, or from Mistral's reasoning models a list of pieces.
type content []piece

type piece struct {
	Type     string  `json:"type"`
	Text     string  `json:"text,omitempty"`
	Thinking content `json:"thinking,omitempty"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return json.Unmarshal(data, (*[]piece)(c))
	}
	*c = content{{Type: "text"}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

// thought is a reply's reasoning, and the field that carried it.
type thought struct {
	field string
	text  strings.Builder
}

func (t *thought) value(visible string) any {
	if t.field != "content" {
		return t.text.String()
	}
	pieces := content{{Type: "thinking", Thinking: content{{Type: "text", Text: t.text.String()}}}}
	if visible != "" {
		pieces = append(pieces, piece{Type: "text", Text: visible})
	}
	return pieces
}

type reader struct {
	draft   *wire.Draft
	calls   assembler
	tags    thinkFilter
	thought *thought
}

func (r *reader) readAll(events ssestream.Decoder) error {
	for events.Next() {
		data := bytes.TrimSpace(events.Event().Data)
		if string(data) == "[DONE]" {
			r.stop(cmp.Or(r.draft.Stop, wire.Finished)) // some servers give no reason
			break
		}
		if len(data) == 0 {
			continue
		}
		if err := r.read(data); err != nil {
			return err
		}
	}
	return events.Err()
}

func (r *reader) read(data []byte) error {
	var c chunk
	if err := json.Unmarshal(data, &c); err != nil {
		return err
	}
	if c.Error != nil || c.Object == "error" {
		return wire.Reported(string(data))
	}
	if u := c.Usage; u != nil {
		// xAI counts reasoning only in the total.
		r.draft.Usage = llm.Usage{InputTokens: u.Prompt, OutputTokens: max(u.Completion, u.Total-u.Prompt)}
	}
	if len(c.Choices) == 0 {
		return nil
	}
	delta := c.Choices[0].Delta
	if delta.ReasoningContent != "" {
		r.think("reasoning_content", delta.ReasoningContent)
	} else {
		r.think("reasoning", delta.Reasoning)
	}
	for _, p := range delta.Content {
		for _, inner := range p.Thinking {
			r.think("content", inner.Text)
		}
		if p.Type == "text" {
			r.draft.Show(r.tags.visible(p.Text))
		}
	}
	r.draft.Show(delta.Refusal)
	for _, f := range delta.ToolCalls {
		if started := r.calls.add(f); started != nil {
			r.draft.Add(wire.Part{Call: started})
		}
	}
	switch reason := c.Choices[0].FinishReason; reason {
	case "":
	case "length", "model_length":
		r.stop(wire.OutOfTokens)
	case "content_filter":
		r.stop(wire.Blocked)
	case "error", "abort":
		return wire.Reported("the reply ended with the reason " + reason)
	default:
		r.stop(wire.Finished)
	}
	return nil
}

func (r *reader) stop(reason wire.Stop) {
	r.draft.Show(r.tags.rest())
	r.draft.Stop = reason
}

func (r *reader) think(field, text string) {
	if text == "" {
		return
	}
	if r.thought == nil {
		r.thought = &thought{field: field}
		r.draft.Add(wire.Part{Private: r.thought})
	}
	r.thought.text.WriteString(text)
}
