package realtime

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// Position is where a client wants its event stream to start.
type Position struct {
	ThreadID string // may be empty
	After    int64
	// Revision is the newest approval revision that the client has, or negative for none.
	Revision int64
	// Batch sends runs of stored events as one, since a browser pays for each message.
	Batch bool
}

// Follow sends the learner's approvals and one thread's events until ctx ends or
// send fails. It reads what is stored, so a slow client falls behind but misses nothing.
func (e *Engine) Follow(ctx context.Context, learner auth.Learner, from Position, send func(event any) error) error {
	const liveBacklog = 128
	topics := []string{approval.Topic(learner)}
	if from.ThreadID != "" {
		topics = append(topics, from.ThreadID)
	}
	signals := e.Bus.Subscribe(liveBacklog, topics...)
	defer signals.Close()

	f := &feed{engine: e, learner: learner, Position: from, send: send}
	if err := f.start(ctx); err != nil {
		return err
	}
	heartbeat := time.NewTimer(untilHeartbeat())
	defer heartbeat.Stop()
	var retry <-chan time.Time
	for {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-heartbeat.C:
			heartbeat.Reset(untilHeartbeat())
			err = send(Heartbeat())
		case <-retry:
			err = f.catchUp(ctx)
		case live := <-signals.Live:
			err = send(json.RawMessage(live))
		case <-signals.Changed:
			// Words that came before a stored message go out before it.
			for n := len(signals.Live); n > 0 && err == nil; n-- {
				err = send(json.RawMessage(<-signals.Live))
			}
			if err == nil {
				err = f.catchUp(ctx)
			}
		}
		if errors.Is(err, store.ErrAway) { // the stream stays, since it is also its page's presence
			retry = time.After(store.ErrAway.RetryAfter)
		} else if err != nil {
			return err
		}
	}
}

// untilHeartbeat has idle streams wake in groups, since waking the process costs as much as a heartbeat does.
// A group is small enough not to hold up a frame of sound.
func untilHeartbeat() time.Duration {
	const group = 20 * time.Millisecond
	return HeartbeatInterval - time.Duration(time.Now().UnixNano())%group
}

type feed struct {
	Position
	engine  *Engine
	learner auth.Learner
	send    func(any) error
	state   State
}

const feedBatch = 200

func (f *feed) start(ctx context.Context) error {
	f.state = f.engine.threadState(ctx, f.ThreadID, stateIdle)
	if err := f.sendStored(ctx); err != nil {
		return err
	}
	if f.Revision < 0 {
		current, revision, err := f.engine.Approvals.Current(ctx, f.learner, f.ThreadID)
		if err != nil {
			return err
		}
		if err := f.sendApprovals(current); err != nil {
			return err
		}
		f.Revision = revision
	}
	if err := f.sendChangedApprovals(ctx); err != nil {
		return err
	}
	ready := Heartbeat()
	ready.Type, ready.Revision, ready.State = "ready", &f.Revision, f.state
	return f.send(ready)
}

func (f *feed) catchUp(ctx context.Context) error {
	// The state is read first and sent last, so "idle" never overtakes the reply.
	state := f.engine.threadState(ctx, f.ThreadID, f.state)
	if err := f.sendStored(ctx); err != nil {
		return err
	}
	if err := f.sendChangedApprovals(ctx); err != nil || state == f.state {
		return err
	}
	f.state = state
	return f.send(Event{Type: "state", ThreadID: f.ThreadID, State: state})
}

func (f *feed) sendStored(ctx context.Context) error {
	for more := f.ThreadID != ""; more; {
		events, left, err := f.engine.Events(ctx, f.learner, f.ThreadID, f.After, feedBatch)
		if err != nil {
			return err
		}
		if err := f.sendEvents(events); err != nil {
			return err
		}
		more = left
	}
	return nil
}

type batch struct {
	Type   string            `json:"type"`
	Events []json.RawMessage `json:"events"`
}

// sendBatches keeps each message small, so that long texts cannot overflow a socket's backlog.
func (f *feed) sendBatches(events []Event) error {
	const fullBytes = 64 << 10
	var run []json.RawMessage
	size := 0
	for i, event := range events {
		data, err := json.Marshal(event)
		if err != nil {
			return err
		}
		if run, size = append(run, data), size+len(data); size < fullBytes && i < len(events)-1 {
			continue
		}
		if err := f.send(batch{"batch", run}); err != nil {
			return err
		}
		f.After, run, size = event.Seq, nil, 0
	}
	return nil
}

func (f *feed) sendEvents(events []Event) error {
	if f.Batch && len(events) > 1 {
		return f.sendBatches(events)
	}
	for _, event := range events {
		if err := f.send(event); err != nil {
			return err
		}
		f.After = event.Seq
	}
	return nil
}

func (f *feed) sendChangedApprovals(ctx context.Context) error {
	for {
		changed, err := f.engine.Approvals.ChangedSince(ctx, f.learner, f.Revision, feedBatch)
		if err != nil {
			return err
		}
		if err := f.sendApprovals(changed); err != nil || len(changed) < feedBatch {
			return err
		}
	}
}

func (f *feed) sendApprovals(approvals []approval.Approval) error {
	for _, a := range approvals {
		if err := f.send(approvalEvent(a)); err != nil {
			return err
		}
		f.Revision = a.Revision
	}
	return nil
}
