// Package remote is what every adapter needs to reach its service: the address
// and the key, requests and sockets, the causes of failures, and the options.
package remote

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
)

const (
	// requestTime leaves room for a server that loads its model on first use.
	requestTime   = time.Minute
	handshakeTime = 10 * time.Second
	largestAnswer = 16 << 20
)

// Vendor is what tells one service from another.
type Vendor struct {
	Label string
	URL   string // the default
	// KeyHeader carries the key. Without one, it goes as a bearer token.
	KeyHeader   string
	KeyOptional bool
	Header      http.Header // sent with the key
	Creates     bool        // its requests make things, so none may be sent twice
	// Phrases give the cause of a failure, because services share status codes
	// between causes. The first match wins.
	Phrases []Phrase
	// CloseCodes give the cause where no phrase does. The default is Dropped.
	CloseCodes map[int]upstream.Cause
}

// Service reaches one vendor with one key. Its errors are *upstream.Error.
type Service struct {
	Base *url.URL // http or https, with no final slash
	Log  *slog.Logger

	vendor Vendor
	key    string
	dial   upstream.DialFunc
	client *http.Client
}

// New checks the parts of a configuration that every vendor has.
func New(vendor Vendor, config voiceproviders.Config) (*Service, error) {
	if config.APIKey == "" && !vendor.KeyOptional {
		return nil, fmt.Errorf("%s needs an API key", vendor.Label)
	}
	schemes := map[string]string{"http": "http", "ws": "http", "https": "https", "wss": "https"}
	base, err := url.Parse(strings.TrimRight(cmp.Or(config.URL, vendor.URL), "/"))
	if err != nil || schemes[base.Scheme] == "" || base.Host == "" || base.RawQuery != "" || base.User != nil {
		return nil, fmt.Errorf("the URL of %s must look like %s, with no key in it", vendor.Label, vendor.URL)
	}
	base.Scheme = schemes[base.Scheme]
	log := cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	return &Service{Base: base, Log: log, vendor: vendor, key: config.APIKey, dial: config.Dial, client: config.Dial.HTTPClient()}, nil
}

// Header carries the key.
func (s *Service) Header() http.Header {
	header := http.Header{}
	maps.Copy(header, s.vendor.Header)
	if s.vendor.KeyHeader != "" {
		header.Set(s.vendor.KeyHeader, s.key)
	} else if s.key != "" {
		header.Set("Authorization", "Bearer "+s.key)
	}
	return header
}

// Do makes one request and returns the answer's body.
func (s *Service) Do(ctx context.Context, method, path, contentType string, body []byte) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.Base.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, s.Error(upstream.BadRequest, err.Error())
	}
	request.Header = s.Header()
	if !s.vendor.Creates {
		request.Header["Idempotency-Key"] = nil // not sent; lets net/http retry if a kept-alive connection had closed
	}
	if len(body) > 0 {
		request.Header.Set("Content-Type", contentType)
	}
	response, err := s.client.Do(request)
	if err != nil {
		return nil, s.Error(upstream.Unreachable, err.Error())
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, largestAnswer))
	switch _, tooLong := errors.AsType[*http.MaxBytesError](err); {
	case response.StatusCode >= http.StatusMultipleChoices:
		return nil, s.refused(response.StatusCode, response.Header, fmt.Sprintf("at %s: %s", request.URL.Path, answer))
	case tooLong:
		return nil, s.Error(upstream.Malformed, request.URL.Path+": the answer is over 16 MiB")
	case err != nil:
		return nil, s.Error(upstream.Dropped, err.Error())
	}
	return answer, nil
}

// Request sends body, if any, as JSON. The answer is decoded into answer as JSON,
// or stored as it is in a *[]byte.
func (s *Service) Request(ctx context.Context, method, path string, body, answer any) (err error) {
	var data []byte
	if body != nil {
		if data, err = json.Marshal(body); err != nil {
			return err
		}
	}
	if data, err = s.Do(ctx, method, path, "application/json", data); err != nil {
		return err
	}
	if raw, wantsRaw := answer.(*[]byte); wantsRaw {
		*raw = data
	} else if err := json.Unmarshal(data, answer); err != nil {
		return s.Error(upstream.Malformed, err.Error())
	}
	return nil
}

// SocketURL is the address of the WebSocket at path.
func (s *Service) SocketURL(path string) string {
	return "ws" + strings.TrimPrefix(s.Base.String(), "http") + path
}

// Dial opens a socket. secrets are those in the address.
func (s *Service) Dial(ctx context.Context, address string, header http.Header, secrets ...string) (*socket.Conn, error) {
	conn, err := socket.Dial(ctx, s.dial, address, header)
	if refusal, ok := errors.AsType[*socket.RefusedError](err); ok {
		return nil, s.refused(refusal.Status, refusal.Header, refusal.Body, secrets...)
	} else if err != nil {
		return nil, s.Error(upstream.Unreachable, err.Error(), secrets...)
	}
	return conn, nil
}

// Handshake is how a socket becomes a session.
type Handshake struct {
	Address string
	Header  http.Header
	Secrets []string // in the address
	Hello   any      // the first message
	// Read is given each message until it reports that the service is ready.
	Read func(conn *socket.Conn, frame []byte) (ready bool, err error)
}

// Connect opens a socket and shakes hands.
func (s *Service) Connect(ctx context.Context, h Handshake) (*socket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, handshakeTime)
	defer cancel()
	conn, err := s.Dial(ctx, h.Address, h.Header, h.Secrets...)
	if err != nil {
		return nil, err
	}
	inTime := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = s.shake(conn, h)
	if !inTime() {
		err = s.Error(upstream.Unreachable, "the session was not confirmed: "+ctx.Err().Error())
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

func (s *Service) shake(conn *socket.Conn, h Handshake) error {
	_ = conn.SendJSON(h.Hello) // if it fails, reading tells why
	for {
		frame, _, err := conn.Receive()
		if err != nil {
			return s.Lost(err, h.Secrets...)
		}
		if ready, err := h.Read(conn, frame); ready || err != nil {
			return err
		}
	}
}
