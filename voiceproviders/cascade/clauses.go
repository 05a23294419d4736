package cascade

import (
	"bytes"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Lengths in bytes.
const (
	longClause    = 120 // past this a comma will do, as it does for the first clause
	longestClause = 300 // past this any space will do; past twice this, anywhere
)

// splitter cuts streamed Markdown into plain clauses. The first is as short as
// can be, to start the sound; the rest are sentences, which voices phrase better.
type splitter struct {
	pending  []byte
	brackets int  // open in pending: a link is never split
	midLine  bool // pending does not start a line
	started  bool
}

func (sp *splitter) write(text string, send func(clause string)) {
	for _, r := range text {
		switch {
		case r == '\n':
			sp.cut(true, send)
			continue
		case r == '[':
			sp.brackets++
		case r == ']' && sp.brackets > 0:
			sp.brackets--
		case unicode.IsSpace(r) && sp.atPause():
			sp.cut(false, send)
		}
		sp.pending = utf8.AppendRune(sp.pending, r)
		if strings.ContainsRune("。！？", r) || len(sp.pending) > 2*longestClause {
			sp.cut(false, send)
		}
	}
}

func (sp *splitter) flush(send func(clause string)) { sp.cut(false, send) }

// unfinished matches a full stop that ends no sentence: a list number, an
// initial or a common abbreviation.
var unfinished = regexp.MustCompile(`(^\s*\d+|(^|[\s.(])(\pL|Mrs?|Ms|Dr|Prof|St|Sra?|vs))\.$`)

// atPause reports whether a space after the pending text is a place to cut.
func (sp *splitter) atPause() bool {
	if len(sp.pending) > longestClause {
		return true
	}
	last, _ := utf8.DecodeLastRune(bytes.TrimRight(sp.pending, `*_"')”’»`+"`"))
	switch {
	case sp.brackets > 0:
		return false
	case last == '.':
		return !unfinished.Match(sp.pending)
	case strings.ContainsRune(",;:،؛", last):
		return !sp.started || len(sp.pending) > longClause
	default:
		return strings.ContainsRune("!?…؟।", last)
	}
}

func (sp *splitter) cut(endOfLine bool, send func(clause string)) {
	clause := plain(string(sp.pending), !sp.midLine)
	sp.pending, sp.brackets, sp.midLine = sp.pending[:0], 0, !endOfLine
	if !strings.ContainsFunc(clause, isWordRune) {
		return
	}
	if last, _ := utf8.DecodeLastRuneInString(clause); endOfLine && isWordRune(last) {
		clause += "." // headings and list items need their pause
	}
	if sp.started {
		clause = " " + clause
	}
	sp.started = true
	send(clause)
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) }

var (
	lineMarks = regexp.MustCompile("^\\s*((```|~~~).*|(>\\s*|#{1,6}\\s+|[-*+]\\s+(\\[[ xX]\\]\\s+)?)*)")
	link      = regexp.MustCompile(`!?\[([^\]]*)\]\([^)]*\)`)
	// Emphasis hugs the edge of a word, which spares 2 * 3, 2*3 and snake_case.
	opening = regexp.MustCompile(`(^|[^\pL\pN*_)])[*_]+([^\s*_])`)
	closing = regexp.MustCompile(`([^\s*_])[*_]+($|[^\pL\pN*_(])`)
	marks   = strings.NewReplacer("`", "", "~~", "")
)

// plain takes the Markdown out of part of a line.
func plain(text string, startsLine bool) string {
	if startsLine {
		text = lineMarks.ReplaceAllString(text, "")
	}
	text = marks.Replace(link.ReplaceAllString(text, "$1"))
	text = closing.ReplaceAllString(opening.ReplaceAllString(text, "$1$2"), "$1$2")
	text = strings.Trim(strings.Join(strings.Fields(text), " "), "| ")
	return strings.ReplaceAll(text, " | ", ", ")
}
