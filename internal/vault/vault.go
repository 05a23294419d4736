// Package vault encrypts the secrets that the database holds. They are sealed
// with data keys, which the master key wraps, so that a new master key needs no
// list of the tables that hold secrets.
package vault

import (
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"slices"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	keySize     = 32
	ringContext = "keyring"
)

var (
	// ErrWrongKey means that the master key is not the one that the database knows.
	ErrWrongKey = errors.New("the secret key is not the one that this database's secrets were encrypted with, and nothing was changed: " +
		"restore secret_key or the data folder's secret.key, or see `sayso rotate-key --help` if it is lost")
	// ErrUnreadable means that a value was altered, moved, or sealed under a key that was lost.
	ErrUnreadable = errors.New("a stored secret cannot be decrypted; enter it again")
)

// Vault seals with its newest key, and unseals with any. It is safe for concurrent use.
type Vault struct {
	ring    []byte // the keys, newest first
	ciphers []cipher.AEAD
}

func newVault(ring []byte) *Vault {
	v := &Vault{ring: ring}
	for key := range slices.Chunk(ring, keySize) {
		block, _ := aes.NewCipher(key) // the size is right
		aead, _ := cipher.NewGCMWithRandomNonce(block)
		v.ciphers = append(v.ciphers, aead)
	}
	return v
}

// Seal encrypts plain. context, such as "site:"+id, binds it to its row and column.
func (v *Vault) Seal(context string, plain []byte) string {
	return base64.RawStdEncoding.EncodeToString(v.ciphers[0].Seal(nil, nil, plain, []byte(context))) //nolint:gosec // the cipher picks the nonce
}

// Unseal decrypts what Seal returned for the same context.
func (v *Vault) Unseal(context, sealed string) ([]byte, error) {
	if raw, err := base64.RawStdEncoding.DecodeString(sealed); err == nil {
		for _, aead := range v.ciphers {
			if plain, err := aead.Open(nil, nil, raw, []byte(context)); err == nil {
				return plain, nil
			}
		}
	}
	return nil, ErrUnreadable
}

// Open returns the database's vault, making it on first use. Opening it with the
// key given to Rotate completes the rotation: the old key stops working.
func Open(ctx context.Context, db *store.DB, masterKey []byte) (v *Vault, err error) {
	err = db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		var generation int64
		if v, generation, err = unwrap(ctx, tx, masterKey); errors.Is(err, store.ErrNotFound) {
			v = newVault(auth.NewKey())
			return wrap(ctx, tx, 1, masterKey, v.ring)
		} else if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `DELETE FROM keyrings WHERE generation < $1`, generation)
		return err
	})
	return v, err
}

// Rotate lets next open the vault. So does current, until Open is called with
// next, so a crash before next is safely kept loses nothing. What is sealed from
// then on uses a new data key, which current never wrapped.
func Rotate(ctx context.Context, db *store.DB, current, next []byte) error {
	return db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		v, generation, err := unwrap(ctx, tx, current)
		if errors.Is(err, store.ErrNotFound) {
			return nil // nothing was ever sealed
		} else if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM keyrings WHERE generation <> $1`, generation); err != nil {
			return err
		}
		return wrap(ctx, tx, generation+1, next, slices.Concat(auth.NewKey(), v.ring))
	})
}

func unwrap(ctx context.Context, q store.Querier, masterKey []byte) (*Vault, int64, error) {
	type row struct {
		generation int64
		wrapped    string
	}
	rows, err := store.All(ctx, q, func(r *row) []any { return []any{&r.generation, &r.wrapped} },
		`SELECT generation, wrapped FROM keyrings ORDER BY generation DESC`)
	if _, err := store.First(rows, err); err != nil {
		return nil, 0, err
	}
	for _, r := range rows {
		if ring, err := wrapper(masterKey).Unseal(ringContext, r.wrapped); err == nil {
			return newVault(ring), r.generation, nil
		}
	}
	return nil, 0, ErrWrongKey
}

func wrap(ctx context.Context, tx *store.Tx, generation int64, masterKey, ring []byte) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO keyrings (generation, wrapped) VALUES ($1, $2)`, generation, wrapper(masterKey).Seal(ringContext, ring))
	return err
}

func wrapper(masterKey []byte) *Vault {
	key, _ := hkdf.Key(sha256.New, masterKey, nil, "sayso vault", keySize) // fails only for a huge length
	return newVault(key)
}
