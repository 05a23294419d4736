package credentials

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

const namePattern = `[A-Za-z0-9][A-Za-z0-9_.-]{0,63}`

var (
	validName = regexp.MustCompile(`^` + namePattern + `$`)
	// placeholder also matches the start of a mistyped one, with no name, which would otherwise be sent as it is.
	placeholder = regexp.MustCompile(`\$\{credential:(` + namePattern + `)\}|\$\{\s*(?i:credential)`)

	errPlaceholder = errors.New("a credential is written ${credential:name}, and its name has letters, digits, '.', '_' and '-'")
)

// Expand replaces each ${credential:name} in template. What it puts in is not read again.
func Expand(template string, value func(name string) string) (string, error) {
	var expanded strings.Builder
	var done int
	for _, match := range placeholder.FindAllStringSubmatchIndex(template, -1) {
		if match[2] < 0 {
			return "", errPlaceholder
		}
		expanded.WriteString(template[done:match[0]])
		expanded.WriteString(value(template[match[2]:match[3]]))
		done = match[1]
	}
	return expanded.String() + template[done:], nil
}

// Check refuses a header value with a mistyped placeholder.
func Check(template string) error {
	_, err := Expand(template, func(string) string { return "" })
	return err
}

// References returns the sorted names of the credentials that headers use.
func References(headers map[string]string) []string {
	var names []string
	for _, template := range headers {
		_, _ = Expand(template, func(name string) string {
			names = append(names, name)
			return ""
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}
