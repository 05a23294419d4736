package auth

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

const (
	keySize = 32
	keyFile = "secret.key"
)

// LoadKey returns the server's secret key: the configured one, or else the one
// in the data folder, which is made on first use.
func LoadKey(configured, dataDir string) ([]byte, error) {
	if key, err := ReadKey(configured, dataDir); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := createKey(filepath.Join(dataDir, keyFile)); err != nil {
		return nil, fmt.Errorf("secret key: %w", err)
	}
	return ReadKey(configured, dataDir)
}

// ReadKey is LoadKey, but returns fs.ErrNotExist instead of making a key.
func ReadKey(configured, dataDir string) ([]byte, error) {
	if configured != "" {
		return decodeKey(configured, "secret_key")
	}
	path := filepath.Join(dataDir, keyFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("secret key: %w", err)
	}
	return decodeKey(string(text), path)
}

func decodeKey(text, where string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil || len(key) != keySize {
		return nil, fmt.Errorf("%s must hold %d bytes in base64", where, keySize)
	}
	return key, nil
}

// createKey links a finished file into place, so that `serve` and `token`
// starting together agree on one key and never read half of it.
func createKey(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".key")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // never fails
	_, err = fmt.Fprintln(draft, base64.StdEncoding.EncodeToString(key))
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := os.Link(draft.Name(), path); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}
