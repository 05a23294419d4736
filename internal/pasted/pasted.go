// Package pasted tidies text that people copy into forms and files.
package pasted

import (
	"strings"
	"unicode"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode returns a file's text without its byte order mark, and as UTF-8 if that mark says UTF-16.
func Decode(file []byte) string {
	text, _, _ := transform.Bytes(encodings.BOMOverride(transform.Nop), file) // what cannot be decoded becomes U+FFFD
	return string(text)
}

// Invisible reports whether r is a space, a line end or a formatting mark.
func Invisible(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) }

// Trim removes what pasting leaves around a value.
func Trim(text string) string { return strings.TrimFunc(text, Invisible) }

// List returns the trimmed values between commas and line ends, without the empty ones.
func List(text string) (values []string) {
	for value := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if value = Trim(value); value != "" {
			values = append(values, value)
		}
	}
	return values
}
