// Package claude speaks Anthropic's Messages API, directly or on Amazon Bedrock.
package claude

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/param"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/wire"
)

// New returns the format of Anthropic's own service.
func New(c wire.Config) wire.Format { return format(c, option.WithAPIKey(c.APIKey)) }

func format(c wire.Config, auth ...option.RequestOption) wire.Format {
	// Unlike a client, a bare service takes no key, address or header from the environment.
	messages := anthropic.NewMessageService(append(auth,
		option.WithBaseURL(c.URL), option.WithHTTPClient(c.HTTPClient()), option.WithMaxRetries(0), option.WithoutOpenTelemetry())...)
	return func(ctx context.Context, p wire.Prompt, d *wire.Draft) error {
		stream := messages.NewStreaming(ctx, request(c, p))
		defer stream.Close()
		r := reader{draft: d, open: map[int64]wire.Part{}, streamed: map[int64]bool{}}
		for d.Stop == 0 && stream.Next() {
			if err := r.read(stream.Current()); err != nil {
				return err
			}
		}
		if reported, ok := errors.AsType[*anthropic.Error](stream.Err()); ok {
			return wire.Reported(reported.RawJSON())
		}
		return stream.Err()
	}
}

// thought is a thinking block, or a redacted one.
type thought struct {
	text                strings.Builder
	signature, redacted string
}

func request(c wire.Config, p wire.Prompt) anthropic.MessageNewParams {
	params := anthropic.MessageNewParams{Model: c.Name, MaxTokens: int64(c.MaxOutputTokens)}
	if strings.TrimSpace(p.Instructions) != "" {
		params.System = []anthropic.TextBlockParam{{Text: p.Instructions}}
	}
	var blocks []anthropic.ContentBlockParamUnion
	for i, turn := range p.Turns {
		for _, part := range turn.Parts {
			blocks = append(blocks, block(part))
		}
		switch {
		case i == len(p.Turns)-1:
			// Bedrock refuses the request-level field that would do the same.
			*blocks[len(blocks)-1].GetCacheControl() = anthropic.NewCacheControlEphemeralParam()
			params.Messages = append(params.Messages, anthropic.NewUserMessage(blocks...))
		case turn.Role == llm.RoleAssistant:
			params.Messages, blocks = append(params.Messages, anthropic.NewAssistantMessage(blocks...)), nil
		case p.Turns[i+1].Role == llm.RoleAssistant: // results share a message with what the user says next
			params.Messages, blocks = append(params.Messages, anthropic.NewUserMessage(blocks...)), nil
		}
	}
	tools := p.Tools
	if len(tools) == 0 && slices.ContainsFunc(p.Turns, func(t wire.Turn) bool { return t.Role == llm.RoleTool }) {
		// A history with calls can be refused unless some tool is defined.
		tools = []wire.Tool{{Name: "none", Description: "No tool is available.", Schema: map[string]any{"type": "object"}}}
		params.ToolChoice.OfNone = &anthropic.ToolChoiceNoneParam{}
	}
	for _, tool := range tools {
		params.Tools = append(params.Tools, anthropic.ToolUnionParam{OfTool: &anthropic.ToolParam{
			Name: tool.Name, Description: anthropic.String(tool.Description),
			InputSchema: param.Override[anthropic.ToolInputSchemaParam](tool.Schema),
		}})
	}
	return params
}

func block(part wire.Part) anthropic.ContentBlockParamUnion {
	switch t, _ := part.Private.(*thought); {
	case part.Call != nil:
		return anthropic.NewToolUseBlock(part.Call.ID, part.Call.Arguments, part.Call.Name)
	case part.Result != nil:
		return anthropic.NewToolResultBlock(part.Result.CallID, part.Result.Output, part.Result.Failed)
	case t == nil:
		return anthropic.NewTextBlock(part.Text)
	case t.redacted != "":
		return anthropic.NewRedactedThinkingBlock(t.redacted)
	default:
		return anthropic.NewThinkingBlock(t.signature, t.text.String())
	}
}

// reader follows a stream. The SDK's accumulator would replace broken arguments
// with {}, and a tool must not run on arguments that the model never wrote.
type reader struct {
	draft                          *wire.Draft
	open                           map[int64]wire.Part // by block index
	streamed                       map[int64]bool      // the calls whose first input has given way to deltas
	input, cacheRead, cacheWritten int64
	reason                         anthropic.StopReason
}

func (r *reader) read(event anthropic.MessageStreamEventUnion) error {
	switch event.Type {
	case "message_start":
		u := event.Message.Usage
		r.input, r.cacheRead, r.cacheWritten = u.InputTokens, u.CacheReadInputTokens, u.CacheCreationInputTokens
		r.draft.Usage.InputTokens = r.input + r.cacheRead + r.cacheWritten
	case "content_block_start":
		r.start(event)
	case "content_block_delta":
		part, ok := r.open[event.Index]
		if !ok {
			return errors.New("a delta came for a block that never started")
		}
		r.draft.Show(event.Delta.Text)
		if part.Call != nil && event.Delta.PartialJSON != "" {
			if !r.streamed[event.Index] {
				part.Call.Arguments, r.streamed[event.Index] = nil, true
			}
			part.Call.Arguments = append(part.Call.Arguments, event.Delta.PartialJSON...)
		}
		if t, ok := part.Private.(*thought); ok {
			t.text.WriteString(event.Delta.Thinking)
			t.signature += event.Delta.Signature
		}
	case "message_delta":
		r.reason = event.Delta.StopReason
		r.recount(event.Usage)
	case "message_stop":
		switch r.reason {
		case anthropic.StopReasonMaxTokens:
			r.draft.Stop = wire.OutOfTokens
		case anthropic.StopReasonModelContextWindowExceeded:
			r.draft.Stop = wire.OutOfContext
		case anthropic.StopReasonRefusal:
			r.draft.Stop = wire.Blocked
		default:
			r.draft.Stop = wire.Finished
		}
	}
	return nil
}

// recount takes the final counts. One that is left out stands as it was at the start.
func (r *reader) recount(u anthropic.MessageDeltaUsage) {
	if u.JSON.InputTokens.Valid() {
		r.input = u.InputTokens
	}
	if u.JSON.CacheReadInputTokens.Valid() {
		r.cacheRead = u.CacheReadInputTokens
	}
	if u.JSON.CacheCreationInputTokens.Valid() {
		r.cacheWritten = u.CacheCreationInputTokens
	}
	r.draft.Usage = llm.Usage{InputTokens: r.input + r.cacheRead + r.cacheWritten, OutputTokens: u.OutputTokens}
}

func (r *reader) start(event anthropic.MessageStreamEventUnion) {
	var part wire.Part
	switch b := event.ContentBlock; b.Type {
	case "text":
		r.draft.Show(b.Text)
	case "tool_use":
		part.Call = &llm.ToolCall{ID: b.ID, Name: b.Name, Arguments: []byte(b.JSON.Input.Raw())} // whole, if no delta follows
		r.draft.Add(part)
	case "thinking", "redacted_thinking":
		t := &thought{signature: b.Signature, redacted: b.Data}
		t.text.WriteString(b.Thinking)
		part.Private = t
		r.draft.Add(part)
	}
	r.open[event.Index], r.streamed[event.Index] = part, false
}
