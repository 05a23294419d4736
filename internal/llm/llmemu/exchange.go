package llmemu

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
)

type object = map[string]any

// exchange is one request and its answer.
type exchange struct {
	Options
	w      http.ResponseWriter
	r      *http.Request
	body   []byte
	serial int

	req       llm.Request
	model     string
	reasoning int
	violation string // the first thing that the client should have known to avoid
	objection string // the first thing that it could not have known
	prefix    string // what the reply's reasoning is bound to
	usage     bool   // the client asked for usage
	started   bool
}

func (x *exchange) require(ok bool, format string, args ...any) {
	if !ok && x.violation == "" {
		x.violation = fmt.Sprintf(format, args...)
	}
}

func (x *exchange) object(format string, args ...any) {
	if x.objection == "" {
		x.objection = fmt.Sprintf(format, args...)
	}
}

func (x *exchange) expect(path string) {
	x.require(x.r.Method == http.MethodPost && x.r.URL.Path == path, "no such endpoint: %s %s", x.r.Method, x.r.URL.Path)
}

// parse refuses fields that v does not have.
func (x *exchange) parse(data []byte, v any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(v)
	x.require(err == nil, "Extra inputs are not permitted, or one is of the wrong type: %v", err)
}

func (x *exchange) bearer() string {
	return strings.TrimPrefix(x.r.Header.Get("Authorization"), "Bearer ")
}

// sign stands for the vendor's signing or encryption of reasoning.
func (x *exchange) sign(what string) string {
	sum := sha256.Sum256(fmt.Append(nil, x.ForgetKeys, x.model, what))
	return base64.StdEncoding.EncodeToString(sum[:])
}

var toolName = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// addTool takes a tool. blame is how the vendor points at it.
func (x *exchange) addTool(name, description string, schema json.RawMessage, limit int, blame string) {
	var root map[string]json.RawMessage
	x.require(json.Unmarshal(schema, &root) == nil && string(root["type"]) == `"object"`, "%s: the schema must be of type object", blame)
	x.require(root["anyOf"] == nil && root["oneOf"] == nil && root["allOf"] == nil, "%s: no oneOf, allOf or anyOf at the top level", blame)
	x.require(toolName.MatchString(name), "%s: invalid name", blame)
	x.require(len(x.req.Tools) < limit, "too many tools: the most is %d", limit)
	if name == x.RefuseTool {
		x.object("%s: JSON schema is invalid", blame)
	}
	x.req.Tools = append(x.req.Tools, llm.Tool{Name: name, Description: description, Schema: schema})
}

func (x *exchange) addUser(text string) {
	x.req.Messages = append(x.req.Messages, llm.Message{Role: llm.RoleUser, Text: text})
}

// assistant is the assistant message being read.
func (x *exchange) assistant() *llm.Message {
	if n := len(x.req.Messages); n == 0 || x.req.Messages[n-1].Role != llm.RoleAssistant {
		x.req.Messages = append(x.req.Messages, llm.Message{Role: llm.RoleAssistant})
	}
	return &x.req.Messages[len(x.req.Messages)-1]
}

func (x *exchange) addCall(id, name string, arguments []byte) {
	x.require(id != "" && toolName.MatchString(name), "a call needs an id and a valid name, not %q and %q", id, name)
	x.require(json.Valid(arguments) && bytes.TrimSpace(arguments)[0] == '{', "the arguments of call %s are not an object", id)
	m := x.assistant()
	m.Calls = append(m.Calls, llm.ToolCall{ID: id, Name: name, Arguments: arguments})
}

func (x *exchange) addResult(id, output string, failed bool) {
	x.req.Messages = append(x.req.Messages, llm.Message{Role: llm.RoleTool, Result: &llm.ToolResult{CallID: id, Output: output, Failed: failed}})
}

// addOutput takes a result in a format where only its wording can tell of a failure.
func (x *exchange) addOutput(id, output string) {
	output, failed := strings.CutPrefix(output, "[failed] ")
	x.addResult(id, output, failed)
}

// checkCalls applies the rule that all vendors have, and names the results.
func (x *exchange) checkCalls() {
	x.require(len(x.req.Messages) > 0, "at least one message is required")
	var open []llm.ToolCall
	seen := map[string]bool{}
	for _, m := range x.req.Messages {
		if m.Role == llm.RoleTool {
			i := slices.IndexFunc(open, func(call llm.ToolCall) bool { return call.ID == m.Result.CallID })
			if x.require(i >= 0, "the result for %q answers no call", m.Result.CallID); i >= 0 {
				m.Result.Name = open[i].Name
				open = slices.Delete(open, i, i+1)
			}
			continue
		}
		x.require(len(open) == 0, "calls were found without results immediately after")
		for _, call := range m.Calls {
			x.require(!seen[call.ID], "call ids must be unique: %q", call.ID)
			seen[call.ID] = true
		}
		open = slices.Clone(m.Calls)
	}
	x.require(len(open) == 0, "the last calls have no results")
}

// callID is the vendor's id for the reply's call number i: nine letters and digits.
func (x *exchange) callID(i int) string { return fmt.Sprintf("c%06d%02d", x.serial%1e6, i%100) }

func (x *exchange) write(contentType string, frame []byte) {
	if !x.started {
		x.w.Header().Set("Content-Type", contentType)
		x.started = true
	}
	_, _ = x.w.Write(frame) //nolint:gosec // an event stream, not a page
	_ = http.NewResponseController(x.w).Flush()
}

// data sends an unnamed server-sent event.
func (x *exchange) data(v any) {
	x.write("text/event-stream", fmt.Appendf(nil, "data: %s\n\n", encode(v)))
}

// event sends a server-sent event named after its type.
func (x *exchange) event(kind string, v object) {
	v["type"] = kind
	x.write("text/event-stream", fmt.Appendf(nil, "event: %s\ndata: %s\n\n", kind, encode(v)))
}

func encode(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // the script's arguments are not JSON, in a format that cannot carry them
	}
	return data
}

// pieces splits the arguments of call i as a stream would. The output limit
// takes the end off the last call.
func pieces(calls []llm.ToolCall, i int, fault Fault) []string {
	runes := []rune(string(calls[i].Arguments))
	halves := []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
	if (fault == OutputLimit || fault == ContextFull) && i == len(calls)-1 {
		return halves[:1]
	}
	return halves
}

// ending picks the vendor's word for how a reply ended.
func ending(reply llm.Reply, fault Fault, done, called, limit, safety string) string {
	switch {
	case fault == OutputLimit:
		return limit
	case fault == SafetyStop:
		return safety
	case len(reply.Message.Calls) > 0:
		return called
	default:
		return done
	}
}

// refusal is one of a vendor's errors.
type refusal struct {
	status        int
	code, message string
}
