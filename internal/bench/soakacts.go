package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/fleet"
	"github.com/sayso-voice/sayso/media"
)

const (
	cardTime      = 45 * time.Second
	turnSilence   = 600 * time.Millisecond // after which the emulator ends a turn
	pauseTime     = 2 * time.Second
	longestStay   = 50 * time.Minute // a learner's token lasts an hour
	mostActs      = 7                // in a call that does not stay
	askForOneCard = "ask 1"          // see fleet.School
)

// act is something that a learner does. It fails unless the server does its part.
type act func(*line, context.Context) error

// Every learner goes round these, across calls. The two drops are followed by enough
// time for the server to forgive the provider.
var acts = []act{
	(*line).ask, (*line).approve, (*line).ask, (*line).bargeIn, (*line).dropInSpeech,
	(*line).ask, (*line).deny, (*line).ask, (*line).readSlowly, (*line).ask,
	(*line).dropInCard, (*line).ask, (*line).bargeIn, (*line).ask, (*line).letExpire,
}

// A call that does not stay is left in one of these states.
var lastActs = []act{(*line).listen, (*line).ask, func(l *line, ctx context.Context) error { return l.raise(ctx, askForOneCard) }}

// learner places one call after another, each as a new user.
type learner struct {
	*soak
	spell     *spell
	transport string
	stays     bool // in one call throughout, where a delay could build up
	nextAct   int
}

func (who *learner) call(ctx context.Context) (err error) {
	l := &line{learner: who, client: who.stranger()}
	l.client.Dial = dialNarrowly
	defer l.hangup() // with no goodbye
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s call %q: %w", l.transport, l.id, err)
		}
	}()
	if err := l.place(ctx); err != nil || !l.stays && rand.N(10) == 0 { // one in ten never connects
		return err
	}
	if err := l.connect(ctx); err != nil {
		return err
	}
	for left, began := 1+rand.N(mostActs), time.Now(); (l.stays || left > 0) && l.spell.left() > 0 && time.Since(began) < longestStay; left-- {
		l.nextAct++
		if err := acts[l.nextAct%len(acts)](l, ctx); err != nil {
			return err
		}
		if err := l.listen(ctx); err != nil {
			return err
		}
	}
	if err := lastActs[rand.N(len(lastActs))](l, ctx); err != nil || rand.N(3) == 0 { // one in three just vanishes
		return err
	}
	_ = l.signal.SendJSON(object{"type": "hangup"}) // the reader notices a broken socket
	return l.until(ctx, "the hang-up is acknowledged", func(n news) bool { return n.ended == "hangup" })
}

// listen waits until the assistant has been silent for a while.
func (l *line) listen(ctx context.Context) error {
	return l.until(ctx, "the assistant has finished", func(n news) bool { return n.state == "listening" && time.Since(n.lastSound) > pauseTime })
}

func (l *line) answered(ctx context.Context) error {
	l.note(func(n *news) { n.firstSound = time.Time{} })
	return l.until(ctx, "the assistant speaks", func(n news) bool { return !n.firstSound.IsZero() })
}

// ask speaks a question, and times the answer from the frame that ends the turn.
func (l *line) ask(ctx context.Context) error {
	for l.frame = 0; l.frame < questionFrames; {
		l.sendFrame()
	}
	turnEnds := l.due.Add(turnSilence - media.FrameTime)
	if err := l.answered(ctx); err != nil {
		return err
	}
	l.spell.timed(replyDelay(l.transport, l.stays), turnEnds, l.latest().firstSound)
	return nil
}

func (l *line) bargeIn(ctx context.Context) error {
	if err := l.ask(ctx); err != nil {
		return err
	}
	l.pause(ctx, rand.N(naturalAnswer/2))
	l.note(func(n *news) { n.interrupted = false })
	if err := l.ask(ctx); err != nil {
		return err
	}
	l.spell.bargeIns.Add(1)
	return l.until(ctx, "the reply is marked as interrupted", func(n news) bool { return n.interrupted })
}

// readSlowly leaves the socket unread for longer than the answer takes. If speech
// still comes well after that, the socket was full and the server had to wait.
func (l *line) readSlowly(ctx context.Context) error {
	if err := l.ask(ctx); err != nil {
		return err
	}
	awake := l.note(func(n *news) { n.deafUntil = time.Now().Add(naturalAnswer + time.Second) }).deafUntil
	l.pause(ctx, time.Until(awake)+time.Second)
	if l.latest().lastSound.Sub(awake) > 10*media.FrameTime {
		l.spell.slowReads.Add(1)
	}
	return nil
}

// raise types a line that asks for the gated tool, and takes a moment to read its card.
func (l *line) raise(ctx context.Context, text string) error {
	_ = l.signal.SendJSON(object{"type": "text", "text": text}) // the reader notices a broken socket
	err := l.until(ctx, "a card comes", func(n news) bool { return n.card.State == "pending" })
	l.pause(ctx, rand.N(pauseTime))
	return err
}

func (l *line) approve(ctx context.Context) error {
	if err := l.raise(ctx, askForOneCard); err != nil {
		return err
	}
	return l.approveOpen(ctx)
}

func (l *line) approveOpen(ctx context.Context) error {
	var arguments fleet.Numbered
	if err := json.Unmarshal(l.latest().card.Arguments, &arguments); err != nil {
		return err
	}
	l.spell.approving(arguments.N)
	if err := l.client.Decide(ctx, l.latest().card.ID, "approve"); err != nil {
		return err
	}
	return l.cardEnds(ctx, "approved", "succeeded")
}

func (l *line) deny(ctx context.Context) error {
	if err := l.raise(ctx, askForOneCard); err != nil {
		return err
	}
	if err := l.client.Decide(ctx, l.latest().card.ID, "deny"); err != nil {
		return err
	}
	return l.cardEnds(ctx, "denied", "not_run")
}

func (l *line) letExpire(ctx context.Context) error {
	if l.spell.left() < cardTime {
		return nil
	}
	if err := l.raise(ctx, askForOneCard); err != nil {
		return err
	}
	l.pause(ctx, cardTime-pauseTime-time.Second)
	return l.cardEnds(ctx, "expired", "not_run")
}

// cardEnds awaits the outcome and the assistant's word on it. Then it approves the card, which must be too late.
func (l *line) cardEnds(ctx context.Context, state, run string) error {
	if err := l.until(ctx, "the card is "+state+" and "+run, func(n news) bool { return n.card.State == state && n.card.Run == run }); err != nil {
		return err
	}
	if err := l.answered(ctx); err != nil {
		return err
	}
	if err := l.client.Decide(ctx, l.latest().card.ID, "approve"); client.Status(err) != http.StatusConflict {
		return fmt.Errorf("approving a card that was already %s gave %v, not a conflict", state, err)
	}
	return nil
}

func (l *line) dropInSpeech(ctx context.Context) error {
	text := dropPrefix + l.id
	_ = l.signal.SendJSON(object{"type": "text", "text": text}) // the reader notices a broken socket
	if err := l.answered(ctx); err != nil {
		return err
	}
	l.pause(ctx, rand.N(naturalAnswer/2))
	return l.drop(ctx, text)
}

func (l *line) dropInCard(ctx context.Context) error {
	text := dropPrefix + l.id + ", and " + askForOneCard
	if err := l.raise(ctx, text); err != nil {
		return err
	}
	if err := l.drop(ctx, text); err != nil {
		return err
	}
	return l.approveOpen(ctx)
}

// drop cuts the connection on which the provider got text. What follows may come before the server has a new one.
func (l *line) drop(ctx context.Context, text string) error {
	found, _ := l.providerLines.LoadAndDelete(text)
	conn, ok := found.(io.Closer)
	if !ok {
		return errors.New("the provider did not get what was typed")
	}
	defer l.pause(ctx, rand.N(5*media.FrameTime))
	return conn.Close()
}
