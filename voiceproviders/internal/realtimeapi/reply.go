package realtimeapi

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// stallTime is how long an active reply may produce nothing. Reasoning is slow.
const stallTime = time.Minute

// reply is one response of the provider.
type reply struct {
	id       string
	tracks   []track
	rate     int
	textItem string // the item whose words came last
	worded   bool
	called   bool
	// argued holds calls whose arguments have ended. That also happens to calls
	// which were cut short, so they are not yet real.
	argued  []item
	quiet   time.Duration // since its last sound or word
	failure error
	// stopBy is set once the reply is known to be ending: see expectEnd.
	stopBy time.Time
	cut    bool
	heard  time.Duration // if cut
}

// active returns the active reply if id is its own, or is missing.
func (s *session) active(id string) *reply {
	if s.reply == nil || id != "" && id != s.reply.id {
		return nil
	}
	return s.reply
}

func (s *session) replyStarted(id string) error {
	if id == "" {
		return s.provider.failure(upstream.Malformed, "a response has no id")
	}
	if s.find(id) != nil {
		return nil
	}
	s.endReply() // xAI drops a reply for a newer one without a word
	s.reply = &reply{id: id}
	s.turn.started(len(s.ledger.pending) == 0)
	s.tell(voiceproviders.ReplyStarted{Reply: id})
	return nil
}

// play passes on a piece of the active reply's sound. It does not allocate.
func (s *session) play(piece sound, rate int) (err error) {
	s.speaking.Lock()
	defer s.speaking.Unlock()
	if s.pcm, err = media.AppendFromBase64(s.pcm[:0], piece.base64); err != nil {
		return s.provider.failure(upstream.Malformed, "audio: "+err.Error())
	}
	s.mu.Lock()
	r := s.reply
	wanted := r != nil && !r.cut && !s.closed && len(s.pcm) > 0 && (len(piece.response) == 0 || string(piece.response) == r.id)
	if wanted {
		r.record(piece.item, len(s.pcm), rate)
	}
	s.mu.Unlock()
	if wanted {
		s.listener.Audio(r.id, rate, s.pcm)
	}
	return nil
}

func (s *session) replyText(e event) {
	r := s.active(e.ResponseID)
	if r == nil || r.cut {
		return
	}
	continues := r.worded && r.textItem == e.ItemID
	text := e.Delta
	if e.Type == textDone && !continues { // the words came in no delta
		text = e.Transcript
	}
	if text == "" {
		return
	}
	if r.worded && !continues && !strings.HasPrefix(text, " ") {
		text = " " + text
	}
	r.worded, r.textItem, r.quiet = true, e.ItemID, 0
	s.tell(voiceproviders.ReplyText{Reply: r.id, Text: text})
}

func (s *session) callEnded(e event) {
	r := s.active(e.ResponseID)
	switch {
	case e.Type == argumentsDone && r != nil:
		r.argued = append(r.argued, item{Type: itemCall, Status: completed, CallID: e.CallID, Name: e.Name, Arguments: e.Arguments})
	case e.Type == outputItemDone:
		if r != nil {
			r.argued = slices.DeleteFunc(r.argued, func(call item) bool { return call.CallID == e.Item.CallID })
		}
		s.call(r, e.Item)
	}
}

// call reports an item if it is a whole call not seen before. r is nil if its
// reply has been given up.
func (s *session) call(r *reply, call item) {
	if call.Type != itemCall || call.Status != completed || call.CallID == "" || s.ledger.calls[call.CallID] != callUnseen {
		return
	}
	if r == nil {
		s.decline(call.CallID)
		return
	}
	s.ledger.calls[call.CallID], r.called, r.quiet = callOpen, true, 0
	s.turn.wanted = false // the reply to the results will serve
	arguments := json.RawMessage(cmp.Or(call.Arguments, "{}"))
	s.tell(voiceproviders.ToolCalled{Call: llm.ToolCall{ID: call.CallID, Name: call.Name, Arguments: arguments}})
}

// decline answers a call that the provider holds but the listener never saw.
func (s *session) decline(callID string) {
	s.ledger.calls[callID] = callOver
	s.add(entry{item: outputItem(callID, "Nothing ran: this call was interrupted. Make it again if it is still wanted.")})
}

func (s *session) replyDone(e event) error {
	s.count(e.Response.Usage, e.Usage)
	s.runningOn = nil
	r := s.active(cmp.Or(e.Response.ID, e.ResponseID))
	for _, item := range e.Response.Output {
		s.call(r, item)
	}
	if r == nil {
		return nil
	}
	var details struct {
		Reason string
		Error  problem
	}
	_ = json.Unmarshal(e.Response.Details, &details) // xAI's is a string that says nothing
	switch e.Response.Status {
	case completed:
		if r.stopBy.IsZero() { // xAI also calls an interrupted reply completed
			for _, item := range r.argued {
				s.call(r, item)
			}
		}
	case "incomplete":
		r.failure = s.provider.failure(upstream.BadRequest, "the reply was cut short: "+cmp.Or(details.Reason, "no reason given"))
	case "failed":
		err := s.provider.reported(details.Error)
		if fatal(err.Cause) {
			return err
		}
		r.failure = cmp.Or(r.failure, error(err))
	}
	s.endReply()
	s.ask()
	return nil
}

func (s *session) checkStall() {
	if r := s.reply; r != nil {
		if r.quiet += pingEvery; r.quiet > stallTime {
			r.failure = s.provider.failure(upstream.Broken, "the reply stalled")
			s.cancel()
		}
	}
}

func (s *session) endReply() {
	r := s.reply
	if r == nil {
		return
	}
	const remembered = 32 // more than can be queued for playing
	s.reply, s.past = nil, append(s.past[max(0, len(s.past)+1-remembered):], r)
	if r.cut {
		s.truncate(r)
	}
	if r.failure != nil {
		s.tell(voiceproviders.Failed{Err: r.failure})
	}
	s.tell(voiceproviders.ReplyEnded{Reply: r.id})
}

// count reports usage, which is in the response at OpenAI and beside it at xAI.
func (s *session) count(reports ...usage) {
	var used llm.Usage
	for _, u := range reports {
		used.InputTokens, used.OutputTokens = max(used.InputTokens, u.InputTokens), max(used.OutputTokens, u.OutputTokens)
		used.AudioSeconds += u.Seconds
		if u.BilledSeconds > 0 {
			if u.BilledSeconds < s.billed {
				s.billed = 0 // the count began again
			}
			used.AudioSeconds += u.BilledSeconds - s.billed
			s.billed = u.BilledSeconds
		}
	}
	if used != (llm.Usage{}) {
		s.tell(voiceproviders.Used{Usage: used})
	}
}
