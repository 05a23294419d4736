package connector_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/tools/connector"
)

func TestAServerWithOnlyTheStatelessRevisionIsHeardOut(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		for code, cause := range map[int]string{401: "unauthorized", 403: "forbidden", 429: "other", 503: "other", 404: "not_mcp"} {
			p.on("*", func(w http.ResponseWriter, m mcptest.Message) {
				w.WriteHeader(map[bool]int{true: code, false: http.StatusBadRequest}[m.Method == "server/discover"])
			})
			c := p.connect(connector.Config{})
			if err := c.Check(t.Context()); connector.CauseOf(err) != cause {
				t.Errorf("HTTP %d gives %s: %v", code, connector.CauseOf(err), err)
			}
			c.Close()
		}
	}, stateless)
}

func TestAnEmptyCursor(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		const first = `{"tools":[{"name":"a"}],"nextCursor":""}`
		for next, want := range map[string]int{first: 1, `{"tools":[],"nextCursor":""}`: 1, `{"tools":[{"name":"b"}]}`: 2} {
			p.on("tools/list", func(w http.ResponseWriter, m mcptest.Message) {
				result(map[bool]string{true: first, false: next}[m.Params.Cursor == nil])(w, m)
			})
			if p.kind == stateful {
				want = 1 // the older revisions do not say, and their clients stop
			}
			if got := list(t, p.connect(connector.Config{MaxTools: want})); len(got) != want {
				t.Errorf("with %s next: %s", next, got)
			}
		}
	}, stateless, stateful)
}

func TestStructuredContentIsNotSaidTwice(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{})
		for text, structured := range map[string]string{`{"a": 1}`: `{"a":1}`, "Sent.": `{"result":"Sent."}`} {
			p.on("tools/call", result(fmt.Sprintf(`{"content":[{"type":"text","text":%q}],"structuredContent":%s}`, text, structured)))
			if got := run(t.Context(), c, "echo", ""); got.text != text {
				t.Errorf("got %+v, want only %s", got, text)
			}
		}
	}, stateless)
}

// Whatever a server lists and answers, the call goes once and what comes of it is fit to pass on.
func FuzzAnswers(f *testing.F) {
	const answer = `data: {"jsonrpc":"2.0","id":ID,"result":%s}` + "\n\n"
	f.Add(`{"tools":[{"name":"echo","description":"tok-SECRET","inputSchema":{"properties":{"a":{"type":"string","x-mcp-header":"A"}}}}],"nextCursor":""}`,
		fmt.Sprintf(answer, `{"content":[{"type":"text","text":"tok-SECRET"},{"type":"resource_link"}],"structuredContent":{"result":"a"}}`), true)
	f.Add(`{"tools":[7]}`, fmt.Sprintf(answer, `{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create","params":{}}}}`), true)
	f.Add(`{}`, ": hello\r\n\r\n"+`data: {"jsonrpc":"2.0","id":"q","method":"elicitation/create","params":{}}`+"\n\n"+fmt.Sprintf(answer, `{}`), false)
	f.Fuzz(func(t *testing.T, listed, stream string, modern bool) {
		synctest.Test(t, func(t *testing.T) {
			p := newPeer(t, map[bool]string{true: stateless, false: stateful}[modern])
			p.set(func(w http.ResponseWriter, _ *http.Request, m mcptest.Message) bool {
				switch m.Method {
				case "tools/list":
					result(listed)(w, m)
				case "tools/call":
					w.Header().Set("Content-Type", "text/event-stream")
					_, _ = io.WriteString(w, strings.ReplaceAll(stream, "ID", string(m.ID)))
				default:
					return false
				}
				return true
			})
			c := p.connect(connector.Config{MaxTools: 5, Headers: map[string]string{"X-Api-Key": "tok-SECRET"}})
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			got := run(ctx, c, "echo", `{"a":"b"}`)
			definitions, _ := c.Tools(ctx)
			if strings.Contains(fmt.Sprintf("%s %s", got.text, definitions), "tok-SECRET") || !utf8.ValidString(got.text) || strings.Contains(got.state, "commits") {
				t.Errorf("got %+v and the tools %s", got, definitions)
			}
			p.wantCalls(map[bool]int{true: 0, false: 1}[got.state == "not sent"])
		})
	})
}
