package live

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
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
)

const (
	requestTime   = 30 * time.Second
	handshakeTime = 10 * time.Second
	largestAnswer = 16 << 20
)

// Vendor is what tells one service from another.
type Vendor struct {
	Label     string
	URL       string // the default
	KeyHeader string
	KeyPrefix string // such as "Bearer "
	Options   []string
	// Phrases give the cause of a failure whose words contain one, in lower case.
	// The first match wins. These services share status codes between causes.
	Phrases []Phrase
	// CloseCodes give the cause where no phrase does. The default is Dropped.
	CloseCodes map[int]upstream.Cause
}

// Phrase ties a service's wording to a cause.
type Phrase struct {
	Words string
	Cause upstream.Cause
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

// NewService checks the parts of a configuration that every vendor has.
func NewService(vendor Vendor, config voiceproviders.Config) (*Service, error) {
	if config.APIKey == "" {
		return nil, fmt.Errorf("%s needs an API key", vendor.Label)
	}
	for _, name := range slices.Sorted(maps.Keys(config.Options)) {
		if !slices.Contains(vendor.Options, name) {
			return nil, fmt.Errorf("%s has no option %q; it has %s", vendor.Label, name, strings.Join(vendor.Options, ", "))
		}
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
	header.Set(s.vendor.KeyHeader, s.vendor.KeyPrefix+s.key)
	return header
}

// Error describes a failure, leaving out the key and any other secrets.
func (s *Service) Error(cause upstream.Cause, detail string, secrets ...string) *upstream.Error {
	return upstream.New(s.vendor.Label, cause, detail, append([]string{s.key}, secrets...)...)
}

// Explain is Error for the service's own words, which outrank the given cause.
func (s *Service) Explain(cause upstream.Cause, words string, secrets ...string) *upstream.Error {
	lower := strings.ToLower(words)
	if i := slices.IndexFunc(s.vendor.Phrases, func(p Phrase) bool { return strings.Contains(lower, p.Words) }); i >= 0 {
		cause = s.vendor.Phrases[i].Cause
	}
	return s.Error(cause, words, secrets...)
}

// Lost explains why reading from a socket failed.
func (s *Service) Lost(err error, secrets ...string) *upstream.Error {
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok {
		cause := cmp.Or(s.vendor.CloseCodes[closed.Code], upstream.Dropped)
		return s.Explain(cause, fmt.Sprintf("close %d %s", closed.Code, closed.Text), secrets...)
	}
	return s.Error(upstream.Dropped, err.Error(), secrets...)
}

// NoReply is the failure of a reply that is Overdue.
func (s *Service) NoReply() error {
	return s.Error(upstream.Broken, fmt.Sprintf("no reply began within %v", ReplyWait))
}

func (s *Service) refused(status int, header http.Header, body string, secrets ...string) error {
	err := s.Explain(upstream.CauseOfStatus(status), fmt.Sprintf("HTTP %d %s", status, body), secrets...)
	if seconds, bad := strconv.ParseUint(header.Get("Retry-After"), 10, 16); bad == nil {
		err.RetryAfter = time.Duration(seconds) * time.Second
	}
	return err
}

// Request sends body, if any, as JSON. The answer is decoded into answer as JSON,
// or stored as it is in a *[]byte.
func (s *Service) Request(ctx context.Context, method, path string, body, answer any) error {
	var payload bytes.Buffer
	if body != nil {
		if err := json.NewEncoder(&payload).Encode(body); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.Base.String()+path, &payload)
	if err != nil {
		return err
	}
	request.Header = s.Header()
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return s.Error(upstream.Unreachable, err.Error())
	}
	defer response.Body.Close()
	data, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, largestAnswer))
	switch raw, wantsRaw := answer.(*[]byte); {
	case response.StatusCode >= http.StatusMultipleChoices:
		return s.refused(response.StatusCode, response.Header, string(data))
	case err != nil:
		return s.Error(upstream.Dropped, err.Error())
	case wantsRaw:
		*raw = data
	default:
		if err := json.Unmarshal(data, answer); err != nil {
			return s.Error(upstream.Malformed, err.Error())
		}
	}
	return nil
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
	conn, err := socket.Dial(ctx, s.dial, h.Address, h.Header)
	if refusal, ok := errors.AsType[*socket.RefusedError](err); ok {
		return nil, s.refused(refusal.Status, refusal.Header, refusal.Body, h.Secrets...)
	} else if err != nil {
		return nil, s.Error(upstream.Unreachable, err.Error(), h.Secrets...)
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
