package mcptest

import (
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// Question is an elicitation in form mode.
type Question struct{ Message, Schema string }

func (q *Question) params() mcp.ElicitationParams {
	return mcp.ElicitationParams{Message: q.Message, RequestedSchema: json.RawMessage(q.Schema)}
}

func (q *Question) ask(request mcp.CallToolRequest) *mcp.CallToolResult {
	const key = "form"
	if answer := server.ElicitationResponse(request.Params.InputResponses, key); answer != nil {
		return repeat(answer)
	}
	return server.NewInputRequestBuilder("asked").Elicit(key, q.params()).ToolResult()
}

func repeat(answer *mcp.ElicitationResult) *mcp.CallToolResult {
	if answer.Action != mcp.ElicitationResponseActionAccept {
		return mcp.NewToolResultText(string(answer.Action))
	}
	values, _ := json.Marshal(answer.Content) // it came from JSON
	return mcp.NewToolResultText("accept " + string(values))
}

// AddStray adds a tool that asks its question outside the call's stream, as a
// server with sessions may.
func (s *Server) AddStray(tool Tool) {
	s.MCP.AddTool(mcp.NewTool(tool.Name), func(call context.Context, _ mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		aside, cancel := context.WithCancel(s.MCP.WithContext(context.Background(), server.ClientSessionFromContext(call)))
		defer cancel()
		defer context.AfterFunc(call, cancel)()
		answer, err := s.MCP.RequestElicitation(aside, mcp.ElicitationRequest{Params: tool.Question.params()})
		if err != nil {
			return nil, err
		}
		return repeat(answer), nil
	})
}
