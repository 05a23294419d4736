package realtimeapi_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
)

func TestAWrongKeyIsNamedButNotShown(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.config.APIKey = "sk-wrong"
		if err := wantCause(t, r.tryOpen(voiceproviders.Setup{}), upstream.BadKey); strings.Contains(err.Error(), "sk-wrong") || !strings.HasPrefix(err.Error(), r.vendor.name) {
			t.Errorf("got %q", &err)
		}
	})
}

func TestARetiredModel(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.config.Model = "retired-1"
		wantCause(t, r.tryOpen(voiceproviders.Setup{}), upstream.BadModel)
	})
}

func TestABadVoiceIsNotBlamedOnATool(t *testing.T) {
	onOpenAI.run(t, func(t *testing.T, r *rig) {
		r.config.Voice, r.misconfigured = "nobody", true
		tool := llm.Tool{Name: "book"}
		err := wantCause(t, r.tryOpen(voiceproviders.Setup{Tools: []llm.Tool{tool}}), upstream.BadRequest)
		if reason := r.provider().(voiceproviders.ToolChecker).CheckTool(tool); !strings.Contains(err.Detail, "nobody") || reason != nil {
			t.Errorf("got %v, and for the tool %v", err, reason)
		}
	})
}

func TestASessionThatWouldNeverAnswerIsRefused(t *testing.T) {
	onOpenAI.run(t, func(t *testing.T, r *rig) {
		r.server().SetQuirks(quirks{NoDetection: true})
		if err := wantCause(t, r.tryOpen(voiceproviders.Setup{}), upstream.BadModel); !strings.Contains(err.Detail, "transcription_model") {
			t.Errorf("got %q", &err)
		}
	})
}

func TestOpenAgainstAServiceInTrouble(t *testing.T) {
	status := func(code int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", "7")
			http.Error(w, body, code)
		}
	}
	upgraded := func(then func(*socket.Conn)) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if conn, err := socket.Upgrade(w, r); err == nil {
				then(conn)
				_ = conn.Close()
			}
		}
	}
	silent := upgraded(func(conn *socket.Conn) { _, _, _ = conn.Receive() })
	open := func(ctx context.Context, t *testing.T, handler http.Handler) error {
		var network testkit.Network
		provider, err := onXAI.adapt(voiceproviders.Config{APIKey: "key", URL: "ws://" + network.Serve(t, handler), Dial: network.Dial})
		if err != nil {
			t.Fatal(err)
		}
		_, err = provider.Open(ctx, voiceproviders.Setup{}, nil)
		return err
	}
	for name, c := range map[string]struct {
		handler http.HandlerFunc
		cause   upstream.Cause
		retry   time.Duration
	}{
		"rate limit":        {status(429, "slow down"), upstream.RateLimited, 7 * time.Second},
		"no credit":         {status(403, "Your team has no credits."), upstream.NoCredit, 7 * time.Second},
		"a spend limit":     {status(429, `{"error":{"code":"api_key_spend_limit_exceeded"}}`), upstream.NoCredit, 7 * time.Second},
		"closed for credit": {upgraded(func(c *socket.Conn) { c.CloseWith(1013, "insufficient_quota.credit_balance_exhausted") }), upstream.NoCredit, 0},
		"down":              {status(503, "model overloaded"), upstream.Broken, 7 * time.Second},
		"silent":            {silent, upstream.Unreachable, 0},
		"hangs up":          {upgraded(func(*socket.Conn) {}), upstream.Dropped, 0},
		"close reason":      {upgraded(func(c *socket.Conn) { c.CloseWith(3000, "invalid_request_error.invalid_api_key") }), upstream.BadKey, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				if err := wantCause(t, open(t.Context(), t, c.handler), c.cause); err.RetryAfter != c.retry {
					t.Errorf("retry after %v", err.RetryAfter)
				}
			})
		})
	}
	t.Run("the caller gives up", func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, cancel)
			if err := open(ctx, t, silent); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	})
}

func TestAMalformedFrameClosesTheSession(t *testing.T) {
	for _, frame := range []string{
		`<html>`, `{}`, `[]`,
		`{"type":"response.created","response":{}}`,
		`{"type":"response.done","response":"yes"}`,
		`{"type":"response.output_audio.delta","delta":"%%%%"}`,
		`{"type":"response.output_audio.delta","delta":"AA=="}`,
	} {
		onBoth(t, func(t *testing.T, r *rig) {
			r.start()
			r.server().Inject(frame)
			wantCause(t, await[voiceproviders.Closed](r).Err, upstream.Malformed)
		})
	}
}

func TestHarmlessFramesAreIgnored(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig) {
		r.start()
		r.server().Inject(`{"type":"brand.new","delta":{"a":1},"item":7}`)
		r.server().Inject(`{"type":"conversation.item.added","previous_item_id":"unknown","item":{"type":"message","role":"assistant"}}`)
		r.server().Inject(`{"type":"response.done","response":{"id":"unknown","status":"cancelled"}}`)
		r.send("hi")
		r.server().Inject(`{"type":"error","error":{"type":"invalid_request_error","code":400,"message":"Cancellation failed: no active response found"}}`)
		r.wantSettled(1)
	})
}

func TestAFailedReplyCostsOnlyItself(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.model.Fail(&upstream.Error{Cause: upstream.RateLimited})
		r.start()
		r.ask("one")
		wantCause(t, await[voiceproviders.Failed](r).Err, upstream.RateLimited)
		if got := r.ask("two").Text; got != "Okay." || len(all[voiceproviders.Failed](r)) != 1 {
			t.Errorf("got %q after %#v", got, r.Events())
		}
	})
}

func TestRunningOutOfCreditClosesTheSession(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.model.Fail(&upstream.Error{Cause: upstream.NoCredit})
		r.start()
		r.send("one")
		wantCause(t, await[voiceproviders.Closed](r).Err, upstream.NoCredit)
	})
}

func TestAnIgnoredRequestFails(t *testing.T) {
	onXAI.run(t, func(t *testing.T, r *rig) {
		r.server().SetQuirks(quirks{IgnoreRequests: true})
		r.start()
		r.send("one")
		wantCause(t, await[voiceproviders.Failed](r).Err, upstream.Broken)
		r.server().SetQuirks(quirks{})
		r.ask("two")
	})
}

func TestARefusedRequestFailsAtOnce(t *testing.T) {
	onOpenAI.run(t, func(t *testing.T, r *rig) {
		r.server().SetQuirks(quirks{IgnoreRequests: true})
		r.start()
		r.send("one")
		r.server().Inject(`{"type":"error","error":{"type":"invalid_request_error","code":"rate_limit_exceeded"}}`)
		began := time.Now()
		if wantCause(t, await[voiceproviders.Failed](r).Err, upstream.RateLimited); time.Since(began) > 0 {
			t.Errorf("it took %v", time.Since(began))
		}
	})
}

func TestARequestIsNotRepeatedForever(t *testing.T) {
	onOpenAI.run(t, func(t *testing.T, r *rig) {
		r.server().SetQuirks(quirks{IgnoreRequests: true})
		r.start()
		r.send("one")
		for range 9 {
			time.Sleep(time.Second)
			if len(all[voiceproviders.Failed](r)) > 0 {
				t.Fatal("it gave up early")
			}
			r.server().Inject(`{"type":"error","error":{"type":"invalid_request_error","code":"conversation_already_has_active_response"}}`)
		}
		wantCause(t, await[voiceproviders.Failed](r).Err, upstream.BadRequest)
	})
}

func TestAStalledReplyIsEnded(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.script.Model = llm.ModelFunc(func(ctx context.Context, _ llm.Request, _ func(string)) (llm.Reply, error) {
			<-ctx.Done()
			return llm.Reply{}, ctx.Err()
		})
		r.start()
		r.ask("think")
		wantCause(t, await[voiceproviders.Failed](r).Err, upstream.Broken)
	})
}

func TestADeadConnectionIsNoticed(t *testing.T) {
	onOpenAI.run(t, func(t *testing.T, r *rig) {
		r.start()
		r.wantSettled(0) // quiet is not dead
		r.wire.Load().deaf.Store(true)
		began := time.Now()
		wantCause(t, await[voiceproviders.Closed](r).Err, upstream.Dropped)
		if took := time.Since(began); took > 15*time.Second {
			t.Errorf("it took %v", took)
		}
	})
}
