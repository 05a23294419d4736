package llmemu

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

// gemini is streamGenerateContent, with a model that demands thought signatures,
// for a project that may log nothing.
type gemini struct{}

type geminiContent struct {
	Role  string `json:"role"`
	Parts []struct {
		Text      string `json:"text"`
		Signature string `json:"thoughtSignature"`
		Call      *struct {
			ID   string          `json:"id"`
			Name string          `json:"name"`
			Args json.RawMessage `json:"args"`
		} `json:"functionCall"`
		Result *struct {
			ID       string            `json:"id"`
			Name     string            `json:"name"`
			Response map[string]string `json:"response"`
		} `json:"functionResponse"`
	} `json:"parts"`
}

func (gemini) basePath() string { return "" }

func (gemini) authorized(x *exchange) bool { return x.r.Header.Get("X-Goog-Api-Key") == Key }

func (g gemini) decode(x *exchange) {
	var body struct {
		Contents []geminiContent `json:"contents"`
		System   geminiContent   `json:"systemInstruction"`
		Store    *bool           `json:"store"`
		Config   struct {
			MaxOutputTokens int `json:"maxOutputTokens"`
		} `json:"generationConfig"`
		Tools []struct {
			Declarations []struct {
				Name        string          `json:"name"`
				Description string          `json:"description"`
				Schema      json.RawMessage `json:"parametersJsonSchema"`
			} `json:"functionDeclarations"`
		} `json:"tools"`
	}
	x.parse(x.body, &body)
	x.model = strings.TrimSuffix(strings.TrimPrefix(x.r.URL.Path, "/v1beta/models/"), ":streamGenerateContent")
	x.expect("/v1beta/models/" + x.model + ":streamGenerateContent")
	x.require(x.r.URL.RawQuery == "alt=sse", "only alt=sse is emulated")
	x.require(body.Store != nil && !*body.Store, "store must be false")
	for _, part := range body.System.Parts {
		x.req.Instructions += part.Text
	}
	for i, list := range body.Tools {
		for j, tool := range list.Declarations {
			x.addTool(tool.Name, tool.Description, tool.Schema, 512, fmt.Sprintf("* GenerateContentRequest.tools[%d].function_declarations[%d]", i, j))
		}
	}
	calls := 0
	for i, content := range body.Contents {
		x.require(content.Role == "user" || content.Role == "model" && i > 0 && i < len(body.Contents)-1,
			"contents must begin and end with the role user")
		x.require(len(content.Parts) > 0, "contents.parts must not be empty")
		x.require(calls == 0 || calls == len(content.Parts), "the number of function response parts must equal the number of function call parts")
		calls = g.decodeContent(x, content)
	}
}

func (gemini) decodeContent(x *exchange, content geminiContent) (calls int) {
	for _, part := range content.Parts {
		switch {
		case part.Call != nil:
			x.addCall(part.Call.ID, part.Call.Name, part.Call.Args)
			switch calls++; part.Signature {
			case "":
				x.require(calls > 1, "Function call is missing a thought_signature in functionCall parts")
			case x.sign(part.Call.Name):
				x.reasoning++
			case "skip_thought_signature_validator":
			default:
				x.object("Corrupted thought signature")
			}
		case part.Result != nil:
			x.require(part.Result.Name != "", "function_response.name: Name cannot be empty")
			response := part.Result.Response
			x.addResult(part.Result.ID, cmp.Or(response["error"], response["output"]), response["error"] != "")
		case part.Text == "":
			x.require(false, "parts.data: required oneof field 'data' must have one initialized field")
		case content.Role == "model":
			x.assistant().Text += part.Text
		default:
			x.addUser(part.Text)
		}
	}
	return calls
}

func (gemini) refuse(x *exchange, fault Fault, detail string) (int, any) {
	r := map[Fault]refusal{
		RateLimit:  {429, "RESOURCE_EXHAUSTED", "You exceeded your current quota, please check your plan and billing details."},
		Overloaded: {503, "UNAVAILABLE", "The model is overloaded."},
		Retired:    {404, "NOT_FOUND", "models/" + x.model + " is not found for API version v1beta"},
		NoCredit:   {402, "", "Payment is required."},
		SpendLimit: {429, "RESOURCE_EXHAUSTED", "Your prepayment credits are depleted."},
		wrongKey:   {400, "INVALID_ARGUMENT", "API key not valid: " + x.r.Header.Get("X-Goog-Api-Key")},
		invalid:    {400, "INVALID_ARGUMENT", detail},
		tooLong:    {400, "INVALID_ARGUMENT", "The input token count exceeds the maximum number of tokens allowed."},
	}[fault]
	details := map[Fault][]object{
		RateLimit: {{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3s"}},
		wrongKey:  {{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": "API_KEY_INVALID"}},
	}[fault]
	return r.status, object{"error": object{"code": r.status, "status": r.code, "message": r.message, "details": details}}
}

func (gemini) stream(x *exchange) stream { return geminiStream{x} }

type geminiStream struct{ x *exchange }

func (s geminiStream) send(parts ...object) {
	s.x.data(object{"candidates": []object{{"content": object{"role": "model", "parts": parts}}}})
}

func (s geminiStream) begin() { s.send(object{"text": Thought, "thought": true}) }

func (s geminiStream) text(piece string) { s.send(object{"text": piece}) }

func (s geminiStream) finish(reply llm.Reply, fault Fault) {
	for i, call := range reply.Message.Calls {
		function := object{"name": call.Name} // calls come whole, and from some models without ids
		if len(call.Arguments) > 0 {
			function["args"] = call.Arguments
		}
		part := object{"functionCall": function}
		if i == 0 {
			part["thoughtSignature"] = s.x.sign(call.Name)
		}
		s.send(part)
	}
	thoughts := reply.Usage.OutputTokens / 2
	s.x.data(object{
		"candidates": []object{{
			"content":      object{"role": "model", "parts": []object{{"text": ""}}},
			"finishReason": ending(reply, fault, "STOP", "STOP", "MAX_TOKENS", "SAFETY"),
		}},
		"usageMetadata": object{
			"promptTokenCount": reply.Usage.InputTokens, "candidatesTokenCount": reply.Usage.OutputTokens - thoughts, "thoughtsTokenCount": thoughts,
		},
	})
}

func (s geminiStream) fail() {
	_, body := gemini{}.refuse(s.x, Overloaded, "")
	s.x.data(body)
}
