package chat

import (
	"bytes"
	"cmp"
	"encoding/json"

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
			Content          content         `json:"content"`
			Refusal          string          `json:"refusal"`
			Reasoning        string          `json:"reasoning"`
			ReasoningContent string          `json:"reasoning_content"`
			ReasoningDetails json.RawMessage `json:"reasoning_details"`
			ToolCalls        []fragment      `json:"tool_calls"`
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
	var details []fields
	_ = json.Unmarshal(delta.ReasoningDetails, &details) // the reply is of use without them
	for _, piece := range details {
		r.thinking().addDetail(piece)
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
			r.draft.Add(wire.Part{Call: &started.ToolCall, Private: started})
		}
	}
	switch reason := c.Choices[0].FinishReason; reason {
	case "":
	case "length":
		r.stop(wire.OutOfTokens)
	case "model_length":
		r.stop(wire.OutOfContext)
	case "content_filter", "sensitive":
		r.stop(wire.Blocked)
	case "error", "abort", "aborted", "network_error", "insufficient_system_resource":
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
	if text != "" {
		t := r.thinking()
		t.field = cmp.Or(t.field, field)
		t.text.WriteString(text)
	}
}

func (r *reader) thinking() *thought {
	if r.thought == nil {
		r.thought = &thought{}
		r.draft.Add(wire.Part{Private: r.thought})
	}
	return r.thought
}
