package approval

import (
	"context"

	"github.com/sayso-voice/sayso/internal/store"
)

const isOpen = `(state = 'pending' OR (state = 'approved' AND kind = '' AND run IN ('not_run', 'running') AND reason = ''))`

// Recover closes what a dead node left open: pending cards become cancelled, and
// running tools unknown. Nothing is ever run again.
func (s *Service) Recover(ctx context.Context, tx *store.Tx, node, reason string) error {
	return s.closeOpen(ctx, tx, Unknown, reason, `node = $1`, node)
}

// Conclude closes an approval, whatever stage of it was last stored. run and text
// are as in RecordRun. One that is closed already, or was never stored, is left alone.
func (s *Service) Conclude(ctx context.Context, tx *store.Tx, id string, run Run, text string) error {
	return s.closeOpen(ctx, tx, run, text, `id = $1`, id)
}

// disown closes a card that nobody waits for any more, once the database allows.
func (s *Service) disown(a Approval) {
	s.Node.Mend(a.Learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		return s.Conclude(ctx, tx, a.ID, NotRun, "The server could not store the request.")
	})
}

func (s *Service) closeOpen(ctx context.Context, tx *store.Tx, run Run, text, where, arg string) error {
	open, err := find(ctx, tx, isOpen+` AND `+where, arg)
	for _, a := range open {
		switch {
		case err != nil:
		case a.State == Pending:
			a.State, a.Reason = Cancelled, text
			err = s.save(ctx, tx, &a, string(Cancelled), "")
		case a.Run == NotRun && run != Failed:
			_, err = s.RecordRun(ctx, tx, a.Learner, a.ID, NotRun, text)
		case run == NotRun: // it was stored as running, but never sent
			_, err = s.RecordRun(ctx, tx, a.Learner, a.ID, Failed, text)
		default:
			_, err = s.RecordRun(ctx, tx, a.Learner, a.ID, run, text)
		}
	}
	return err
}
