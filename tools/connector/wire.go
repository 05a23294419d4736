package connector

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/internal/auth"
)

// exchange follows one JSON-RPC request through mcp-go, in its context.
type exchange struct {
	// For a tool call: who makes it, what to do once connected, and the exact bytes to send.
	caller    auth.Learner
	commit    func() error
	arguments json.RawMessage
	call      *call
	stream    verbatim
	// For a list: the cursor is the empty string, which mcp-go would leave out.
	blankCursor bool

	// claimed is set by the HTTP request that carries the message. Later ones in
	// the same context only resume its stream or answer the server.
	claimed atomic.Bool
	status  int
	header  http.Header
	reason  error // from Authorizer.Refused

	id       mcp.RequestId
	response *transport.JSONRPCResponse
}

type exchangeKey struct{}

// follow returns the exchange in ctx, beginning one if there is none.
func follow(ctx context.Context) (context.Context, *exchange) {
	if e, ok := ctx.Value(exchangeKey{}).(*exchange); ok {
		return ctx, e
	}
	e := &exchange{}
	return context.WithValue(ctx, exchangeKey{}, e), e
}

func callerOf(ctx context.Context) auth.Learner {
	_, e := follow(ctx)
	return e.caller
}

// wire sits between mcp-go's client and its transport. It puts back the HTTP
// status that mcp-go's errors lose, and keeps tool lists and results from the
// client, which would round their numbers, fail them over one unknown content
// type, or send a call again when asked for input.
//
// It also hides the transport's RequiresLegacyProtocol, so that listening for
// notifications does not hold a newer server to an older revision.
type wire struct {
	transport.HTTPConnection
	answer func(context.Context, transport.JSONRPCRequest) *transport.JSONRPCResponse
	// probe is server/discover, whose failure mcp-go forgets when it falls back to initialize.
	probe *exchange
}

func (w *wire) Start(ctx context.Context) error {
	if _, sse := w.HTTPConnection.(*transport.SSE); !sse {
		return w.HTTPConnection.Start(ctx) // sends nothing yet
	}
	ctx, e := follow(ctx)
	return e.blame(w.HTTPConnection.Start(ctx))
}

func (w *wire) SendNotification(ctx context.Context, note mcp.JSONRPCNotification) error {
	ctx, e := follow(ctx)
	return e.blame(w.HTTPConnection.SendNotification(ctx, note))
}

func (w *wire) SendRequest(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
	ctx, e := follow(ctx)
	e.id = request.ID
	if request.Method == string(mcp.MethodServerDiscover) {
		w.probe = e
	}
	if params, ok := request.Params.(map[string]json.RawMessage); ok && e.blankCursor {
		params["cursor"] = json.RawMessage(`""`)
	}
	response, err := w.HTTPConnection.SendRequest(ctx, request)
	if err != nil {
		return nil, e.blame(err)
	}
	switch mcp.MCPMethod(request.Method) {
	case mcp.MethodServerDiscover:
		return response, nil // a refusal lists the revisions that would do
	case mcp.MethodToolsList, mcp.MethodToolsCall:
		e.response = response
		response = transport.NewJSONRPCResultResponse(request.ID, json.RawMessage(`{"tools":[],"content":[]}`))
		if e.response.Error != nil {
			response = e.response
		}
	}
	if response.Error != nil && e.status >= http.StatusMultipleChoices {
		return nil, &statusError{status: e.status, header: e.header, reason: e.reason, detail: response.Error.Message}
	}
	return response, nil
}

// blameProbe explains a failed handshake. A server that has only the stateless revisions
// refuses initialize whatever is wrong, so what it said to the probe is the real cause.
func (w *wire) blameProbe(err error) error {
	if e := w.probe; e != nil && hasStatus(err, http.StatusBadRequest, http.StatusNotFound) {
		if e.status >= http.StatusInternalServerError || slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}, e.status) {
			return e.blame(err)
		}
	}
	return err
}

// SetRequestHandler lets the client answer the server's pings, where the transport delivers them. Questions go to answer.
func (w *wire) SetRequestHandler(handler transport.RequestHandler) {
	if both, ok := w.HTTPConnection.(transport.BidirectionalInterface); ok {
		both.SetRequestHandler(func(ctx context.Context, request transport.JSONRPCRequest) (*transport.JSONRPCResponse, error) {
			if request.Method == string(mcp.MethodElicitationCreate) {
				return w.answer(ctx, request), nil
			}
			return handler(ctx, request)
		})
	}
}
