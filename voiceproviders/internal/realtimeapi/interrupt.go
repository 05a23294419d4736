package realtimeapi

import (
	"slices"
	"time"

	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// endTime is how long a stopped reply may take to say that it has ended.
const endTime = 500 * time.Millisecond

// track is the sound received for one item of a reply.
type track struct {
	item    string
	samples int
}

func (r *reply) record(item []byte, samples, rate int) {
	if len(r.tracks) == 0 || r.tracks[len(r.tracks)-1].item != string(item) {
		r.tracks = append(r.tracks, track{item: string(item)})
	}
	r.tracks[len(r.tracks)-1].samples += samples
	r.rate, r.quiet = rate, 0
}

func (s *session) find(id string) *reply {
	if s.reply != nil && s.reply.id == id {
		return s.reply
	}
	if i := slices.IndexFunc(s.past, func(r *reply) bool { return r.id == id }); i >= 0 {
		return s.past[i]
	}
	return nil
}

// Interrupt implements voiceproviders.Session.
func (s *session) Interrupt(cut voiceproviders.Cut) {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.find(cut.Reply)
	if s.closed || r == nil || r.cut {
		return
	}
	r.cut, r.heard = true, max(cut.Heard, 0)
	if r == s.reply {
		s.cancel() // its end brings the truncation, which xAI ignores any sooner
	} else {
		s.truncate(r)
	}
}

// cancel stops the active reply, unless the provider is already doing so.
func (s *session) cancel() {
	if s.reply.stopBy.IsZero() {
		s.send(Object{"type": "response.cancel", "response_id": s.reply.id})
		s.expectEnd()
	}
}

// expectEnd gives the active reply a moment to end. Waiting lets a call that
// was already on its way be reported, and OpenAI refuses a new request until
// then; but xAI may never send the end at all.
func (s *session) expectEnd() {
	if s.reply != nil && s.reply.stopBy.IsZero() {
		s.reply.stopBy = time.Now().Add(endTime)
		s.alarm.Reset(endTime)
	}
}

// truncate cuts the provider's record of r down to what was heard. It never
// names an item with no sound, or a time past the sound received: both are errors.
func (s *session) truncate(r *reply) {
	left := r.heard
	for i, t := range r.tracks {
		length := media.Duration(t.samples, r.rate)
		// The provider may hold more of a stopped reply's last item than arrived.
		if unfinished := !r.stopBy.IsZero() && i == len(r.tracks)-1; left < length || unfinished {
			s.send(Object{"type": "conversation.item.truncate", "item_id": t.item, "content_index": 0, "audio_end_ms": min(left, length).Milliseconds()})
		}
		left = max(left-length, 0)
	}
}
