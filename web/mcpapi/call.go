package mcpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/tools"
)

// Why a call was stopped, as its card says it.
//
//nolint:errname // they are read as sentences
const (
	cancelledByClient tools.Reason = "The MCP client cancelled the request."
	clientGone        tools.Reason = "The MCP client went away."
	accessEnded       tools.Reason = "The MCP client's access has ended."
	shuttingDown      tools.Reason = "The server is shutting down."
	unchecked         tools.Reason = "The server could not check the request."
)

// noticeInterval is well inside the minute after which clients and proxies give up on silence.
const noticeInterval = 5 * time.Second

// call is a tool call that may have to wait.
type call struct {
	*exchange
	id        string // its step's, if it has one
	arguments json.RawMessage
	news      chan string // for the client's progress notices
}

// work does what a call asks. Ending ctx stops what has not been sent to a tool.
type work func(ctx context.Context, c *call) (*mcp.CallToolResult, error)

// handler runs do at most once for a request, for as long as its client wants it and may have it.
func (x *exchange) handler(do work) server.ToolHandlerFunc {
	return func(ctx context.Context, request mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		const newsBacklog = 16
		c := &call{exchange: x, id: store.NewID(), arguments: request.Params.RawArguments, news: make(chan string, newsBacklog)}
		changes := x.engine.Bus.Subscribe(0, Topic(x.learner.Workspace))
		defer changes.Close()
		running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
		defer stop(clientGone)
		defer context.AfterFunc(x.closing, func() { stop(shuttingDown) })()

		done := make(chan *mcp.CallToolResult, 1)
		err := x.start(func() {
			result, err := x.claim(running, request.Params, c.id)
			if result == nil && err == nil {
				result, err = do(running, c)
			}
			if err != nil {
				result = x.failure(err)
			}
			done <- result
		})
		if err != nil {
			return x.failure(err), nil
		}
		result, cause := c.await(ctx, done, changes.Changed)
		if cause != nil {
			stop(cause)
			return mcp.NewToolResultError(cause.Error() + " A tool that had already been sent may still take effect."), nil
		}
		return result, nil
	}
}

// start runs f apart from its request, since a tool that was sent is recorded even if nobody waits for it.
func (x *exchange) start(f func()) error {
	key, limit := x.learner.Key(), x.engine.Limits.MCPCalls
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.closing.Err() != nil:
		return realtime.ErrClosing
	case x.calls[key] >= limit:
		return fault.AtCap("mcp_calls", "the limit of %d MCP calls under way for one user is reached", limit)
	}
	x.calls[key]++
	x.working.Go(func() {
		f()
		x.mu.Lock()
		defer x.mu.Unlock()
		if x.calls[key]--; x.calls[key] == 0 {
			delete(x.calls, key)
		}
	})
	return nil
}

// await keeps the client posted until there is a result, or a cause to stop.
func (c *call) await(ctx context.Context, done <-chan *mcp.CallToolResult, changed <-chan struct{}) (_ *mcp.CallToolResult, cause error) {
	ticker := time.NewTicker(noticeInterval)
	defer ticker.Stop()
	status, notices := "Working.", 0
	notify := func() {
		notices++
		c.notify(notices, status)
	}
	for {
		select {
		case result := <-done:
			return result, nil
		case <-ctx.Done():
			return nil, clientGone
		case status = <-c.news:
			notify()
			continue
		case <-ticker.C:
			notify()
		case <-changed:
		}
		if cause := c.stillWanted(ctx); isFinal(cause) {
			return nil, cause
		}
	}
}

// isFinal is false for a passing fault of the database, which ends no wait. The gate asks again before it sends.
func isFinal(cause error) bool { return cause != nil && !errors.Is(cause, unchecked) }

// stillWanted asks the database whether the token still holds and the client has not cancelled.
func (c *call) stillWanted(ctx context.Context) error {
	now, _, err := c.verify(ctx, c.who.Token)
	if _, refused := errors.AsType[*fault.Error](err); refused || err == nil && now.Role != c.learner.Role {
		return accessEnded
	}
	cancelled, unread := c.isCancelled(ctx)
	switch {
	case cancelled:
		return cancelledByClient
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil || unread != nil:
		return unchecked
	}
	return nil
}

func (c *call) notify(progress int, status string) {
	c.stream.begin()
	if token := c.Params.Meta.ProgressToken; len(token) > 0 && string(token) != "null" {
		_ = json.NewEncoder(c.stream).Encode(map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "method": mcp.MethodNotificationProgress,
			"params": map[string]any{"progressToken": token, "progress": progress, "message": status}})
	}
}

// onCard tells the client what its call waits for. It never waits for the client.
func (c *call) onCard(card approval.Approval) {
	status := "Working."
	if card.State == approval.Pending && card.Kind != "" {
		status = fmt.Sprintf("Waiting for the user to answer a question from %s, in Sayso at %s/", card.Tool, c.who.BaseURL)
	} else if card.State == approval.Pending {
		status = fmt.Sprintf("Waiting for the user's approval of %s, in Sayso at %s/", card.Tool, c.who.BaseURL)
	}
	select {
	case c.news <- status:
	default:
	}
}

// failure words an error for the calling model. Only a refusal is fit to show.
func (s *Server) failure(err error) *mcp.CallToolResult {
	if _, refused := errors.AsType[*fault.Error](err); refused {
		s.engine.Observer.Refused(err)
		return mcp.NewToolResultError(err.Error())
	}
	if !errors.Is(err, context.Canceled) {
		s.engine.Log.Error("an MCP call failed", "error", err)
	}
	return mcp.NewToolResultError("the server could not complete the call; its log says why")
}
