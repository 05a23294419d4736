package approval

import (
	"context"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
)

// recheckEvery bounds what a lost wake-up costs, and paces the tries while the database is away.
const recheckEvery = 2 * time.Second

// Ask publishes a card and waits until it ends. If ctx ends first the card is
// cancelled, with ctx's cause as the reason. watch sees every form of it.
// A database that is away is waited for, until the card's deadline.
func (s *Service) Ask(ctx context.Context, req Request, watch func(Approval)) (Approval, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.withdrawn, func() { cancel(context.Cause(s.withdrawn)) })()
	changes := s.bus.Subscribe(0, req.ID)
	defer changes.Close()
	a, err := s.open(ctx, req)
	if err != nil {
		if errors.Is(err, store.ErrInDoubt) {
			s.disown(a)
		}
		return a, err
	}
	for watch(a); a.State == Pending; {
		select {
		case <-changes.Changed:
		case <-time.After(min(recheckEvery, time.Until(a.ExpiresAt))):
		case <-ctx.Done():
		}
		switch next, err := s.look(ctx, a); {
		case err != nil && !errors.Is(err, store.ErrNotFound) && ctx.Err() == nil && time.Now().Before(a.ExpiresAt):
		case err != nil: // neither a hang-up nor a paused microphone waits for the database
			s.disown(a)
			return a, err
		case next.Revision != a.Revision:
			a = next
			watch(a)
		}
	}
	return a, nil
}

// Withdraw cancels every card that is, or will be, asked here. One that is approved first is not affected.
func (s *Service) Withdraw(reason error) { s.withdraw(reason) }

// look returns a as it is now, having ended it if its time is up or ctx has ended.
func (s *Service) look(ctx context.Context, a Approval) (Approval, error) {
	if cause := context.Cause(ctx); cause != nil || !time.Now().Before(a.ExpiresAt) {
		return s.settle(ctx, a, cause)
	}
	const patience = 10 * time.Second
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	return load(ctx, s.db, a.Learner, a.ID)
}
