package observe

import (
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/media"
)

const (
	// mostOfAKind bounds each kind of mark apart, so that a bad line cannot crowd out the tools.
	mostOfAKind = 250
	// lossGap is how close two stretches of loss must be to count as one.
	lossGap = 2 * time.Second
)

// CallSummary is a call in one line.
type CallSummary struct {
	ID           string    `json:"id"`
	User         string    `json:"user"`
	Email        string    `json:"email,omitempty"`
	Assistant    string    `json:"assistant"`
	StartedAt    time.Time `json:"started_at"`
	LengthMS     int64     `json:"length_ms"`
	Reason       string    `json:"reason,omitempty" doc:"As in call.ended, or node_lost. Absent while the call is live."`
	Transport    string    `json:"transport,omitempty" doc:"The latest."`
	Provider     string    `json:"provider,omitempty" doc:"The latest."`
	Failovers    int       `json:"failovers"`
	SetupMS      *int64    `json:"setup_ms,omitempty" doc:"Until the transport and the provider were connected."`
	FirstSoundMS *int64    `json:"first_sound_ms,omitempty" doc:"From placing the call if the assistant spoke first, and otherwise from the end of the learner's turn."`
	Received     int64     `json:"frames_received"`
	Concealed    int64     `json:"frames_concealed" doc:"Lost on the way in, and made up for."`
	Dropped      int64     `json:"frames_dropped" doc:"Too late, too fast or broken, or could not be sent."`
	LeftOut      int       `json:"marks_left_out"`
	TraceID      string    `json:"trace_id,omitempty"`
}

// CallTimeline is all that is kept of how a call went.
type CallTimeline struct {
	CallSummary
	Marks []CallMark `json:"marks"`
}

type markKind string

// A card's other kinds are those of approval.Kind.
const (
	transportMark markKind = "transport"
	providerMark  markKind = "provider"
	failureMark   markKind = "failure"
	lossMark      markKind = "loss"
	turnMark      markKind = "turn"
	approvalMark  markKind = "approval"
	toolMark      markKind = "tool"
)

// CallMark is a stretch of a call.
type CallMark struct {
	Kind    markKind `json:"kind" enum:"transport,provider,failure,loss,turn,approval,question,secret,tool"`
	Name    string   `json:"name,omitempty" doc:"Of the transport, provider or tool. A turn's is speech or typing."`
	StartMS int64    `json:"start_ms" doc:"Since the call was placed."`
	EndMS   *int64   `json:"end_ms,omitempty" doc:"Absent while it lasts. A turn's is when its answer began."`
	Outcome string   `json:"outcome,omitempty"`
	Frames  int64    `json:"frames,omitempty" doc:"Concealed or dropped."`
}

// recording is a timeline in the making. Its methods suit any goroutine, and open also a nil recording.
type recording struct {
	workspace string
	frames    func() media.Stats

	mu       sync.Mutex
	timeline CallTimeline
	counts   map[markKind]int
	counted  media.Stats
	lastLoss int  // the index of that mark, once there is one
	urgent   bool // the summary has changed since it was stored
	finished bool // nothing more will change

	// Owned by the writer.
	storedAt time.Time
}

func (o *Observer) record(s Subject, span trace.Span) *recording {
	r := &recording{workspace: s.Learner.Workspace, frames: s.Frames, counts: map[markKind]int{}, urgent: true}
	r.timeline.CallSummary = CallSummary{ID: s.ID, User: s.Learner.ID, Email: s.Learner.Email, Assistant: s.Assistant, StartedAt: store.Now()}
	if span.SpanContext().IsSampled() {
		r.timeline.TraceID = span.SpanContext().TraceID().String()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.calls[s.ID] = r
	return r
}

func (r *recording) now() int64 { return time.Since(r.timeline.StartedAt).Milliseconds() }

// mark is an open CallMark. The zero value is one that was left out.
type mark struct {
	recording *recording
	index     int
}

func (r *recording) open(kind markKind, name string) mark {
	if r == nil {
		return mark{}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.add(CallMark{Kind: kind, Name: name, StartMS: r.now()}) {
		return mark{}
	}
	return mark{r, len(r.timeline.Marks) - 1}
}

func (r *recording) add(m CallMark) bool {
	switch {
	case r.timeline.Reason != "":
		return false
	case r.counts[m.Kind] == mostOfAKind:
		r.timeline.LeftOut++
		return false
	}
	r.counts[m.Kind]++
	r.timeline.Marks = append(r.timeline.Marks, m)
	return true
}

// close also works after the call's end, which a tool or a card can outlast.
func (m mark) close(outcome string) {
	if r := m.recording; r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.timeline.Marks[m.index].EndMS, r.timeline.Marks[m.index].Outcome = new(r.now()), outcome
	}
}

func (r *recording) note(change func(*CallSummary)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.timeline.CallSummary)
	r.urgent = true
}

func (r *recording) end(reason string) (summary CallSummary) {
	r.note(func(s *CallSummary) {
		s.Reason, s.LengthMS = reason, r.now()
		summary = *s
	})
	return summary
}

func (r *recording) finish() {
	r.note(func(*CallSummary) { r.finished = true })
}

// sample reads the stream's counters, marks any loss, and returns what they have gained.
func (r *recording) sample() (more media.Stats) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t, was, now := &r.timeline, r.counted, r.now()
	if t.Reason != "" {
		return more
	}
	is := r.frames()
	r.counted, t.Received, t.Concealed, t.Dropped = is, is.FramesIn, is.Concealed, is.Dropped
	more = media.Stats{FramesIn: is.FramesIn - was.FramesIn, FramesOut: is.FramesOut - was.FramesOut,
		Concealed: is.Concealed - was.Concealed, Dropped: is.Dropped - was.Dropped}
	switch lost := more.Concealed + more.Dropped; {
	case lost == 0:
	case r.counts[lossMark] > 0 && now-*t.Marks[r.lastLoss].EndMS <= (tick+lossGap).Milliseconds():
		t.Marks[r.lastLoss].EndMS = &now
		t.Marks[r.lastLoss].Frames += lost
	case r.add(CallMark{Kind: lossMark, StartMS: max(now-tick.Milliseconds(), 0), EndMS: &now, Frames: lost}):
		r.lastLoss = len(t.Marks) - 1
	}
	return more
}

// snapshot needs r.mu.
func (r *recording) snapshot() CallTimeline {
	t := r.timeline
	if t.Marks = slices.Clone(t.Marks); t.Reason == "" {
		t.LengthMS = r.now()
	}
	return t
}
