package llmemu

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

// Quirks are ways in which Chat Completions servers depart from OpenAI's format.
type Quirks struct {
	NoKey           bool // wants none
	NoIDs           bool
	SameID          bool
	NoIndex         bool
	RepeatName      bool // in every fragment of a call
	WholeCalls      bool // in one fragment each
	ObjectArguments bool // with WholeCalls: not as a string
	NoUsage         bool
	NoFinishReason  bool
	ThinkTags       bool // reasoning is part of the text
	SignedCalls     bool // in extra_content, as Gemini does
	SignedReasoning bool // in reasoning_details, as OpenRouter does
	WantsReasoning  bool // in every assistant's message, as DeepSeek does
}

// chat is Chat Completions. A compatible server has the strict role order of
// many open models' chat templates.
type chat struct{ xai, mistral bool }

type chatMessage struct {
	Role      string          `json:"role"`
	Content   json.RawMessage `json:"content"`
	Reasoning string          `json:"reasoning_content"`
	Details   []struct {
		Type, Text, Signature string
		Index                 int
	} `json:"reasoning_details"`
	CallID string `json:"tool_call_id"`
	Calls  []struct {
		ID       string `json:"id"`
		Type     string `json:"type"`
		Function struct{ Name, Arguments string }
		Extra    struct {
			Google struct {
				Signature string `json:"thought_signature"`
			}
		} `json:"extra_content"`
	} `json:"tool_calls"`
}

var mistralCallID = regexp.MustCompile(`^[a-zA-Z0-9]{9}$`)

func (chat) basePath() string { return "/v1" }

func (chat) authorized(x *exchange) bool { return x.Quirks.NoKey || x.bearer() == Key }

func (c chat) decode(x *exchange) {
	var body struct {
		Model         string          `json:"model"`
		Stream        bool            `json:"stream"`
		StreamOptions map[string]bool `json:"stream_options"`
		MaxTokens     int             `json:"max_tokens"`
		MaxCompletion int             `json:"max_completion_tokens"`
		Messages      []chatMessage   `json:"messages"`
		Tools         []struct {
			Type     string
			Function struct {
				Name, Description string
				Parameters        json.RawMessage
			}
		} `json:"tools"`
	}
	x.parse(x.body, &body)
	x.expect("/v1/chat/completions")
	x.require(body.Model != "" && body.Stream, "model and stream are required")
	x.require(!c.mistral || body.StreamOptions == nil && body.MaxCompletion == 0, "extra_forbidden: Extra inputs are not permitted")
	x.require(body.Tools == nil || len(body.Tools) > 0, "tools must not be empty")
	x.model, x.usage = body.Model, c.mistral || body.StreamOptions["include_usage"]
	for i, tool := range body.Tools {
		x.addTool(tool.Function.Name, tool.Function.Description, tool.Function.Parameters, 128, fmt.Sprintf("tools[%d].function.parameters", i))
	}
	mayFollow := map[string]string{"": "system user", "system": "user", "user": "assistant", "assistant": "user tool", "tool": "tool assistant"}
	previous := ""
	for _, m := range body.Messages {
		x.require(c.xai || strings.Contains(mayFollow[previous], m.Role), "Unexpected role '%s' after role '%s'", m.Role, previous)
		c.decodeMessage(x, m)
		previous = m.Role
	}
	x.require(previous == "user" || previous == "tool", "Expected last role User or Tool but got %s", previous)
}

func (c chat) decodeMessage(x *exchange, m chatMessage) {
	var text string
	x.require(m.Reasoning == "" || !c.mistral && !c.xai, "extra_forbidden: a message has a field that is not permitted")
	if m.Content != nil && json.Unmarshal(m.Content, &text) != nil {
		var parts []struct {
			Type, Text string
			Thinking   []struct{ Type, Text string }
		}
		x.parse(m.Content, &parts)
		for _, part := range parts {
			text += part.Text
			for _, inner := range part.Thinking {
				m.Reasoning += inner.Text
			}
		}
	}
	if m.Reasoning == Thought {
		x.reasoning++
	}
	x.require(text != "" || len(m.Calls) > 0, "a message must have content or tool_calls")
	switch m.Role {
	case "system":
		x.req.Instructions += text
	case "user":
		x.addUser(text)
	case "tool":
		x.addOutput(m.CallID, text)
	case "assistant":
		x.assistant().Text += text
		c.checkReasoning(x, m)
		for _, call := range m.Calls {
			x.require(!c.mistral || mistralCallID.MatchString(call.ID), "Tool call id was %s but must be a-z, A-Z, 0-9, with a length of 9", call.ID)
			x.addCall(call.ID, call.Function.Name, []byte(call.Function.Arguments))
		}
	default:
		x.require(false, "unknown role %q", m.Role)
	}
}

// checkReasoning is for the quirks that want something back. Only a message with calls is signed.
func (chat) checkReasoning(x *exchange, m chatMessage) {
	switch q := x.Quirks; {
	case q.WantsReasoning && m.Reasoning == "":
		x.object("The `reasoning_content` in the thinking mode must be passed back to the API.")
	case len(m.Calls) == 0:
	case q.SignedCalls:
		x.require(m.Calls[0].Extra.Google.Signature == x.sign(m.Calls[0].Function.Name), "Function call is missing a thought_signature")
	case q.SignedReasoning:
		x.require(len(m.Details) == 1 && m.Details[0].Signature == x.sign(m.Details[0].Text), "Invalid `signature` in `thinking` block")
	}
}

func (c chat) refuse(x *exchange, fault Fault, detail string) (int, any) {
	refusals := map[Fault]refusal{
		RateLimit:  {429, "rate_limited", "Too many requests"},
		Overloaded: {503, "unavailable", "The server is overloaded"},
		Retired:    {404, "not_found", "model '" + x.model + "' does not exist"},
		NoCredit:   {402, "payment_required", "Payment is required"},
		SpendLimit: {402, "payment_required", "Payment is required"},
		Filtered:   {400, "content_filter", "The response was filtered due to the prompt"},
		wrongKey:   {401, "unauthorized", "Unauthorized: " + x.bearer()},
		invalid:    {400, "invalid_request_error", detail},
		tooLong:    {400, "invalid_request_error", "the request exceeds the available context size"},
	}
	switch {
	case c.xai:
		refusals[wrongKey] = refusal{400, "Client specified an invalid argument", "Incorrect API key provided: " + x.bearer()}
		refusals[NoCredit] = refusal{403, "The caller does not have permission", "Your team doesn't have any credits yet."}
		refusals[tooLong] = refusal{400, "Client specified an invalid argument", "This model's maximum prompt length is exceeded."}
		r := refusals[fault]
		return r.status, object{"code": r.code, "error": r.message}
	case c.mistral:
		refusals[Retired] = refusal{400, "invalid_model", "Invalid model: " + x.model}
		refusals[tooLong] = refusal{400, "invalid_request_error", "Prompt is too large for model with its maximum context length"}
		r := refusals[fault]
		return r.status, object{"object": "error", "type": r.code, "message": r.message}
	default:
		r := refusals[fault]
		return r.status, object{"error": object{"code": r.code, "message": r.message}}
	}
}

func (c chat) stream(x *exchange) stream { return chatStream{c, x} }

type chatStream struct {
	chat
	x *exchange
}

func (s chatStream) chunk(delta object, reason any) object {
	return object{
		"id": "chatcmpl-" + s.x.callID(0), "object": "chat.completion.chunk", "model": s.x.model,
		"choices": []object{{"index": 0, "delta": delta, "finish_reason": reason}},
	}
}

func (s chatStream) send(delta object) { s.x.data(s.chunk(delta, nil)) }

func (s chatStream) begin() {
	s.send(object{"role": "assistant", "content": nil})
	switch {
	case s.x.Quirks.ThinkTags:
		for _, piece := range []string{"<th", "ink>" + Thought + "</", "think>\n\n"} {
			s.text(piece)
		}
	case s.x.Quirks.SignedReasoning:
		for _, piece := range [][2]string{{Thought[:4], ""}, {Thought[4:], ""}, {"", s.x.sign(Thought)}} {
			s.send(object{"reasoning_details": []object{{"type": "reasoning.text", "index": 0, "text": piece[0], "signature": piece[1]}}})
		}
	case s.mistral:
		s.send(object{"content": []object{{"type": "thinking", "thinking": []object{{"type": "text", "text": Thought}}}}})
	default:
		s.send(object{"reasoning_content": Thought})
	}
}

func (s chatStream) text(piece string) { s.send(object{"content": piece}) }

func (s chatStream) finish(reply llm.Reply, fault Fault) {
	for i, call := range reply.Message.Calls {
		s.call(i, call.Name, pieces(reply.Message.Calls, i, fault))
	}
	usage := object{
		"prompt_tokens": reply.Usage.InputTokens, "completion_tokens": reply.Usage.OutputTokens,
		"total_tokens": reply.Usage.InputTokens + reply.Usage.OutputTokens,
	}
	reason := ending(reply, fault, "stop", "tool_calls", "length", "content_filter")
	if fault == ContextFull {
		reason = "model_length"
	}
	last := s.chunk(object{}, reason)
	switch {
	case s.xai:
		usage["completion_tokens"] = reply.Usage.OutputTokens / 2 // the rest was reasoning
	case s.mistral:
		last["usage"] = usage
	}
	if !s.x.Quirks.NoFinishReason {
		s.x.data(last)
	}
	if s.x.usage && !s.mistral && !s.x.Quirks.NoUsage {
		s.x.data(object{"object": "chat.completion.chunk", "choices": []object{}, "usage": usage})
	}
	s.x.write("text/event-stream", []byte("data: [DONE]\n\n"))
}

func (s chatStream) call(i int, name string, arguments []string) {
	q := s.x.Quirks
	if q.WholeCalls || s.xai || s.mistral {
		arguments = []string{strings.Join(arguments, "")}
	} else {
		arguments = append([]string{""}, arguments...)
	}
	for n, piece := range arguments {
		function := object{"arguments": piece}
		fragment := object{"function": function}
		if q.ObjectArguments && piece != "" {
			function["arguments"] = json.RawMessage(piece)
		}
		if n == 0 || q.RepeatName {
			function["name"] = name
		}
		if q.SignedCalls && i == 0 && n == 0 {
			fragment["extra_content"] = object{"google": object{"thought_signature": s.x.sign(name)}}
		}
		if !q.NoIndex {
			fragment["index"] = i
		}
		switch {
		case n > 0, q.NoIDs:
		case q.SameID:
			fragment["id"], fragment["type"] = "call_0", "function"
		default:
			fragment["id"], fragment["type"] = s.x.callID(i), "function"
		}
		s.send(object{"tool_calls": []object{fragment}})
	}
}

func (s chatStream) fail() {
	_, body := s.refuse(s.x, Overloaded, "")
	s.x.data(body)
}
