package workspaces

import (
	"errors"
	"regexp"
	"slices"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
)

var trim = pasted.Trim

func trimAll(texts ...*string) {
	for _, text := range texts {
		*text = trim(*text)
	}
}

// cleanList trims names, and drops blanks and repeats. It never returns nil.
func cleanList(names []string) []string {
	clean, seen := []string{}, map[string]bool{"": true}
	for _, name := range names {
		if name = trim(name); !seen[name] {
			clean, seen[name] = append(clean, name), true
		}
	}
	return clean
}

// mistakes gathers what is wrong with a form, so that all of it is shown at once.
type mistakes []error

func (m *mistakes) add(field, format string, args ...any) {
	*m = append(*m, fault.Field(field, format, args...))
}

func (m *mistakes) err() error { return errors.Join(*m...) }

var namePattern = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

func (m *mistakes) name(name string, taken bool) {
	if !namePattern.MatchString(name) {
		m.add("name", "a name is 1 to 64 letters, digits, - and _, and begins with a letter or digit")
	} else if taken {
		*m = append(*m, &fault.Error{Kind: fault.Conflict, Field: "name", Message: "this workspace already has one with this name"})
	}
}

// toolNames cleans a list of tools. An empty one can mean all, so blanks must not make one.
func (m *mistakes) toolNames(field string, names []string, limit int) []string {
	clean := cleanList(names)
	if len(clean) == 0 && len(names) > 0 {
		m.add(field, "a tool's name is blank")
	} else if len(clean) > limit {
		m.add(field, "a connector has at most %d tools", limit)
	}
	return clean
}

func allows(filter []string, name string) bool {
	return len(filter) == 0 || slices.Contains(filter, name)
}
