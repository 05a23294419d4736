package realtime

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
)

// A secret cannot be known for certain, so one is looked for only where it is
// likely: in a request to connect a server, and while a secure prompt is open.

var errTypedSecret = fault.New(fault.Invalid, "the message seems to hold a token or password, so it was neither sent nor stored; "+
	"leave that out, and enter it in the secure prompt when one asks for it")

var (
	webAddress   = regexp.MustCompile(`(?i)https?://[^\s?#]*`) // up to its query
	toConnect    = regexp.MustCompile(`(?i)conn?[eé]ct|verbind|\bmcp\b`)
	withPassword = regexp.MustCompile(`(?i)https?://[^\s/@]*:[^\s/@]+@`)
	// In each of these, the group is what may be a secret.
	labelled = regexp.MustCompile(`(?i)(?:bearer|token|key|secret|password)(?: is)?[\s"'\x60“‘:=]+([\w.~+/-]*\d[\w.~+/-]*|[\w.~+/-]{24,})`)
	unbroken = regexp.MustCompile(`([[:alnum:]]{16,})`)
	alone    = regexp.MustCompile(`^([\w.~+/=-]+)$`)
)

func connectsWithSecret(text string) bool {
	return webAddress.MatchString(text) && toConnect.MatchString(text) && holdsSecret(text, labelled, unbroken)
}

// missesSecurePrompt reports whether text belongs in a secure prompt that is open.
func (c *conversation) missesSecurePrompt(text string) bool {
	prompting := func(t *toolCall) bool { return t.questionOpen() && t.entry.question.Kind == approval.KindSecret }
	return slices.ContainsFunc(c.working, prompting) && holdsSecret(pasted.Trim(text), labelled, unbroken, alone)
}

func holdsSecret(text string, shapes ...*regexp.Regexp) bool {
	unlikeAWord := func(match []string) bool {
		return len(match[1]) >= 24 || len(match[1]) >= 8 && strings.ContainsAny(match[1], "0123456789")
	}
	rest := webAddress.ReplaceAllString(text, " ")
	return withPassword.MatchString(text) || slices.ContainsFunc(shapes, func(shape *regexp.Regexp) bool {
		return slices.ContainsFunc(shape.FindAllStringSubmatch(rest, -1), unlikeAWord)
	})
}
