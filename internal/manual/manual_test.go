package manual

import (
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/sayso-voice/sayso/docs"
)

func TestQuestionsFindTheirSections(t *testing.T) {
	m, err := New(docs.Pages)
	if err != nil {
		t.Fatal(err)
	}
	for question, want := range map[string]string{
		"How do I reset a forgotten password?":    "accounts#a-forgotten-password",
		"connecting Cursor to Sayso":              "mcp#",
		"tools_per_connector":                     "configuration#limits",
		"set up Canvas":                           "lti",
		"exporting the audit log as CSV":          "audit",
		"verify a signed identity in Python":      "identity",
		"ElevenLabs agent":                        "providers/elevenlabs",
		"when is a reminder spoken for the card?": "approvals",
		"rotating the master key":                 "credentials#",
	} {
		var found []string
		for _, s := range m.Search(question, 3) {
			found = append(found, s.Address)
			if text, err := m.Read(s.Address); err != nil || len(s.Text) > 2000 || !strings.Contains(text, strings.Trim(s.Text, "[…]\n")) {
				t.Errorf("the excerpt of %s has %d bytes, or is not in the section: %v", s.Address, len(s.Text), err)
			}
		}
		t.Log(question, found)
		if !slices.ContainsFunc(found, func(address string) bool { return strings.HasPrefix(address, want) }) {
			t.Errorf("%q finds %q, want %s", question, found, want)
		}
	}
	if found := m.Search("the of \x00 zzyzx", 3); len(found) > 0 {
		t.Errorf("nonsense finds %v", found)
	}
}

func TestRead(t *testing.T) {
	const first = "## First, `step`\n```sh\n# no heading\n```\n### Inner\nDeep."
	m, _ := New(fstest.MapFS{"a/guide.md": {Data: []byte("# Guide\nOpening.\n" + first + "\n## Inner\nAgain.\n")}, "b.md": {Data: []byte("# B\n")}})
	for address, want := range map[string]string{
		"a/guide#first-step":                     first,
		"\uFEFF docs/A/Guide.md#First, step\r\n": first,
		"../a/guide.md#inner-1":                  "## Inner\nAgain.",
		"a/guide#guide":                          "# Guide\nOpening.\n" + first + "\n## Inner\nAgain.",
		"b":                                      "# B",
		"b#no-heading":                           "the page has no such section. Its sections are:\n- b: B",
		"/etc/passwd":                            "the manual has no such page. Its pages are:\n- a/guide: Guide\n- b: B",
	} {
		got, err := m.Read(address)
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q reads %q, want %q", address, got, want)
		}
	}
}
