package models_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/internal/llm/wire"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
)

func took(t *testing.T, since time.Time, least, most time.Duration) {
	t.Helper()
	if d := time.Since(since); d < least || d > most {
		t.Errorf("took %v, want %v to %v", d, least, most)
	}
}

func TestLastingFailuresAreNamedAndNotRetried(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.Fail(llmemu.Retired, llmemu.NoCredit, llmemu.SpendLimit)
		r.fails(upstream.BadModel)
		r.fails(upstream.NoCredit)
		r.fails(upstream.NoCredit)
		r.configure(func(c *models.Config) { c.APIKey = "sk-wrong" })
		err := r.fails(upstream.BadKey)
		lacks(t, err.Detail, "sk-wrong")
		contains(t, err.Detail, "[secret]")
		equal(t, "requests", r.Requests(), 4)
	})
}

func TestRetriesAreBoundedAndBackOff(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		start := time.Now()
		r.Fail(llmemu.RateLimit)
		r.send(hello)
		took(t, start, 3*time.Second, 4*time.Second)

		r.Fail(llmemu.RateLimit, llmemu.RateLimit, llmemu.RateLimit)
		equal(t, "wait asked for", r.fails(upstream.RateLimited).RetryAfter, 3*time.Second)

		start = time.Now()
		r.Set(llmemu.Options{Down: true})
		r.fails(upstream.Broken)
		took(t, start, 1500*time.Millisecond, 2*time.Second)
		equal(t, "requests", r.Requests(), 2+3+3)

		r.configure(func(c *models.Config) { c.Dial = new(testkit.Network).Dial })
		r.fails(upstream.Unreachable)
	})
}

func TestABrokenStreamIsAnError(t *testing.T) {
	causes := map[llmemu.Fault]upstream.Cause{
		llmemu.Garbage: upstream.Malformed, llmemu.EndEarly: upstream.Dropped, llmemu.Reset: upstream.Dropped,
		llmemu.Stall: upstream.Dropped, llmemu.StreamError: upstream.Broken,
	}
	each(t, func(t *testing.T, r *rig) {
		r.script(twoCalls)
		start := time.Now()
		for fault, cause := range causes {
			r.Fail(fault)
			r.fails(cause)
		}
		equal(t, "requests, as shown text is never repeated", r.Requests(), len(causes))
		took(t, start, 2*time.Minute, 2*time.Minute)

		r.script(assistant("", twoCalls.Calls...))
		r.Fail(llmemu.Reset)
		equal(t, "calls after a retry", len(r.send(hello).Message.Calls), 2)
	})
}

func TestOutputLimit(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.Fail(llmemu.OutputLimit, llmemu.OutputLimit, llmemu.OutputLimit)
		equal(t, "text", r.send(hello).Message.Text, "Hello there, Ann.")
		for _, reply := range []llm.Message{twoCalls, assistant("")} {
			r.script(reply)
			contains(t, r.fails(upstream.BadRequest).Detail, "max_output_tokens")
		}
		equal(t, "requests", r.Requests(), 3)
	})
}

func TestSafetyStopIsVisibleAndCallsNothing(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.Fail(llmemu.SafetyStop, llmemu.SafetyStop)
		r.script(twoCalls)
		equal(t, "reply", outline(r.send(hello).Message), "assistant:Let me look.\n\n"+wire.Declined)
		r.script(assistant(""))
		equal(t, "reply", r.send(hello).Message.Text, wire.Declined)
	})
}

func TestCancellation(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.script(twoCalls)
		for _, fault := range []llmemu.Fault{llmemu.Stall, llmemu.RateLimit} {
			r.Fail(fault)
			start := time.Now()
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			_, err := r.model.Stream(ctx, hello, func(string) {})
			equal(t, "error", err, context.Canceled)
			took(t, start, time.Second, time.Second)
		}
		ctx, cancel := context.WithCancel(t.Context())
		reply, err := r.model.Stream(ctx, hello, func(string) { cancel() })
		equal(t, "error", err, context.Canceled)
		equal(t, "calls", len(reply.Message.Calls), 0)
	})
}

func TestASlowReaderIsNotAStall(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		_, err := r.model.Stream(t.Context(), hello, func(string) { time.Sleep(150 * time.Second) })
		equal(t, "error", err, nil)
	})
}

func TestFailoverBetweenVendors(t *testing.T) {
	each(t, func(t *testing.T, first *rig) {
		second := newRig(t, "mistral")
		both := &rig{t: t, model: llm.Failover(slog.New(slog.DiscardHandler), first.model, second.model)}
		first.script(assistant("Hello the"))
		first.Fail(llmemu.Stall)
		start := time.Now()
		equal(t, "text", both.send(hello).Message.Text, "Hello there, Ann.")
		took(t, start, 30*time.Second, 30*time.Second)

		time.Sleep(time.Minute)
		first.Fail(llmemu.RateLimit)
		second.Fail(llmemu.Retired)
		_, _, err := both.try(hello)
		contains(t, fmt.Sprint(err), models.Label(first.config.Provider)+" is limiting requests", "Mistral does not serve this model")
		_, named := errors.AsType[*upstream.Error](err)
		equal(t, "unwraps", named, true)
		equal(t, "requests to the first, with no retry", first.Requests(), 2)
	})
}

func TestCompatibleServersQuirks(t *testing.T) {
	reply := assistant("On it.", call("", "grades", `{"a":{"b":1}}`), call("", "grades", `{"a":2}`), call("", "email", ""))
	for _, quirks := range []llmemu.Quirks{
		{NoIDs: true}, {SameID: true}, {NoIndex: true}, {RepeatName: true}, {ThinkTags: true}, {NoUsage: true, NoFinishReason: true},
		{NoIndex: true, NoIDs: true}, {NoIndex: true, SameID: true, WholeCalls: true}, {NoIndex: true, NoIDs: true, RepeatName: true},
		{WholeCalls: true, ObjectArguments: true}, {SignedCalls: true}, {SignedReasoning: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, "ollama")
			r.Set(llmemu.Options{Quirks: quirks})
			r.script(reply)
			history, ids := hello.Messages, map[string]bool{}
			for range 3 {
				got := r.ask(history...)
				equal(t, fmt.Sprintf("%+v", quirks), outline(got), outline(reply)+"{}")
				history = append(history, answered(got)...)
				for _, c := range got.Calls {
					ids[c.ID] = true
				}
			}
			equal(t, "distinct ids", len(ids), 9)
		})
	}
}

func TestBrokenArgumentsAreNotPassedOffAsNone(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		if r.config.Provider == "gemini" {
			return // its arguments are part of the frame, and so always JSON
		}
		r.script(assistant("", call("", "email", `{"to":`)))
		reply := r.ask(user("Hi"))
		equal(t, "arguments", string(reply.Calls[0].Arguments), `"{\"to\":"`)
		r.ask(loop(reply)...)
	})
}
