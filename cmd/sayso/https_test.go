package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

func freeAddress(t *testing.T) string {
	t.Helper()
	address, err := services.FreeAddress()
	must(t, err)
	return address
}

// visit fetches url from the server at address, trusting only roots.
func visit(t *testing.T, address string, roots []byte, url string) (*http.Response, []byte, error) {
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM(roots)
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: pool}, DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address)
	}}
	defer transport.CloseIdleConnections()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)
	must(t, err)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return response, body, err
}

func TestACallOverTLSFromFiles(t *testing.T) {
	t.Parallel()
	certificate, key := testkit.Certificate(t)
	school, records := newRecords(t)
	plain := freeAddress(t)
	settings, err := os.ReadFile(school.flags[3])
	must(t, err)
	must(t, os.WriteFile(school.flags[3], fmt.Appendf(settings, "public_url: https://sayso.example\ntls: {certificate: %s, key: %s, redirect: %q}", certificate, key, plain), 0o600))
	s := serve(t, school.token(), school.flags...)
	contains(t, s.URL, "https://127.0.0.1:")

	school.mind.Say("", toolCall("email", `{}`))
	c := startWith(t, "SSL_CERT_FILE="+certificate, "call", "--url", s.URL, "--token", s.Token, "--assistant", "tutor", "--transport", "websocket",
		"--text", "Email my tutor.", "--decide", "approve", "--json")
	c.printed(`"run":"(succeeded)"`)
	equal(t, "the number of tool calls", len(records.Calls()), 1)

	response, _, err := visit(t, plain, nil, "http://elsewhere.example/console?a=b")
	must(t, err)
	equal(t, "the redirect", response.Header.Get("Location"), "https://sayso.example/console?a=b")
}

func TestACMEOrdersOneCertificateAndKeepsItSealed(t *testing.T) {
	t.Parallel()
	dns, control, directory, management, https := freeAddress(t), freeAddress(t), freeAddress(t), freeAddress(t), freeAddress(t)
	_, port, _ := net.SplitHostPort(https)
	certificate, key := testkit.Certificate(t)
	resolver := launch(t, "HOME=.", "pebble-challtestsrv", "-dns01", dns, "-management", control, "-defaultIPv6", "", "-http01", "", "-https01", "", "-tlsalpn01", "")
	authority := launch(t, "PEBBLE_VA_NOSLEEP=1", "pebble", "-dnsserver", dns, "-config", writeFile(t, "pebble.json", fmt.Appendf(nil,
		`{"pebble":{"listenAddress":%q,"managementListenAddress":%q,"certificate":%q,"privateKey":%q,"tlsPort":%s}}`, directory, management, certificate, key, port)))
	resolver.until("the resolver listens", func() bool { return accepts(control) })
	authority.until("the authority listens", func() bool { return accepts(directory) && accepts(management) })
	own, err := os.ReadFile(certificate)
	must(t, err)
	_, root, err := visit(t, management, own, "https://127.0.0.1/roots/0")
	must(t, err)

	data := t.TempDir()
	settings := writeFile(t, "sayso.yaml", fmt.Appendf(nil, "webrtc: {port: 0}\ntls: {acme: {domains: Sayso.Example, directory: 'https://%s/dir'}}", directory))
	serial := func() string {
		s := startWith(t, "SSL_CERT_FILE="+certificate, "serve", "--listen", https, "--data", data, "--config", settings)
		equal(t, "the address", s.printed(`listening on (\S+) `), "https://sayso.example:"+port)
		response, _, err := visit(t, https, root, "https://sayso.example/readyz")
		must(t, err)
		equal(t, "the status", response.StatusCode, http.StatusOK)
		if _, _, err := visit(t, https, root, "https://other.example/readyz"); err == nil {
			t.Error("a name that is not listed got a certificate")
		}
		s.signal(os.Interrupt).succeeds()
		return response.TLS.PeerCertificates[0].SerialNumber.String()
	}
	first := serial()
	equal(t, "the serial number after a restart", serial(), first)
	equal(t, "the number of certificates issued", strings.Count(authority.stdout.String(), "Issued certificate"), 1)
	stored, err := os.ReadFile(filepath.Join(data, "sayso.db"))
	must(t, err)
	equal(t, "whether a key is stored in the clear", bytes.Contains(stored, []byte("PRIVATE KEY")), false)
}
