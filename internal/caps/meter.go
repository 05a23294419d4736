package caps

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/wake"
)

// Meter counts what one call, text reply or agent uses. Only Close and a model's
// first reply wait for the database, so a conversation's loop may call the rest.
type Meter struct {
	service   *Service
	learner   auth.Learner
	assistant string
	opened    string // an id made then
	changed   chan struct{}

	mu     sync.Mutex
	closed bool
	lines  []*line
	// total is all that it has counted; stored, the part in the database; known, the part in standing.
	total, stored, known amount
	standing             standing

	slot     string // empty unless a call is under way
	calledAt time.Time
	voice    *line     // whose minutes are running
	counted  time.Time // up to when
}

// line is one provider's part.
type line struct {
	id, provider string
	startedAt    time.Time
	unstored     entry
}

// entry is an increment of usage.
type entry struct{ callMS, audioMS, input, output, begun, joined int64 }

func (e *entry) add(more entry) {
	*e = entry{e.callMS + more.callMS, e.audioMS + more.audioMS, e.input + more.input, e.output + more.output, e.begun + more.begun, e.joined + more.joined}
}

func (e *entry) amount() amount { return amount{e.callMS, e.input + e.output} }

// Open returns a meter for work that is not a call. The caller closes it.
func (s *Service) Open(learner auth.Learner, assistant string) *Meter {
	m := &Meter{service: s, learner: learner, assistant: assistant, opened: store.NewID(), changed: make(chan struct{}, 1)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meters[m] = struct{}{}
	return m
}

// Changed signals when Over or Deadline may have a new answer.
func (m *Meter) Changed() <-chan struct{} { return m.changed }

// line finds or adds a provider's line. The caller holds m.mu.
func (m *Meter) line(provider string) *line {
	for _, l := range m.lines {
		if l.provider == provider {
			return l
		}
	}
	l := &line{id: store.NewID(), provider: provider, startedAt: time.Now(), unstored: entry{joined: 1}}
	if m.lines = append(m.lines, l); len(m.lines) == 1 {
		l.unstored.begun = 1
	}
	return l
}

func (m *Meter) count(l *line, e entry) {
	l.unstored.add(e)
	m.total = m.total.plus(e.amount())
}

// countTime brings the call's minutes up to now. The caller holds m.mu.
func (m *Meter) countTime(now time.Time) {
	if elapsed := now.Sub(m.counted).Truncate(time.Millisecond); m.voice != nil && elapsed > 0 {
		m.counted = m.counted.Add(elapsed)
		m.count(m.voice, entry{callMS: elapsed.Milliseconds()})
	}
}

// Add counts what a provider says that it has used.
func (m *Meter) Add(provider string, used llm.Usage) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.count(m.line(provider), entry{input: max(used.InputTokens, 0), output: max(used.OutputTokens, 0), audioMS: max(int64(used.AudioSeconds*1000), 0)})
	wake.Signal(m.changed)
}

// SetVoice says whose minutes run from now on. While it is empty, none do.
func (m *Meter) SetVoice(provider string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	m.countTime(now)
	if m.voice, m.counted = nil, now; provider != "" {
		m.voice = m.line(provider)
	}
}

// EndCall gives the call's slot back. Tokens are still counted.
func (m *Meter) EndCall() {
	m.SetVoice("")
	m.mu.Lock()
	slot := m.slot
	m.slot = ""
	m.mu.Unlock()
	if slot != "" {
		m.service.free(slot)
	}
}

// Close stores the rest of the count. If that fails, the service keeps trying.
func (m *Meter) Close() {
	m.EndCall()
	m.mu.Lock()
	m.closed = true
	m.mu.Unlock()
	_ = m.service.store(context.Background(), []*Meter{m}) // the next settling logs it
}

// Over returns the cap that has been reached, if any.
func (m *Meter) Over(now time.Time) *Reached {
	if reached := m.overDaily(now, 0); reached != nil {
		return reached
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if length := m.callLength(); m.slot != "" && now.Sub(m.calledAt) >= length {
		return &Reached{refusal: &fault.Error{Kind: fault.Limit, Cap: "call_length", Message: fmt.Sprintf("the call reached its limit of %v", length)}}
	}
	return nil
}

// overDaily also counts tokens that are on their way.
func (m *Meter) overDaily(now time.Time, tokens int64) *Reached {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.countTime(now)
	return m.standing.over(now, m.total.minus(m.known).plus(amount{tokens: tokens}), m.slot != "")
}

// Deadline is when the call will reach a cap by time alone.
func (m *Meter) Deadline() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	left := m.calledAt.Add(m.callLength()).Sub(m.counted)
	for _, s := range m.standing.scopes {
		if m.voice != nil && s.DailyMinutes > 0 {
			left = min(left, time.Duration(min(s.callMSLeft(m.total.minus(m.known)), day.Milliseconds()))*time.Millisecond)
		}
	}
	return m.counted.Add(left)
}

// IdleTime is how long the call may go without speech.
func (m *Meter) IdleTime() time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return min(time.Duration(m.tightest().IdleSeconds)*time.Second, m.service.config.Limits.CallSilence)
}

func (m *Meter) callLength() time.Duration {
	return min(time.Duration(m.tightest().CallSeconds)*time.Second, m.service.config.Limits.CallLength)
}

func (m *Meter) tightest() (all config.Cap) {
	for _, s := range m.standing.scopes {
		all = all.Within(s.Cap)
	}
	return all
}

// refresh reads the caps as they are now, and what everyone has used of them.
func (m *Meter) refresh(ctx context.Context, r *reader) error {
	m.mu.Lock()
	stored := m.stored
	m.mu.Unlock()
	st, err := r.standing(ctx, m.learner)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.standing, m.known = st, stored
	wake.Signal(m.changed)
	return nil
}
