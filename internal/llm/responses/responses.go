// Package responses speaks OpenAI's Responses API, the one that carries a
// model's reasoning through a tool loop. Nothing is stored at OpenAI: the
// reasoning comes back encrypted, and is sent again with the results.
package responses

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/packages/ssestream"
	api "github.com/openai/openai-go/v3/responses"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/wire"
)

// New returns the format.
func New(c wire.Config) wire.Format {
	// Unlike a client, a bare service takes no key, address or header from the environment.
	service := api.NewResponseService(
		option.WithAPIKey(c.APIKey), option.WithBaseURL(c.URL), option.WithHTTPClient(c.HTTPClient()), option.WithMaxRetries(0))
	return func(ctx context.Context, p wire.Prompt, d *wire.Draft) error {
		stream := service.NewStreaming(ctx, request(c, p))
		defer stream.Close()
		for d.Stop == 0 && stream.Next() {
			if err := read(stream.Current(), d); err != nil {
				return err
			}
		}
		if reported, ok := errors.AsType[*ssestream.StreamError](stream.Err()); ok {
			return wire.Reported(string(reported.Event.Data))
		}
		return stream.Err()
	}
}

// item is what is kept of an output item. Reasoning is accepted back only with
// the item that followed it, which is known by its id.
type item struct {
	id        string
	phase     api.ResponseOutputMessagePhase
	reasoning json.RawMessage
}

func request(c wire.Config, p wire.Prompt) api.ResponseNewParams {
	params := api.ResponseNewParams{Model: c.Name, Store: param.NewOpt(false), MaxOutputTokens: param.NewOpt(int64(c.MaxOutputTokens))}
	if p.Instructions != "" {
		params.Instructions = param.NewOpt(p.Instructions)
	}
	for _, turn := range p.Turns {
		phase := phaseOf(turn)
		for _, part := range turn.Parts {
			params.Input.OfInputItemList = append(params.Input.OfInputItemList, input(turn.Role, phase, part))
		}
	}
	for _, tool := range p.Tools {
		params.Tools = append(params.Tools, api.ToolUnionParam{OfFunction: &api.FunctionToolParam{
			Name: tool.Name, Description: param.NewOpt(tool.Description), Parameters: tool.Schema,
			Strict: param.NewOpt(false), // strict mode makes every argument required
		}})
	}
	return params
}

// phaseOf labels what the assistant said earlier. Without that, a model may take its remarks before a call for answers.
func phaseOf(turn wire.Turn) api.EasyInputMessagePhase {
	switch {
	case turn.Role != llm.RoleAssistant:
		return ""
	case slices.ContainsFunc(turn.Parts, func(p wire.Part) bool { return p.Call != nil }):
		return api.EasyInputMessagePhaseCommentary
	}
	return api.EasyInputMessagePhaseFinalAnswer
}

func input(role llm.Role, phase api.EasyInputMessagePhase, part wire.Part) (in api.ResponseInputItemUnionParam) {
	switch kept, _ := part.Private.(item); {
	case part.Call != nil:
		in = api.ResponseInputItemParamOfFunctionCall(string(part.Call.Arguments), part.Call.ID, part.Call.Name)
		if kept.id != "" {
			in.OfFunctionCall.ID = param.NewOpt(kept.id)
		}
	case part.Result != nil:
		in = api.ResponseInputItemParamOfFunctionCallOutput(part.Output())
		in.OfFunctionCallOutput.CallID = param.NewOpt(part.Result.CallID)
	case kept.reasoning != nil:
		in.OfReasoning = new(param.Override[api.ResponseReasoningItemParam](kept.reasoning))
	case kept.id != "":
		text := &api.ResponseOutputTextParam{Text: part.Text, Annotations: []api.ResponseOutputTextAnnotationUnionParam{}}
		in.OfOutputMessage = &api.ResponseOutputMessageParam{
			ID: kept.id, Phase: kept.phase, Status: api.ResponseOutputMessageStatusCompleted,
			Content: []api.ResponseOutputMessageContentUnionParam{{OfOutputText: text}},
		}
	default:
		in = api.ResponseInputItemParamOfMessage(part.Text, api.EasyInputMessageRole(role))
		in.OfMessage.Phase = phase
	}
	return in
}

func read(event api.ResponseStreamEventUnion, d *wire.Draft) error {
	switch out := event.Item; event.Type {
	case "response.output_text.delta", "response.refusal.delta":
		d.Show(event.Delta)
	case "response.output_item.added":
		if out.Type == "message" {
			d.Break()
			d.StartText(item{id: out.ID, phase: out.Phase})
		}
	case "response.output_item.done":
		switch {
		case out.Type == "function_call":
			call := &llm.ToolCall{ID: out.CallID, Name: out.Name, Arguments: json.RawMessage(out.Arguments.OfString)}
			d.Add(wire.Part{Call: call, Private: item{id: out.ID}})
		case out.Type == "reasoning" && out.EncryptedContent != "":
			d.Add(wire.Part{Private: item{reasoning: json.RawMessage(out.RawJSON())}})
		}
	case "response.completed", "response.incomplete":
		d.Usage = llm.Usage{InputTokens: event.Response.Usage.InputTokens, OutputTokens: event.Response.Usage.OutputTokens}
		switch {
		case event.Type == "response.completed":
			d.Stop = wire.Finished
		case event.Response.IncompleteDetails.Reason == "content_filter":
			d.Stop = wire.Blocked
		default:
			d.Stop = wire.OutOfTokens
		}
	case "response.failed":
		return wire.Reported(event.Response.Error.RawJSON())
	case "error":
		return wire.Reported(event.RawJSON())
	}
	return nil
}
