package wire

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
)

const (
	maxErrorBody = 64 << 10
	maxStream    = 64 << 20
)

// HTTPClient is the client that a format must give its SDK. Failures are noted
// here, beneath the SDKs, each of which would hide a different part of them.
func (c Config) HTTPClient() *http.Client {
	client := c.Dial.HTTPClient()
	client.Transport = transport{cmp.Or(client.Transport, http.DefaultTransport)}
	return client
}

// watch observes one request. It travels in the request's context.
type watch struct {
	draft    *Draft
	silence  *time.Timer
	patience time.Duration
	failure  *Error
}

type watchKey struct{}

func (w *watch) in(ctx context.Context) context.Context { return context.WithValue(ctx, watchKey{}, w) }

type transport struct{ next http.RoundTripper }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	w := req.Context().Value(watchKey{}).(*watch) // formats run only under model.try
	res, err := t.next.RoundTrip(req)
	if err != nil {
		w.failure = &Error{Cause: upstream.Unreachable, Detail: err.Error()}
		return nil, err
	}
	if res.StatusCode == http.StatusOK {
		res.Body = &watchedBody{ReadCloser: res.Body, watch: w}
		return res, nil
	}
	defer res.Body.Close()
	raw, _ := io.ReadAll(io.LimitReader(res.Body, maxErrorBody)) // the status is enough to go on
	body := string(raw)
	if token := req.Header.Get("X-Amz-Security-Token"); token != "" {
		body = strings.ReplaceAll(body, token, "[secret]") // AWS quotes the request that it could not verify
	}
	w.failure = refusal(res, body)
	return nil, w.failure
}

type watchedBody struct {
	io.ReadCloser
	*watch
	read int
}

// Read reports every failure as the end, since Gemini's SDK would print it.
func (b *watchedBody) Read(p []byte) (int, error) {
	b.silence.Reset(b.patience)
	n, err := b.ReadCloser.Read(p)
	b.silence.Stop() // the time that our own caller takes is not the vendor's silence
	if b.draft.Raw != nil {
		_, _ = b.draft.Raw.Write(p[:n])
	}
	switch b.read += n; {
	case b.read > maxStream:
		b.failure = &Error{Cause: upstream.Malformed, Detail: "the reply is larger than 64 MiB", final: true}
	case err != nil && err != io.EOF: //nolint:errorlint // readers return io.EOF itself
		b.failure = &Error{Cause: upstream.Dropped, Detail: err.Error()}
	default:
		return n, err
	}
	return n, io.EOF
}
