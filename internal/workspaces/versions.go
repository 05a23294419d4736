package workspaces

import (
	"context"
	"errors"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// Each change to a workspace raises the version in its row, and a snapshot knows
// the version that it shows. So any node can tell that it is behind, whether or not it was woken.

const topic = "workspaces"

// change begins a change to the admin's workspace, and returns a copy to edit, write and publish.
func (s *Service) change(ctx context.Context, admin auth.Learner) (draft *workspace, done func(), _ error) {
	unlock, err := s.options.Node.Lock(ctx, "workspace:"+admin.Workspace)
	if err != nil {
		return nil, nil, err
	}
	s.changing <- struct{}{}
	done = func() {
		<-s.changing
		unlock()
	}
	if err := s.reload(ctx, admin.Workspace); err != nil {
		done()
		return nil, nil, err
	}
	return s.snapshot(admin.Workspace).draft(), done, nil
}

// write stores a change that draft will show.
func (s *Service) write(ctx context.Context, name string, draft *workspace, change func(context.Context, *store.Tx) error) error {
	return s.options.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if version, err := s.raise(ctx, tx, name); err != nil {
			return err
		} else if version == draft.version+1 { // otherwise the draft stays behind, and is caught up
			draft.version = version
		}
		return change(ctx, tx)
	})
}

func (s *Service) raise(ctx context.Context, tx *store.Tx, name string) (version int64, err error) {
	if !s.options.Node.Several() {
		return 0, nil
	}
	tx.OnCommit(func() { s.options.Bus.Wake(topic) })
	err = tx.QueryRowContext(ctx, `UPDATE workspaces SET version = version + 1 WHERE name = $1 RETURNING version`, name).Scan(&version)
	return version, err
}

// Changed belongs in each transaction that changes what an Extra offers.
func (s *Service) Changed(ctx context.Context, tx *store.Tx, name string) error {
	_, err := s.raise(ctx, tx, name)
	return err
}

// OnCatchUp has reload run whenever this node catches up with a workspace. It is called before Follow.
func (s *Service) OnCatchUp(reload func(ctx context.Context, workspace string) error) {
	s.reloaders = append(s.reloaders, reload)
}

// Version implements tools.Rules.
func (s *Service) Version(name string) int64 { return s.snapshot(name).version }

// CatchUp brings a workspace up to date with what other nodes have stored. It implements tools.Rules.
func (s *Service) CatchUp(ctx context.Context, name string) error {
	if _, behind, err := s.behind(ctx, name); !behind {
		return err
	}
	select {
	case s.changing <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-s.changing }()
	return s.reload(ctx, name)
}

func (s *Service) behind(ctx context.Context, name string) (stored int64, behind bool, err error) {
	if !s.options.Node.Several() {
		return 0, false, nil
	}
	stored, err = store.First(store.All(ctx, s.options.DB, func(v *int64) []any { return []any{v} }, `SELECT version FROM workspaces WHERE name = $1`, name))
	if errors.Is(err, store.ErrNotFound) {
		return 0, false, nil
	}
	return stored, err == nil && (!s.HasWorkspace(name) || stored != s.Version(name)), err
}

// reload reads a workspace again if it has changed. The caller holds s.changing.
func (s *Service) reload(ctx context.Context, name string) error {
	version, behind, err := s.behind(ctx, name)
	if !behind {
		return err
	}
	for _, reload := range s.reloaders {
		if err := reload(ctx, name); err != nil {
			return err
		}
	}
	old, w := s.snapshot(name), &workspace{version: version}
	for _, c := range old.connectors {
		if !c.declared {
			continue
		}
		if err := s.readReviews(ctx, c.id, c.reviews); err != nil {
			return err
		}
		w.connectors = append(w.connectors, c)
	}
	for _, a := range old.assistants {
		if a.declared {
			w.assistants = append(w.assistants, a)
		}
	}
	return s.loadStored(ctx, name, w, old)
}

// Verifier catches up with each caller's workspace, so that what an admin has saved on one node
// is there in their next request on any other. While the database is away, the snapshot serves.
func (s *Service) Verifier(verify auth.Verifier) auth.Verifier {
	if !s.options.Node.Several() {
		return verify
	}
	return func(ctx context.Context, token string) (auth.Learner, time.Time, error) {
		learner, expires, err := verify(ctx, token)
		if err == nil && s.options.Node.InTouch() {
			ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
			defer cancel()
			_ = s.CatchUp(ctx, learner.Workspace)
		}
		return learner, expires, err
	}
}

// Follow catches up whenever another node may have changed something, until Close.
func (s *Service) Follow() {
	if !s.options.Node.Several() {
		return
	}
	changes := s.options.Bus.Subscribe(0, topic)
	s.background(func() {
		defer changes.Close()
		for s.ctx.Err() == nil {
			all, err := readVersions(s.ctx, s.options.DB)
			for _, row := range all {
				if !s.HasWorkspace(row.name) || row.version != s.Version(row.name) {
					err = errors.Join(err, s.CatchUp(s.ctx, row.name))
				}
			}
			if err != nil && s.ctx.Err() == nil && !errors.Is(err, store.ErrAway) { // the node polls when the database is back
				s.options.Log.Error("another node's change to a workspace could not be read", "error", err)
			}
			waitFor(changes.Changed, s.ctx.Done())
		}
	})
}

type versioned struct {
	name    string
	version int64
}

func readVersions(ctx context.Context, q store.Querier) ([]versioned, error) {
	return store.All(ctx, q, func(v *versioned) []any { return []any{&v.name, &v.version} }, `SELECT name, version FROM workspaces`)
}
