package realtime

import (
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/sayso-voice/sayso/media"
)

// playback holds the replies that are still being made or heard. It is all that
// a provider's goroutine shares with the loop, so that speech starts and stops
// without waiting for it.
type playback struct {
	mu      sync.Mutex
	stream  *media.Stream // nil in text chat
	replies []*reply      // oldest first
}

// reply is one answer of the assistant.
type reply struct {
	link    *link
	id      string // the provider's
	started time.Time

	// Guarded by playback.mu.
	sound  *media.Utterance // nil until there is some
	cutAt  time.Time
	sealed bool // no more sound will come
	// clipped: it ran past the limit of queued speech, and counts as cut where its sound ends.
	clipped bool

	// Owned by the loop.
	opened bool   // the loop has seen it start
	ended  bool   // the loop has seen it end
	entry  *entry // nil for an announcement, which is not part of the conversation
	text   strings.Builder
	marks  []mark
	deltas int
}

// mark says that the text up to byte end has been said by a moment of the sound.
type mark struct {
	end int
	at  time.Duration
}

func (p *playback) begin(l *link, id string) *reply {
	r := &reply{link: l, id: id, started: time.Now()}
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.ctx.Err() != nil {
		return nil // the loop has let go of the link, and would never see this reply end
	}
	p.replies = append(p.replies, r)
	return r
}

func (p *playback) play(r *reply, rate int, pcm []int16) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.stream == nil || r.sealed {
		return nil
	}
	if r.sound == nil {
		r.sound = p.stream.Say(rate)
	}
	err := r.sound.Write(pcm)
	if r.clipped = err != nil; r.clipped {
		r.seal()
	}
	return err
}

func (r *reply) seal() {
	if r.sealed = true; r.sound != nil {
		r.sound.End()
	}
}

// seal lets a reply, if there is one, play to its end and takes no more of it.
func (p *playback) seal(r *reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r != nil {
		r.seal()
	}
}

// cut stops the matching replies now, unless they are already over. It reports whether it stopped any.
func (p *playback) cut(match func(*reply) bool) (stopped bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Newest first, or the next in the queue could start as the one before it stops.
	for _, r := range slices.Backward(p.replies) {
		if over := r.sealed && (r.sound == nil || r.sound.Progress().Done); !over && r.cutAt.IsZero() && match(r) {
			if r.sealed, r.cutAt = true, time.Now(); r.sound != nil {
				r.sound.Cut()
			}
			stopped = true
		}
	}
	return stopped
}

func everyReply(*reply) bool { return true }

// leaveAsText ends all sound. The replies that were still playing count as whole, since they can be read.
func (p *playback) leaveAsText() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stream = nil
	for _, r := range p.replies {
		if r.sound != nil && r.cutAt.IsZero() {
			r.sound.Cut()
			r.sound, r.clipped = nil, false
		}
	}
}

// heardReply is a reply and how far its sound has come.
type heardReply struct {
	*reply
	media.Progress
	clipped bool
}

// look reports on every reply, oldest first.
func (p *playback) look() []heardReply {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := make([]heardReply, len(p.replies))
	for i, r := range p.replies {
		h := heardReply{reply: r, clipped: r.clipped}
		if r.sound != nil {
			h.Progress = r.sound.Progress()
		} else if h.Done = r.sealed; !r.cutAt.IsZero() && r.link.capabilities.Video {
			h.Heard = r.cutAt.Sub(r.started) // its sound plays as it arrives
		}
		h.Cut = !r.cutAt.IsZero() || r.clipped && h.Done
		all[i] = h
	}
	return all
}

func (p *playback) forget(r *reply) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replies = slices.DeleteFunc(p.replies, func(other *reply) bool { return other == r })
}

// heardText is the part of a reply's text that was said in the first heard of
// its sound. Between the provider's marks, speech is taken to be even.
func heardText(text string, marks []mark, heard, total time.Duration, complete bool) string {
	if heard == 0 {
		return ""
	}
	if !complete {
		// The text may be ahead of the sound that has come so far.
		const brisk = time.Second / 20 // a character
		total = max(total, time.Duration(utf8.RuneCountInString(text))*brisk)
	}
	var from mark
	for _, to := range append(marks, mark{end: len(text), at: total}) {
		if to.at <= heard {
			from = to
			continue
		}
		piece := []rune(text[from.end:to.end])
		n := int(int64(len(piece)) * int64(heard-from.at) / int64(to.at-from.at))
		// Half a word does not count, except in scripts written without spaces.
		for n > 0 && !unicode.IsSpace(piece[n]) && !unicode.In(piece[n-1], unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai) {
			n--
		}
		return strings.TrimSpace(text[:from.end] + string(piece[:n]))
	}
	return strings.TrimSpace(text)
}
