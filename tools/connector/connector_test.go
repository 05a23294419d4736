package connector_test

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/netguard"
)

func TestDefinitionsLoseNothing(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		const schema = `{"type":["object"],"oneOf":[{"$ref":"#/$defs/a"}],"$defs":{"a":{"maximum":9007199254740993}},"x-unit":1.10}`
		p.Add(mcptest.Tool{Name: "book", Description: "Books.", Schema: schema, Phrases: []string{"book {day}"}})
		d := list(t, p.connect(connector.Config{}))[0]
		if d.Name != "book" || d.Description != "Books." || string(d.Schema) != schema || !slices.Equal(d.Phrases, []string{"book {day}"}) {
			t.Errorf("got %s", d)
		}
	})
}

func TestListFollowsTheServerFromMemory(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		c := p.connect(connector.Config{})
		first, asked := list(t, c), len(p.seen("*"))
		if list(t, c); len(p.seen("*")) != asked {
			t.Error("Tools asked the server")
		}
		time.Sleep(6 * time.Minute)
		if len(p.seen("*")) == asked || &list(t, c)[0] != &first[0] {
			t.Error("a stale list must be read again, and stay the same slice if unchanged")
		}
		for i := range 2 { // and again after the notification stream was cut
			p.Add(mcptest.Tool{Name: fmt.Sprint("new", i)})
			synctest.Wait()
			if got := list(t, c); len(got) != 2+i {
				t.Errorf("after list_changed: %s", got)
			}
			p.setDown(false)
			time.Sleep(30 * time.Second)
		}
		p.setDown(true)
		time.Sleep(time.Hour)
		if got := list(t, c); len(got) != 3 {
			t.Errorf("while down: %s", got)
		}
	})
}

func TestOddListsAreBoundedOrMended(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.on("tools/list", func(w http.ResponseWriter, m mcptest.Message) {
			result(map[string]string{
				"":  `{"tools":[{"name":"b","_meta":{"sayso/phrases":[1]}},{"name":""},7,{"name":"c","inputSchema":true},{"name":"e","execution":{"taskSupport":"required"}}],"nextCursor":"2"}`,
				"2": `{"tools":[{"name":"b"},{"name":"a"},{"name":"d","inputSchema":{"properties":{"x":{"type":"object","x-mcp-header":"X"}}}}]}`,
			}[*cmp.Or(m.Params.Cursor, new(""))])(w, m)
		})
		if got := fmt.Sprintf("%s", list(t, p.connect(connector.Config{MaxTools: 8}))); got != `[{a  {"type":"object"} [] } {b  {"type":"object"} [] }]` {
			t.Errorf("got %s", got)
		}
		wantError(t, p.connect(connector.Config{MaxTools: 7}).Check(t.Context()), "more than 7 tools, which is limits.tools_per_connector")
		p.on("tools/list", func(w http.ResponseWriter, m mcptest.Message) {
			result(`{"tools":[],"nextCursor":"x`+*cmp.Or(m.Params.Cursor, new(""))+`"}`)(w, m)
		})
		wantError(t, p.connect(connector.Config{MaxTools: 5}).Check(t.Context()), "never ends")
	}, stateless)
}

func TestDownServerIsRetriedWithBackOff(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.setDown(true)
		c := p.connect(connector.Config{})
		_, err := c.Tools(t.Context())
		wantError(t, err, "connector records: the server could not be reached: connection refused")
		perAttempt := p.dials.Load()
		time.Sleep(5 * time.Minute)
		p.setDown(false)
		if attempts := p.dials.Load() / perAttempt; attempts != 10 { // at 0, 1, 3, 7, 15, 31, 63, 123, 183 and 243 s
			t.Errorf("%d attempts", attempts)
		}
		time.Sleep(time.Minute)
		list(t, c)
	})
}

func TestSilentServerHoldsNobodyUp(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.set(func(_ http.ResponseWriter, r *http.Request, _ mcptest.Message) bool {
			<-r.Context().Done()
			return true
		})
		c, began := p.connect(connector.Config{}), time.Now()
		for range 3 {
			_, err := c.Tools(t.Context())
			wantError(t, err, "has not answered yet")
		}
		if waited := time.Since(began); waited != 3*time.Second {
			t.Errorf("waited %v", waited)
		}
		run(t.Context(), c, "echo", "").want(t, "not sent", "timed out")
	})
}

func TestErrorsNameTheirCauseAndNoSecret(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		for want, answer := range map[string]func(http.ResponseWriter, mcptest.Message){
			"refused those in headers (HTTP 401)": status(401),
			"denied access (HTTP 403)":            status(403),
			"limiting requests (HTTP 429)":        status(429),
			"check its path (HTTP 404)":           status(404),
			"dropped the connection":              hangUp,
			`not an MCP server: it answered with content of type "text/html"`: func(w http.ResponseWriter, _ mcptest.Message) {
				fmt.Fprintln(w, "<html>SECRET-header</html>")
			},
			"redirects to https://new.example/sse/[secret]/;": func(w http.ResponseWriter, _ mcptest.Message) {
				w.Header().Set("Location", "https://u:SECRET@new.example/sse/SECRET-in-path/?q=SECRET")
				w.WriteHeader(http.StatusTemporaryRedirect)
			},
			"internal error (HTTP 500)": func(w http.ResponseWriter, m mcptest.Message) {
				w.WriteHeader(http.StatusInternalServerError)
				fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"error":{"code":1,"message":"bad SECRET-header"}}`, m.ID)
			},
		} {
			p.on("*", answer)
			var logged bytes.Buffer
			c := p.connect(connector.Config{
				URL: "/SECRET-in-path?q=SECRET", Headers: map[string]string{"X-Api-Key": "SECRET-header"},
				Log: slog.New(slog.NewTextHandler(&logged, nil)),
			})
			_, err := c.Tools(t.Context())
			wantError(t, err, want)
			c.Close()
			if line := logged.String(); !strings.Contains(line, "connector is down") || strings.Contains(line, "SECRET") {
				t.Errorf("logged %q", line)
			}
		}
	})
}

func TestSSEIsTriedOnlyWhereTheSpecificationSays(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.on("initialize", status(http.StatusForbidden))
		wantError(t, p.connect(connector.Config{Transport: "http"}).Check(t.Context()), "HTTP 403")
		if n := len(p.seen(http.MethodGet)); n != 0 {
			t.Errorf("%d streams opened after a 403", n)
		}
		p.set(nil)
		works(t, p.connect(connector.Config{Transport: "http"}))
	}, sse)
}

func TestCloseIsPromptAndSendsItsHeaders(t *testing.T) {
	each(t, func(t *testing.T, p *peer) {
		p.Add(slow(time.Minute))
		c := p.connect(connector.Config{Headers: map[string]string{"authorization": "Bearer abcdefgh", "Accept": "text/plain"}})
		p.set(func(_ http.ResponseWriter, r *http.Request, _ mcptest.Message) bool {
			if r.Method == http.MethodDelete {
				<-r.Context().Done()
			}
			return false
		})
		var call sync.WaitGroup
		call.Go(func() { run(t.Context(), c, "slow", "").want(t, "unknown", "closed") })
		synctest.Wait()
		began := time.Now()
		c.Close()
		call.Wait()
		if waited := time.Since(began); waited > time.Second {
			t.Errorf("Close took %v", waited)
		}
		run(t.Context(), c, "echo", "").want(t, "not sent", "closed")
		if p.kind == stateful && len(p.seen(http.MethodDelete)) != 1 {
			t.Error("the session was not ended")
		}
		for _, r := range p.seen("*") {
			if r.header.Get("Authorization") != "Bearer abcdefgh" {
				t.Errorf("%s %s had headers %v", r.verb, r.Method, r.header)
			}
		}
		time.Sleep(time.Minute) // the server's tool may still be running
	})
}

func TestNewRefusesWhatCannotWork(t *testing.T) {
	for want, config := range map[string]connector.Config{
		"valid https://":  {URL: "records.example?SECRET"},
		"password":        {URL: "https://u:SECRET@records.example"},
		"http or sse":     {URL: "https://records.example", Transport: "stdio"},
		"HTTP forbids":    {URL: "https://records.example", Headers: map[string]string{"A": "SECRET\n"}},
		"network.allow d": {URL: "http://127.0.0.1:1/SECRET"},
	} {
		var nowhere peer
		config.Guard, config.Dial = netguard.New(nil), nowhere.dial
		_, err := connector.New(config)
		wantError(t, err, want)
	}
}

func allow(prefix string) *netguard.Guard {
	return netguard.New([]netip.Prefix{netip.MustParsePrefix(prefix)})
}

func TestGuardAndTLSOnRealSockets(t *testing.T) {
	mcp := mcptest.New(echo)
	plain, secure := httptest.NewServer(mcp), httptest.NewUnstartedServer(mcp)
	t.Cleanup(plain.Close)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	t.Cleanup(secure.Close)
	check := func(url, allowed string) error {
		return open(t, connector.Config{URL: url + "?SECRET", Guard: allow(allowed)}).Check(t.Context())
	}
	wantError(t, check(strings.Replace(plain.URL, "127.0.0.1", "localhost", 1), "10.0.0.0/8"), "blocked by the network guard")
	wantError(t, check(secure.URL, "127.0.0.1/32"), "TLS connection failed: tls: failed to verify certificate")
	wantError(t, check(strings.Replace(plain.URL, "http", "https", 1), "127.0.0.1/32"), "TLS connection failed")
	works(t, open(t, connector.Config{URL: plain.URL, Guard: allow("127.0.0.1/32")}))
}
