package models_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/internal/llm/wire"
	"github.com/sayso-voice/sayso/internal/upstream"
)

func TestASafetyErrorIsAnAnswer(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.Fail(llmemu.Filtered)
		equal(t, "reply", r.send(hello).Message.Text, wire.Declined)
		equal(t, "requests", r.Requests(), 1)
	}, "anthropic", "bedrock", "openai", "ollama")
}

func TestAReplyThatFillsTheContextIsAskedForWithLessHistory(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.script(assistant("", twoCalls.Calls...))
		r.Fail(llmemu.ContextFull)
		thread := []llm.Message{user(strings.Repeat("old ", 1000)), assistant("Yes."), user("Hi")}
		equal(t, "calls", len(r.ask(thread...).Calls), 2)
		equal(t, "history", outline(r.request().Messages...), "user:Hi")

		r.Fail(llmemu.ContextFull)
		contains(t, r.fails(upstream.BadRequest).Detail, "context_tokens")
	}, "anthropic", "bedrock", "mistral")
}

func TestAServerThatInsistsOnReasoningGetsAStandIn(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.Set(llmemu.Options{Quirks: llmemu.Quirks{WantsReasoning: true}})
		r.script(twoCalls)
		thread := append(loop(r.ask(user("Hi"))), user("And now?"))
		r.ask(append(thread, answered(r.ask(thread...))...)...)
		equal(t, "real reasoning sent back", r.Last().Reasoning, 1)
		equal(t, "requests, of which one was refused", r.Requests(), 4)
	}, "ollama")
}

func TestEarlierMessagesHaveAPhase(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.ask(append(loop(assistant("One moment.", call("1", "grades", "{}"))), assistant("B+."), user("Thanks"))...)
		var body struct{ Input []struct{ Phase string } }
		equal(t, "error", json.Unmarshal(r.Last().Body, &body), nil)
		equal(t, "phases", body.Input[1].Phase+" "+body.Input[4].Phase, "commentary final_answer")
	}, "openai")
}

func TestBedrocksDefaultModelIsOfItsRegion(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		for region, profile := range map[string]string{"us-east-1": "/us.anthropic.", "eu-central-1": "/eu.anthropic."} {
			r.configure(func(c *models.Config) { c.Region = region })
			r.send(hello)
			contains(t, r.Last().Path, profile)
		}
	}, "bedrock")
}

func TestGeminisSDKSendsNothingByItself(t *testing.T) {
	requests := 0
	reply, err := replay(t, "gemini", func(w http.ResponseWriter, r *http.Request) {
		if requests++; requests > 1 {
			frames(`{"candidates":[{"finishReason":"STOP"}]}`)(w, r)
			return
		}
		frames(`{"candidates":[{"content":{"parts":[{"text":"Half"}]},"finishReason":"CONTINUATION","continuationToken":"bW9yZQ=="}]}`)(w, r)
	})
	equal(t, "error", err, nil)
	equal(t, "text", reply.Message.Text, "Half")
	equal(t, "requests", requests, 1)
}

func TestAnthropicsLastCountsReplaceOnlyThemselves(t *testing.T) {
	for last, input := range map[string]int64{``: 111, `"input_tokens":2,`: 112, `"input_tokens":2,"cache_read_input_tokens":20,`: 122} {
		reply, err := replay(t, "anthropic", frames(
			`{"type":"message_start","message":{"usage":{"input_tokens":1,"cache_read_input_tokens":10,"cache_creation_input_tokens":100}}}`+"\n"+
				`{"type":"message_delta","usage":{`+last+`"output_tokens":5}}`+"\n"+`{"type":"message_stop"}`))
		equal(t, "error", err, nil)
		equal(t, "usage after "+last, reply.Usage, llm.Usage{InputTokens: input, OutputTokens: 5})
	}
}

var refusals = []struct {
	status        int
	header, value string
	body          string
	cause         upstream.Cause
	requests      int
	wait          time.Duration
}{
	{status: 409, cause: upstream.Broken, requests: 3},
	{status: 424, body: `{"message":"The model failed"}`, cause: upstream.Broken, requests: 3},
	{status: 400, header: "X-Should-Retry", value: "true", cause: upstream.Broken, requests: 3},
	{status: 500, header: "X-Should-Retry", value: "false", cause: upstream.Broken, requests: 1},
	{status: 429, header: "Retry-After-Ms", value: "10500.5", cause: upstream.RateLimited, requests: 1, wait: 10500500 * time.Microsecond},
	{status: 429, body: `{"error":{"code":"credit_balance_exhausted","message":"k3y"}}`, cause: upstream.NoCredit, requests: 1},
	{status: 400, body: `{"message":"Invocation of model ID m with on-demand throughput isn't supported."}`, cause: upstream.BadModel, requests: 1},
}

func refuse(t *testing.T, status int, header, value, body string) (requests int, err error) {
	_, err = replay(t, "vllm", func(w http.ResponseWriter, _ *http.Request) {
		requests++
		w.Header().Set(header, value)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
	return requests, err
}

func TestRefusalsAreRetriedAsTheVendorsAsk(t *testing.T) {
	for _, c := range refusals {
		requests, err := refuse(t, c.status, c.header, c.value, c.body)
		if e, ok := errors.AsType[*upstream.Error](err); !ok || e.Cause != c.cause || e.RetryAfter != c.wait || requests != c.requests {
			t.Errorf("%+v: got %v after %d requests", c, err, requests)
		}
	}
}

func FuzzRefusals(f *testing.F) {
	f.Add(uint8(29), "3", `{"error":{"details":[{"retryDelay": "1.5s"}],"message":"k3y"}}`)
	f.Add(uint8(0), "Sat, 01 Jan 2000 01:00:00 GMT", `{"error":"prompt is too long; tools.0: reasoning_content is missing"}`)
	f.Fuzz(func(t *testing.T, status uint8, wait, body string) {
		requests, err := refuse(t, 400+int(status)%200, "Retry-After", wait, body)
		if err == nil { // a safety filter's answer
			return
		}
		const most = 4 // two retries and a stand-in for reasoning: a greeting has nothing to take out
		if e, ok := errors.AsType[*upstream.Error](err); !ok || strings.Contains(e.Detail, "k3y") || len(e.Detail) > 403 || requests > most {
			t.Errorf("got %v after %d requests", err, requests)
		}
	})
}

// What is shown must not depend on where the server cuts its text.
func FuzzThinkTags(f *testing.F) {
	f.Add(" <think>a</think>\n\nb <think>", uint8(2))
	f.Add("<thin", uint8(0))
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		shown := func(runes int) string {
			pieces := []string{"{}"}
			for piece := range slices.Chunk([]rune(text), runes) {
				delta, _ := json.Marshal(map[string]string{"content": string(piece)})
				pieces = append(pieces, string(delta))
			}
			reply, err := replay(t, "vllm", frames(deltas(pieces...)))
			equal(t, "error", err, nil)
			return reply.Message.Text
		}
		equal(t, "the text in pieces", shown(1+int(size)), shown(1+len(text)))
	})
}
