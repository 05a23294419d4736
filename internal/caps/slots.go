package caps

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/wake"
)

// OpenCall takes a slot for a call, or says which cap is in the way. The call that
// it replaces on threadID does not count. The caller closes the meter.
func (s *Service) OpenCall(ctx context.Context, learner auth.Learner, assistant, threadID string) (*Meter, error) {
	st, err := s.reader().standing(ctx, learner)
	if err != nil {
		return nil, err
	}
	if reached := st.over(time.Now(), amount{}, true); reached != nil {
		return nil, reached
	}
	slot := store.NewID()
	err = s.writeSlots(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := roomFor(ctx, tx, learner, threadID, st.scopes); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO call_slots (id, workspace, site, learner, visitor, thread_id, node, expires_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8)`, slot, learner.Workspace, learner.Site, learner.ID,
			learner.Terms.Anonymous() != nil, threadID, s.node, time.Now().Add(slotLease).UnixMicro())
		return err
	})
	if err != nil {
		if _, refused := err.(*fault.Error); !refused { //nolint:errorlint // roomFor's own
			s.free(slot) // the commit may have got through
		}
		return nil, err
	}
	m := s.Open(learner, assistant)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.slot, m.calledAt, m.counted, m.standing = slot, time.Now(), time.Now(), st
	return m, nil
}

func roomFor(ctx context.Context, tx *store.Tx, learner auth.Learner, threadID string, scopes []scope) error {
	var own, visitors, site, all int
	err := tx.QueryRowContext(ctx, `SELECT COUNT(CASE WHEN learner = $2 THEN 1 END), COUNT(CASE WHEN site = $3 AND visitor THEN 1 END),
		COUNT(CASE WHEN site = $3 THEN 1 END), COUNT(*) FROM call_slots
		WHERE workspace = $1 AND expires_at > $4 AND NOT (learner = $2 AND thread_id <> '' AND thread_id = $5)`,
		learner.Workspace, learner.ID, learner.Site, store.Now().UnixMicro(), threadID).Scan(&own, &visitors, &site, &all)
	if err != nil {
		return err
	}
	live := map[kind]int{ofLearner: own, ofVisitor: own, ofVisitors: visitors, ofSite: site, ofWorkspace: all}
	for _, s := range scopes {
		if s.Calls == 0 || live[s.kind] < s.Calls {
			continue
		}
		text := fmt.Sprintf("%s cap of %s at once is reached; try again when one has ended, or type", s.kind, count(s.Calls, "call"))
		switch s.kind {
		case ofVisitor:
			text = "an anonymous visitor may hold one call at a time"
		case ofVisitors:
			text = fmt.Sprintf("the site allows %d anonymous calls at once; try again later, or type", s.Calls)
		}
		return &fault.Error{Kind: fault.Limit, Cap: "calls", Message: text, RetryAfter: slotLease}
	}
	return nil
}

// free gives a slot back without waiting for the database.
func (s *Service) free(slot string) {
	s.mu.Lock()
	s.freed = append(s.freed, slot)
	s.mu.Unlock()
	wake.Signal(s.wake)
}

// writeSlots deletes the slots that were given back, and then makes change, if there is one.
// Such writes take turns across all nodes, so two calls cannot both get the last slot.
func (s *Service) writeSlots(ctx context.Context, change func(context.Context, *store.Tx) error) error {
	freed := func() []string {
		s.mu.Lock()
		defer s.mu.Unlock()
		return slices.Clone(s.freed)
	}
	if change == nil && len(freed()) == 0 {
		return nil
	}
	return s.db.WriteFor(ctx, "call slots", func(ctx context.Context, tx *store.Tx) error {
		gone := map[string]bool{}
		for _, slot := range freed() {
			gone[slot] = true
			if _, err := tx.ExecContext(ctx, `DELETE FROM call_slots WHERE id = $1`, slot); err != nil {
				return err
			}
		}
		tx.OnCommit(func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.freed = slices.DeleteFunc(s.freed, func(slot string) bool { return gone[slot] })
		})
		if change == nil {
			return nil
		}
		return change(ctx, tx)
	})
}

func (s *Service) renewSlots(ctx context.Context, tx *store.Tx) error {
	_, err := tx.ExecContext(ctx, `UPDATE call_slots SET expires_at = $2 WHERE node = $1`, s.node, time.Now().Add(slotLease).UnixMicro())
	return err
}

// FreeNode gives back the slots of a node that has died.
func FreeNode(ctx context.Context, tx *store.Tx, node string) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM call_slots WHERE node = $1`, node)
	return err
}
