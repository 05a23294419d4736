package connector

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/tools"
)

// turnedAway are the statuses with which a server refuses a request unread.
var turnedAway = []int{
	http.StatusTemporaryRedirect, http.StatusPermanentRedirect, http.StatusBadRequest, http.StatusUnauthorized,
	http.StatusForbidden, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable, http.StatusGone,
	http.StatusRequestEntityTooLarge, http.StatusUnsupportedMediaType, http.StatusTooManyRequests,
}

// Run calls a tool with at most one POST, and one more each time that the server
// ends it with questions. An error before Commit is a *tools.NotRunError too,
// unless it is Commit's own.
func (c *Connector) Run(ctx context.Context, request tools.Request) (tools.Output, error) {
	if len(request.Arguments) == 0 {
		request.Arguments = json.RawMessage(`{}`)
	} else if !json.Valid(request.Arguments) {
		return tools.Output{}, c.notRun(errors.New("the arguments are not valid JSON"))
	}
	s, err := c.acquire(ctx)
	if err != nil {
		return tools.Output{}, c.notRun(err)
	}
	defer s.users.Done()

	// The deadline is kept from mcp-go, whose own timer would race with it.
	sending, stop := context.WithCancel(s.alive)
	own := &call{ctx: sending, ask: request.Ask}
	defer s.switchboard.join(own, request.Learner.Key())()
	defer stop()
	defer context.AfterFunc(ctx, stop)()

	e, err := c.post(ctx, s, own, request, mcp.MultiRoundTripParams{})
	for err == nil {
		asked, asks := questionsIn(e)
		if !asks || !s.modern {
			return c.output(e)
		}
		answers, unanswered := c.gather(own, asked)
		if unanswered != nil {
			return tools.Output{Text: c.secrets.scrub("The tool stopped to ask a question, and did not finish: " + unanswered.Error()), Failed: true}, nil
		}
		request.Commit = func() error { return nil }
		e, err = c.post(ctx, s, own, request, answers)
		if refused, ok := errors.AsType[*tools.NotRunError](err); ok {
			err = refused.Err // the first round did reach the tool
		}
	}
	return tools.Output{}, err
}

func (c *Connector) notRun(err error) error { return &tools.NotRunError{Err: c.named(err)} }

// post sends one round of a call, and returns the exchange if the server answered it.
func (c *Connector) post(ctx context.Context, s *session, own *call, request tools.Request, round mcp.MultiRoundTripParams) (*exchange, error) {
	sending, e := follow(own.ctx)
	var committed bool
	var refusal error
	e.caller, e.arguments, e.call = request.Learner, request.Arguments, own
	e.commit = func() error {
		if err := cmp.Or(ctx.Err(), sending.Err()); err != nil {
			return err
		}
		refusal = request.Commit()
		committed = refusal == nil
		return refusal
	}

	params := mcp.CallToolParams{Name: request.Tool, RawArguments: request.Arguments, MultiRoundTripParams: round}
	_, err := s.client.CallTool(sending, mcp.CallToolRequest{Params: params, Header: c.paramHeaders(s, params)})
	switch {
	case refusal != nil:
		return nil, refusal
	case e.response != nil && e.status < http.StatusMultipleChoices:
		return e, nil
	case ctx.Err() != nil:
		err = explain(ctx.Err())
		if committed {
			s.withdraw(e.id)
		}
	default:
		err = s.explain(err)
		signal(s.changed) // listing the tools shows whether the session still works
	}
	if !committed || hasStatus(err, turnedAway...) {
		return nil, c.notRun(err)
	}
	return nil, c.named(err)
}

// paramHeaders repeats the arguments that a schema marks with x-mcp-header.
// mcp-go would, had it seen the tool list.
func (c *Connector) paramHeaders(s *session, params mcp.CallToolParams) http.Header {
	list := c.known()
	i, found := slices.BinarySearchFunc(list, params.Name, func(d tools.Definition, name string) int { return cmp.Compare(d.Name, name) })
	if !found || !s.modern {
		return nil
	}
	encoded, _ := json.Marshal(params) // the arguments are known to be valid
	header := http.Header{}
	for name, value := range mcp.GenerateParamHeaders(&mcp.Tool{RawInputSchema: list[i].Schema}, encoded) {
		header.Set(name, value)
	}
	return header
}

// output turns the server's answer into text for a model.
func (c *Connector) output(e *exchange) (tools.Output, error) {
	if failure := e.response.Error; failure != nil {
		return tools.Output{Text: c.secrets.scrub(fmt.Sprintf("%s (MCP error %d)", failure.Message, failure.Code)), Failed: true}, nil
	}
	var result struct {
		Type       mcp.ResultType  `json:"resultType"`
		Content    []any           `json:"content"` // an unknown kind of block may use known names in other ways
		Structured json.RawMessage `json:"structuredContent"`
		IsError    bool            `json:"isError"`
	}
	decoder := json.NewDecoder(bytes.NewReader(e.response.Result))
	decoder.UseNumber() // so that none is out of range
	switch err := decoder.Decode(&result); {
	case err != nil:
		return tools.Output{}, c.named(explain(err))
	case result.Type == mcp.ResultTypeInputRequired:
		return tools.Output{Text: "The tool stopped to ask for more input, which cannot be given here. It did not finish.", Failed: true}, nil
	case result.Type != "" && result.Type != mcp.ResultTypeComplete:
		return tools.Output{}, c.named(fmt.Errorf("the server answered with a result of the unknown type %q", result.Type))
	}
	var lines []string
	unsaid := len(result.Structured) > 0 && string(result.Structured) != "null"
	var wrapped map[string]string
	if json.Unmarshal(result.Structured, &wrapped) != nil || len(wrapped) != 1 {
		wrapped = nil
	}
	for _, block := range result.Content {
		text, isText := describe(block)
		lines = append(lines, text)
		// The text should be the same data as JSON, but may only sum it up. Python servers wrap plain text as a result.
		if unsaid && isText && (json.Valid([]byte(text)) || text == wrapped["result"]) {
			unsaid = false
		}
	}
	if unsaid {
		lines = append(lines, string(result.Structured))
	}
	return tools.Output{Text: c.secrets.scrub(strings.Join(lines, "\n")), Failed: result.IsError}, nil
}

// describe gives a content block's text, or else says what was left out.
func describe(block any) (text string, isText bool) {
	switch kind, text := textAt(block, "type"), textAt(block, "text"); {
	case kind == "text":
		return text, text != ""
	case kind == "resource" && textAt(block, "resource", "text") != "":
		return textAt(block, "resource", "text"), false
	case kind == "resource_link":
		return fmt.Sprintf("[link: %s %s]", textAt(block, "name"), textAt(block, "uri")), false
	case kind == "" || len(kind) > 40: // cutting it could leave part of a secret
		return "[unknown content left out]", false
	default:
		return fmt.Sprintf("[%s content left out]", kind), false
	}
}

// textAt follows keys through decoded JSON. What is absent or no string reads as empty.
func textAt(value any, keys ...string) string {
	for _, key := range keys {
		fields, _ := value.(map[string]any)
		value = fields[key]
	}
	text, _ := value.(string)
	return text
}
