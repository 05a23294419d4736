package approval

import (
	"fmt"
	"testing"
	"time"
)

func TestReminders(t *testing.T) {
	type card struct{ opens, ends int } // in seconds
	for want, cards := range map[string][]card{
		"[20 40]":       {{0, 45}},
		"[20 40 60 80]": {{0, 90}},
		"[20 40 60]":    {{0, 65}, {0, 30}, {7, 52}},
		"[35 55]":       {{0, 18}, {15, 60}},
		"[20 42]":       {{0, 21}, {2, 47}}, // the second's beat at 22 would follow too closely
		"[20 45]":       {{0, 22}, {25, 50}},
		"[]":            {{0, 19}},
	} {
		var reminders Reminders
		var got []int
		for second := range 100 {
			now := time.Unix(int64(second), 0)
			for i, c := range cards {
				switch second {
				case c.opens:
					reminders.Track(Approval{ID: fmt.Sprint(i), State: Pending, CreatedAt: now})
				case c.ends:
					reminders.Track(Approval{ID: fmt.Sprint(i), State: Denied})
				}
			}
			if _, due := reminders.Due(now); due {
				got = append(got, second)
			}
		}
		if fmt.Sprint(got) != want {
			t.Errorf("%v: reminded at %v, want %s", cards, got, want)
		}
	}
}
