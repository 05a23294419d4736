package mcpapi

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sayso-voice/sayso/docs"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/manual"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/web/api"
)

// ManualURL is the address of the manual as a connector. It is never looked up
// or dialled: each node answers it from memory, with ManualHandler.
const ManualURL = "http://manual.sayso.internal/mcp"

var ownManual = sync.OnceValues(func() (*manual.Manual, error) { return manual.New(docs.Pages) })

const longestQuery, usualResults, mostResults = 1000, 5, 20

// manualTools name no page, so that an upgrade does not hold them for an admin's review.
var manualTools = []server.ServerTool{{
	Tool: mcp.NewTool("search_manual", readOnly,
		mcp.WithDescription("Search the manual of Sayso, the voice assistant server. Returns the best sections, each with its address for read_manual."),
		mcp.WithString("query", mcp.Required(), mcp.MaxLength(longestQuery), mcp.Description("A question or a few words, in English.")),
		mcp.WithInteger("limit", mcp.Min(1), mcp.Max(mostResults), mcp.DefaultNumber(usualResults))),
	Handler: withManual(func(m *manual.Manual, request mcp.CallToolRequest) (string, error) {
		query := request.GetString("query", "")
		if strings.TrimSpace(query) == "" || len([]rune(query)) > longestQuery {
			return "", fmt.Errorf("query must be text of 1 to %d characters", longestQuery)
		}
		var found []string
		for _, s := range m.Search(query, min(max(request.GetInt("limit", usualResults), 1), mostResults)) {
			found = append(found, fmt.Sprintf("## %s\nAddress: %s\n\n%s", strings.Join(s.Trail, " > "), s.Address, s.Text))
		}
		if found == nil {
			return "No section has those words. The manual's pages are:\n" + m.Contents(), nil
		}
		return strings.Join(found, "\n\n"), nil
	}),
}, {
	Tool: mcp.NewTool("read_manual", readOnly,
		mcp.WithDescription("Read a page or section of Sayso's manual, in Markdown. With no address, list the pages."),
		mcp.WithString("address", mcp.Description("A page, or page#section, as search_manual gives it."))),
	Handler: withManual(func(m *manual.Manual, request mcp.CallToolRequest) (string, error) {
		if address := request.GetString("address", ""); address != "" {
			return m.Read(address)
		}
		return m.Contents(), nil
	}),
}}

var readOnly = mcp.WithToolAnnotation(mcp.ToolAnnotation{ReadOnlyHint: new(true), OpenWorldHint: new(false)})

func withManual(answer func(*manual.Manual, mcp.CallToolRequest) (string, error)) server.ToolHandlerFunc {
	return func(_ context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		m, err := ownManual()
		if err != nil {
			return nil, err
		}
		text, err := answer(m, request)
		if err != nil {
			return mcp.NewToolResultError(err.Error()), nil
		}
		return mcp.NewToolResultText(text), nil
	}
}

// ManualHandler is an MCP server with only the manual's tools. It asks for no token.
func ManualHandler() http.Handler {
	tools := server.NewMCPServer("sayso-manual", "1", server.WithToolCapabilities(false))
	tools.AddTools(manualTools...)
	return server.NewStreamableHTTPServer(tools, server.WithStateLess(true), server.WithDisableLocalhostProtection(true))
}

func routeManualConnector(r *api.Router, service *workspaces.Service) {
	form := workspaces.ConnectorForm{
		ConnectorRules: workspaces.ConnectorRules{Name: "sayso_docs", Title: "Sayso documentation", RequireApproval: new(false), // it only reads
			Description: "Sayso's own manual. Search it for questions on how to use, set up or run Sayso."},
		ConnectorEndpoint: workspaces.ConnectorEndpoint{URL: ManualURL},
	}
	api.Route(r, http.StatusOK, http.MethodPost, "/v1/admin/manual-connector", "Add Sayso's manual as a connector, unless it already is one",
		func(ctx context.Context, admin auth.Learner, _ *api.None) (workspaces.ConnectorView, error) {
			for _, connector := range service.Connectors(admin) {
				if connector.URL == ManualURL {
					return connector, nil
				}
			}
			if _, err := service.Test(ctx, admin, workspaces.ConnectorTestForm{Name: form.Name, ConnectorEndpoint: form.ConnectorEndpoint}); err != nil {
				return workspaces.ConnectorView{}, err
			}
			return service.SaveConnector(ctx, admin, "", form)
		})
}
