package approval

import (
	"slices"
	"time"
)

// ReminderInterval is the time from a card to each of its spoken reminders.
const ReminderInterval = 20 * time.Second

// Reminders times the one stream of reminders of a call, however many cards are
// open. It follows the oldest. The zero value is ready; it is for one goroutine.
type Reminders struct {
	open []Approval // oldest first
	last time.Time
}

// Track takes the latest form of a card, and reports whether that opened or ended it.
func (r *Reminders) Track(a Approval) (opened, ended bool) {
	i := slices.IndexFunc(r.open, func(open Approval) bool { return open.ID == a.ID })
	switch {
	case a.State == Pending && i < 0:
		r.open = append(r.open, a)
		return true, false
	case a.State == Pending:
		r.open[i] = a
	case i >= 0:
		r.open = slices.Delete(r.open, i, i+1)
		return false, true
	}
	return false, false
}

// Open reports whether any card is pending.
func (r *Reminders) Open() bool { return len(r.open) > 0 }

// Next is when the next reminder is due, or the zero time.
func (r *Reminders) Next() time.Time {
	if !r.Open() {
		return time.Time{}
	}
	// When the oldest card ends, the next one's beat may fall just after the last
	// reminder. That beat is skipped.
	earliest := r.last.Add(ReminderInterval / 2)
	next := r.open[0].CreatedAt.Add(ReminderInterval)
	for next.Before(earliest) {
		next = next.Add(ReminderInterval)
	}
	return next
}

// Due returns the card to remind the learner of, if it is time to.
func (r *Reminders) Due(now time.Time) (Approval, bool) {
	if !r.Open() || now.Before(r.Next()) {
		return Approval{}, false
	}
	r.last = now
	return r.open[0], true
}
