package demo

import "fmt"

// tool is one of the planner's tools.
type tool struct {
	name, description string
	free              bool     // runs without a card
	phrases           []string // what the offline assistant listens for
	schema            string
	run               func(*plan, arguments) (string, error)
}

// arguments are those of all the tools. Each schema says which of them it takes.
type arguments struct{ Topic, Day, Time, Message string }

// The offline assistant can hear only the values in enum and examples, so they are plain words.
const (
	topicProperty = `"topic":{"type":"string","description":"The subject, in a few words.","pattern":"\\S","maxLength":200,` +
		`"examples":["fractions","algebra","biology","chemistry","history","my essay","the exam"]}`
	dayProperty = `"day":{"type":"string","description":"A day of the coming week.",` +
		`"enum":["Monday","Tuesday","Wednesday","Thursday","Friday","Saturday","Sunday"]}`
	timeProperty = `"time":{"type":"string","description":"The hour, in the daytime. Leave it out for ` + usualTime + `.",` +
		`"enum":["nine","ten","eleven","noon","one","two","three","four","five"]}`
	messageProperty = `"message":{"type":"string","description":"The text of the email.","maxLength":2000}`
)

func plannerTools() []tool {
	object := func(properties, required string) string {
		return fmt.Sprintf(`{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`, properties, required)
	}
	return []tool{{
		name: "what_is_due", description: "List the coursework that is due, soonest first.", free: true,
		phrases: []string{"what is due"},
		schema:  object("", ""), run: (*plan).due,
	}, {
		name: "add_deadline", description: "Record that a piece of coursework is due on a day of the coming week.", free: true,
		phrases: []string{"add a deadline for {topic} on {day}"},
		schema:  object(topicProperty+","+dayProperty, `"topic","day"`), run: (*plan).addDeadline,
	}, {
		name: "list_notes", description: "Read out the learner's latest notes.", free: true,
		phrases: []string{"list my notes"},
		schema:  object("", ""), run: (*plan).listNotes,
	}, {
		name: "take_note", description: "Save a short note.", free: true,
		phrases: []string{"take a note about {topic}"},
		schema:  object(topicProperty, `"topic"`), run: (*plan).takeNote,
	}, {
		name: "list_bookings", description: "List the study sessions that are booked.", free: true,
		phrases: []string{"list my bookings"},
		schema:  object("", ""), run: (*plan).listBookings,
	}, {
		name: "book_session", description: "Book a study session with the tutor.",
		phrases: []string{"book a session on {day}", "book a session on {day} at {time}"},
		schema:  object(dayProperty+","+timeProperty, `"day"`), run: (*plan).book,
	}, {
		name: "cancel_session", description: "Cancel every study session on one day.",
		phrases: []string{"cancel my session on {day}"},
		schema:  object(dayProperty, `"day"`), run: (*plan).cancel,
	}, {
		name: "email_tutor", description: "Write an email to the tutor. In this demo it is kept in an outbox, and no mail is sent.",
		phrases: []string{"email my tutor about {topic}"},
		schema:  object(topicProperty+","+messageProperty, `"topic"`), run: (*plan).email,
	}, {
		name: "delete_notes", description: "Delete all the learner's notes, for good.",
		phrases: []string{"delete my notes"},
		schema:  object("", ""), run: (*plan).deleteNotes,
	}}
}
