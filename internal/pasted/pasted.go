// Package pasted tidies text that people copy into forms.
package pasted

import (
	"strings"
	"unicode"
)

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
