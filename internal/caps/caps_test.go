package caps

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/privacy"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/store/storetest"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func learner(id string) auth.Learner { return auth.Learner{Workspace: "school", ID: id} }

func open(t *testing.T, place string) *store.DB {
	db := must(store.Open(t.Context(), place))
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func node(t *testing.T, db *store.DB, caps config.Caps) *Service {
	cfg := config.Default()
	cfg.Caps = caps
	s := New(db, cfg, store.NewID(), slog.New(slog.DiscardHandler))
	t.Cleanup(s.Close)
	return s
}

// crash leaves the node with nothing to store as it stops.
func (s *Service) crash() {
	s.mu.Lock()
	clear(s.meters)
	s.mu.Unlock()
	s.Close()
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if refusal, ok := errors.AsType[*fault.Error](err); !ok || refusal.Kind != fault.Limit || !strings.Contains(refusal.Message, text) {
		t.Fatalf("got %v, want a refusal with %q", err, text)
	}
}

func TestCapsHoldAcrossNodes(t *testing.T) {
	sqlite, postgres := open(t, t.TempDir()), services.Postgres(t)
	for name, dbs := range map[string][2]*store.DB{"SQLite": {sqlite, sqlite}, "PostgreSQL": {open(t, postgres), open(t, postgres)}} {
		t.Run(name, func(t *testing.T) {
			ctx, caps := t.Context(), config.Caps{Workspace: config.Cap{Calls: 5, DailyTokens: 1000}}
			nodes := []*Service{node(t, dbs[0], caps), node(t, dbs[1], caps)}
			admitted := make(chan *Meter, 20)
			var racing sync.WaitGroup
			for i := range cap(admitted) {
				racing.Go(func() {
					if m, err := nodes[i%2].OpenCall(ctx, learner(fmt.Sprint(i)), "tutor", ""); err == nil {
						m.Add("voice", llm.Usage{InputTokens: 150, OutputTokens: 50})
						admitted <- m
					} else if !strings.Contains(err.Error(), "is reached") {
						t.Error(err)
					}
				})
			}
			racing.Wait()
			close(admitted)
			for _, n := range append(nodes, nodes[0]) {
				if err := n.settle(ctx); err != nil {
					t.Fatal(err)
				}
			}
			if used := must(nodes[1].Caps(ctx, "school")).Used; len(admitted) != 5 || used != (CapUse{Calls: 5, Tokens: 1000}) {
				t.Fatalf("%d calls were admitted, and the report is %+v", len(admitted), used)
			}
			for m := range admitted {
				if m.Over(time.Now()) == nil {
					t.Error("a call has not heard that the others used up the tokens")
				}
				m.Close()
			}
			wantRefusal(t, nodes[1].CheckTokens(ctx, learner("new")), "the workspace's cap of 1,000 tokens a day")
			if day := must(nodes[0].Usage(ctx, "school", time.Now(), 2)).Providers[0]; day.InputTokens != 750 || day.Conversations != 5 {
				t.Errorf("the usage is %+v", day)
			}
		})
	}
}

func TestACrashLosesLittleAndHoldsNoSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, db, caps := t.Context(), open(t, t.TempDir()), config.Caps{Learner: config.Cap{Calls: 1}}
		dying, other := node(t, db, caps), node(t, db, caps)
		must(dying.OpenCall(ctx, learner("ada"), "tutor", "")).SetVoice("voice")
		time.Sleep(64 * time.Second)
		_, err := other.OpenCall(ctx, learner("ada"), "tutor", "")
		wantRefusal(t, err, "your cap of 1 call at once")
		dying.crash()
		time.Sleep(slotLease)
		must(other.OpenCall(ctx, learner("ada"), "tutor", "")).Close()
		if got := must(other.Caps(ctx, "school")).Used.Minutes; got != 1 {
			t.Errorf("%v minutes were kept", got)
		}
	})
}

func TestUsageOutlastsAnOutageAndSplitsAtMidnight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, db := t.Context(), open(t, t.TempDir())
		rename := func(from, to string) {
			must(0, db.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
				_, err := tx.ExecContext(ctx, "ALTER TABLE "+from+" RENAME TO "+to)
				return err
			}))
		}
		time.Sleep(day - time.Minute - time.Millisecond)
		s := node(t, db, config.Caps{})
		m := must(s.OpenCall(ctx, learner("ada"), "tutor", ""))
		m.SetVoice("voice")
		time.Sleep(61 * time.Second)
		rename("usage_days", "away")
		time.Sleep(29 * time.Second)
		m.Close()
		time.Sleep(time.Second)
		rename("away", "usage_days")
		time.Sleep(settleEvery)
		days := must(s.Usage(ctx, "school", time.Now(), 2)).Workspace
		if got := fmt.Sprint(days[0].Minutes, days[1].Minutes, must(s.Caps(ctx, "school")).Used); got != "1 0.5 {0 0.5 0}" {
			t.Errorf("yesterday, today and the count are %s", got)
		}
	})
}

func TestDefaultsBindPeopleAndSpareScripts(t *testing.T) {
	s, ada := node(t, open(t, t.TempDir()), config.Caps{}), learner("ada")
	for range defaultLearner.Calls {
		must(s.OpenCall(t.Context(), ada, "tutor", ""))
	}
	_, err := s.OpenCall(t.Context(), ada, "tutor", "")
	wantRefusal(t, err, "your cap of 5 calls")
	ada.Script = true
	must(s.OpenCall(t.Context(), ada, "tutor", ""))
}

func TestVisitorsLeaveHalfForThoseWhoSignIn(t *testing.T) {
	s := node(t, open(t, t.TempDir()), config.Caps{Site: config.Cap{DailyTokens: 100}, Workspace: config.Cap{DailyTokens: 160}})
	visitor := func(site string) auth.Learner {
		return auth.Learner{Workspace: "school", ID: "visitor:" + site, Site: site, Terms: &auth.Terms{Visitor: &config.AnonymousCaps{}}}
	}
	spend := func(site string, tokens int64) {
		must(0, s.CheckTokens(t.Context(), visitor(site)))
		m := s.Open(visitor(site), "tutor")
		m.Add("model", llm.Usage{InputTokens: tokens})
		m.Close()
	}
	spend("portal", 50)
	wantRefusal(t, s.CheckTokens(t.Context(), visitor("portal")), "the anonymous visitors' cap of 50 tokens")
	spend("library", 30)
	wantRefusal(t, s.CheckTokens(t.Context(), visitor("shop")), "the anonymous visitors' cap of 80 tokens")
	must(0, s.CheckTokens(t.Context(), auth.Learner{Workspace: "school", ID: "ada", Site: "portal"}))
}

func TestUsageWhoseCommitIsInDoubtCountsOnce(t *testing.T) {
	t.Parallel()
	cable := services.NewCable(t, services.Postgres(t))
	synctest.Test(t, func(t *testing.T) {
		s := node(t, open(t, cable.URL), config.Caps{})
		m := s.Open(learner("ada"), "tutor")
		m.Add("model", llm.Usage{InputTokens: 10})
		cable.CutAtCommit("INSERT INTO usage_days")
		if err := s.store(t.Context(), []*Meter{m}); !errors.Is(err, store.ErrInDoubt) {
			t.Fatalf("the write ended in %v", err)
		}
		m.Add("model", llm.Usage{InputTokens: 1})
		m.Close()
		cable.SetCut(false)
		time.Sleep(2 * settleEvery)
		if got := must(s.Caps(t.Context(), "school")).Used.Tokens; got != 11 {
			t.Errorf("%d tokens were counted, want 11", got)
		}
	})
}

func TestALateCountDoesNotBringBackAnErasedLearner(t *testing.T) {
	storetest.OnBoth(t, func(t *testing.T, place string) {
		ctx, db := t.Context(), open(t, place)
		s, data := node(t, db, config.Caps{}), &privacy.Service{DB: db, NoServer: true}
		spend := func(m *Meter) {
			m.Add("model", llm.Usage{InputTokens: 10})
			m.Close()
		}
		spend(s.Open(learner("ada"), "tutor"))
		late, neighbour := s.Open(learner("ada"), "tutor"), s.Open(learner("bob"), "tutor")
		must(0, data.Erase(ctx, learner("admin"), "ada"))
		spend(late)
		spend(neighbour)
		if held := must(data.Find(ctx, "school", "ada")); len(held) > 0 {
			t.Errorf("the workspace still holds %+v", held)
		}
		spend(s.Open(learner("ada"), "tutor")) // she starts afresh
		users := must(store.Texts(ctx, db, `SELECT learner FROM usage ORDER BY 1`))
		if got := fmt.Sprint(users, must(s.Caps(ctx, "school")).Used.Tokens); got != "[ada bob] 40" {
			t.Errorf("the users of usage, and the workspace's tokens, are %s", got)
		}
	})
}
