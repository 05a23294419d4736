package lti

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"errors"

	"github.com/go-jose/go-jose/v4"

	"github.com/sayso-voice/sayso/internal/store"
)

const keyID = "sayso-lti-1"

// PublicKeys is the tool's key set. A launch needs none, but platforms ask for
// one when a tool is registered. The key is made on first use.
func (s *Service) PublicKeys(ctx context.Context) (set jose.JSONWebKeySet, err error) {
	sealed, err := s.sealedKey(ctx)
	if errors.Is(err, store.ErrNotFound) {
		if _, err, _ = s.makingKey.Do(keyID, func() (any, error) { return nil, s.makeKey(ctx) }); err == nil {
			sealed, err = s.sealedKey(ctx)
		}
	}
	if err != nil {
		return set, err
	}
	encoded, err := s.Vault.Unseal("lti:"+keyID, sealed)
	if err != nil {
		return set, err
	}
	key, err := x509.ParsePKCS1PrivateKey(encoded)
	if err != nil {
		return set, err
	}
	return jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), KeyID: keyID, Algorithm: "RS256", Use: "sig"}}}, nil
}

func (s *Service) sealedKey(ctx context.Context) (string, error) {
	return store.First(store.All(ctx, s.DB, func(sealed *string) []any { return []any{sealed} }, `SELECT sealed FROM lti_keys WHERE id = $1`, keyID))
}

func (s *Service) makeKey(ctx context.Context) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	return s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		_, err := tx.ExecContext(ctx, `INSERT INTO lti_keys (id, sealed) VALUES ($1, $2) ON CONFLICT (id) DO NOTHING`,
			keyID, s.Vault.Seal("lti:"+keyID, x509.MarshalPKCS1PrivateKey(key)))
		return err
	})
}
