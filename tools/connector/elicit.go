package connector

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/tools"
)

// A server asks its questions in one of two ways. Up to 2025-11-25 it sends a
// request of its own while the call is open. From 2026-07-28 it ends the call with
// input_required, and the client goes on with a new request that holds the answers.

// forms is the capability that is declared. URL mode is not: a link could be passed
// to a learner other than the one whose account it was made for.
var forms = mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapability{}}

var dismissed = mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionCancel}}

// call is a tool call, as far as its questions go.
type call struct {
	ctx context.Context // ends with the call
	ask tools.Ask       // may be nil
	// asking counts the questions that the server has sent as requests.
	asking sync.WaitGroup
}

// elicit puts one question to the call's learner. cut reports that the question
// was ended for them, as by a hang-up.
func (c *Connector) elicit(ctx context.Context, ask tools.Ask, params json.RawMessage) (result mcp.ElicitationResult, cut bool, err error) {
	var asked struct {
		Mode, Message   string
		RequestedSchema json.RawMessage
	}
	switch err := json.Unmarshal(params, &asked); {
	case err != nil:
		return result, false, errors.New("it is not a valid elicitation")
	case asked.Mode != "" && asked.Mode != mcp.ElicitationModeForm:
		return result, false, errors.New("only forms can be shown, and not links")
	case ask == nil:
		return dismissed, true, nil
	}
	card, err := ask(ctx, approval.Question{Message: c.secrets.scrub(asked.Message), Schema: json.RawMessage(c.secrets.scrub(string(asked.RequestedSchema)))})
	switch {
	case err != nil:
	case card.State == approval.Approved:
		result.Action, result.Content = mcp.ElicitationResponseActionAccept, card.Values
	case card.State == approval.Denied:
		result.Action = mcp.ElicitationResponseActionDecline
	default:
		result = dismissed
	}
	return result, card.State == approval.Cancelled, err
}

// inputRequired is the part of a result that asks for a further round.
type inputRequired struct {
	Type     mcp.ResultType `json:"resultType"`
	State    string         `json:"requestState"`
	Requests map[string]struct {
		Method mcp.MCPMethod
		Params json.RawMessage
	} `json:"inputRequests"`
}

// questionsIn returns the questions that a call ended with, if it did. A server that
// asks nothing gets no further round, so each one follows something that the learner saw.
func questionsIn(e *exchange) (asked inputRequired, ok bool) {
	if !bytes.Contains(e.response.Result, []byte(`"inputRequests"`)) { // which spares a large result a reading
		return asked, false
	}
	err := json.Unmarshal(e.response.Result, &asked)
	return asked, err == nil && asked.Type == mcp.ResultTypeInputRequired && len(asked.Requests) > 0
}

// gather returns what the next round holds, or why there is none.
func (c *Connector) gather(own *call, asked inputRequired) (next mcp.MultiRoundTripParams, _ error) {
	next = mcp.MultiRoundTripParams{RequestState: asked.State, InputResponses: mcp.InputResponses{}}
	for _, request := range asked.Requests {
		if request.Method != mcp.MethodElicitationCreate {
			return next, fmt.Errorf("%.40q is not offered", request.Method)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(asked.Requests)) {
		result, cut, err := c.elicit(own.ctx, own.ask, asked.Requests[key].Params)
		if err != nil {
			return next, err
		} else if cut {
			return next, errors.New("the question was cancelled")
		}
		next.InputResponses[key] = mcp.NewElicitationInputResponse(result)
	}
	return next, nil
}

// switchboard finds whose call a server's request belongs to. Learners share a session.
type switchboard struct {
	mu       sync.Mutex
	calls    map[*call]bool // those under way
	first    string         // the learner of the session's first call
	shared   bool           // it has carried another's since
	withdraw map[string]context.CancelFunc
}

// join returns a function that waits for the call's questions, once own.ctx has ended.
func (b *switchboard) join(own *call, learner string) (leave func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.calls == nil {
		b.calls, b.withdraw, b.first = map[*call]bool{}, map[string]context.CancelFunc{}, learner
	}
	b.calls[own], b.shared = true, b.shared || learner != b.first
	return func() {
		b.mu.Lock()
		delete(b.calls, own)
		b.mu.Unlock()
		own.asking.Wait()
	}
}

// take begins the question with this id, which came on the stream of a call or, if
// that is nil, on none. Such a one is certain only if the session has never carried
// another learner's call, not even one that was given up, and has one under way.
func (b *switchboard) take(on *call, id mcp.RequestId) (_ context.Context, _ *call, done func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if on == nil && !b.shared && len(b.calls) == 1 {
		on = slices.Collect(maps.Keys(b.calls))[0]
	}
	if !b.calls[on] {
		return nil, nil, nil
	}
	ctx, cancel := context.WithCancel(on.ctx)
	b.withdraw[id.String()] = cancel
	on.asking.Add(1)
	return ctx, on, func() {
		b.withdrawn(id)
		on.asking.Done()
	}
}

// withdrawn ends the question with this id, if it is open.
func (b *switchboard) withdrawn(id mcp.RequestId) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if cancel := b.withdraw[id.String()]; cancel != nil {
		delete(b.withdraw, id.String())
		cancel()
	}
}

// answer handles elicitation/create. It takes only the exchange from ctx, which mcp-go ends after 30 s.
func (c *Connector) answer(ctx context.Context, s *session, request transport.JSONRPCRequest) *transport.JSONRPCResponse {
	_, e := follow(ctx)
	if e.call == nil && c.config.OnStrayQuestion != nil {
		c.config.OnStrayQuestion()
	}
	result := dismissed
	if asking, own, done := s.switchboard.take(e.call, request.ID); own != nil {
		defer done()
		var err error
		if result, _, err = c.elicit(asking, own.ask, e.stream.params(request)); asking.Err() != nil {
			return nil // the server waits for no reply
		} else if err != nil {
			return transport.NewJSONRPCErrorResponse(request.ID, mcp.INVALID_PARAMS, "The question could not be answered: "+err.Error(), nil)
		}
	}
	encoded, _ := json.Marshal(result) // the values are valid JSON
	return transport.NewJSONRPCResultResponse(request.ID, encoded)
}
