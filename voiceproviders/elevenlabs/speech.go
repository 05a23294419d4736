package elevenlabs

import (
	"strings"
	"time"
)

// stragglerWait is how long after its sound runs out a reply may still go on.
const stragglerWait = time.Second

// speech turns the agent's output into replies. That output carries the id of
// its turn, and only optional events mark its end.
type speech struct {
	turn      int64 // the id of the latest output
	sounded   int64 // one more than the id of the latest sound
	floor     int64 // lower ids were interrupted
	muted     bool  // we cut the reply of this turn
	following bool  // a call has ended, and what follows may keep this turn's id

	latest  time.Time // output
	playsTo time.Time // when the sound so far runs out, played as it came

	// Text comes twice: whole, and perhaps timed along with the sound.
	timed  bool   // this agent's sound has come with timing
	untold string // whole text that is not yet known to be needed
	told   telling
}

// telling is how the active reply's text has been passed on.
type telling int

const (
	notTold telling = iota
	toldWhole
	toldTimed
)

type alignment struct {
	Chars     []string
	Starts    []float64 `json:"char_start_times_ms"`
	Durations []float64 `json:"char_durations_ms"`
}

func (s *speech) stale(id int64) bool { return id < s.floor || s.muted && id <= s.turn }

// output opens the reply that output with this id belongs to.
func (s *session) output(id int64) {
	if id > s.turn {
		s.endReply()
		s.turn, s.muted = id, false
	}
	s.feed.Begin()
	s.latest, s.following, s.typed, s.complaint = time.Now(), false, false, ""
}

func (s *session) sound(a *audio) error {
	id := a.id()
	if s.stale(id) {
		return nil
	}
	s.output(id)
	offset := s.feed.Length()
	if err := s.feed.Sound(s.outputRate, a.Sound); err != nil {
		return err
	}
	if s.playsTo.Before(s.latest) {
		s.playsTo = s.latest
	}
	s.sounded, s.playsTo = id+1, s.playsTo.Add(s.feed.Length()-offset)

	if n := len(a.Alignment.Chars); n > 0 && len(a.Alignment.Starts) == n && len(a.Alignment.Durations) == n && s.told != toldWhole {
		s.tellTimed(a.Alignment, offset)
	} else if !s.timed {
		s.tellWhole()
	}
	return nil
}

// tellTimed passes text on word by word. Its times count from the chunk, which begins at offset.
func (s *session) tellTimed(a alignment, offset time.Duration) {
	s.timed, s.told = true, toldTimed
	from := 0
	for i, char := range a.Chars {
		if i+1 == len(a.Chars) || a.Chars[i+1] == " " && char != " " {
			end := time.Duration((a.Starts[i] + a.Durations[i]) * float64(time.Millisecond))
			s.feed.Text(strings.Join(a.Chars[from:i+1], ""), offset+max(end, 0))
			from = i + 1
		}
	}
}

func (s *session) wholeText(id int64, text string) {
	if s.stale(id) {
		return
	}
	if id > s.turn {
		s.output(id)
	}
	if s.untold = strings.TrimSpace(s.untold + " " + text); !s.timed && s.feed.Length() > 0 {
		s.tellWhole()
	}
}

func (s *session) tellWhole() {
	if s.untold != "" && s.told != toldTimed {
		if s.told == toldWhole {
			s.untold = " " + s.untold
		}
		s.feed.Text(s.untold, 0)
		s.told = toldWhole
	}
	s.untold = ""
}

func (s *session) complete(id int64) {
	if (id > s.turn || s.following) && !s.stale(id) && s.feed.Expecting() {
		s.output(id) // the agent said nothing, and that is its reply
	}
	if id == 0 || id >= s.turn {
		s.endReply()
	}
}

// interrupted decides which sound is stale. The vendor's clients disagree about
// sound with the interruption's own id; it is stale if some of it came before.
func (s *session) interrupted(id int64) {
	s.endReply()
	if s.floor, s.muted, s.untold, s.typed = id, false, "", false; s.sounded == id+1 {
		s.floor++
	}
}

// ranDry ends a reply whose end the service has not marked. Speech
// beside an open call gets little patience: the spoken request waits behind it.
func (s *session) ranDry() bool {
	if s.feed.Length() == 0 {
		return time.Since(s.latest) >= 5*stragglerWait // text may come before its sound
	}
	if len(s.open) > 0 {
		return time.Since(s.latest) >= stragglerWait/2
	}
	return time.Since(s.playsTo) >= stragglerWait
}

func (s *session) endReply() {
	if s.feed.Active() != "" {
		s.tellWhole()
		s.feed.End()
		s.told, s.playsTo = notTold, time.Time{}
		s.bill()
	}
}
