package auth

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sayso-voice/sayso/internal/pasted"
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
		return ParseKey(configured, "secret_key")
	}
	path := filepath.Join(dataDir, keyFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("secret key: %w", err)
	}
	return ParseKey(string(text), path)
}

// ParseKey reads a key as the configuration or a key file spells it. where names its source in an error.
func ParseKey(text, where string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(pasted.Trim(pasted.Decode([]byte(text))))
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
	if err := placeKey(path, NewKey(), os.Link); !errors.Is(err, fs.ErrExist) {
		return err
	}
	return nil
}

// NewKey returns a fresh secret key.
func NewKey() []byte {
	key := make([]byte, keySize)
	_, _ = rand.Read(key) // never fails
	return key
}

// ReplaceKey puts key in the data folder. After a crash, the file holds the old key or the new one.
func ReplaceKey(dataDir string, key []byte) error {
	if err := placeKey(filepath.Join(dataDir, keyFile), key, os.Rename); err != nil {
		return fmt.Errorf("secret key: %w", err)
	}
	return nil
}

// placeKey writes key to a draft, and has move give it its name once it is on disk.
func placeKey(path string, key []byte, move func(draft, path string) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".key")
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = fmt.Fprintln(draft, base64.StdEncoding.EncodeToString(key))
	if err = errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	if err := move(draft.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}
