package approval

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// Why a request about an approval was refused.
var (
	ErrEnded          = fault.New(fault.Conflict, "the approval has already ended")
	ErrNoExtension    = fault.New(fault.Conflict, "the deadline can be restarted at most %d times", MaxExtensions)
	ErrNoThread       = fault.New(fault.Invalid, "approve_for_conversation needs a thread, and this call has none")
	ErrEachTime       = fault.New(fault.Invalid, "this tool asks each time, so it cannot be approved for the conversation")
	ErrTooManyPending = fault.New(fault.Limit, "the limit of pending cards per learner is reached")
)

// Service is the only writer of approvals and grants.
type Service struct {
	// KeepSecret must be set before the first secure prompt.
	KeepSecret SecretKeeper
	// Node owns the cards that are asked here. It may be replaced before the first.
	Node *cluster.Node

	db         *store.DB
	bus        *bus.Bus
	maxPending int
	withdrawn  context.Context
	withdraw   context.CancelCauseFunc
}

// NewService allows each learner maxPending open cards.
func NewService(db *store.DB, b *bus.Bus, maxPending int) *Service {
	s := &Service{Node: cluster.Alone(db), db: db, bus: b, maxPending: maxPending}
	s.withdrawn, s.withdraw = context.WithCancelCause(context.Background())
	return s
}

// Topic is woken whenever one of the learner's approvals changes.
func Topic(learner auth.Learner) string { return "approvals:" + learner.Key() }

// Request is a card to show a learner.
type Request struct {
	ID string
	Subject
	Origin
	CallID      string
	Description string
	Arguments   json.RawMessage
	Window      time.Duration
	EachTime    bool
	// Question, if set, is what the tool call StepID asks.
	Question *Question
	StepID   string
}

func (s *Service) open(ctx context.Context, req Request) (Approval, error) {
	a := Approval{
		ID: req.ID, State: Pending, Run: NotRun, Subject: req.Subject, Origin: req.Origin, CallID: req.CallID, Description: req.Description,
		ArgumentsJSON: string(req.Arguments), WindowMS: req.Window.Milliseconds(), ExtensionsLeft: MaxExtensions,
		EachTime: req.EachTime, Kind: req.Question.Kind(), Question: req.Question, StepID: req.StepID,
	}
	a.derive()
	err := s.db.WriteFor(ctx, a.Learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		var pending int
		err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM approvals WHERE workspace = $1 AND learner = $2 AND state = 'pending' AND expires_at > $3`,
			a.Learner.Workspace, a.Learner.ID, store.Now().UnixMicro()).Scan(&pending)
		if err != nil {
			return err
		}
		if pending >= s.maxPending {
			return fmt.Errorf("%w (%d)", ErrTooManyPending, s.maxPending)
		}
		a.CreatedAt = store.Now()
		a.restartDeadline(a.CreatedAt)
		if err := s.save(ctx, tx, &a, "requested", ""); err != nil {
			return err
		}
		return s.Node.Own(ctx, tx, "approvals", a.ID)
	})
	return a, err
}

// change runs f on the stored approval, in one transaction. A card past its
// deadline is expired first, so no decision slips in ahead of a late timer.
func (s *Service) change(ctx context.Context, learner auth.Learner, id string, f func(context.Context, *store.Tx, *Approval) error) (a Approval, err error) {
	err = s.db.WriteFor(ctx, learner.Key(), func(ctx context.Context, tx *store.Tx) error {
		if a, err = load(ctx, tx, learner, id); err != nil {
			return err
		}
		if a.State == Pending && !time.Now().Before(a.ExpiresAt) {
			a.State = Expired
			if err := s.save(ctx, tx, &a, string(Expired), ""); err != nil {
				return err
			}
		}
		return f(ctx, tx, &a)
	})
	return a, err
}

// settle expires a if it is due, and otherwise cancels it if there is a cause.
func (s *Service) settle(ctx context.Context, a Approval, cause error) (Approval, error) {
	return s.change(ctx, a.Learner, a.ID, func(ctx context.Context, tx *store.Tx, a *Approval) error {
		if a.State != Pending || cause == nil {
			return nil
		}
		a.State, a.Reason = Cancelled, cause.Error()
		return s.save(ctx, tx, a, string(Cancelled), "")
	})
}

// Decide records the learner's answer. The first wins; a later one goes into
// the history, and gets ErrEnded with the approval as it stands.
func (s *Service) Decide(ctx context.Context, learner auth.Learner, id string, decision Decision) (Approval, error) {
	return s.conclude(ctx, learner, id, string(decision), func(ctx context.Context, tx *store.Tx, a *Approval) error {
		a.State, a.Decision = Approved, decision
		switch {
		case decision == Deny:
			a.State = Denied
		case a.Kind != "":
			return ErrNeedsAnswer
		case decision == ApproveForConversation:
			return addGrant(ctx, tx, a)
		case decision != Approve:
			return fmt.Errorf("unknown decision %q", decision)
		}
		return nil
	})
}

// conclude has end settle a pending card for its learner, or else notes that action came late.
func (s *Service) conclude(ctx context.Context, learner auth.Learner, id, action string, end func(context.Context, *store.Tx, *Approval) error) (Approval, error) {
	var late bool
	a, err := s.change(ctx, learner, id, func(ctx context.Context, tx *store.Tx, a *Approval) error {
		if late = a.State != Pending; late {
			return note(ctx, tx, a.ID, Entry{Action: action, Actor: learner.ID, Late: true})
		}
		if err := end(ctx, tx, a); err != nil {
			return err
		}
		return s.save(ctx, tx, a, action, learner.ID)
	})
	if err == nil && late {
		err = fmt.Errorf("%w: it is %s", ErrEnded, a.State)
	}
	return a, err
}

// Extend is "More time": it restarts the deadline.
func (s *Service) Extend(ctx context.Context, learner auth.Learner, id string) (Approval, error) {
	a, err := s.change(ctx, learner, id, func(ctx context.Context, tx *store.Tx, a *Approval) error {
		if a.State != Pending {
			return nil
		}
		if a.ExtensionsLeft == 0 {
			return ErrNoExtension
		}
		a.ExtensionsLeft--
		a.restartDeadline(store.Now())
		return s.save(ctx, tx, a, "extend", learner.ID)
	})
	if err == nil && a.State != Pending {
		err = fmt.Errorf("%w: it is %s", ErrEnded, a.State)
	}
	return a, err
}

// RecordRun moves an approved tool on to the next stage of its run, inside the
// caller's transaction. NotRun records that it never will run, and text says why;
// for the final stages text is the result. Only one caller can ever reach Running.
func (s *Service) RecordRun(ctx context.Context, tx *store.Tx, learner auth.Learner, id string, run Run, text string) (Approval, error) {
	a, err := load(ctx, tx, learner, id)
	if err != nil {
		return a, err
	}
	waiting := a.Run == NotRun && a.Reason == ""
	var allowed bool
	switch run {
	case NotRun, Running:
		allowed = waiting
	case Failed:
		allowed = waiting || a.Run == Running
	case Succeeded, Unknown:
		allowed = a.Run == Running
	}
	if a.State != Approved || a.Kind != "" || !allowed {
		return a, fault.New(fault.Conflict, "an approval that is %s and %s cannot become %s", a.State, a.Run, run)
	}
	if a.Run = run; run == NotRun {
		a.Reason = text
	} else {
		a.Result = text
	}
	return a, s.save(ctx, tx, &a, string(run), "")
}
