package cluster

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/config"
)

const (
	dialTime = 2 * time.Second
	// A forwarded request keeps its path under this one, and has its client's address in the header.
	forwardPath, clientHeader = "/forward", "Sayso-Client"
)

// link is the port on which nodes reach each other. It is apart from the public
// one, so it does not depend on that one's TLS or proxies, and no client can pose
// as a node. Both ends prove that they have the secret key, by TLS with a key derived from it.
type link struct {
	listener  net.Listener
	mux       *http.ServeMux
	server    *http.Server
	tls       *tls.Config
	transport *http.Transport
}

// notSentError is a failure before any byte of a request left.
type notSentError struct{ error }

func (e notSentError) Unwrap() error { return e.error }

func (n *Node) openLink(ctx context.Context, cfg config.Config, key []byte) (_ *link, err error) {
	l := &link{mux: http.NewServeMux()}
	if l.tls, err = mutualTLS(key); err != nil {
		return nil, err
	}
	if l.listener, n.self.Address, err = listen(ctx, cfg); err != nil {
		return nil, fmt.Errorf("cannot listen for other nodes (choose another address with node.listen): %w", err)
	}
	// A caller names the node that it wants, which may not be the one that now has its port.
	l.listener = tls.NewListener(l.listener, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if hello.ServerName != n.ID() {
			return nil, errors.New("the connection is meant for another node")
		}
		return l.tls, nil
	}})
	l.server = &http.Server{Handler: l.mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		BaseContext: func(net.Listener) context.Context { return n.ctx }, ErrorLog: slog.NewLogLogger(n.log.Handler(), slog.LevelDebug)}
	l.transport = &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: time.Minute, ResponseHeaderTimeout: 5 * time.Minute,
		DialTLSContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return n.dial(ctx, strings.TrimSuffix(address, ":443"))
		}}
	return l, nil
}

func mutualTLS(key []byte) (*tls.Config, error) {
	private := ed25519.NewKeyFromSeed(derive(key, "nodes", ed25519.SeedSize))
	public := private.Public().(ed25519.PublicKey) //nolint:forcetypeassert // by its documentation
	template := &x509.Certificate{}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	return &tls.Config{
		MinVersion: tls.VersionTLS13, Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth: tls.RequireAnyClientCert, SessionTicketsDisabled: true,
		InsecureSkipVerify: true, //nolint:gosec // the key is pinned below
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errors.New("the other end does not have this service's secret_key")
			}
			return nil
		},
	}, err
}

func (n *Node) dial(ctx context.Context, id string) (net.Conn, error) {
	p := n.peers.get(id)
	if p == nil || !n.Several() {
		return nil, notSentError{ErrGone}
	}
	dialer := tls.Dialer{NetDialer: &net.Dialer{Timeout: dialTime}, Config: n.link.tls.Clone()}
	dialer.Config.ServerName = id
	conn, err := dialer.DialContext(ctx, "tcp", p.address)
	if err != nil {
		return nil, notSentError{err}
	}
	return conn, nil
}

// knock reports whether a node can be reached.
func (n *Node) knock(id string) error {
	conn, err := n.dial(n.ctx, id)
	if err == nil {
		_ = conn.Close()
	}
	return err
}

type forwardedKey struct{}

func (l *link) serve(public http.Handler) {
	l.mux.Handle(forwardPath+"/", http.StripPrefix(forwardPath, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.RemoteAddr = net.JoinHostPort(r.Header.Get(clientHeader), "0")
		public.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), forwardedKey{}, true)))
	})))
	_ = l.server.Serve(l.listener) // until close
}

func (l *link) close() {
	_ = l.server.Close()
	_ = l.listener.Close()
	l.transport.CloseIdleConnections()
}

// Forwarded reports whether a request came through another node. It must not be passed on again.
func Forwarded(ctx context.Context) bool { return ctx.Value(forwardedKey{}) != nil }

// Forward has another node answer a request, which may be a WebSocket, as if it
// came straight from client's address. If it returns an error, it has written nothing.
func (n *Node) Forward(w http.ResponseWriter, r *http.Request, node, client string) (failed error) {
	p := n.peer(r.Context(), node)
	if p == nil {
		return ErrGone
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(p.present, cancel)()
	answered := false
	proxy := httputil.ReverseProxy{
		Transport: n.link.transport, ErrorLog: n.link.server.ErrorLog,
		Rewrite: func(pr *httputil.ProxyRequest) {
			to := pr.Out.URL
			to.Scheme, to.Host, to.Path, to.RawPath = "https", node, forwardPath+to.Path, ""
			pr.Out.Header.Set(clientHeader, client)
		},
		ModifyResponse: func(*http.Response) error {
			answered = true
			clear(w.Header()) // the other node has set the same
			return nil
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {
			if !answered {
				failed = ErrNoAnswer
			}
		},
	}
	proxy.ServeHTTP(w, r.WithContext(ctx))
	return failed
}
