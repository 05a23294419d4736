package approval

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	// recheckEvery bounds what a lost wake-up costs.
	recheckEvery = 2 * time.Second
	retryEvery   = time.Second
	// longestOutage is how long a card's owner waits for the database to come back.
	longestOutage = 2 * time.Minute
)

// Ask publishes a card and waits until it ends. If ctx ends first the card is
// cancelled, with ctx's cause as the reason. watch sees every form of it.
func (s *Service) Ask(ctx context.Context, req Request, watch func(Approval)) (Approval, error) {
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
		var next Approval
		switch err := s.Persist(func() (err error) { next, err = s.look(ctx, a); return err }); {
		case errors.Is(err, store.ErrAway) && ctx.Err() == nil && time.Now().Before(a.ExpiresAt):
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

// Persist tries again until the database is back, so that a passing fault does
// not leave a record open for good. It stops early for a refusal, a record that is gone, or at Abandon.
func (s *Service) Persist(try func() error) error {
	for began := time.Now(); ; {
		err := try()
		if _, refused := errors.AsType[*fault.Error](err); err == nil || refused || errors.Is(err, sql.ErrNoRows) || time.Since(began) >= longestOutage {
			return err
		}
		select {
		case <-time.After(retryEvery):
		case <-s.abandoned.Done():
			return err
		}
	}
}

// Abandon stops waiting for the database, as a server that shuts down must.
func (s *Service) Abandon() { s.abandon() }
