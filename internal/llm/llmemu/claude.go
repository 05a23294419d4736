package llmemu

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

// claude is Anthropic's Messages API. Its model thinks unasked, and binds each
// thought to the conversation before it.
type claude struct{ bedrock bool }

type claudeBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text"`
	Thinking  string          `json:"thinking"`
	Signature string          `json:"signature"`
	ID        string          `json:"id"`
	Name      string          `json:"name"`
	Input     json.RawMessage `json:"input"`
	ToolUseID string          `json:"tool_use_id"`
	Content   []claudeBlock   `json:"content"`
	IsError   bool            `json:"is_error"`
	Cache     object          `json:"cache_control,omitempty"`
}

type claudeRequest struct {
	Model     string        `json:"model"`
	Stream    bool          `json:"stream"`
	Version   string        `json:"anthropic_version"`
	MaxTokens int           `json:"max_tokens"`
	System    []claudeBlock `json:"system"`
	Messages  []struct {
		Role    string        `json:"role"`
		Content []claudeBlock `json:"content"`
	} `json:"messages"`
	Tools []struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"input_schema"`
	} `json:"tools"`
	ToolChoice struct {
		Type string `json:"type"`
	} `json:"tool_choice"`
}

var claudeCallID = regexp.MustCompile(`^[a-zA-Z0-9_-]+$`)

func (claude) basePath() string { return "" }

func (c claude) authorized(x *exchange) bool {
	return x.bearer() == Key || c.bedrock && signedByAWS(x) || !c.bedrock && x.r.Header.Get("X-Api-Key") == Key
}

func (c claude) decode(x *exchange) {
	var body claudeRequest
	x.parse(x.body, &body)
	if c.bedrock {
		x.model = strings.TrimSuffix(strings.TrimPrefix(x.r.URL.Path, "/model/"), "/invoke-with-response-stream")
		x.expect("/model/" + x.model + "/invoke-with-response-stream")
		x.require(body.Model == "" && !body.Stream, "model, stream: Extra inputs are not permitted")
		x.require(body.Version != "", "anthropic_version: Field required")
	} else {
		x.model = body.Model
		x.expect("/v1/messages")
		x.require(body.Stream && x.r.Header.Get("Anthropic-Version") != "", "stream and anthropic-version are required")
	}
	x.require(x.model != "" && body.MaxTokens > 0, "model and max_tokens are required")
	for _, b := range body.System {
		x.require(strings.TrimSpace(b.Text) != "", "system: text content blocks must contain non-whitespace text")
		x.req.Instructions += b.Text
	}
	for i, tool := range body.Tools {
		x.addTool(tool.Name, tool.Description, tool.Schema, 1024, fmt.Sprintf("tools.%d.custom.input_schema", i))
	}
	if body.ToolChoice.Type == "none" {
		x.req.Tools = nil
	}
	prefix := sha256.New()
	prefix.Write(encode([]any{body.System, body.Tools}))
	for i, m := range body.Messages {
		x.require(m.Role == []string{"user", "assistant"}[i%2], "messages: roles must alternate, starting with user")
		x.require(len(m.Content) > 0, "messages.%d: content must not be empty", i)
		for _, b := range m.Content {
			x.require(b.Type != "tool_use" || len(body.Tools) > 0, "requests with tool_use blocks must define tools")
			c.decodeBlock(x, m.Role == "assistant", b, string(prefix.Sum(nil)))
			b.Cache = nil
			prefix.Write(encode(b))
		}
	}
	x.require(len(body.Messages)%2 == 1, "the conversation must end with a user message")
	x.prefix = string(prefix.Sum(nil))
}

func (claude) decodeBlock(x *exchange, assistant bool, b claudeBlock, prefix string) {
	switch {
	case b.Type == "text":
		x.require(strings.TrimSpace(b.Text) != "", "text content blocks must contain non-whitespace text")
		if assistant {
			x.assistant().Text += b.Text
		} else {
			x.addUser(b.Text)
		}
	case b.Type == "thinking" && assistant:
		x.require(b.Signature != "", "thinking.signature: Field required")
		if b.Signature == x.sign(prefix+b.Thinking) {
			x.reasoning++
		} else {
			x.object("Invalid `signature` in `thinking` block")
		}
	case b.Type == "tool_use" && assistant:
		x.require(claudeCallID.MatchString(b.ID), "tool_use.id: String should match pattern")
		x.addCall(b.ID, b.Name, b.Input)
	case b.Type == "tool_result" && !assistant && len(b.Content) == 1:
		x.addResult(b.ToolUseID, b.Content[0].Text, b.IsError)
	default:
		x.require(false, "unexpected block of type %q", b.Type)
	}
}

func (c claude) refuse(x *exchange, fault Fault, detail string) (int, any) {
	if c.bedrock {
		return refuseAsBedrock(x, fault, detail)
	}
	r := map[Fault]refusal{
		RateLimit:  {429, "rate_limit_error", "This request would exceed your organization's limit"},
		Overloaded: {529, "overloaded_error", "Overloaded"},
		Retired:    {404, "not_found_error", "model: " + x.model},
		NoCredit:   {400, "invalid_request_error", "Your credit balance is too low"},
		SpendLimit: {400, "invalid_request_error", "You have reached your specified API usage limits."},
		Filtered:   {400, "invalid_request_error", "Output blocked by content filtering policy"},
		wrongKey:   {401, "authentication_error", "invalid API key " + x.bearer()},
		invalid:    {400, "invalid_request_error", detail},
		tooLong:    {400, "invalid_request_error", "prompt is too long"},
	}[fault]
	return r.status, object{"type": "error", "error": object{"type": r.code, "message": r.message}}
}

func (c claude) stream(x *exchange) stream { return &claudeStream{claude: c, x: x, index: -1} }

type claudeStream struct {
	claude
	x       *exchange
	index   int
	writing bool // the open block is text
}

func (s *claudeStream) send(kind string, v object) {
	if s.bedrock {
		v["type"] = kind
		s.x.awsEvent("event", "chunk", object{"bytes": encode(v), "p": "abcd"})
	} else {
		s.x.event(kind, v)
	}
}

func (s *claudeStream) closeBlock() {
	if s.index >= 0 {
		s.send("content_block_stop", object{"index": s.index})
	}
}

func (s *claudeStream) openBlock(block object) {
	s.closeBlock()
	s.index++
	s.send("content_block_start", object{"index": s.index, "content_block": block})
}

func (s *claudeStream) delta(kind, field, value string) {
	s.send("content_block_delta", object{"index": s.index, "delta": object{"type": kind, field: value}})
}

// begin reports an estimate of the input, since the script has not yet answered.
func (s *claudeStream) begin() {
	s.send("message_start", object{"message": object{
		"id": "msg_" + s.x.callID(0), "type": "message", "role": "assistant", "model": s.x.model, "content": []any{},
		"usage": object{"input_tokens": len(s.x.body) / 4, "output_tokens": 1},
	}})
	s.openBlock(object{"type": "thinking", "thinking": "", "signature": ""})
	s.send("ping", object{})
	s.delta("thinking_delta", "thinking", Thought)
	s.delta("signature_delta", "signature", s.x.sign(s.x.prefix+Thought))
}

func (s *claudeStream) text(piece string) {
	if !s.writing {
		s.openBlock(object{"type": "text", "text": ""})
		s.writing = true
	}
	s.delta("text_delta", "text", piece)
}

func (s *claudeStream) finish(reply llm.Reply, fault Fault) {
	for i, call := range reply.Message.Calls {
		s.openBlock(object{"type": "tool_use", "id": "toolu_" + s.x.callID(i), "name": call.Name, "input": object{}})
		for _, piece := range pieces(reply.Message.Calls, i, fault) {
			s.delta("input_json_delta", "partial_json", piece)
		}
	}
	s.closeBlock()
	reason := ending(reply, fault, "end_turn", "tool_use", "max_tokens", "refusal")
	if fault == ContextFull {
		reason = "model_context_window_exceeded"
	}
	cached := reply.Usage.InputTokens / 2
	s.send("message_delta", object{
		"delta": object{"stop_reason": reason},
		"usage": object{"input_tokens": reply.Usage.InputTokens - cached, "cache_read_input_tokens": cached, "output_tokens": reply.Usage.OutputTokens},
	})
	s.send("message_stop", object{})
}

func (s *claudeStream) fail() {
	if s.bedrock {
		s.x.awsEvent("exception", "modelStreamErrorException", object{"message": "Overloaded"})
	} else {
		s.send("error", object{"error": object{"type": "overloaded_error", "message": "Overloaded"}})
	}
}
