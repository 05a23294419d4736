package mcpapi

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/toolschema"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/tools"
)

// pageSize lets the largest connector fit on the first page.
const pageSize = 2500

// ownTools are Sayso's. No assistant's tool can have their names, which lack a "__".
func (x *exchange) ownTools() []server.ServerTool {
	if assistants := x.engine.Assistants(x.learner); len(assistants) > 0 {
		return append([]server.ServerTool{{Tool: askTool(assistants), Handler: x.handler(ask)}}, manualTools...)
	}
	return manualTools
}

// offer is a tool, and the assistant through which the user has it.
type offer struct {
	llm.Tool
	assistant *realtime.Assistant
	toolset   *tools.Toolset
}

// offers yields the tools of each of the user's assistants in turn, so a name may come more than once.
func (x *exchange) offers(ctx context.Context) iter.Seq[offer] {
	return func(yield func(offer) bool) {
		// One wait for connectors that are still connecting, however many assistants have them.
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		for _, assistant := range x.engine.Assistants(x.learner) {
			toolset := assistant.Catalog.Toolset(ctx, x.learner)
			for _, tool := range toolset.Offered {
				if !yield(offer{tool, assistant, toolset}) {
					return
				}
			}
		}
	}
}

func (x *exchange) listTools(ctx context.Context) (page mcp.ListToolsResult, _ error) {
	first, err := strconv.Atoi(cmp.Or(x.Params.Cursor, "0"))
	if err != nil || first < 0 {
		return page, errors.New("the cursor is not one that this server gave")
	}
	if page.Tools = []mcp.Tool{}; first == 0 {
		for _, own := range x.ownTools() {
			page.Tools = append(page.Tools, own.Tool)
		}
	}
	seen := map[string]bool{}
	for o := range x.offers(ctx) {
		if seen[o.Name] {
			continue
		}
		if len(seen)-first == pageSize {
			page.NextCursor = mcp.Cursor(strconv.Itoa(len(seen)))
			break
		}
		if seen[o.Name] = true; len(seen) > first {
			page.Tools = append(page.Tools, mcp.NewToolWithRawSchema(o.Name, o.Description, toolschema.ForMCP(o.Schema)))
		}
	}
	return page, nil
}

func (x *exchange) findTool(ctx context.Context, name string) (_ server.ServerTool, found bool) {
	own := x.ownTools()
	if i := slices.IndexFunc(own, func(t server.ServerTool) bool { return t.Tool.Name == name }); i >= 0 {
		return own[i], true
	}
	for o := range x.offers(ctx) {
		if o.Name == name {
			// The gate checks the arguments. mcp-go needs no schema for a call, and panics on some.
			return server.ServerTool{Tool: mcp.NewTool(name), Handler: x.handler(o.run)}, true
		}
	}
	return server.ServerTool{}, false
}

// run takes a call through the gate. It has no thread, so no grant can stand in for a card.
func (o offer) run(ctx context.Context, c *call) (*mcp.CallToolResult, error) {
	step, err := c.engine.Gate.Run(ctx, tools.Caller{
		Learner: c.learner, Assistant: o.assistant.Name, Scope: "mcp", Offered: o.toolset, Window: approval.TextWindow,
		Present: c.stillWanted, OnApproval: c.onCard, OnStep: func(tools.Step) {},
	}, c.id, llm.ToolCall{ID: c.id, Name: o.Name, Arguments: c.arguments})
	return resultOf(step), err
}

func resultOf(step tools.Step) *mcp.CallToolResult {
	told := step.ForModel("")
	result := mcp.NewToolResultText(told.Output)
	result.IsError = told.Failed
	return result
}
