package vault_test

import (
	"encoding/base64"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
)

// folder is a data folder with one sealed value.
type folder struct {
	*testing.T
	dir, sealed string
	key         []byte
}

func newFolder(t *testing.T) *folder {
	t.Parallel()
	f := &folder{T: t, dir: t.TempDir()}
	f.key = f.keyOnDisk()
	v, err := f.open(f.key)
	f.want(err, nil)
	f.sealed = v.Seal("row", []byte("plain"))
	return f
}

func (f *folder) want(got, want error) {
	f.Helper()
	if !errors.Is(got, want) {
		f.Fatalf("got %v, want %v", got, want)
	}
}

func (f *folder) refused(err error, words string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		f.Fatalf("got %v, want %q", err, words)
	}
}

func (f *folder) keyOnDisk() []byte {
	key, err := auth.LoadKey("", f.dir)
	f.want(err, nil)
	return key
}

func (f *folder) open(key []byte) (*vault.Vault, error) {
	db, err := store.Open(f.Context(), f.dir)
	f.want(err, nil)
	defer db.Close()
	return vault.Open(f.Context(), db, key)
}

// read starts as a server would, and unseals the value.
func (f *folder) read(key []byte) error {
	v, err := f.open(key)
	if err != nil {
		return err
	}
	plain, err := v.Unseal("row", f.sealed)
	if err == nil && string(plain) != "plain" {
		f.Fatalf("unsealed %q", plain)
	}
	return err
}

func TestAValueOpensOnlyWholeAndInItsPlace(t *testing.T) {
	f := newFolder(t)
	v, _ := f.open(f.key)
	for _, c := range [][2]string{{"other row", f.sealed}, {"row", f.sealed[4:]}, {"row", ""}, {"row", "?"}} {
		_, err := v.Unseal(c[0], c[1])
		f.want(err, vault.ErrUnreadable)
	}
	if v.Seal("row", []byte("plain")) == f.sealed {
		t.Fatal("equal values look equal when sealed")
	}
}

func TestRotatingTheFoldersKey(t *testing.T) {
	f := newFolder(t)
	before, _ := f.open(f.key)

	db, err := store.Open(t.Context(), f.dir)
	f.want(err, nil)
	f.refused(vault.RotateKey(t.Context(), f.dir, f.dir, "", ""), "another Sayso server")
	f.want(vault.Rotate(t.Context(), db, f.key, auth.NewKey()), nil) // and a crash before that key is written
	f.want(db.Close(), nil)
	f.want(f.read(f.keyOnDisk()), nil)

	f.want(vault.RotateKey(t.Context(), f.dir, f.dir, "", ""), nil)
	f.want(f.read(f.key), vault.ErrWrongKey)
	f.want(f.read(f.keyOnDisk()), nil)
	after, _ := f.open(f.keyOnDisk())
	_, err = before.Unseal("row", after.Seal("row", []byte("newer")))
	f.want(err, vault.ErrUnreadable)
	f.refused(vault.RotateKey(t.Context(), t.TempDir(), t.TempDir(), "", ""), "no database")
}

func TestRotatingAConfiguredKey(t *testing.T) {
	f := newFolder(t)
	next, spell := auth.NewKey(), base64.StdEncoding.EncodeToString
	f.refused(vault.RotateKey(t.Context(), f.dir, f.dir, spell(f.key), ""), "SAYSO_NEW_SECRET_KEY")
	f.refused(vault.RotateKey(t.Context(), f.dir, f.dir, spell(f.key), "short"), "32 bytes")
	f.refused(vault.RotateKey(t.Context(), f.dir, f.dir, spell(f.key), spell(f.key)), "the same")
	f.want(vault.RotateKey(t.Context(), f.dir, f.dir, spell(auth.NewKey()), spell(next)), vault.ErrWrongKey)

	f.want(vault.RotateKey(t.Context(), f.dir, f.dir, spell(f.key), spell(next)), nil)
	f.want(f.read(f.key), nil) // the configuration has yet to change
	f.want(f.read(next), nil)
	f.want(f.read(f.key), vault.ErrWrongKey)
}

func TestALostKey(t *testing.T) {
	f := newFolder(t)
	f.refused(vault.AbandonKey(t.Context(), f.dir, f.dir, ""), "not lost")
	f.want(os.Remove(filepath.Join(f.dir, "secret.key")), nil)
	f.want(vault.RotateKey(t.Context(), f.dir, f.dir, "", ""), vault.ErrWrongKey)
	f.want(f.read(f.keyOnDisk()), vault.ErrWrongKey)
	f.want(f.read(f.key), nil) // found again

	f.want(vault.AbandonKey(t.Context(), f.dir, f.dir, ""), nil)
	f.want(f.read(f.keyOnDisk()), vault.ErrUnreadable)
}
