package remote

import (
	"cmp"
	"strings"
)

// speechCodes are the names that speech services have in place of BCP 47's.
var speechCodes = map[string]string{"nb": "no", "fil": "tl", "iw": "he", "in": "id"}

// Language reduces a BCP 47 tag to the code that speech services take: "es" for "es-MX".
func Language(tag string) string {
	base, _, _ := strings.Cut(strings.ToLower(tag), "-")
	return cmp.Or(speechCodes[base], base)
}
