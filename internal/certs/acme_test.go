package certs

import (
	"errors"
	"testing"

	"golang.org/x/crypto/acme/autocert"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
)

func TestACertificateUnderALostKeyIsOrderedAgain(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	with := func(use func(autocert.Cache)) {
		db := must(store.Open(ctx, dir))
		defer db.Close()
		use(FromACME(config.ACME{}, db, must(vault.Open(ctx, db, must(auth.LoadKey("", dir))))).Cache)
	}
	with(func(c autocert.Cache) {
		must(0, c.Put(ctx, "sayso.example", []byte("certificate")))
		must(c.Get(ctx, "sayso.example"))
	})
	must(0, auth.ReplaceKey(dir, auth.NewKey()))
	must(0, vault.AbandonKey(ctx, dir, dir, ""))
	with(func(c autocert.Cache) {
		if _, err := c.Get(ctx, "sayso.example"); !errors.Is(err, autocert.ErrCacheMiss) {
			t.Errorf("got %v, want a miss", err)
		}
	})
}
