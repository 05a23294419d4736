package models_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// replay has provider's adapter read what handler writes.
func replay(t *testing.T, provider string, handler http.HandlerFunc) (reply llm.Reply, err error) {
	synctest.Test(t, func(t *testing.T) {
		var network testkit.Network
		r := &rig{t: t, config: models.Config{Provider: provider, Name: "m", APIKey: "k3y", URL: "http://" + network.Serve(t, handler), Dial: network.Dial}}
		r.configure(func(*models.Config) {})
		reply, _, err = r.try(hello)
	})
	return reply, err
}

// frames sends each line as an event.
func frames(lines string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for line := range strings.SplitSeq(lines, "\n") {
			if strings.HasPrefix(line, `{"type"`) {
				_, _ = io.WriteString(w, "event: message\n")
			}
			_, _ = io.WriteString(w, "data: "+line+"\n\n")
		}
	}
}

func deltas(each ...string) string {
	return `{"choices":[{"delta":` + strings.Join(each, "}]}\n"+`{"choices":[{"delta":`) + "}]}\n[DONE]"
}

var oddStreams = []struct{ provider, lines, want string }{
	{"gemini", `{"promptFeedback":{"blockReason":"PROHIBITED_CONTENT"}}`, "assistant:I can't help with that."},
	{"gemini", `{"candidates":[{"finishReason":"MALFORMED_FUNCTION_CALL"}]}`, "Gemini sent a malformed message"},
	{"gemini", `{"candidates":"none"}`, "Gemini sent a malformed message"},
	{"gemini", `{"candidates":[{"finishReason":"LANGUAGE"}]}`, "the reply ended with LANGUAGE"},
	{"gemini", `{"candidates":[{"finishReason":"FINISH_REASON_UNSPECIFIED"}]}`, "the stream ended before the reply did"},
	{"anthropic", `{"type":"content_block_start","content_block":{"type":"tool_use","name":"a","input":{"n":9007199254740993}}}` + "\n" +
		`{"type":"content_block_delta","delta":{"type":"input_json_delta","partial_json":""}}` + "\n" + `{"type":"message_stop"}`, `a{"n":9007199254740993}.`},
	{"openai", `{"type":"response.failed","response":{"error":{"code":"bio_policy","message":"No"}}}`, "assistant:I can't help with that."},
	{"openai", `{"type":"response.failed","response":{"error":{"code":"data_residency_mismatch","message":"No"}}}`, "refused the request"},
	{"vllm", `{"error":{"message":"bad input: {\"code\":\"content_filter\"}"}}`, "vllm had an internal error"},
	{"vllm", `{"choices":[{"delta":{"content":"Half"},"finish_reason":"insufficient_system_resource"}]}`, "vllm had an internal error"},
	{"vllm", deltas(`{"reasoning_details":[null,{"type":"reasoning.text","text":7}]}`, `{"reasoning_details":"x","content":"Hi"}`), "assistant:Hi."},
	{"anthropic", `{"type":"content_block_delta","index":3,"delta":{"type":"text_delta","text":"x"}}`, "Anthropic sent a malformed message"},
	{"openai", `{"type":"response.refusal.delta","delta":"No."}` + "\n" + `{"type":"response.completed"}`, "assistant:No."},
	{"openai", `{"type":"error","error":{"code":"insufficient_quota","message":"Pay, k3y"}}`, "out of credit: Pay, [secret]"},
	{"openai", `{"type":"error","code":"rate_limit_exceeded","message":"Slow down"}`, "is limiting requests: Slow down"},
	{"vllm", `{"error":null,"choices":[{"delta":{"refusal":"No."},"finish_reason":"stop"}]}`, "assistant:No."},
	{"vllm", `{"choices":[{"delta":{"content":"Half"},"finish_reason":"abort"}]}`, "vllm had an internal error"},
	{"vllm", deltas(`{"content":"<"}`), "assistant:<"},
	{"vllm", deltas(`{"reasoning":"hm"}`, `{"content":"Use <think> tags"}`), "assistant:Use <think> tags"},
	{"vllm", deltas(`{"tool_calls":[{"function":{"arguments":"{}"}}]}`), "a tool call has no name"},
	{"vllm", deltas(
		`{"tool_calls":[{"index":0,"function":{"name":"a","arguments":"{\"x\""}},{"index":1,"function":{"name":"b","arguments":"{}"}}]}`,
		`{"tool_calls":[{"index":1,"function":{"arguments":"{\"y\":2}"}},{"index":0,"function":{"arguments":":1}"}}]}`,
		`{"tool_calls":[{"index":0,"function":{"name":"a","arguments":"{\"x\":1}"}}]}`,
	), `assistant: a{"x":1} b{"y":2}.`},
}

func TestOddStreams(t *testing.T) {
	for _, s := range oddStreams {
		if reply, err := replay(t, s.provider, frames(s.lines)); err != nil {
			contains(t, err.Error(), s.want)
		} else {
			contains(t, outline(reply.Message)+".", s.want)
		}
	}
}

func TestALongRetryAfterFailsAtOnce(t *testing.T) {
	for _, wait := range []string{"3600", "Sat, 01 Jan 2000 01:00:00 GMT"} { // fake time begins at that midnight
		requests := 0
		_, err := replay(t, "openai", func(w http.ResponseWriter, _ *http.Request) {
			requests++
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		e, _ := errors.AsType[*upstream.Error](err)
		equal(t, "hours", e.RetryAfter.Hours(), 1)
		equal(t, "requests", requests, 1)
	}
}

func FuzzStreams(f *testing.F) {
	for _, s := range oddStreams {
		f.Add(s.lines)
	}
	f.Fuzz(func(t *testing.T, lines string) {
		for _, provider := range []string{"anthropic", "gemini", "openai", "vllm"} {
			reply, err := replay(t, provider, frames(lines))
			if _, named := errors.AsType[*upstream.Error](err); err != nil && !named {
				t.Errorf("%s: unnamed error %v", provider, err)
			}
			for _, c := range reply.Message.Calls {
				if c.ID == "" || c.Name == "" || !json.Valid(c.Arguments) {
					t.Errorf("%s: unusable call %+v", provider, c)
				}
			}
		}
	})
}

// The contract suite means little unless the emulators notice a bad request.
func TestEmulatorsAreStrict(t *testing.T) {
	spoilers := map[string][][2]string{
		"anthropic": {{`"tool_use_id":"`, `"tool_use_id":"x`}, {`"signature":`, `"text":`}, {"Let me look.", " "}},
		"bedrock":   {{`"max_tokens"`, `"stream":true,"max_tokens"`}},
		"gemini":    {{`"thoughtSignature"`, `"text"`}, {`"role":"user"`, `"role":"model"`}, {`"store":false`, `"store":true`}},
		"openai":    {{`"store":false`, `"store":true`}, {`"encrypted_content"`, `"output"`}, {`"id":"msg_`, `"name":"`}, {`"commentary"`, `""`}},
		"xai":       {{`"role":"tool"`, `"role":"user"`}},
		"mistral":   {{`"max_tokens"`, `"max_completion_tokens"`}, {`"c0000`, `"call_0000`}},
		"ollama":    {{`"role":"system"`, `"role":"user"`}},
	}
	each(t, func(t *testing.T, r *rig) {
		r.script(twoCalls)
		r.ask(loop(r.ask(user("Hi")))...)
		good := r.Last()
		for _, swap := range spoilers[r.config.Provider] {
			server, response := llmemu.New(r.config.Provider, nil), httptest.NewRecorder()
			req := httptest.NewRequest(http.MethodPost, good.Path+"?alt=sse", strings.NewReader(strings.ReplaceAll(string(good.Body), swap[0], swap[1])))
			req.Header = good.Header
			server.ServeHTTP(response, req)
			equal(t, swap[1]+" status", response.Code, http.StatusBadRequest)
			equal(t, swap[1]+" violations", len(server.Violations()), 1)
		}
	})
}
