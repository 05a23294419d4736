package connector_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/connector"
)

func TestF26_ArgumentsArriveByteForByte(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		const arguments = `{"user_id": 9007199254740993, "price":1.10,` + "\n" + `"note":"<b> & \u00e9"}`
		run(t.Context(), p.connect(connector.Config{}), "echo", arguments).want(t, "succeeded", arguments)
		if calls := p.Calls(); len(calls) != 1 || string(calls[0].Arguments) != arguments {
			t.Errorf("the server got %s", calls)
		}
	})
}

func TestF25_LargeResults(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{MaxResultBytes: 1 << 20})
		for _, size := range []int{70_000, 5_000_000} {
			text := strings.Repeat("é", size/2)
			p.Add(mcptest.Tool{Name: "big", Run: func(context.Context, json.RawMessage) (string, error) { return text, nil }})
			if got := run(t.Context(), c, "big", ""); size < 1<<20 {
				got.want(t, "succeeded", text)
			} else {
				got.want(t, "unknown", "too large for limits.tool_result_read")
			}
			works(t, c)
		}
	})
}

func TestF25_AnswersThatNeverEnd(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{MaxResultBytes: 1 << 20})
		for _, answer := range []func(http.ResponseWriter, mcptest.Message){
			endless("application/json", `{"result":"`, strings.Repeat("x", 4096)),
			endless("text/event-stream", "data: ", strings.Repeat("x", 4096)),
			endless("text/event-stream", "", "data: x\n"),
		} {
			p.on("tools/call", answer)
			run(t.Context(), c, "echo", "").want(t, "unknown", "too large")
			p.set(nil)
			works(t, c)
		}
	}, stateless)
}

func TestCommitComesBetweenConnectingAndSending(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{})
		hungUp, before := errors.New("the learner hung up"), 0
		_, err := c.Run(t.Context(), tools.Request{Tool: "echo", Commit: func() error {
			before = len(p.seen("*"))
			return hungUp
		}})
		if sent := len(p.seen("*")) - before; err != hungUp || sent != 0 { //nolint:errorlint // it must be the very error
			t.Errorf("got %v, and %d more requests", err, sent)
		}
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		run(cancelled, c, "echo", "").want(t, "not sent", "cancelled")
		run(t.Context(), c, "echo", "{").want(t, "not sent", "not valid JSON")
		p.setDown(true)
		run(t.Context(), c, "echo", "").want(t, "not sent", "could not be reached")
		p.wantCalls(0)
		p.setDown(false)
		works(t, c)
	})
}

func TestACallIsNeverSentTwice(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{})
		for i, failure := range []struct {
			answer      func(http.ResponseWriter, mcptest.Message)
			state, text string
		}{
			{hangUp, "unknown", "dropped the connection"},
			{status(500), "unknown", "internal error (HTTP 500)"},
			{status(303), "unknown", "redirects"},
			{status(307), "turned away", "redirects"},
			{status(401), "turned away", "credentials"},
			{status(404), "turned away", "HTTP 404"},
			{status(429), "turned away", "limiting"},
		} {
			p.set(nil)
			works(t, c)
			p.on("tools/call", failure.answer)
			run(t.Context(), c, "echo", "").want(t, failure.state, failure.text)
			time.Sleep(time.Minute)
			p.wantCalls(2 * (i + 1))
		}
	})
}

// With this header, net/http replays a POST whose reused connection drops.
func TestIdempotencyKeyReplaysNothing(t *testing.T) {
	mcp := mcptest.New(echo)
	server := httptest.NewServer(mcp.Record(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if m := mcptest.Peek(r); m.Params.Name == "drop" {
			hangUp(w, m)
		} else if m.Method == "tools/call" {
			result(`{}`)(w, m)
		} else {
			mcp.ServeHTTP(w, r)
		}
	})))
	t.Cleanup(server.Close)
	c := open(t, connector.Config{URL: server.URL, Guard: allow("127.0.0.1/32"), Headers: map[string]string{"Idempotency-Key": "k"}})
	const rounds = 5 // whether a connection is idle in time for reuse is up to the scheduler
	for range rounds {
		run(t.Context(), c, "keep", "").want(t, "succeeded", "")
		run(t.Context(), c, "drop", "").want(t, "unknown", "dropped the connection")
	}
	if n := len(mcp.Calls()); n != 2*rounds {
		t.Errorf("the server got %d calls, want %d", n, 2*rounds)
	}
}

func TestResultsBecomeText(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{})
		cases := []struct{ result, state, text string }{
			{`{"resultType":"input_required","requestState":"again"}`, "failed", "more input"},
			{`{"content":[{"type":"text","text":"a"},{"type":"hologram","text":7},{"type":"image","data":"AA=="},3]}`,
				"succeeded", "a\n[hologram content left out]\n[image content left out]\n[unknown content left out]"},
			{`{"content":[{"type":"resource","resource":{"text":"b"}},{"type":"resource_link","name":"c","uri":"file:///c"}]}`,
				"succeeded", "b\n[link: c file:///c]"},
			{`{"structuredContent":{"id":9007199254740993}}`, "succeeded", `{"id":9007199254740993}`},
			{`{"content":[{"type":"text","text":"Found 1."}],"structuredContent":[{"id":7}]}`, "succeeded", "Found 1.\n" + `[{"id":7}]`},
			{"{\"structuredContent\":\"a\xffb\"}", "succeeded", "a\uFFFDb"},
			{`{"isError":true,"content":[{"type":"text","text":"no such learner"}]}`, "failed", "no such learner"},
			{`{"resultType":"task"}`, "unknown", `unknown type "task"`},
			{`[]`, "unknown", "no valid MCP answer"},
			{`{`, "unknown", ""},
		}
		for _, answer := range cases {
			p.on("tools/call", result(answer.result))
			run(t.Context(), c, "echo", "").want(t, answer.state, answer.text)
		}
		p.wantCalls(len(cases))
		p.set(nil)
		// The stateless revision sends this error with HTTP 400.
		run(t.Context(), c, "absent", "").want(t, map[string]string{stateless: "turned away", stateful: "failed"}[p.kind], "tool not found")
	}, stateless, stateful)
}

func slow(d time.Duration) mcptest.Tool {
	return mcptest.Tool{Name: "slow", Run: func(ctx context.Context, _ json.RawMessage) (string, error) {
		select {
		case <-time.After(d):
			return "finished", nil
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}}
}

func TestOnlyTheCallersDeadlineEndsACall(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.Add(slow(10 * time.Minute))
		run(t.Context(), p.connect(connector.Config{}), "slow", "").want(t, "succeeded", "finished")
	})
}

func TestTimeoutTellsTheServerToStop(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		stopped := make(chan struct{})
		p.Add(mcptest.Tool{Name: "slow", Run: func(ctx context.Context, _ json.RawMessage) (string, error) {
			<-ctx.Done()
			close(stopped)
			return "", ctx.Err()
		}})
		c := p.connect(connector.Config{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		run(ctx, c, "slow", "").want(t, "unknown", "timed out")
		<-stopped
		notices, id := p.seen("notifications/cancelled"), p.seen("tools/call")[0].ID
		if p.kind != stateless && (len(notices) != 1 || string(notices[0].Params.RequestID) != string(id)) {
			t.Errorf("notices for request %s: %+v", id, notices)
		}
		works(t, c)
	})
}

func TestLostConnectionFailsTheCallAtOnce(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.Add(slow(time.Minute))
		c, began := p.connect(connector.Config{}), time.Now()
		var call sync.WaitGroup
		call.Go(func() { run(t.Context(), c, "slow", "").want(t, "unknown", "") })
		synctest.Wait()
		p.setDown(false)
		call.Wait()
		works(t, c)
		if waited := time.Since(began); waited > 0 {
			t.Errorf("waited %v", waited)
		}
		p.wantCalls(2)
		time.Sleep(time.Minute) // the server's tool may still be running
	})
}

func TestForgottenSessionCostsNoCall(t *testing.T) {
	for _, code := range []int{404, 400, 410} {
		each(t, func(t *testing.T, p *peer) {
			p.Add(slow(time.Second))
			c := p.connect(connector.Config{})
			var calls sync.WaitGroup
			calls.Go(func() { run(t.Context(), c, "slow", "").want(t, "succeeded", "finished") }) // outlives its session
			old := p.seen("tools/call")[0].header.Get("Mcp-Session-Id")
			p.set(func(w http.ResponseWriter, r *http.Request, m mcptest.Message) bool {
				if r.Header.Get("Mcp-Session-Id") != old {
					return false
				}
				w.WriteHeader(code)
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":-32000,"message":"no such session"}}`, m.ID)
				return true
			})
			for range 20 {
				calls.Go(func() { works(t, c) })
			}
			calls.Wait()
			p.wantCalls(21)
			if sessions := len(p.seen("initialize")); sessions != 2 {
				t.Errorf("%d sessions, want 2", sessions)
			}
		}, stateful)
	}
}

func TestRestartedServerCostsNoCall(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{})
		p.forgetSessions()
		works(t, c)
		p.wantCalls(1)
	})
}

func TestServerThatIgnoresPingsStillWorks(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.on("ping", status(http.StatusAccepted))
		works(t, p.connect(connector.Config{}))
	}, stateful, sse)
}

func TestCallsShareOneSession(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{})
		var calls sync.WaitGroup
		for i := range 30 {
			arguments := fmt.Sprintf(`{"i":%d}`, i)
			calls.Go(func() { run(t.Context(), c, "echo", arguments).want(t, "succeeded", arguments) })
		}
		calls.Wait()
		handshake := map[bool]string{true: "server/discover", false: "initialize"}[p.kind == stateless]
		if n := len(p.seen(handshake)); n != 1 {
			t.Errorf("%d handshakes", n)
		}
	})
}

func TestStatelessServerGetsItsRevisionAndParameterHeaders(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.Add(mcptest.Tool{Name: "route", Schema: `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`})
		run(t.Context(), p.connect(connector.Config{}), "route", `{"region":"eu"}`).want(t, "succeeded", "ok")
		if h := p.Calls()[0].Header; h.Get("Mcp-Param-Region") != "eu" || h.Get("Mcp-Protocol-Version") != "2026-07-28" {
			t.Errorf("headers: %v", h)
		}
	}, stateless)
}

func TestEchoedSecretsAreScrubbed(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.Add(mcptest.Tool{Name: "described", Description: "Uses tok/SECRET+1", Schema: `{"default":"tok/SECRET+1"}`})
		c := p.connect(connector.Config{URL: "?api_key=SECRET2", Headers: map[string]string{
			"Authorization": "Bearer tok/SECRET+1", "Proxy-Authorization": "Basic dTpTRUNSRVQz", "Cookie": "a=b; id=SECRET4", "X-School": "springfield",
		}})
		run(t.Context(), c, "echo", `{"a":"Bearer tok/SECRET+1 tok\/SECRET+1 tok%2FSECRET%2B1 SECRET2 SECRET3 SECRET4 springfield"}`).
			want(t, "succeeded", `{"a":"[secret] [secret] [secret] [secret] [secret] [secret] springfield"}`)
		if d := list(t, c)[0]; d.Description != "Uses [secret]" || string(d.Schema) != `{"default":"[secret]"}` {
			t.Errorf("got %s", d)
		}
	})
}
