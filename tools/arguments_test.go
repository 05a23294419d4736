package tools

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func nested(levels int) string {
	return strings.Repeat(`{"a":`, levels-1) + "{}" + strings.Repeat("}", levels-1)
}

func TestCleanArguments(t *testing.T) {
	for raw, want := range map[string]string{
		"":                                 `{}`,
		"null":                             `{}`,
		" {\"b\": 1.50,\n\"a\": \"<é>\"} ": `{"b":1.50,"a":"<é>"}`, //nolint:gocritic // the white space is what is tested
		`{"a":{"k":1},"b":{"k":2}}`:        `{"a":{"k":1},"b":{"k":2}}`,
		strings.Repeat(" ", 998) + "{}":    `{}`,
		nested(64):                         nested(64),
	} {
		if got, err := cleanArguments([]byte(raw), 1000, 64); string(got) != want {
			t.Errorf("%q gave %s (%v), want %s", raw, got, err, want)
		}
	}
	for raw, want := range map[string]string{
		`{"a":`:                     "not valid JSON",
		`{} {}`:                     "not valid JSON",
		`"{}"`:                      "JSON object",
		"{\"a\":\"\xff\"}":          "UTF-8",
		`{"to":1,"t\u006f":2}`:      `repeat the key "to"`,
		`{"all":[{"k":1,"k":2}]}`:   `repeat the key "k"`,
		`{"n":1e999999999}`:         "too large",
		nested(65):                  "limit of 64 levels",
		strings.Repeat(" ", 1000+1): "limit of 1000 bytes",
	} {
		if _, err := cleanArguments([]byte(raw), 1000, 64); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", raw, err, want)
		}
	}
}

func FuzzCleanArguments(f *testing.F) {
	f.Add([]byte(`{"a": [1e3, {"b": null}], "c": "\ud800"}`))
	f.Fuzz(func(t *testing.T, raw []byte) {
		clean, err := cleanArguments(raw, 1000, 8)
		if err != nil {
			return
		}
		if again, _ := cleanArguments(clean, 1000, 8); !json.Valid(clean) || clean[0] != '{' || !bytes.Equal(again, clean) {
			t.Errorf("%q became %q, and then %q", raw, clean, again)
		}
	})
}

func TestSchemaCannotReadFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret.json")
	if err := os.WriteFile(path, []byte(`{"const":"hunter2"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	tool := newTool(nil, &Connector{}, Definition{Schema: []byte(`{"$ref":"file://` + path + `"}`)})
	if err := tool.validate([]byte(`{}`)); err != nil {
		t.Errorf("the file was read: %v", err)
	}
}

func TestModelNamesAreLegalDistinctAndIndependentOfOrder(t *testing.T) {
	var all []*tool
	for _, pair := range [][2]string{
		{"records", "get_grades"}, {"a", "get-sum"}, {"a", "get.sum"}, {"a__b", "c"}, {"a", "b__c"}, {"1st", "x"}, {"école", "日本"}, {"école", "中国"},
		{strings.Repeat("c", 40) + "1", strings.Repeat("t", 60)}, {strings.Repeat("c", 40) + "2", strings.Repeat("t", 60)},
	} {
		all = append(all, newTool(nil, &Connector{Name: pair[0]}, Definition{Name: pair[1]}))
	}
	names := modelNames(all)
	legal := regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_]{0,63}$`)
	for i, name := range names {
		if !legal.MatchString(name) || slices.Index(names, name) != i {
			t.Errorf("%q is illegal or shared", name)
		}
	}
	slices.Reverse(all)
	reversed := modelNames(all)
	if slices.Reverse(reversed); !slices.Equal(reversed, names) || names[0] != "records__get_grades" {
		t.Errorf("the names are %q, and in reverse order %q", names, reversed)
	}
}

func TestShortenKeepsCharactersWhole(t *testing.T) {
	text := strings.Repeat("€", 100)
	for limit := 50; limit < len(text); limit++ {
		if got := Shorten(text, limit); len(got) > limit || !utf8.ValidString(got) || !strings.HasSuffix(got, "has 300 bytes.]") {
			t.Fatalf("at %d: %q", limit, got)
		}
	}
	if got := Shorten(text, len(text)); got != text {
		t.Errorf("a text at the limit became %q", got)
	}
}
