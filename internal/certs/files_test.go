package certs

import (
	"log/slog"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/sayso-voice/sayso/internal/testkit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRenewedFilesAreServedOnceBothAreThere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		certificate, key := testkit.Certificate(t)
		settings := must(FromFiles(certificate, key, slog.New(slog.DiscardHandler)))
		old := must(settings.GetCertificate(nil)).Leaf
		newCertificate, newKey := testkit.Certificate(t)
		for _, step := range []struct {
			from, to string
			stillOld bool
		}{{newCertificate, certificate, true}, {newKey, key, false}} {
			must(0, os.Rename(step.from, step.to))
			time.Sleep(rereadAfter)
			if got := must(settings.GetCertificate(nil)).Leaf.Equal(old); got != step.stillOld {
				t.Errorf("after %s was replaced, the old certificate is served: %v", step.to, got)
			}
		}
	})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	certificate, key := testkit.Certificate(t)
	want := must(Read(certificate, key)).Leaf
	both := string(must(os.ReadFile(certificate))) + string(must(os.ReadFile(key)))
	for name, text := range map[string]string{
		"in one file": both,
		"on Windows":  "\ufeff" + strings.ReplaceAll(both, "\n", "\r\n"),
		"in UTF-16":   must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(both)),
		"indented":    "  " + strings.ReplaceAll(both, "\n", " \n  "),
	} {
		must(0, os.WriteFile(certificate, []byte(text), 0o600))
		if got, err := Read(certificate, certificate); err != nil || !got.Leaf.Equal(want) {
			t.Errorf("%s: %v", name, err)
		}
	}
	_, otherKey := testkit.Certificate(t)
	if _, err := Read(certificate, otherKey); err == nil || !strings.Contains(err.Error(), "does not match") {
		t.Errorf("with another key: %v", err)
	}
}
