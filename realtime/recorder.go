package realtime

import (
	"context"
	"errors"

	"github.com/sayso-voice/sayso/internal/store"
)

// recorderBacklog is how many writes may wait for a slow or absent database before the
// conversation is ended rather than left to lose its transcript.
const recorderBacklog = 256

var errRecorderFull = errors.New("the database is not keeping up")

// write is something to store. done, if set, is told the outcome.
type write struct {
	change func(context.Context, *store.Tx) error
	done   chan<- error
}

// record queues a write. The loop never waits for the database.
func (c *conversation) record(w write) {
	select {
	case c.writes <- w:
	default:
		c.log.Error("a conversation is ending", "error", errRecorderFull)
		c.unrecorded = true
		if w.done != nil {
			w.done <- errRecorderFull
		}
	}
}

// runRecorder stores the conversation's writes in order, until the loop closes the queue.
// It waits out an absence of the database, so the call goes on.
func (c *conversation) runRecorder(writes <-chan write) {
	var err error
	for w := range writes {
		if !errors.Is(err, store.ErrAway) { // otherwise the server is closing, and has given up on it
			err = c.engine.Node.Insist(c.engine.patient, c.learner.Key(), w.change)
		}
		if w.done != nil {
			w.done <- err
		}
		if err != nil {
			c.log.Error("part of a conversation could not be stored", "error", err)
			c.post(func() { c.unrecorded = true })
		}
	}
}

// keep makes an entry's message final, shows it and stores it.
func (c *conversation) keep(e *entry, done chan<- error) {
	e.message.Final = true
	m := e.message
	c.tellCaller(messageEvent(m))
	switch {
	case c.threadID != "":
		c.record(write{done: done, change: func(ctx context.Context, tx *store.Tx) error {
			return c.engine.saveMessage(ctx, tx, c.threadID, m)
		}})
	case done != nil:
		done <- nil
	}
}

// notice explains something to the learner, in the transcript.
func (c *conversation) notice(code, text string) {
	c.broadcast(ErrorEvent(code, text))
	c.keep(c.transcript.add(&entry{message: Message{ID: store.NewID(), Role: roleNotice, Text: text}}), nil)
}
