package chat

import (
	"strings"
	"unicode"
)

// thinkFilter hides the <think> block with which an open model begins its text
// when the server does not parse reasoning out. Later tags are ordinary text.
type thinkFilter struct {
	state int
	held  string
}

const (
	undecided = iota
	thinking
	thoughtOver // the blank lines after the block
	speaking
)

// visible returns the part of the text so far that is now known to be for the user.
func (f *thinkFilter) visible(text string) string {
	const opening, closing = "<think>", "</think>"
	text, f.held = f.held+text, ""
	if f.state == undecided {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		switch {
		case strings.HasPrefix(text, opening):
			f.state = thinking
		case strings.HasPrefix(opening, text):
			f.held = text
			return ""
		default:
			f.state = speaking
		}
	}
	if f.state == thinking {
		_, after, closed := strings.Cut(text, closing)
		if !closed {
			f.held = text[max(0, len(text)-len(closing)):]
			return ""
		}
		text, f.state = after, thoughtOver
	}
	if f.state == thoughtOver {
		if text = strings.TrimLeftFunc(text, unicode.IsSpace); text != "" {
			f.state = speaking
		}
	}
	return text
}

// rest returns what was held in case it began a tag, once no more is coming.
func (f *thinkFilter) rest() (text string) {
	if f.state == undecided {
		text, f.held = f.held, ""
	}
	return text
}
