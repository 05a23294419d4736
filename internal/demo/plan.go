package demo

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	mostRecords = 1000
	mostSpoken  = 5
	usualTime   = "four"
	lastHour    = 23 // when coursework is due
)

// hours are the spoken times of sessions, from firstHour on.
var hours = []string{"nine", "ten", "eleven", "noon", "one", "two", "three", "four", "five"}

const firstHour = 9

// plan is the planner's records. Its methods are the tools, and their answers
// and errors are sentences to be read aloud.
type plan struct {
	Notes     []entry `json:"notes"`
	Deadlines []entry `json:"deadlines"` // soonest first, like Sessions
	Sessions  []entry `json:"sessions"`
	Outbox    []entry `json:"outbox"`
}

type entry struct {
	At      time.Time `json:"at"`
	Topic   string    `json:"topic,omitempty"`
	Message string    `json:"message,omitempty"`
}

// samplePlan gives a new planner something to say.
func samplePlan(now time.Time) plan {
	in := func(days int) time.Time { return next(now, now.AddDate(0, 0, days).Weekday().String(), lastHour) }
	return plan{Deadlines: []entry{{At: in(2), Topic: "the fractions worksheet"}, {At: in(5), Topic: "the history essay"}}}
}

// current returns a copy without the deadlines and sessions that have passed.
func (p *plan) current(now time.Time) plan {
	coming := func(entries []entry) []entry {
		return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.At.Before(now) })
	}
	return plan{Notes: p.Notes, Deadlines: coming(p.Deadlines), Sessions: coming(p.Sessions), Outbox: p.Outbox}
}

func (p *plan) due(arguments) (string, error) {
	return recite(p.Deadlines, "deadline", func(e entry) string { return e.Topic + " on " + e.day() }), nil
}

func (p *plan) addDeadline(args arguments) (string, error) {
	p.Deadlines = insert(p.Deadlines, entry{At: next(time.Now(), args.Day, lastHour), Topic: args.Topic})
	return fmt.Sprintf("Added a deadline for %s on %s.", args.Topic, args.Day), nil
}

func (p *plan) listNotes(arguments) (string, error) {
	return recite(p.Notes, "note", func(e entry) string { return e.Topic }), nil
}

func (p *plan) takeNote(args arguments) (string, error) {
	p.Notes = append([]entry{{At: time.Now(), Topic: args.Topic}}, p.Notes...)
	return fmt.Sprintf("Saved a note about %s.", args.Topic), nil
}

func (p *plan) deleteNotes(arguments) (string, error) {
	deleted := count(len(p.Notes), "note")
	p.Notes = nil
	return fmt.Sprintf("Deleted %s.", deleted), nil
}

func (p *plan) listBookings(arguments) (string, error) {
	return recite(p.Sessions, "session", entry.slot), nil
}

func (p *plan) book(args arguments) (string, error) {
	session := entry{At: next(time.Now(), args.Day, firstHour+slices.Index(hours, cmp.Or(args.Time, usualTime)))}
	if slices.ContainsFunc(p.Sessions, func(e entry) bool { return e.At.Equal(session.At) }) {
		return fmt.Sprintf("You already have a session on %s.", session.slot()), nil
	}
	p.Sessions = insert(p.Sessions, session)
	return fmt.Sprintf("Booked a session on %s.", session.slot()), nil
}

func (p *plan) cancel(args arguments) (string, error) {
	before := len(p.Sessions)
	p.Sessions = slices.DeleteFunc(p.Sessions, func(e entry) bool { return e.day() == args.Day })
	if len(p.Sessions) == before {
		return "", errors.New("You have no session on " + args.Day + ".")
	}
	return fmt.Sprintf("Cancelled %s on %s.", count(before-len(p.Sessions), "session"), args.Day), nil
}

func (p *plan) email(args arguments) (string, error) {
	p.Outbox = append(p.Outbox, entry{At: time.Now(), Topic: args.Topic, Message: args.Message})
	return fmt.Sprintf("Your email about %s is in the outbox. This is a demo, so no mail is sent.", args.Topic), nil
}

func (e entry) day() string { return e.At.Weekday().String() }

func (e entry) slot() string {
	if i := e.At.Hour() - firstHour; i >= 0 && i < len(hours) {
		return e.day() + " at " + hours[i]
	}
	return e.day()
}

// next is the first time after now that falls on this weekday and hour.
func next(now time.Time, day string, hour int) time.Time {
	at := time.Date(now.Year(), now.Month(), now.Day(), hour, 0, 0, 0, now.Location())
	for range 7 {
		if at.After(now) && at.Weekday().String() == day {
			break
		}
		at = at.AddDate(0, 0, 1)
	}
	return at
}

func insert(entries []entry, e entry) []entry {
	i, _ := slices.BinarySearchFunc(entries, e, func(a, b entry) int { return a.At.Compare(b.At) })
	return slices.Insert(entries, i, e)
}

// recite says how many entries there are, and reads out the first few.
func recite(entries []entry, noun string, say func(entry) string) string {
	var items []string
	for _, e := range entries[:min(len(entries), mostSpoken)] {
		items = append(items, say(e))
	}
	if more := len(entries) - mostSpoken; more > 0 {
		items = append(items, fmt.Sprintf("%d more", more))
	}
	if n := len(items); n > 1 {
		items[n-1] = "and " + items[n-1]
	}
	return strings.TrimSuffix("You have "+count(len(entries), noun)+": "+strings.Join(items, ", "), ": ") + "."
}

func count(n int, noun string) string {
	switch n {
	case 0:
		return "no " + noun + "s"
	case 1:
		return "one " + noun
	default:
		return fmt.Sprintf("%d %ss", n, noun)
	}
}
