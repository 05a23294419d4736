package connector

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"unicode/utf16"
)

func inJSON(text string) string {
	quoted, _ := json.Marshal(text)
	return string(quoted[1 : len(quoted)-1])
}

func knowing(secret string) *secrets {
	s := &secrets{}
	s.learn([]string{secret})
	return s
}

func TestEscapedSecretsAreFound(t *testing.T) {
	const secret = `k3y/+<"é😀\%41 ?~>`
	escapes := map[string]func(string) string{
		"plain":             func(s string) string { return s },
		"JSON":              inJSON,
		"JSON with slashes": func(s string) string { return strings.ReplaceAll(inJSON(s), "/", `\/`) },
		"JSON in ASCII": func(s string) (escaped string) {
			for _, unit := range utf16.Encode([]rune(s)) {
				escaped += fmt.Sprintf(`\u%04X`, unit)
			}
			return escaped
		},
		"path":       url.PathEscape,
		"query":      url.QueryEscape,
		"every byte": func(s string) string { return strings.ReplaceAll(fmt.Sprintf(" % x", s), " ", "%") },
	}
	for innerName, inner := range escapes {
		for outerName, outer := range escapes {
			for _, form := range []string{secret, base64.StdEncoding.EncodeToString([]byte(secret))} {
				if got := knowing(secret).scrub(`a\"%20(` + outer(inner(form)) + `)\`); got != `a\"%20([secret])\` {
					t.Errorf("%s in %s: %s", innerName, outerName, got)
				}
			}
		}
	}
	for _, alphabet := range []*base64.Encoding{base64.StdEncoding, base64.RawURLEncoding} {
		for _, before := range []string{"", "a", "ab", "user:"} {
			for _, form := range []string{secret, inJSON(secret)} {
				got := knowing(secret).scrub(alphabet.EncodeToString([]byte(before + form + "!")))
				if left := len(got) - len("[secret]"); !strings.Contains(got, "[secret]") || left > len(before)*4/3+6 {
					t.Errorf("in base64 after %q: %s", before, got)
				}
			}
		}
	}
}

func FuzzScrub(f *testing.F) {
	f.Add(`\ud83d\u00 %4`, `\\%%\`)
	f.Fuzz(func(t *testing.T, before, after string) {
		const secret = `k3y/"<Zq9`
		got := knowing(secret).scrub(before + " " + inJSON(secret) + " " + url.QueryEscape(secret) + after)
		if strings.Count(got, "Zq9") > strings.Count(before+" "+after, "Zq9") {
			t.Fatal(got)
		}
	})
}
