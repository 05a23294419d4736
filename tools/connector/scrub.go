package connector

import (
	"cmp"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// nesting is how many layers of escaping are looked through, as with a URL in JSON in JSON.
const nesting = 3

// spellings returns the forms of a secret that undoing escapes would not find.
func spellings(secret string) []string {
	quoted, _ := json.Marshal(secret)
	forms := []string{secret, strings.ReplaceAll(secret, " ", "+")}
	for _, plain := range []string{secret, string(quoted[1 : len(quoted)-1])} {
		for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			forms = append(forms, alphabet.EncodeToString([]byte(plain)))
			// Inside a longer text it may start at any of three offsets, and its neighbours change both ends.
			for offset := range 3 {
				encoded := alphabet.EncodeToString(append(make([]byte, offset), plain...))
				forms = append(forms, encoded[(offset*8+5)/6:(offset+len(plain))*8/6])
			}
		}
	}
	slices.Sort(forms)
	return slices.Compact(forms)
}

type span struct{ from, to int }

// blot replaces each of needles in text, however it is escaped.
func blot(text string, needles []string) string {
	spans := find(text, needles, nesting)
	if spans == nil {
		return text
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	var clean strings.Builder
	var done int
	for _, s := range spans {
		if s.from >= done {
			clean.WriteString(text[done:s.from])
			clean.WriteString("[secret]")
		}
		done = max(done, s.to)
	}
	return clean.String() + text[done:]
}

func find(text string, needles []string, layers int) (spans []span) {
	for _, needle := range needles {
		for at := 0; ; {
			i := strings.Index(text[at:], needle)
			if i < 0 {
				break
			}
			at += i + len(needle)
			spans = append(spans, span{at - len(needle), at})
		}
	}
	if layers == 0 {
		return spans
	}
	for _, e := range []escape{{'\\', readBackslash}, {'%', readPercent}} {
		plain := e.undo(text, nil)
		if len(plain) == len(text) {
			continue
		}
		if inner := find(plain, needles, layers-1); inner != nil {
			origins := make([]int32, 0, len(plain)+1)
			e.undo(text, &origins)
			origins = append(origins, int32(len(text)))
			for _, s := range inner {
				spans = append(spans, span{int(origins[s.from]), int(origins[s.to])})
			}
		}
	}
	return spans
}

// escape is one way of escaping. read takes text that starts with mark, and
// returns what the sequence there stands for and its length, or 0.
type escape struct {
	mark byte
	read func(text string) (string, int)
}

// undo removes one layer. If origins is not nil, it gets the position in text of each byte of the result.
func (e escape) undo(text string, origins *[]int32) string {
	if strings.IndexByte(text, e.mark) < 0 {
		return text
	}
	var plain strings.Builder
	plain.Grow(len(text))
	keep := func(piece string, from, stride int) {
		plain.WriteString(piece)
		for i := 0; origins != nil && i < len(piece); i++ {
			*origins = append(*origins, int32(from+i*stride))
		}
	}
	done := 0
	for at := 0; ; {
		i := strings.IndexByte(text[at:], e.mark)
		if i < 0 {
			break
		}
		at += i
		meaning, length := e.read(text[at:])
		if length > 0 {
			keep(text[done:at], done, 1)
			keep(meaning, at, 0)
			done = at + length
		}
		at += max(length, 1)
	}
	keep(text[done:], done, 1)
	return plain.String()
}

func readPercent(text string) (string, int) {
	if b, err := hex.DecodeString(text[1:min(3, len(text))]); err == nil && len(b) == 1 {
		return string(b), 3
	}
	return "", 0
}

func readBackslash(text string) (string, int) {
	const unitLength = len(`\u0000`)
	unit := func(text string) (rune, bool) {
		if len(text) < unitLength || !strings.HasPrefix(text, `\u`) {
			return 0, false
		}
		b, err := hex.DecodeString(text[2:unitLength])
		if err != nil {
			return 0, false
		}
		return rune(b[0])<<8 | rune(b[1]), true
	}
	if first, ok := unit(text); ok {
		second, _ := unit(text[unitLength:])
		if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
			return string(pair), 2 * unitLength
		}
		return string(first), unitLength
	}
	if len(text) > 1 && strings.IndexByte(`\/"'`, text[1]) >= 0 {
		return text[1:2], 2
	}
	return "", 0
}
