package caps

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
)

// metersPerWrite keeps a transaction short, since a learner's decision may be waiting behind it.
const metersPerWrite = 32

// settle stores every meter's count, and brings each up to date with the others'.
func (s *Service) settle(ctx context.Context) error {
	if err := s.resolveDoubts(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	meters := slices.Collect(maps.Keys(s.meters))
	s.mu.Unlock()
	var renew func(context.Context, *store.Tx) error
	if slices.ContainsFunc(meters, (*Meter).inCall) {
		renew = s.renewSlots
	}
	if err := s.writeSlots(ctx, renew); err != nil {
		return err
	}
	for some := range slices.Chunk(meters, metersPerWrite) {
		if err := s.store(ctx, some); err != nil {
			return err
		}
	}
	r := s.reader()
	for _, m := range meters {
		if err := m.refresh(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func (m *Meter) inCall() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.slot != ""
}

// store writes what the meters have counted since it last did, and forgets those that are closed.
func (s *Service) store(ctx context.Context, meters []*Meter) (err error) {
	now := time.Now()
	var postings []posting
	for _, m := range meters {
		m.mu.Lock()
		m.countTime(now)
		for _, l := range m.lines {
			if l.unstored != (entry{}) {
				postings, l.unstored = append(postings, posting{entry: l.unstored, meter: m, line: l}), entry{}
			}
		}
		m.mu.Unlock()
	}
	if len(postings) > 0 {
		err = s.db.WriteFor(ctx, "usage "+s.node, func(ctx context.Context, tx *store.Tx) error {
			for _, post := range []func(context.Context, *store.Tx, []posting, time.Time) error{markErased, postLines, s.postCounters, postDays} {
				if err := post(ctx, tx, postings, now); err != nil {
					return err
				}
			}
			return nil
		})
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(err, store.ErrInDoubt) {
		s.doubts = append(s.doubts, batch{postings, err})
	} else {
		s.book(postings, err == nil)
	}
	for _, m := range meters {
		if m.spent() {
			delete(s.meters, m)
		}
	}
	return err
}

// spent reports that the meter is closed and has nothing left to store.
func (m *Meter) spent() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.closed && !slices.ContainsFunc(m.lines, func(l *line) bool { return l.unstored != entry{} })
}

// book notes that postings were stored, or else gives them back to their meters. The caller holds s.mu.
func (s *Service) book(postings []posting, stored bool) {
	for _, p := range postings {
		p.meter.mu.Lock()
		if stored {
			p.meter.stored = p.meter.stored.plus(p.amount())
		} else {
			p.line.unstored.add(p.entry)
			s.meters[p.meter] = struct{}{} // it may have been forgotten meanwhile
		}
		p.meter.mu.Unlock()
	}
}

// batch is the postings of one write, and how that ended.
type batch struct {
	postings []posting
	outcome  error
}

// resolveDoubts asks what became of unanswered commits, since counts that are stored again count twice.
func (s *Service) resolveDoubts(ctx context.Context) error {
	s.mu.Lock()
	doubts := s.doubts // others only append
	s.mu.Unlock()
	for _, b := range doubts {
		stored, err := s.db.Stored(ctx, b.outcome)
		if err != nil {
			return err
		}
		s.mu.Lock()
		s.book(b.postings, stored)
		s.doubts = s.doubts[1:]
		s.mu.Unlock()
	}
	return nil
}
