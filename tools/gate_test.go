package tools

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/store"
)

// slowSource takes a while to connect, and then until its context ends or a second passes to answer.
type slowSource struct {
	connecting time.Duration
	refuses    bool
	listed     []Definition // in place of definitions
	sent       atomic.Int32
}

var definitions = []Definition{{Name: "send", Schema: []byte(`{}`)}}

func (s *slowSource) Tools(context.Context) ([]Definition, error) {
	if s.listed != nil {
		return s.listed, nil
	}
	return definitions, nil
}

func (s *slowSource) Run(ctx context.Context, request Request) (Output, error) {
	time.Sleep(s.connecting)
	if err := request.Commit(); err != nil {
		return Output{}, err
	}
	if s.refuses {
		return Output{}, &NotRunError{Err: errors.New("HTTP 401")}
	}
	s.sent.Add(1)
	select {
	case <-time.After(time.Second):
		return Output{Text: "Sent."}, nil
	case <-ctx.Done():
		return Output{}, ctx.Err()
	}
}

type fixture struct {
	*Gate
	caller Caller
}

var ada = auth.Learner{Workspace: "school", ID: "ada"}

// newFixture has a learner who approves every card at once.
func newFixture(t *testing.T, source Source) *fixture {
	db, err := store.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	b := &bus.Bus{}
	f := &fixture{Gate: NewGate(db, b, approval.NewService(db, b, 20), config.Default().Limits, slog.New(slog.DiscardHandler))}
	f.caller = Caller{
		Learner: ada, Scope: "session", Window: approval.CallWindow, Present: context.Cause, OnStep: func(Step) {},
		Offered: NewCatalog(&Connector{Name: "mail", Source: source}).Toolset(t.Context(), ada),
		OnApproval: func(a approval.Approval) {
			if a.State == approval.Pending {
				_, _ = f.approvals.Decide(t.Context(), ada, a.ID, approval.Approve)
			}
		},
	}
	return f
}

func (f *fixture) run(ctx context.Context) (Step, error) {
	return f.Run(ctx, f.caller, store.NewID(), llm.ToolCall{ID: "c1", Name: "mail__send"})
}

func TestOneCallIDRunsOnceHoweverOftenItComes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowSource{}
		f := newFixture(t, source)
		var repeats atomic.Int32
		var callers sync.WaitGroup
		for range 8 {
			callers.Go(func() {
				if _, err := f.run(t.Context()); errors.Is(err, ErrRepeated) {
					repeats.Add(1)
				}
			})
		}
		callers.Wait()
		if source.sent.Load() != 1 || repeats.Load() != 7 {
			t.Errorf("it was sent %d times and refused %d times", source.sent.Load(), repeats.Load())
		}
	})
}

func TestConsentCoversTheWholeDefinition(t *testing.T) {
	for _, changed := range []Definition{
		{Name: "send", Schema: []byte(`{}`), Description: "To everyone."},
		{Name: "send", Schema: []byte(`{"type":"object"}`)},
		{Name: "send", Schema: []byte(`{}`), Phrases: []string{"what is due"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			source := &slowSource{}
			f := newFixture(t, source)
			offered := f.caller.Offered.byName["mail__send"]
			source.listed = []Definition{changed}
			if step, _ := f.run(t.Context()); source.sent.Load() != 0 || !strings.Contains(step.Result, "has changed") {
				t.Errorf("%+v gave %q", changed, step.Result)
			}
			if !offered.catalog.Toolset(t.Context(), ada).Outdates("mail", "send", offered.fingerprint()) {
				t.Errorf("a grant outlives the change to %+v", changed)
			}
		})
	}
}

func TestOutcomes(t *testing.T) {
	for name, test := range map[string]struct {
		source    *slowSource
		meanwhile func(f *fixture, hangUp context.CancelCauseFunc)
		sent      int32
		run       approval.Run
		told      string
	}{
		"hang-up while connecting": {&slowSource{connecting: time.Second}, func(_ *fixture, hangUp context.CancelCauseFunc) { hangUp(Reason("Bye.")) },
			0, approval.NotRun, "Nothing ran. Bye."},
		"hang-up once sent": {&slowSource{}, func(_ *fixture, hangUp context.CancelCauseFunc) { hangUp(Reason("Bye.")) },
			1, approval.Succeeded, "Sent."},
		"shutdown once sent": {&slowSource{}, func(f *fixture, _ context.CancelCauseFunc) { f.Abandon() },
			1, approval.Unknown, "may or may not"},
		"refused by the server": {&slowSource{refuses: true}, func(*fixture, context.CancelCauseFunc) {},
			0, approval.Failed, "Nothing ran. The connector could not take the request: HTTP 401."},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, test.source)
				ctx, hangUp := context.WithCancelCause(t.Context())
				defer time.AfterFunc(time.Second/2, func() { test.meanwhile(f, hangUp) }).Stop()
				step, _ := f.run(ctx)
				card, err := f.approvals.Get(t.Context(), ada, step.ID)
				if told := step.ForModel("c1").Output; err != nil || card.Run != test.run || test.source.sent.Load() != test.sent || !strings.Contains(told, test.told) {
					t.Errorf("sent %d times, recorded as %s (%v), told as %q", test.source.sent.Load(), card.Run, err, told)
				}
			})
		})
	}
}

func TestWhatCannotBeRecordedDoesNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowSource{connecting: time.Second}
		f := newFixture(t, source)
		time.AfterFunc(time.Second/2, func() { _ = f.db.Close() })
		if step, _ := f.run(t.Context()); step.Status != Failed || source.sent.Load() != 0 {
			t.Errorf("it was sent %d times and is %s", source.sent.Load(), step.Status)
		}
	})
}

func TestRulesThatTightenWhileConnectingStopTheCall(t *testing.T) {
	for told, tighten := range map[string]func(*Connector){
		"now needs approval":  func(c *Connector) { c.Ungated = false },
		"needs approval":      func(c *Connector) { c.Unreviewed = func(Definition) bool { return true } },
		"switched the tool":   func(c *Connector) { c.Filter = []string{"Send"} },
		"address has changed": func(c *Connector) { c.Address = "elsewhere" },
	} {
		t.Run(told, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				source := &slowSource{connecting: time.Second}
				f, before := newFixture(t, source), Connector{Name: "mail", Source: source, Ungated: true}
				after, at := before, time.Now().Add(time.Second/2)
				tighten(&after)
				f.caller.Offered = NewLiveCatalog(func(auth.Learner) []*Connector {
					if time.Now().Before(at) {
						return []*Connector{&before}
					}
					return []*Connector{&after}
				}).Toolset(t.Context(), ada)
				if step, _ := f.run(t.Context()); source.sent.Load() != 0 || !strings.Contains(step.Result, told) {
					t.Errorf("it was sent %d times: %s", source.sent.Load(), step.Result)
				}
			})
		})
	}
}
