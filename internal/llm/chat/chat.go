// Package chat speaks the Chat Completions API, as xAI, Mistral and the
// OpenAI-compatible servers each understand it.
package chat

import (
	"context"
	"net/http"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/wire"
)

// Dialect is a server's reading of the API.
type Dialect int

// The dialects.
const (
	Compatible Dialect = iota
	XAI
	Mistral
)

// bridge stands between a result and the user's next words. Mistral, and the
// chat templates of many open models, refuse the one straight after the other.
const bridge = "(The user spoke before I could answer.)"

// forgotten stands for reasoning that was not kept, where a server insists on some.
const forgotten = "(not kept)"

// New returns the format.
func New(c wire.Config, dialect Dialect) wire.Format {
	// NewClient would add OpenAI's key and headers from the environment.
	client := openai.Client{Options: []option.RequestOption{
		option.WithBaseURL(c.URL), option.WithHTTPClient(c.HTTPClient()), option.WithMaxRetries(0), option.WithJSONSet("stream", true),
	}}
	if c.APIKey != "" {
		client.Options = append(client.Options, option.WithHeader("Authorization", "Bearer "+c.APIKey))
	}
	return func(ctx context.Context, p wire.Prompt, d *wire.Draft) error {
		// The SDK's own chunk type has no room for the ways in which servers differ.
		var res *http.Response
		if err := client.Post(ctx, "chat/completions", dialect.request(c, p), &res); err != nil {
			return err
		}
		defer res.Body.Close()
		return (&reader{draft: d}).readAll(ssestream.NewDecoder(res))
	}
}

func (dialect Dialect) request(c wire.Config, p wire.Prompt) openai.ChatCompletionNewParams {
	params := openai.ChatCompletionNewParams{Model: c.Name}
	if limit := openai.Int(int64(c.MaxOutputTokens)); dialect == XAI {
		params.MaxCompletionTokens = limit
	} else if c.MaxOutputTokens > 0 {
		params.MaxTokens = limit
	}
	if dialect != Mistral { // which reports usage unasked, and refuses fields that it does not know
		params.StreamOptions.IncludeUsage = openai.Bool(true)
	}
	add := func(m openai.ChatCompletionMessageParamUnion) { params.Messages = append(params.Messages, m) }
	if p.Instructions != "" {
		add(openai.SystemMessage(p.Instructions))
	}
	for i, turn := range p.Turns {
		switch turn.Role {
		case llm.RoleUser:
			if i > 0 && p.Turns[i-1].Role == llm.RoleTool && dialect != XAI {
				add(dialect.assistant(wire.Turn{Parts: []wire.Part{{Text: bridge}}}, p.WantsReasoning))
			}
			add(openai.UserMessage(turn.Text()))
		case llm.RoleAssistant:
			add(dialect.assistant(turn, p.WantsReasoning))
		case llm.RoleTool:
			for _, part := range turn.Parts {
				add(openai.ToolMessage(part.Output(), part.Result.CallID))
			}
		}
	}
	for _, tool := range p.Tools {
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: tool.Name, Description: openai.String(tool.Description), Parameters: tool.Schema,
		}))
	}
	return params
}

func (dialect Dialect) assistant(turn wire.Turn, wantsReasoning bool) openai.ChatCompletionMessageParamUnion {
	text, extras := turn.Text(), map[string]any{}
	if wantsReasoning {
		extras["reasoning_content"] = forgotten
	}
	message := openai.AssistantMessage(text)
	for _, part := range turn.Parts {
		if call := part.Call; call != nil {
			made := &openai.ChatCompletionMessageFunctionToolCallParam{
				ID:       call.ID,
				Function: openai.ChatCompletionMessageFunctionToolCallFunctionParam{Name: call.Name, Arguments: string(call.Arguments)},
			}
			if signed, ok := part.Private.(*signedCall); ok && signed.extra != nil {
				made.SetExtraFields(map[string]any{"extra_content": signed.extra})
			}
			message.OfAssistant.ToolCalls = append(message.OfAssistant.ToolCalls, openai.ChatCompletionMessageToolCallUnionParam{OfFunction: made})
		}
		if t, ok := part.Private.(*thought); ok && dialect != XAI { // whose reasoning is only a summary
			t.restore(extras, text)
		}
	}
	message.OfAssistant.SetExtraFields(extras)
	return message
}
