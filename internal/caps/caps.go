// Package caps counts what conversations use, and holds each learner, site and
// workspace to its caps. The counts are in the database, so they hold across
// nodes and restarts. docs/limits.md describes them.
package caps

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	// settleEvery is how often a node stores its counts and reads the others'. It
	// bounds what a crash loses, and how long a shared cap can be overrun.
	settleEvery = 5 * time.Second
	// slotLease is how long a call's slot outlives its node.
	slotLease = 3 * settleEvery
	day       = 24 * time.Hour
)

// Service keeps the counts of one node.
type Service struct {
	db     *store.DB
	config config.Config
	node   string
	log    *slog.Logger

	wake    chan struct{}
	stop    context.CancelFunc
	running sync.WaitGroup

	mu     sync.Mutex
	meters map[*Meter]struct{} // open, or with something left to store
	freed  []string            // slots that are still in the database
	doubts []batch             // whose commits got no answer
}

// New starts the service.
func New(db *store.DB, cfg config.Config, node string, log *slog.Logger) *Service {
	ctx, stop := context.WithCancel(context.Background())
	s := &Service{db: db, config: cfg, node: node, log: log, wake: make(chan struct{}, 1), stop: stop, meters: map[*Meter]struct{}{}}
	s.running.Go(func() { s.run(ctx) })
	return s
}

// Close stores what is left. Conversations must have ended.
func (s *Service) Close() {
	s.stop()
	s.running.Wait()
}

func (s *Service) run(ctx context.Context) {
	tick := time.NewTicker(settleEvery)
	defer tick.Stop()
	for {
		var err error
		select {
		case <-s.wake:
			err = s.writeSlots(ctx, nil)
		case <-tick.C:
			err = s.settle(ctx)
		case <-ctx.Done():
			if err = s.settle(context.WithoutCancel(ctx)); err != nil {
				s.log.Error("the last usage could not be stored", "error", err)
			}
			return
		}
		if err != nil && ctx.Err() == nil {
			s.log.Warn("usage is kept in memory until the database answers", "error", err)
		}
	}
}

// midnight is when the daily caps next reset.
func midnight(now time.Time) time.Time { return now.UTC().Truncate(day).Add(day) }

func dayNumber(t time.Time) int64 { return t.Unix() / int64(day/time.Second) }
