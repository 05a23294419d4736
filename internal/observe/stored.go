package observe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/privacy"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	// tick is how often frames are counted, and what is due is stored.
	tick = time.Second
	// checkpoint bounds what a crash loses of a live call's timeline.
	checkpoint = time.Minute
	// batchSize timelines go into one transaction: a few milliseconds of a call's wait.
	batchSize = 50
	// mostUnstored bounds the ended calls that wait for a database that is away.
	mostUnstored = 2000
	// nodeLost is the reason of a call whose server stopped without a word.
	nodeLost = "node_lost"
)

func (o *Observer) keepStoring(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for failing := false; ctx.Err() == nil; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		last := ctx.Err() != nil
		err := o.storeDue(ctx)
		if !last && ctx.Err() != nil && err == nil { // calls ended while that was being written
			err = o.storeDue(ctx)
		}
		if err != nil && !failing {
			o.log.Warn("call timelines are kept in memory until the database answers", "error", err)
		}
		failing = err != nil
	}
}

// due is a recording as it is about to be stored.
type due struct {
	*recording
	state CallTimeline
	final bool
}

func (o *Observer) storeDue(ctx context.Context) (err error) {
	o.mu.Lock()
	all := slices.Collect(maps.Values(o.calls))
	o.mu.Unlock()
	var waiting []due
	for _, r := range all {
		o.countFrames(r)
		r.mu.Lock()
		if r.urgent || r.timeline.Reason == "" && time.Since(r.storedAt) >= checkpoint {
			waiting, r.urgent = append(waiting, due{r, r.snapshot(), r.finished}), false
		}
		r.mu.Unlock()
	}
	unstored := 0
	for batch := range slices.Chunk(waiting, batchSize) {
		if err == nil {
			err = o.db.WriteFor(ctx, "timelines of "+o.node.ID(), func(ctx context.Context, tx *store.Tx) error { return o.save(ctx, tx, batch) })
		}
		for _, d := range batch {
			if err == nil {
				d.storedAt = time.Now()
			} else if d.note(func(*CallSummary) {}); d.final {
				unstored++
			}
			if d.final && (err == nil || unstored > mostUnstored) {
				o.mu.Lock()
				delete(o.calls, d.state.ID)
				o.mu.Unlock()
			}
		}
	}
	return err
}

// save inserts a row only once, so that one that has been erased stays so.
func (o *Observer) save(ctx context.Context, tx *store.Tx, batch []due) error {
	for _, d := range batch {
		summary, err := json.Marshal(d.state.CallSummary)
		marks, marksErr := json.Marshal(d.state.Marks)
		var erased bool
		if err = cmp.Or(err, marksErr); err == nil && d.storedAt.IsZero() {
			erased, err = privacy.ErasedSince(ctx, tx, auth.Learner{Workspace: d.workspace, ID: d.state.User}, d.state.ID)
		}
		switch {
		case err != nil, erased:
		case d.storedAt.IsZero():
			_, err = tx.ExecContext(ctx, `INSERT INTO timelines (id, workspace, learner, node, reason, summary, marks) VALUES ($1, $2, $3, $4, $5, $6, $7)
				ON CONFLICT (id) DO UPDATE SET reason = $5, summary = $6, marks = $7`,
				d.state.ID, d.workspace, d.state.User, o.node.ID(), d.state.Reason, string(summary), string(marks))
		default:
			_, err = tx.ExecContext(ctx, `UPDATE timelines SET reason = $2, summary = $3, marks = $4 WHERE id = $1`,
				d.state.ID, d.state.Reason, string(summary), string(marks))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func closeOrphans(ctx context.Context, tx *store.Tx, node string) error {
	_, err := tx.ExecContext(ctx, `UPDATE timelines SET reason = $2 WHERE node = $1 AND reason = ''`, node, nodeLost)
	return err
}

// Calls lists a workspace's calls, newest first. A live one's length and frames are up to a minute old.
func (o *Observer) Calls(ctx context.Context, workspace string, page store.Page) ([]CallSummary, error) {
	return store.All(ctx, o.db, func(s *CallSummary) []any { return []any{store.JSON{Of: s}, &s.Reason} },
		`SELECT summary, reason FROM timelines WHERE workspace = $1 AND id < $2 ORDER BY id DESC LIMIT $3`, workspace, page.Cursor(), page.Limit)
}

var errNoTimeline = fmt.Errorf("call %w", store.ErrNotFound)

// Timeline returns one of a workspace's calls. A live one comes from its node, if that answers.
func (o *Observer) Timeline(ctx context.Context, workspace, id string) (CallTimeline, error) {
	var node string
	stored, err := store.First(store.All(ctx, o.db, func(t *CallTimeline) []any {
		return []any{store.JSON{Of: &t.CallSummary}, store.JSON{Of: &t.Marks}, &t.Reason, &node}
	}, `SELECT summary, marks, reason, node FROM timelines WHERE workspace = $1 AND id = $2`, workspace, id))
	unstored := errors.Is(err, store.ErrNotFound)
	if !unstored && (err != nil || stored.Reason != "") {
		return stored, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if live, err := o.current.On(ctx, node, callKey{workspace, id}); err == nil {
		return live, nil
	} else if unstored {
		return stored, errNoTimeline
	}
	return stored, nil
}

type callKey struct{ Workspace, ID string }

func (o *Observer) timelineHere(_ context.Context, key callKey) (CallTimeline, error) {
	o.mu.Lock()
	r := o.calls[key.ID]
	o.mu.Unlock()
	if r == nil || r.workspace != key.Workspace {
		return CallTimeline{}, errNoTimeline
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.snapshot(), nil
}
