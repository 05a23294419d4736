package lti

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"

	"github.com/go-jose/go-jose/v4"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
)

const keyID = "sayso-lti-1"

// PublicKeys is the tool's key set. A launch needs none, but platforms ask for
// one when a tool is registered.
func (s *Service) PublicKeys(ctx context.Context) (set jose.JSONWebKeySet, err error) {
	encoded, err := s.loadKey(ctx, s.DB)
	if needsKey(err) {
		if _, err, _ = s.makingKey.Do(keyID, func() (any, error) { return nil, s.makeKey(ctx) }); err == nil {
			encoded, err = s.loadKey(ctx, s.DB)
		}
	}
	if err != nil {
		return set, err
	}
	key, err := x509.ParsePKCS1PrivateKey(encoded)
	if err != nil {
		return set, err
	}
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), KeyID: keyID, Algorithm: "RS256", Use: "sig"}}}, nil
}

// needsKey is true on first use, and after the master key was lost.
func needsKey(err error) bool {
	return errors.Is(err, store.ErrNotFound) || errors.Is(err, vault.ErrUnreadable)
}

func (s *Service) loadKey(ctx context.Context, q store.Querier) ([]byte, error) {
	sealed, err := store.First(store.Texts(ctx, q, `SELECT sealed FROM lti_keys WHERE id = $1`, keyID))
	if err != nil {
		return nil, err
	}
	return s.Vault.Unseal("lti:"+keyID, sealed)
}

func (s *Service) makeKey(ctx context.Context) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	return s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if _, err := s.loadKey(ctx, tx); !needsKey(err) { // another request may have made one meanwhile
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO lti_keys (id, sealed) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET sealed = $2`,
			keyID, s.Vault.Seal("lti:"+keyID, x509.MarshalPKCS1PrivateKey(key)))
		return err
	})
}
