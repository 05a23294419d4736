package connector_test

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/connector"
)

func TestServerEverything(t *testing.T) {
	for mode, configs := range map[string][]connector.Config{
		"streamableHttp": {{URL: "/mcp"}},
		"sse":            {{URL: "/sse", Transport: "sse"}, {URL: "/sse"}},
	} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			base := testkit.Everything(t, mode)
			for _, config := range configs {
				config.URL, config.Guard = base+config.URL, allow("127.0.0.1/32")
				c, ctx := open(t, config), t.Context()
				if err := c.Check(ctx); err != nil {
					t.Fatal(err)
				}
				// Tools that ask questions are offered only to a client that takes them.
				if asks := slices.ContainsFunc(list(t, c), func(d tools.Definition) bool { return d.Name == "trigger-elicitation-request" }); asks != (mode != "sse") {
					t.Errorf("a tool that asks is offered: %v", asks)
				} else if asks {
					ask(ctx, c, "ada", "trigger-elicitation-request", fills(`{"name":"Ada Lovelace"}`)).want(t, "succeeded", "Ada Lovelace")
				}
				if !slices.ContainsFunc(list(t, c), func(d tools.Definition) bool {
					return d.Name == "get-sum" && strings.Contains(string(d.Schema), `"$schema"`)
				}) {
					t.Errorf("no get-sum with its whole schema in %s", list(t, c))
				}
				run(ctx, c, "get-sum", `{"a":2,"b":3}`).want(t, "succeeded", "is 5")
				run(ctx, c, "get-sum", `{"a":"two"}`).want(t, "failed", "Invalid arguments")
				run(ctx, c, "get-tiny-image", "").want(t, "succeeded", "[image content left out]")
				run(ctx, c, "get-structured-content", `{"location":"Chicago"}`).want(t, "succeeded", "temperature")

				abandoned, cancel := context.WithCancel(ctx)
				_, err := c.Run(abandoned, tools.Request{Tool: "trigger-long-running-operation", Commit: func() error { cancel(); return nil }})
				wantError(t, err, "cancelled")
				run(ctx, c, "echo", `{"message":"héllo"}`).want(t, "succeeded", "Echo: héllo")
			}
		})
	}
}
