package store

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzEscape(f *testing.F) {
	f.Add("zero \x00, half \xe4\xbd and " + marker + "41")
	f.Fuzz(func(t *testing.T, text string) {
		stored := escape(text)
		if !utf8.ValidString(stored) || strings.Contains(stored, "\x00") || unescape(stored) != text {
			t.Errorf("%q is stored as %q, and read as %q", text, stored, unescape(stored))
		}
		unescape(text) // a backup can hold anything
	})
}
