package cascade

import (
	"slices"
	"strings"
	"testing"
)

func clausesOf(pieces ...string) (clauses []string) {
	var sp splitter
	send := func(clause string) { clauses = append(clauses, clause) }
	for _, piece := range pieces {
		sp.write(piece, send)
	}
	sp.flush(send)
	return clauses
}

func TestClauses(t *testing.T) {
	for text, want := range map[string]string{
		"Yes, it is, I think. Why? Go":                   "Yes,| it is, I think.| Why?| Go",
		"Dr. J. Lee paid 1,200.50 at 3:30, e.g. now.":    "Dr. J. Lee paid 1,200.50 at 3:30,| e.g. now.",
		"## Plan\n\n- **Read** it\n* _Write_ `x`\n---\n": "Plan.| Read it.| Write x.",
		"1. First\n2. Second":                            "1. First.| 2. Second",
		"**Note:** it is **due. Soon**!":                 "Note:| it is due.| Soon!",
		"See [part 1. Intro](https://a.b/c_d) now.":      "See part 1. Intro now.",
		"2 * 3 and 2*3 and (a)*(b) in snake_case is -1":  "2 * 3 and 2*3 and (a)*(b) in snake_case is -1",
		"```go\nx := 1\n```\n> ~~quoted~~":               "x := 1.| quoted",
		"| Day | Time |\n|---|---|\n| Mon | 9 |":         "Day, Time.| Mon, 9",
		"你好。再见！":                                         "你好。| 再见！",
		"... ** !":                                       "",
	} {
		if got := strings.Join(clausesOf(strings.Split(text, "")...), "|"); got != want {
			t.Errorf("%q:\n got %q\nwant %q", text, got, want)
		}
	}
}

func FuzzClauses(f *testing.F) {
	f.Add("Hi, **you**. [a](b)\n- c", uint(3))
	f.Add("["+strings.Repeat("x", 2000), uint(0))
	f.Fuzz(func(t *testing.T, text string, at uint) {
		runes := []rune(text)
		at %= uint(len(runes) + 1)
		clauses := clausesOf(string(runes))
		if !slices.Equal(clauses, clausesOf(string(runes[:at]), string(runes[at:]))) {
			t.Error("the clauses depend on how the text arrives")
		}
		for i, clause := range clauses {
			if !strings.ContainsFunc(clause, isWordRune) || len(clause) > 2*longestClause+8 || strings.HasPrefix(clause, " ") != (i > 0) {
				t.Errorf("clause %d is %q", i, clause)
			}
		}
	})
}
