package connector

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"net/http"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

const (
	connectTimeout = 15 * time.Second
	pingTimeout    = 2 * time.Second
	noticeTimeout  = 2 * time.Second
)

// session is one initialised MCP client.
type session struct {
	client *client.Client
	// stateful means that the server holds something for us, which it may forget.
	stateful bool
	// modern means the stateless revisions, from 2026-07-28 on.
	modern bool
	// changed asks the keeper to list the tools again.
	changed chan struct{}

	// fit ends when the session takes no new work. Calls in flight go on until
	// alive ends, which is when the connection is gone.
	fit, alive   context.Context
	retire, kill context.CancelCauseFunc
	users        sync.WaitGroup

	switchboard switchboard
}

// connect opens a session. A server that turns down Streamable HTTP as the
// older transport would is tried over SSE, as the specification asks.
func (c *Connector) connect() (*session, error) {
	s, err := c.open(c.config.Transport == "sse")
	if _, pinned := errors.AsType[mcp.UnsupportedProtocolVersionError](err); pinned && c.config.Transport != "sse" {
		// The server knows of the stateless revisions but keeps to older ones, and mcp-go gives up on it.
		s, err = c.open(false, client.WithProtocolVersion(mcp.LATEST_LEGACY_PROTOCOL_VERSION))
	}
	if c.config.Transport != "sse" && hasStatus(err, http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed) {
		if s, err := c.open(true); err == nil {
			return s, nil
		}
	}
	return s, err
}

func (c *Connector) open(sse bool, options ...client.ClientOption) (*session, error) {
	s := &session{changed: make(chan struct{}, 1)}
	s.alive, s.kill = context.WithCancelCause(c.ctx)
	s.fit, s.retire = context.WithCancelCause(s.alive)
	deadline := time.AfterFunc(connectTimeout, func() { s.kill(context.DeadlineExceeded) })
	defer deadline.Stop()

	inner, err := c.transport(sse)
	if err != nil {
		s.kill(err)
		return nil, err
	}
	options = append(options, client.WithManualInputRoundTrips())
	if stream, ok := inner.(*transport.SSE); ok {
		options = append(options, client.WithProtocolVersion(mcp.LATEST_LEGACY_PROTOCOL_VERSION))
		// Closing fails the calls that wait, and spares those whose answer has come.
		stream.SetConnectionLostHandler(func(err error) {
			s.retire(explain(err))
			_ = stream.Close()
		})
	}
	w := &wire{HTTPConnection: inner, answer: func(ctx context.Context, question transport.JSONRPCRequest) *transport.JSONRPCResponse {
		return c.answer(ctx, s, question)
	}}
	s.client = client.NewClient(w, options...)
	s.client.OnNotification(func(note mcp.JSONRPCNotification) {
		// The list may also have changed before a subscription began.
		if note.Method == mcp.MethodNotificationToolsListChanged || note.Method == mcp.MethodNotificationSubscriptionsAcknowledged {
			signal(s.changed)
		} else if note.Method == string(mcp.MethodNotificationCancelled) {
			s.switchboard.withdrawn(mcp.NewRequestId(note.Params.AdditionalFields["requestId"]))
		}
	})

	if err = s.client.Start(s.alive); err == nil {
		hello := mcp.InitializeParams{ClientInfo: mcp.Implementation{Name: "sayso", Version: "1"}}
		if !sse { // over SSE, mcp-go drops a server's requests
			hello.Capabilities = forms
		}
		_, err = s.client.Initialize(s.alive, mcp.InitializeRequest{Params: hello})
	}
	if err != nil {
		err = s.explain(w.blameProbe(err))
		s.close()
		return nil, err
	}
	s.stateful = sse || s.client.GetSessionId() != ""
	s.modern = mcp.IsModernProtocol(s.client.ProtocolVersion())
	return s, nil
}

// transport sets no timeout and no OAuth: mcp-go's timeout would cut long
// streams, and its OAuth would dial around the guard.
func (c *Connector) transport(sse bool) (transport.HTTPConnection, error) {
	quiet := slog.New(slog.DiscardHandler) // mcp-go would log the address, token and all
	if sse {
		return transport.NewSSE(c.config.URL,
			transport.WithHTTPClient(NewClient(c.link)),
			transport.WithMaxMessageBytes(c.config.MaxResultBytes),
			transport.WithResponseTimeout(math.MaxInt64),
			transport.WithSSELogger(quiet))
	}
	//nolint:staticcheck // listening is how the older revisions announce changes
	return transport.NewStreamableHTTP(c.config.URL,
		transport.WithHTTPBasicClient(NewClient(c.link)),
		transport.WithHTTPMaxMessageBytes(c.config.MaxResultBytes),
		transport.WithContinuousListening(),
		transport.WithContinuousListeningBackoff(5*time.Second, staleAfter),
		transport.WithHTTPLogger(quiet))
}

// watch subscribes to changes of the tool list. Older revisions send them unasked.
func (s *session) watch() {
	if offer := s.client.GetServerCapabilities().Tools; !s.modern || offer == nil || !offer.ListChanged {
		return
	}
	s.users.Go(func() {
		for delay := firstRetry; s.fit.Err() == nil; delay = min(2*delay, staleAfter) {
			began := time.Now()
			_ = s.client.Listen(s.fit, mcp.SubscriptionFilter{ToolsListChanged: true}) // staleAfter covers a refusal
			if time.Since(began) > lastRetry {
				delay = firstRetry
			}
			select {
			case <-time.After(delay):
			case <-s.fit.Done():
			}
		}
	})
}

// prove makes sure that the server still knows the session, and retires it if
// not. A call cannot be what finds that out, since a call is never sent again.
func (s *session) prove(ctx context.Context) bool {
	if !s.stateful {
		return true
	}
	brief, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := s.client.Ping(brief) //nolint:staticcheck // the revisions with sessions have ping
	if _, unanswered := errors.AsType[*transport.Error](err); !unanswered {
		return true // even "no such method" comes from a living session
	}
	if ctx.Err() == nil {
		s.retire(explain(err))
	}
	return false
}

// withdraw tells the server to stop work on a request. Only the stateless
// revisions read a closed connection as that, and mcp-go says nothing over HTTP.
// The caller must be one of the session's users.
func (s *session) withdraw(id mcp.RequestId) {
	if s.modern {
		return
	}
	s.users.Go(func() {
		ctx, cancel := context.WithTimeout(s.alive, noticeTimeout)
		defer cancel()
		_ = s.client.GetTransport().SendNotification(ctx, mcp.JSONRPCNotification{
			JSONRPC: mcp.JSONRPC_VERSION,
			Notification: mcp.Notification{
				Method: string(mcp.MethodNotificationCancelled),
				Params: mcp.NotificationParams{AdditionalFields: map[string]any{"requestId": id}},
			},
		})
	})
}

// explain prefers the reason why the session ended to the symptom.
func (s *session) explain(err error) error {
	if _, refused := errors.AsType[*statusError](err); !refused && s.fit.Err() != nil {
		err = context.Cause(s.fit)
	}
	return explain(err)
}

// close lets the calls in flight finish first.
func (s *session) close() {
	s.retire(errClosed)
	s.users.Wait()
	_ = s.client.Close()
	s.kill(errClosed)
}
