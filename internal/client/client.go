// Package client speaks Sayso's public protocol, as docs/protocol.md describes
// it. `sayso call`, the benchmark and tests use it.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
)

const (
	requestTime    = 15 * time.Second
	longestProblem = 64 << 10
	// A node that is stopping has done nothing, and the next try may reach another.
	stopping                     = "urn:sayso:stopping"
	stoppingTries, stoppingPause = 10, 100 * time.Millisecond
)

// Client is one learner's access to one server.
type Client struct {
	URL   string // http://host:port
	Token string
	Dial  upstream.DialFunc // nil means the real network; WebRTC always uses that
}

// ProblemError is the server's refusal of a request.
type ProblemError struct {
	Status int    `json:"-"`
	Type   string `json:"type"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
}

func (p *ProblemError) Error() string {
	return fmt.Sprintf("%s (HTTP %d)", cmp.Or(p.Detail, p.Title, http.StatusText(p.Status)), p.Status)
}

// Status is the HTTP status of a refusal, and 0 for any other error.
func Status(err error) int {
	if problem, ok := errors.AsType[*ProblemError](err); ok {
		return problem.Status
	}
	return 0
}

func newProblem(status int, body []byte) *ProblemError {
	p := &ProblemError{Status: status}
	_ = json.Unmarshal(body, p) // a proxy's error page has only its status to offer
	return p
}

// Do sends a request with an optional JSON body, and decodes the answer into
// an optional result. A refusal is a *ProblemError.
func (c *Client) Do(ctx context.Context, method, path string, body, result any) error {
	for try := 1; ; try++ {
		err := c.do(ctx, method, path, body, result)
		if problem, ok := errors.AsType[*ProblemError](err); !ok || problem.Type != stopping || try == stoppingTries || !pause(ctx, stoppingPause) {
			return err
		}
	}
}

// pause reports false if ctx ended first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *Client) do(ctx context.Context, method, path string, body, result any) error {
	address, err := c.address(path)
	if err != nil {
		return err
	}
	var payload []byte
	header := c.header()
	if body != nil {
		if payload, err = json.Marshal(body); err != nil {
			return err
		}
		header.Set("Content-Type", "application/json")
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header, request.Close = header, true // requests are few, and nothing is left to close
	response, err := c.Dial.HTTPClient().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(io.LimitReader(response.Body, longestProblem))
		return newProblem(response.StatusCode, text)
	}
	if result == nil {
		return nil
	}
	if err := json.NewDecoder(response.Body).Decode(result); err != nil {
		return fmt.Errorf("the answer to %s %s is not Sayso's JSON: %w", method, path, err)
	}
	return nil
}

// Decide answers an approval with "approve", "approve_for_conversation" or "deny".
func (c *Client) Decide(ctx context.Context, approvalID, decision string) error {
	return c.Do(ctx, http.MethodPost, "/v1/approvals/"+url.PathEscape(approvalID)+"/decision", map[string]string{"decision": decision}, nil)
}

// Socket opens a WebSocket route. A refusal is a *ProblemError.
func (c *Client) Socket(ctx context.Context, path string) (*socket.Conn, error) {
	address, err := c.address(path)
	if err != nil {
		return nil, err
	}
	conn, err := socket.Dial(ctx, c.Dial, "ws"+strings.TrimPrefix(address, "http"), c.header())
	if refused, ok := errors.AsType[*socket.RefusedError](err); ok {
		return nil, newProblem(refused.Status, []byte(refused.Body))
	}
	return conn, err
}

func (c *Client) address(path string) (string, error) {
	base, err := url.Parse(c.URL)
	if err != nil || base.Host == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return "", fmt.Errorf("the server's URL must look like http://127.0.0.1:8080, not %q", c.URL)
	}
	return base.Scheme + "://" + base.Host + strings.TrimRight(base.EscapedPath(), "/") + path, nil
}

func (c *Client) header() http.Header {
	return http.Header{"Authorization": {"Bearer " + strings.TrimSpace(c.Token)}}
}
