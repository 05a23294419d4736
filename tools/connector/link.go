package connector

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"time"

	"github.com/mark3labs/mcp-go/client/transport"
	"golang.org/x/net/http/httpguts"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/tools/netguard"
)

// goodbyeTimeout bounds the DELETE that ends a session, and so Close.
const goodbyeTimeout = time.Second

// replyTimeout bounds the POST that answers a request from the server.
const replyTimeout = 10 * time.Second

// link is the http.RoundTripper under mcp-go. It adds the configured headers
// here because mcp-go leaves its own off the request that ends a session.
type link struct {
	transport  *http.Transport
	header     http.Header
	maxBytes   int64
	authorizer Authorizer
	secrets    *secrets
}

func newLink(config Config, secrets *secrets) (*link, error) {
	transport, err := NewTransport(config.URL, config.Guard, config.Dial)
	if err != nil {
		return nil, err
	}
	header := http.Header{}
	for name, value := range config.Headers {
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			return nil, errors.New("a header's name or value holds a character that HTTP forbids")
		}
		header.Set(name, value)
	}
	return &link{transport: transport, header: header, maxBytes: config.MaxResultBytes, authorizer: config.Authorizer, secrets: secrets}, nil
}

// NewTransport returns a way to reach address. guard and dial are as in Config.
func NewTransport(address string, guard *netguard.Guard, dial upstream.DialFunc) (*http.Transport, error) {
	parsed, err := netguard.Parse(address)
	if err != nil {
		return nil, err
	}
	inMemory := dial != nil
	if guard != nil || !inMemory {
		guard = cmp.Or(guard, netguard.New(nil))
		if err := guard.CheckURL(address); err != nil {
			return nil, err
		}
	}
	if !inMemory && parsed.Scheme == "http" {
		dial = guard.DialCleartext
	} else if !inMemory {
		dial = guard.Dial
	}
	// No proxy, which would blind the guard. HTTP/1.1 only, so that a call has its
	// connection to itself and can hang up on it.
	return &http.Transport{
		DialContext:            dial,
		TLSClientConfig:        &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(1)},
		TLSHandshakeTimeout:    10 * time.Second,
		DisableKeepAlives:      inMemory, // as upstream does: in-memory connections do not take to reuse
		MaxIdleConnsPerHost:    32,
		IdleConnTimeout:        90 * time.Second,
		MaxResponseHeaderBytes: 64 << 10,
	}, nil
}

// NewClient returns a client that follows no redirect.
func NewClient(transport http.RoundTripper) *http.Client {
	return &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (l *link) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	var cancel context.CancelFunc
	if request.Method == http.MethodDelete {
		ctx, cancel = context.WithTimeout(ctx, goodbyeTimeout)
		defer cancel() // nobody reads the answer
	} else if isReply(request) {
		// mcp-go gives a reply 30 s from the server's request, and a learner may think for longer.
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), replyTimeout)
		defer cancel()
	}
	request = request.Clone(ctx)
	// With a way to rewind the body, net/http would replay a POST that has an Idempotency-Key.
	request.GetBody = nil
	request.Host = cmp.Or(l.header.Get("Host"), request.Host)
	for name, values := range l.header {
		if request.Header[name] == nil { // the protocol's own headers win
			request.Header[name] = values
		}
	}

	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	carries := e != nil && !e.claimed.Swap(true)
	if carries && e.commit != nil {
		request = asCall(request, e)
	}
	if err := l.authorize(request); err != nil {
		return nil, err
	}
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	var reason error
	if status := response.StatusCode; l.authorizer != nil && (status == http.StatusUnauthorized || status == http.StatusForbidden) {
		reason = l.authorizer.Refused(request, response)
	}
	if carries {
		e.status, e.header, e.reason = response.StatusCode, response.Header, reason
	}
	if mediaType(response.Header) == eventStream {
		if carries && e.call != nil {
			response.Body = e.stream.tee(response.Body)
		}
		response.Body = &eventMeter{ReadCloser: response.Body, budget: copiesPerEvent * l.maxBytes}
	}
	return response, nil
}

// isReply reports whether a request carries a JSON-RPC response.
func isReply(request *http.Request) bool {
	if _, timed := request.Context().Deadline(); !timed || request.GetBody == nil {
		return false
	}
	body, _ := request.GetBody() // in memory
	var message struct{ Method string }
	return json.NewDecoder(body).Decode(&message) == nil && message.Method == ""
}

func (l *link) authorize(request *http.Request) error {
	if l.authorizer == nil {
		return nil
	}
	var body []byte
	if request.ContentLength > 0 {
		body, _ = io.ReadAll(request.Body) // in memory
		request.Body = io.NopCloser(bytes.NewReader(body))
	}
	secrets, err := l.authorizer.Authorize(request, body, callerOf(request.Context()))
	l.secrets.learn(secrets)
	return err
}

// asCall commits at the last moment, between the connection being ready and
// its first byte. It also undoes mcp-go's respelling of the arguments, so that
// what is sent is what the learner approved.
func asCall(request *http.Request, e *exchange) *http.Request {
	const key = `"arguments":`
	body, _ := io.ReadAll(request.Body) // in memory
	respelled, _ := json.Marshal(e.arguments)
	body = bytes.Replace(body, append([]byte(key), respelled...), append([]byte(key), e.arguments...), 1)
	request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))

	return request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GotConn: func(got httptrace.GotConnInfo) {
			if e.commit() != nil {
				_ = got.Conn.Close()
			}
		},
	}))
}

// copiesPerEvent allows an event of the largest size to come in some 250 lines.
const copiesPerEvent = 128

// eventMeter ends a stream whose events have too many lines. mcp-go copies all
// of an event so far at each of its lines, so its size limit alone would let
// a server burn minutes of CPU.
type eventMeter struct {
	io.ReadCloser
	budget              int64
	line, event, copied int64
}

func (m *eventMeter) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	for piece := range bytes.Lines(p[:n]) {
		m.line += int64(len(bytes.TrimRight(piece, "\r\n")))
		switch {
		case piece[len(piece)-1] != '\n':
		case m.line == 0:
			m.event, m.copied = 0, 0
		default:
			m.event, m.line = m.event+m.line, 0
			if m.copied += m.event; m.copied > m.budget {
				return 0, transport.ErrMessageTooLarge
			}
		}
	}
	return n, err
}
