package realtime

import (
	"testing"
	"time"
)

func TestHeardText(t *testing.T) {
	const s = time.Second
	for _, test := range []struct {
		text         string
		marks        []mark
		heard, total time.Duration
		complete     bool
		want         string
	}{
		{"one two six ten", nil, 0, 4 * s, true, ""},
		{"one two six ten", nil, 2 * s, 4 * s, true, "one two"},
		{"one two six ten", nil, 4 * s, 4 * s, true, "one two six ten"},
		{"one two six ten", nil, 0, 0, true, ""},
		{"one two six ten", []mark{{3, 3 * s}}, 2 * s, 4 * s, true, ""},
		{"one two six ten", []mark{{3, s}, {11, 2 * s}}, 2 * s, 4 * s, true, "one two six"},
		{"one two six ten", []mark{{3, s}, {7, s / 2}}, 3 * s / 4, 4 * s, true, ""}, // marks out of order
		{"one two six ten", nil, s / 5, s / 5, false, "one"},                        // the text ran ahead of its sound
		{"今日は晴れです。", nil, 2 * s, 4 * s, true, "今日は晴"},
	} {
		if got := heardText(test.text, test.marks, test.heard, test.total, test.complete); got != test.want {
			t.Errorf("%+v gave %q", test, got)
		}
	}
}
