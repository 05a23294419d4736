package commands

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	units = strings.Fields("zero one two three four five six seven eight nine ten eleven twelve " +
		"thirteen fourteen fifteen sixteen seventeen eighteen nineteen")
	tens = strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety")

	wordPattern = regexp.MustCompile(`:00\b|[0-9]+|[\pL\pM]+(?:'\pL+)*`)
	humpPattern = regexp.MustCompile(`(\p{Ll})(\p{Lu})`)
	keyPattern  = regexp.MustCompile(`^[A-Za-z_][\w.-]*=`)
)

// Words returns text as the lower-case words that are said for it, with numbers
// below 100 spelt out. Typed and spoken commands are compared in this form.
func Words(text string) []string {
	var words []string
	for _, word := range wordPattern.FindAllString(strings.ToLower(strings.ReplaceAll(text, "’", "'")), -1) {
		n, err := strconv.Atoi(word)
		switch {
		case word == ":00":
			words = append(words, "o'clock")
		case err != nil || n >= 100:
			words = append(words, word)
		case n < 20:
			words = append(words, units[n])
		case n%10 == 0:
			words = append(words, tens[n/10-2])
		default:
			words = append(words, tens[n/10-2], units[n%10])
		}
	}
	return words
}

// nameWords spells an identifier: email_tutor, get-sum, listNotes.
func nameWords(name string) []string { return Words(humpPattern.ReplaceAllString(name, "$1 $2")) }

// field is a piece of input between spaces. A quoted string or a JSON value is
// one field, whatever it holds.
type field struct {
	raw   string
	words []string
	key   string // of key=value
	value string // without key and quotes
	exact bool   // quoted or JSON: a value, never part of a command's wording
}

func (f field) is(words ...string) bool {
	return !f.exact && f.key == "" && len(f.words) == 1 && slices.Contains(words, f.words[0])
}

// split returns up to limit fields, and whether that was all of the text.
func split(text string, limit int) (fields []field, whole bool) {
	for {
		if text = strings.TrimSpace(text); text == "" || len(fields) == limit {
			return fields, text == ""
		}
		key := keyPattern.FindString(text)
		f := field{key: strings.TrimSuffix(key, "=")}
		rest := text[len(key):]
		if value, after, ok := cutExact(rest); ok {
			f.value, f.exact, rest = value, true, strings.TrimLeft(after, punctuation)
		} else {
			end := strings.IndexFunc(rest+" ", unicode.IsSpace)
			f.value, rest = strings.TrimRight(rest[:end], punctuation), rest[end:]
		}
		f.raw = text[:len(text)-len(rest)]
		f.words = Words(f.raw)
		fields, text = append(fields, f), rest
	}
}

// punctuation may trail a value without being part of it.
const punctuation = ".,;!?"

var closingQuotes = map[rune]string{'"': `"`, '\'': `'`, '“': `”`, '‘': `’`}

// cutExact takes a quoted string, a JSON object or a JSON array off the front of text.
func cutExact(text string) (value, rest string, ok bool) {
	first, size := utf8.DecodeRuneInString(text)
	var raw json.RawMessage
	if strings.ContainsRune(`"{[`, first) && json.NewDecoder(strings.NewReader(text)).Decode(&raw) == nil {
		if json.Unmarshal(raw, &value) != nil {
			value = string(raw)
		}
		return value, text[len(raw):], true
	}
	if closing, quoted := closingQuotes[first]; quoted {
		value, rest, ok = strings.Cut(text[size:], closing)
		next, _ := utf8.DecodeRuneInString(rest)
		return value, rest, ok && !unicode.IsLetter(next) // not an apostrophe
	}
	return "", "", false
}

// after returns the fields that follow words, if the fields start with them.
func after(fields []field, words []string) (rest []field, ok bool) {
	for len(words) > 0 {
		if len(fields) == 0 || fields[0].exact {
			return nil, false
		}
		n := len(fields[0].words)
		if n > len(words) || !slices.Equal(fields[0].words, words[:n]) {
			return nil, false
		}
		fields, words = fields[1:], words[n:]
	}
	return fields, true
}

// wordless reports whether nothing but punctuation is left.
func wordless(fields []field) bool {
	return !slices.ContainsFunc(fields, func(f field) bool { return f.exact || len(f.words) > 0 })
}
