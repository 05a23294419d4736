package upstream

import (
	"context"
	"net"
	"net/http"
)

// DialFunc opens a connection to a service. Nil means the real network; tests
// pass an in-memory one so that they can run on a fake clock.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// HTTPClient returns a client that connects through d. It follows no redirect,
// because vendors' key headers would be carried to the new address.
func (d DialFunc) HTTPClient() *http.Client {
	client := &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if d != nil {
		client.Transport = &http.Transport{DialContext: d, DisableKeepAlives: true}
	}
	return client
}
