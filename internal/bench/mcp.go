package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

// mcpTable times Sayso as an MCP server.
func (b *benchCmd) mcpTable(ctx context.Context, w io.Writer) error {
	title := "Sayso as an MCP server, through mcp-go's client with a secret and a session, " + timings
	return compare(w, title, "tools", toolCounts, func(tools int, report reporter) error {
		c := newCast("offline", emulator.Script{})
		c.addRecords(recordTools(tools))
		return b.perform(ctx, c, func(s *server, admin *client.Client) error {
			var made struct{ URL, Secret string }
			if err := admin.Do(ctx, http.MethodPost, "/v1/mcp-secrets", object{"name": "bench"}, &made); err != nil {
				return err
			}
			sayso, err := openMCP(ctx, made.URL, made.Secret)
			if err != nil {
				return err
			}
			defer func() { _ = sayso.Close() }()
			direct, err := openMCP(ctx, c.connectorURL, "")
			if err != nil {
				return err
			}
			defer func() { _ = direct.Close() }()
			last := recordTool(tools - 1)
			return s.timeEach(report, listOverMCP(ctx, sayso, tools),
				callOverMCP(ctx, "Call a free tool", sayso, "records__"+last),
				callOverMCP(ctx, "The same, without Sayso", direct, last),
				callOverMCP(ctx, "Search the manual", sayso, "search_manual"))
		})
	})
}

// listOverMCP leaves the tools undecoded, since the client would take longer over that than the server.
func listOverMCP(ctx context.Context, c *mcpclient.Client, tools int) probe {
	return probe{"List the tools", func(func()) error {
		answer, err := c.GetTransport().SendRequest(ctx, transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId("list"), Method: string(mcp.MethodToolsList)})
		if err == nil && bytes.Count(answer.Result, []byte("records__")) != tools {
			err = errors.New("the list lacks some tools")
		}
		return err
	}}
}

func callOverMCP(ctx context.Context, name string, c *mcpclient.Client, tool string) probe {
	return probe{name, func(func()) error {
		result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: object{"query": "How long does an approval card wait?"}}})
		if err == nil && result.IsError {
			err = fmt.Errorf("%s failed: %v", tool, result.Content)
		}
		return err
	}}
}

func openMCP(ctx context.Context, url, secret string) (*mcpclient.Client, error) {
	wire, err := transport.NewStreamableHTTP(url, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + secret}))
	if err != nil {
		return nil, err
	}
	c := mcpclient.NewClient(wire, mcpclient.WithProtocolVersion(mcp.ProtocolVersion20251125))
	if err = c.Start(ctx); err == nil {
		_, err = c.Initialize(ctx, mcp.InitializeRequest{})
	}
	return c, err
}
