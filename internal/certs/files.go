// Package certs supplies the server's TLS certificate, from files or from ACME.
package certs

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/pasted"
)

// rereadAfter is how soon renewed files are noticed.
const rereadAfter = time.Minute

// FromFiles serves the certificate in two PEM files, and follows them as they are renewed.
func FromFiles(certificate, key string, log *slog.Logger) (*tls.Config, error) {
	current, err := Read(certificate, key)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	readAt := time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) >= rereadAfter {
			readAt = time.Now()
			if renewed, err := Read(certificate, key); err != nil {
				log.Warn("the TLS certificate in use stays", "error", err) // a renewal may be half written
			} else {
				current = renewed
			}
		}
		return current, nil
	}}, nil
}

// Read loads a certificate chain and its key.
func Read(certificate, key string) (*tls.Certificate, error) {
	chain, err := readPEM(certificate)
	if err != nil {
		return nil, fmt.Errorf("tls.certificate: %w", err)
	}
	private, err := readPEM(key)
	if err != nil {
		return nil, fmt.Errorf("tls.key: %w", err)
	}
	pair, err := tls.X509KeyPair(chain, private)
	if err != nil {
		return nil, fmt.Errorf("tls.certificate %s and tls.key %s must be a matching pair in PEM, with no passphrase: %w", certificate, key, err)
	}
	return &pair, nil
}

// readPEM drops a byte order mark and indentation, behind which a block would be skipped unnoticed.
func readPEM(path string) ([]byte, error) {
	file, err := os.ReadFile(path)
	return []byte(indentation.ReplaceAllString(pasted.Decode(file), "")), err
}

var indentation = regexp.MustCompile(`(?m)^[ \t\x{feff}]+`)
