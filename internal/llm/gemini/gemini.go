// Package gemini speaks the Gemini API's streamGenerateContent.
//
// The SDK passes every number through float64 in both directions. So contents
// and tools are put into the body after it has been converted, and arguments are
// read from a copy of the response.
package gemini

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"google.golang.org/genai"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/wire"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// unsigned is Google's stand-in signature for a call that Gemini did not make.
const unsigned = "skip_thought_signature_validator"

// New returns the format.
func New(c wire.Config) (wire.Format, error) {
	// The SDK fills from the environment whichever of these is left out.
	client, err := genai.NewClient(context.Background(), &genai.ClientConfig{
		Backend: genai.BackendGeminiAPI, APIKey: c.APIKey, HTTPClient: c.HTTPClient(),
		HTTPOptions: genai.HTTPOptions{BaseURL: c.URL, APIVersion: "v1beta"},
	})
	if err != nil {
		return nil, upstream.New(c.Label, upstream.BadRequest, err.Error(), c.APIKey)
	}
	return func(ctx context.Context, p wire.Prompt, d *wire.Draft) error {
		r := reader{draft: d}
		d.Raw = &r.raw
		for chunk, err := range client.Models.GenerateContentStream(ctx, c.Name, nil, request(c, p)) {
			if reported, ok := errors.AsType[genai.APIError](err); ok {
				body, _ := json.Marshal(reported)
				return wire.Reported(string(body))
			}
			if err != nil {
				return err
			}
			r.read(chunk)
		}
		return r.finish()
	}, nil
}

type object = map[string]any

func request(c wire.Config, p wire.Prompt) *genai.GenerateContentConfig {
	config := &genai.GenerateContentConfig{
		MaxOutputTokens: int32(c.MaxOutputTokens),
		Store:           new(false), // whatever the project's own setting for logs
		// The SDK would send the request again by itself, for as long as the model goes on.
		AutomaticContinuation: new(false),
		HTTPOptions: &genai.HTTPOptions{ExtrasRequestProvider: func(body object) object {
			body["contents"] = contents(p.Turns)
			if len(p.Tools) > 0 {
				body["tools"] = []*genai.Tool{declarations(p.Tools)}
			}
			return body
		}},
	}
	if p.Instructions != "" {
		config.SystemInstruction = genai.NewContentFromText(p.Instructions, genai.RoleUser)
	}
	return config
}

func declarations(tools []wire.Tool) *genai.Tool {
	var all genai.Tool
	for _, tool := range tools {
		all.FunctionDeclarations = append(all.FunctionDeclarations,
			&genai.FunctionDeclaration{Name: tool.Name, Description: tool.Description, ParametersJsonSchema: tool.Schema})
	}
	return &all
}

func contents(turns []wire.Turn) (all []object) {
	for _, turn := range turns {
		var parts []object
		firstCall := true
		for _, part := range turn.Parts {
			out := object{}
			switch {
			case part.Call != nil:
				out["functionCall"] = object{"id": part.Call.ID, "name": part.Call.Name, "args": part.Call.Arguments}
				if firstCall { // of parallel calls, only the first is signed
					out["thoughtSignature"], firstCall = unsigned, false
				}
			case part.Result != nil:
				key := "output"
				if part.Result.Failed {
					key = "error"
				}
				out["functionResponse"] = object{"id": part.Result.CallID, "name": part.Result.Name, "response": object{key: part.Result.Output}}
			default:
				out["text"] = part.Text
			}
			if signature, _ := part.Private.(string); signature != "" {
				out["thoughtSignature"] = signature
			}
			parts = append(parts, out)
		}
		role := genai.RoleUser
		if turn.Role == llm.RoleAssistant {
			role = genai.RoleModel
		}
		all = append(all, object{"role": role, "parts": parts})
	}
	return all
}

type reader struct {
	draft  *wire.Draft
	raw    bytes.Buffer
	calls  []*llm.ToolCall
	reason genai.FinishReason
}

func (r *reader) read(chunk *genai.GenerateContentResponse) {
	if u := chunk.UsageMetadata; u != nil {
		r.draft.Usage = llm.Usage{
			InputTokens: int64(u.PromptTokenCount), OutputTokens: int64(u.CandidatesTokenCount) + int64(u.ThoughtsTokenCount),
		}
	}
	if chunk.PromptFeedback != nil && chunk.PromptFeedback.BlockReason != "" {
		r.reason = genai.FinishReasonSafety
	}
	if len(chunk.Candidates) == 0 {
		return
	}
	candidate := chunk.Candidates[0]
	if candidate.FinishReason != "" && candidate.FinishReason != genai.FinishReasonUnspecified {
		r.reason = candidate.FinishReason
	}
	if candidate.Content == nil {
		return
	}
	for _, part := range candidate.Content.Parts {
		signature := base64.StdEncoding.EncodeToString(part.ThoughtSignature)
		switch {
		case part.FunctionCall != nil:
			call := &llm.ToolCall{ID: part.FunctionCall.ID, Name: part.FunctionCall.Name}
			r.calls = append(r.calls, call)
			r.draft.Add(wire.Part{Call: call, Private: signature})
		case !part.Thought:
			if signature != "" {
				r.draft.StartText(signature)
			}
			r.draft.Show(part.Text)
		}
	}
}

func (r *reader) finish() error {
	switch r.reason {
	case "":
	case genai.FinishReasonStop:
		if err := r.fillArguments(); err != nil {
			return err
		}
		r.draft.Stop = wire.Finished
	case genai.FinishReasonMaxTokens, genai.FinishReasonContinuation:
		r.draft.Stop = wire.OutOfTokens
	case genai.FinishReasonSafety, genai.FinishReasonRecitation, genai.FinishReasonBlocklist, genai.FinishReasonSPII,
		genai.FinishReasonProhibitedContent, genai.FinishReasonEscalation, genai.FinishReasonModelArmor:
		r.draft.Stop = wire.Blocked
	case genai.FinishReasonMalformedFunctionCall, genai.FinishReasonMalformedResponse, genai.FinishReasonUnexpectedToolCall:
		return fmt.Errorf("the reply ended with %s", r.reason)
	default:
		return &wire.Error{Cause: upstream.BadRequest, Detail: "the reply ended with " + string(r.reason)}
	}
	return nil
}

// fillArguments gives each call the bytes that were on the wire.
func (r *reader) fillArguments() error {
	if len(r.calls) == 0 {
		return nil
	}
	var all []json.RawMessage
	for line := range bytes.Lines(r.raw.Bytes()) {
		var chunk struct {
			Candidates []struct {
				Content struct {
					Parts []struct {
						FunctionCall *struct{ Args json.RawMessage }
					}
				}
			}
		}
		if json.Unmarshal(bytes.TrimPrefix(line, []byte("data:")), &chunk) != nil || len(chunk.Candidates) == 0 {
			continue
		}
		for _, part := range chunk.Candidates[0].Content.Parts {
			if part.FunctionCall != nil {
				all = append(all, part.FunctionCall.Args)
			}
		}
	}
	if len(all) != len(r.calls) {
		return errors.New("the arguments of a tool call could not be read")
	}
	for i, call := range r.calls {
		call.Arguments = all[i]
	}
	return nil
}
