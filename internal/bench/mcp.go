package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"time"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/voiceproviders"
)

const fewTools, manyTools = 5, 2000

// mcpTable times Sayso as an MCP server, for a user with few tools and for one with many.
func (b *benchCmd) mcpTable(ctx context.Context, w io.Writer) error {
	const row = "| %-27v | %-22v | %-22v |\n"
	requests := []string{"List the tools", "Call a free tool", "The same, without Sayso", "Search the manual"}
	var columns [2][]string
	for i, tools := range []int{fewTools, manyTools} {
		var err error
		if columns[i], err = b.measureMCP(ctx, tools); err != nil {
			return fmt.Errorf("%d tools: %w", tools, err)
		}
	}
	fmt.Fprint(w, "\nSayso as an MCP server, through mcp-go's client with a secret and a session, as the first request and then p50/p95:\n\n")
	fmt.Fprintf(w, row, "Request", fmt.Sprint(fewTools, " tools"), fmt.Sprint(manyTools, " tools"))
	fmt.Fprintf(w, row, "---", "---", "---")
	for i, name := range requests {
		fmt.Fprintf(w, row, name, columns[0][i], columns[1][i])
	}
	return nil
}

// measureMCP returns one column.
func (b *benchCmd) measureMCP(ctx context.Context, tools int) (cells []string, err error) {
	records := httptest.NewServer(recordTools(tools))
	defer records.Close()
	s, err := saysoAt(b.Sayso)(ctx, services{provider: "xai", voice: voiceproviders.Config{APIKey: "unused", URL: "ws://" + records.Listener.Addr().String()}})
	if err != nil {
		return nil, err
	}
	defer func() { err = s.stop(err) }()
	url, secret, err := offerOverMCP(ctx, s, records.URL)
	if err != nil {
		return nil, err
	}
	sayso, err := openMCP(ctx, url, secret)
	if err != nil {
		return nil, err
	}
	defer func() { _ = sayso.Close() }()
	direct, err := openMCP(ctx, records.URL, "")
	if err != nil {
		return nil, err
	}
	defer func() { _ = direct.Close() }()

	list := func() error {
		// Left undecoded, since the client would take longer over it than the server.
		answer, err := sayso.GetTransport().SendRequest(ctx, transport.JSONRPCRequest{JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId("list"), Method: string(mcp.MethodToolsList)})
		if err == nil && bytes.Count(answer.Result, []byte("records__")) != tools {
			err = errors.New("the list lacks some tools")
		}
		return err
	}
	call := func(c *mcpclient.Client, tool string) func() error {
		return func() error {
			result, err := c.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: tool, Arguments: map[string]any{"query": "How long does an approval card wait?"}}})
			if err == nil && result.IsError {
				err = fmt.Errorf("%s failed: %v", tool, result.Content)
			}
			return err
		}
	}
	last := fmt.Sprint("find_record_", tools-1)
	for _, request := range []func() error{list, call(sayso, "records__"+last), call(direct, last), call(sayso, "search_manual")} {
		const repeats = 40
		delays := make([]time.Duration, repeats+1)
		for i := range delays {
			began := time.Now()
			if err := request(); err != nil {
				return nil, err
			}
			delays[i] = time.Since(began)
		}
		cells = append(cells, firstAndSpread(delays))
	}
	return cells, nil
}

// offerOverMCP gives an assistant the tools at connector, free of approval, and returns the way in to them.
func offerOverMCP(ctx context.Context, s *server, connector string) (url, secret string, err error) {
	admin, err := s.admin()
	if err != nil {
		return "", "", err
	}
	var made struct{ ID, URL, Secret string }
	post := func(path string, body object) {
		if err == nil {
			err = admin.Do(ctx, http.MethodPost, path, body, &made)
		}
	}
	post("/v1/admin/connector-tests", object{"url": connector})
	post(connectorsPath, object{"name": "records", "url": connector, "require_approval": false})
	post("/v1/admin/assistants", object{"name": "clerk", "attachments": []object{{"connector_id": made.ID}}})
	post("/v1/mcp-secrets", object{"name": "bench"})
	return made.URL, made.Secret, err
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
