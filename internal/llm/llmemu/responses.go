package llmemu

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

// responses is OpenAI's Responses API, for an account that may store nothing.
type responses struct{}

type responsesItem struct {
	Type      string          `json:"type"`
	ID        string          `json:"id"`
	Status    string          `json:"status"`
	Role      string          `json:"role"`
	Phase     string          `json:"phase"`
	Content   json.RawMessage `json:"content"`
	Summary   []object        `json:"summary"`
	Encrypted string          `json:"encrypted_content"`
	CallID    string          `json:"call_id"`
	Name      string          `json:"name"`
	Arguments string          `json:"arguments"`
	Output    string          `json:"output"`
}

func (responses) basePath() string { return "/v1" }

func (responses) authorized(x *exchange) bool { return x.bearer() == Key }

func (r responses) decode(x *exchange) {
	var body struct {
		Model           string          `json:"model"`
		Stream          bool            `json:"stream"`
		Store           *bool           `json:"store"`
		Instructions    string          `json:"instructions"`
		MaxOutputTokens int             `json:"max_output_tokens"`
		Input           []responsesItem `json:"input"`
		Tools           []struct {
			Type        string          `json:"type"`
			Name        string          `json:"name"`
			Description string          `json:"description"`
			Parameters  json.RawMessage `json:"parameters"`
			Strict      *bool           `json:"strict"`
		} `json:"tools"`
	}
	x.parse(x.body, &body)
	x.expect("/v1/responses")
	x.require(body.Model != "" && body.Stream, "model and stream are required")
	x.require(body.Store != nil && !*body.Store, "store must be false")
	x.model, x.req.Instructions = body.Model, body.Instructions
	for _, tool := range body.Tools {
		x.require(tool.Type == "function" && tool.Strict != nil && !*tool.Strict, "only functions that are not strict are emulated")
		x.addTool(tool.Name, tool.Description, tool.Parameters, 128, fmt.Sprintf("Invalid schema for function '%s'", tool.Name))
	}
	reasoned := "" // the reply whose reasoning came last
	for i, item := range body.Input {
		kind, reply, _ := strings.Cut(item.ID, "_")
		reply, _, _ = strings.Cut(reply, "_")
		if kind == "rs" {
			reasoned = reply
			x.require(i+1 < len(body.Input) && body.Input[i+1].ID != "", "Item %q was provided without its required following item", item.ID)
		}
		x.require(item.ID == "" || reply == reasoned, "Item %q was provided without the item that is required before it", item.ID)
		r.decodeItem(x, item)
	}
}

func (responses) decodeItem(x *exchange, item responsesItem) {
	switch item.Type {
	case "reasoning":
		x.require(item.Encrypted != "" && item.Summary != nil, "Item %q not found. Items are not persisted when store is false", item.ID)
		if item.Encrypted == x.sign(item.ID) {
			x.reasoning++
		} else {
			x.object("The encrypted content for item %s could not be verified.", item.ID)
		}
	case "function_call":
		x.require(len(item.CallID) <= 64, "call_id: string too long")
		x.addCall(item.CallID, item.Name, []byte(item.Arguments))
	case "function_call_output":
		x.addOutput(item.CallID, item.Output)
	default:
		var text string
		if json.Unmarshal(item.Content, &text) != nil {
			var parts []struct {
				Type, Text  string
				Annotations []any
			}
			x.parse(item.Content, &parts)
			for _, part := range parts {
				x.require(part.Type == "output_text" && item.Role == "assistant", "unexpected content of type %q", part.Type)
				text += part.Text
			}
		}
		if x.require(item.Role == "user" || item.Role == "assistant", "unexpected role %q", item.Role); item.Role == "user" {
			x.addUser(text)
		} else {
			x.require(item.Phase == "commentary" || item.Phase == "final_answer", "an assistant's message has lost its phase")
			x.assistant().Text += text
		}
	}
}

func (responses) refuse(x *exchange, fault Fault, detail string) (int, any) {
	r := map[Fault]refusal{
		RateLimit:  {429, "rate_limit_exceeded", "Rate limit reached"},
		Overloaded: {503, "server_error", "The server is overloaded"},
		Retired:    {404, "model_not_found", "The model `" + x.model + "` does not exist"},
		NoCredit:   {429, "insufficient_quota", "You exceeded your current quota"},
		SpendLimit: {429, "project_spend_limit_exceeded", "The project has reached its limit"},
		Filtered:   {400, "cyber_policy", "This request has been flagged for possible cybersecurity risk."},
		wrongKey:   {401, "invalid_api_key", "Incorrect API key provided: " + x.bearer()},
		invalid:    {400, "invalid_value", detail},
		tooLong:    {400, "context_length_exceeded", "Your input exceeds the context window of this model."},
	}[fault]
	return r.status, object{"error": object{"type": "invalid_request_error", "code": r.code, "message": r.message}}
}

func (responses) stream(x *exchange) stream { return &responsesStream{x: x} }

type responsesStream struct {
	x        *exchange
	sequence int
	output   []object
	said     strings.Builder
	writing  bool
}

func (s *responsesStream) send(kind string, v object) {
	v["sequence_number"] = s.sequence
	s.sequence++
	s.x.event("response."+kind, v)
}

func (s *responsesStream) id(kind string) string {
	return fmt.Sprintf("%s_%d_%d", kind, s.x.serial, len(s.output))
}

func (s *responsesStream) added(item object) {
	s.send("output_item.added", object{"output_index": len(s.output), "item": item})
}

func (s *responsesStream) done(item object) {
	s.send("output_item.done", object{"output_index": len(s.output), "item": item})
	s.output = append(s.output, item)
}

func (s *responsesStream) delta(kind, item, piece string) {
	s.send(kind+".delta", object{"output_index": len(s.output), "item_id": s.id(item), "delta": piece})
}

func (s *responsesStream) message(status string, content ...object) object {
	return object{"type": "message", "id": s.id("msg"), "role": "assistant", "phase": "commentary", "status": status, "content": append([]object{}, content...)}
}

func (s *responsesStream) begin() {
	s.send("created", object{"response": object{"id": s.id("resp"), "status": "in_progress"}})
	item := object{"type": "reasoning", "id": s.id("rs"), "summary": []object{}, "encrypted_content": "incomplete"}
	s.added(item)
	s.delta("reasoning_summary_text", "rs", Thought)
	item["encrypted_content"] = s.x.sign(s.id("rs"))
	s.done(item)
}

func (s *responsesStream) text(piece string) {
	if !s.writing {
		s.added(s.message("in_progress"))
		s.writing = true
	}
	s.said.WriteString(piece)
	s.delta("output_text", "msg", piece)
}

func (s *responsesStream) finish(reply llm.Reply, fault Fault) {
	if s.writing {
		s.done(s.message("completed", object{"type": "output_text", "text": s.said.String(), "annotations": []object{}}))
	}
	status := ending(reply, fault, "completed", "completed", "incomplete", "incomplete")
	for i, call := range reply.Message.Calls {
		item := object{"type": "function_call", "id": s.id("fc"), "call_id": "call_" + s.x.callID(i), "name": call.Name, "arguments": ""}
		s.added(item)
		arguments := pieces(reply.Message.Calls, i, fault)
		for _, piece := range arguments {
			s.delta("function_call_arguments", "fc", piece)
		}
		item["arguments"], item["status"] = strings.Join(arguments, ""), status
		s.done(item)
	}
	response := object{
		"status": status, "output": s.output, "error": nil,
		"usage": object{"input_tokens": reply.Usage.InputTokens, "output_tokens": reply.Usage.OutputTokens},
	}
	if fault != 0 {
		response["incomplete_details"] = object{"reason": ending(reply, fault, "", "", "max_output_tokens", "content_filter")}
	}
	s.send(status, object{"response": response})
}

func (s *responsesStream) fail() {
	s.send("failed", object{"response": object{"status": "failed", "error": object{"code": "server_error", "message": "The server is overloaded"}}})
}
