package store

import (
	"encoding/hex"
	"strings"
	"unicode/utf8"
)

// PostgreSQL's text holds neither NUL nor invalid UTF-8, and users, models and tools
// send both. Each such byte is stored as marker and two hex digits, and so are the
// bytes of marker itself. So nothing is lost, and no two texts become the same.
const marker = "\uFDD0" // a noncharacter, which Unicode reserves for such use

func plain(text string) bool {
	return utf8.ValidString(text) && !strings.Contains(text, "\x00") && !strings.Contains(text, marker)
}

func escape(text string) string {
	if plain(text) {
		return text
	}
	escaped := make([]byte, 0, len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == 0 || r == utf8.RuneError && size == 1 || text[:size] == marker {
			size = 1 // the rest of a marker is invalid without this byte
			escaped = hex.AppendEncode(append(escaped, marker...), []byte{text[0]})
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return string(escaped)
}

// unescape drops an escape that SQL has cut short.
func unescape(stored string) string {
	head, rest, found := strings.Cut(stored, marker)
	if !found {
		return stored
	}
	text := []byte(head)
	for part := range strings.SplitSeq(rest, marker) {
		if len(part) >= 2 {
			text, _ = hex.AppendDecode(text, []byte(part[:2]))
			text = append(text, part[2:]...)
		}
	}
	return string(text)
}
