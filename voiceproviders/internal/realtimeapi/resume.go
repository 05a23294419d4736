package realtimeapi

import (
	"context"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const (
	// resumeTime bounds one gap. Past it the caller does better with another provider.
	resumeTime = 8 * time.Second
	// A link that lasts steadyTime earns back the tries that it took.
	steadyTime = 10 * time.Second
)

// resumeWaits is the wait before each try.
var resumeWaits = [...]time.Duration{0, 200 * time.Millisecond, 600 * time.Millisecond, 1500 * time.Millisecond}

// resume continues the conversation of a link that ended with cause. It returns
// nil if it cannot.
func (s *session) resume(ctx context.Context, old *link, cause error, tries *int) *link {
	if !s.resumes || old.conversation == "" || !remote.HasCause(cause, upstream.Dropped) && !remote.HasCause(cause, upstream.Expired) {
		return nil
	}
	s.update(s.suspend)
	if time.Since(old.opened) > steadyTime {
		*tries = 0
	}
	ctx, cancel := context.WithTimeout(ctx, resumeTime)
	defer cancel()
	for *tries < len(resumeWaits) && ctx.Err() == nil {
		select {
		case <-time.After(resumeWaits[*tries]):
		case <-ctx.Done():
			return nil
		}
		*tries++
		l, err := s.provider.connect(ctx, old.conversation, old.settings, old.tools)
		if err == nil {
			if err = s.adopt(l, old.conversation); err == nil {
				s.log.Info("resumed the conversation", "after", cause)
				return l
			}
			_ = l.conn.Close()
		}
		s.log.Info("could not resume the conversation", "error", err)
		if !upstream.Retryable(err) {
			break
		}
	}
	return nil
}

// suspend settles what was under way when the link ended. A reply that was owed
// or unfinished is asked for again on the next link.
func (s *session) suspend() {
	t, r := &s.turn, s.reply
	unfinished := r != nil && r.stopBy.IsZero() && !r.called
	t.wanted = t.wanted || t.asked && t.greeting == "" || (unfinished || t.learnerWaits) && !t.learnerSpeaks
	s.link, t.asked, t.learnerWaits = nil, false, false
	s.runningOn = nil
	s.endReply()
	for _, r := range s.past {
		r.tracks = nil // items have new ids after a resumption
	}
	if t.learnerSpeaks {
		s.speechStopped()
	}
}

// adopt makes l the session's link, if it holds the whole conversation.
func (s *session) adopt(l *link, conversation string) error {
	err := context.Canceled // unless the session is still open
	s.update(func() {
		err = errors.New("the provider has lost part of the conversation")
		if l.conversation == conversation && s.ledger.reconcile(l.replay) {
			err = nil
			s.catchUp(l)
		}
	})
	if err == nil {
		s.mic.attach(l)
	}
	return err
}

// reconcile settles the items that arrived although their acknowledgement did
// not. It reports whether replay has every input that was acknowledged: xAI has
// been seen to leave typed messages out.
func (l *ledger) reconcile(replay []item) bool {
	missing := l.inputs
	for _, item := range replay {
		if missing == 0 {
			l.acknowledge(item)
		} else if item.isInput() {
			missing--
		}
	}
	return missing == 0
}

// catchUp sends l what it lacks.
func (s *session) catchUp(l *link) {
	unanswered := map[string]bool{}
	for _, item := range l.replay {
		if item.Type == itemCall || item.Type == itemOutput {
			unanswered[item.CallID] = item.Type == itemCall
		}
	}
	for id := range s.ledger.calls {
		if !unanswered[id] {
			s.ledger.calls[id] = callOver
		}
	}
	pending := s.ledger.pending
	s.link, s.ledger.pending, l.replay = l, nil, nil
	for _, e := range pending {
		if e.result != nil && !unanswered[e.item.CallID] {
			e = entry{item: textItem(llm.LateResult(*e.result))}
		}
		delete(unanswered, e.item.CallID)
		s.add(e)
	}
	for id, open := range unanswered {
		if open && s.ledger.calls[id] != callOpen {
			s.decline(id)
		}
	}
	s.ask()
}
