package realtimeapi

import (
	"time"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders"
)

const (
	// answerTime is how long the provider may take to open a reply that was asked for.
	answerTime = 10 * time.Second
	// A request that meets a reply not yet announced is repeated after
	// retryTime, up to mostRefusals times.
	retryTime    = 250 * time.Millisecond
	mostRefusals = 8
)

// turn is the state of asking for a reply. The provider also opens replies by
// itself, so a request may cross one on the wire and be refused.
type turn struct {
	greeting string // until its reply starts
	wanted   bool   // a request is waiting to be sent
	asked    bool   // a request was sent, and no reply has started since
	askedAt  time.Time
	request  int  // the number of the latest request
	met      bool // a reply that started since then had all that was sent before it
	refusals int

	learnerSpeaks bool
	learnerWaits  bool // has spoken since the last reply started
}

// ask sends the request that is waiting, if the provider can take one now.
func (s *session) ask() {
	t := &s.turn
	if s.link == nil || s.reply != nil || t.asked {
		return
	}
	if s.ledger.hasOpenCall() {
		t.wanted = false // the caller asks again once it has sent the results
	}
	request := Object{"type": "response.create"}
	switch {
	case t.greeting != "":
		request = s.provider.dialect.Say(t.greeting)
	case t.wanted:
		t.wanted = false
	default:
		return
	}
	t.asked, t.askedAt, t.met, t.request = true, time.Now(), false, s.send(request)
	s.alarm.Reset(answerTime)
}

// started notes a reply, whoever opened it. If the provider had acknowledged
// every item by then, the reply answers them and no other is needed.
func (t *turn) started(acknowledged bool) {
	t.met = acknowledged && t.greeting == ""
	t.wanted = t.wanted && !t.met
	t.greeting, t.asked, t.learnerWaits = "", false, false
}

// collided handles a request refused because another reply was active.
func (s *session) collided(p problem) {
	t := &s.turn
	t.asked = false
	if t.refusals++; t.refusals > mostRefusals {
		s.giveUp(s.provider.reported(p))
		return
	}
	served := t.met || t.greeting != "" || s.reply != nil && s.reply.called
	t.wanted = t.wanted || !served
	if s.reply == nil {
		s.alarm.Reset(retryTime)
	}
}

func (s *session) giveUp(err error) {
	s.turn.greeting, s.turn.asked, s.turn.wanted = "", false, false
	s.tell(voiceproviders.Failed{Err: err})
}

// overdue runs when the alarm rings, which may be after its reason has passed.
func (s *session) overdue() {
	switch {
	case s.reply != nil:
		if !s.reply.stopBy.IsZero() && !time.Now().Before(s.reply.stopBy) {
			s.endReply()
		}
	case s.turn.asked && time.Since(s.turn.askedAt) >= answerTime:
		s.giveUp(s.provider.failure(upstream.Broken, "it did not start the reply that was asked for"))
	}
	s.ask()
}

// refused handles an error event. It returns those that end the connection.
func (s *session) refused(p problem) error {
	err, number := s.provider.reported(p), eventNumber(p.EventID)
	switch {
	case fatal(err.Cause):
		return err
	case p.mentions("active response") && !p.mentions("cancel") && !p.mentions("no active"):
		s.collided(p)
	case s.itemRefused(number):
		s.log.Warn("the provider refused a conversation item", "error", err)
	case p.mentions("cancel"), p.mentions("truncat"), number != 0 && number != s.turn.request:
		s.log.Debug("an interruption came too late", "error", err)
	case s.turn.asked:
		s.giveUp(err)
	case s.reply != nil && err.Cause != upstream.BadRequest:
		s.reply.failure = err
		s.expectEnd()
	case err.Cause != upstream.BadRequest:
		s.tell(voiceproviders.Failed{Err: err})
	default:
		s.log.Warn("the provider refused a message", "error", err)
	}
	return nil
}
