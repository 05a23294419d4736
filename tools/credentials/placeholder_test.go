package credentials

import (
	"slices"
	"strings"
	"testing"
)

func TestExpand(t *testing.T) {
	for template, want := range map[string]string{
		"Bearer ${credential:a.B-1_}":     "Bearer <a.B-1_>",
		"${credential:a}:${credential:b}": "<a>:<b>",
		"$${credential:a}}":               "$<a>}",
		"pa$$ ${other} {credential:a}":    "pa$$ ${other} {credential:a}",
	} {
		if got, err := Expand(template, func(name string) string { return "<" + name + ">" }); got != want || err != nil {
			t.Errorf("%q gives %q, %v", template, got, err)
		}
	}
	for _, mistyped := range []string{"${credential:}", "${credential:a", "${credential: a}", "${ credential:a}", "${Credential:a}", "${credentials:a}",
		"${credential:${credential:a}}", "${credential:" + strings.Repeat("a", 65) + "}"} {
		if Check(mistyped) == nil {
			t.Errorf("%q was accepted", mistyped)
		}
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("Bearer ${credential:a} ${credential:b.c}")
	f.Add("${${credential:a}credential:a} ${credential:")
	f.Fuzz(func(t *testing.T, template string) {
		var names []string
		// A value that looks like a placeholder must be left alone, so this changes nothing.
		same, err := Expand(template, func(name string) string {
			names = append(names, name)
			return "${credential:" + name + "}"
		})
		if err != nil {
			return
		}
		if same != template || len(names) != strings.Count(template, "${credential") {
			t.Fatalf("%q gives %q and the names %q", template, same, names)
		}
		references := References(map[string]string{"A": template})
		for _, name := range names {
			if !validName.MatchString(name) || !slices.Contains(references, name) {
				t.Fatalf("%q is invalid, or not among %q", name, references)
			}
		}
	})
}
