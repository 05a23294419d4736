package workspaces

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/outbound"
)

const (
	testTimeout = 20 * time.Second
	// An admin's latest testsKept passes allow saving for testLifetime.
	testsKept    = 10
	testLifetime = time.Hour
)

var errUntested = &fault.Error{Kind: fault.Conflict, Field: "url",
	Message: "test the connection first: no test has passed for this URL, transport and headers in the last hour"}

// Test connects with the form's values and lists the tools. It runs none.
func (s *Service) Test(ctx context.Context, admin auth.Learner, form ConnectorTestForm) (ConnectorTest, error) {
	c, err := s.toTest(admin, form)
	if err != nil {
		return ConnectorTest{}, err
	}
	out := ConnectorTest{OK: true, Tools: []ConnectorTool{}}
	definitions, failure := s.probe(ctx, c.target())
	list := s.newListing(definitions)
	if failure != nil {
		out.OK, out.Cause, out.Message = false, outbound.CauseOf(failure), failure.Error()
		out.OAuth = outbound.OffersOAuth(failure)
	} else {
		if form.ConnectorID == "" {
			c.reviews.accept(list.all()) // as saving it will
		}
		if out.Tools, err = s.checklist(ctx, c, list); err != nil {
			return out, err
		}
	}
	return out, s.options.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if out.OK && !c.declared {
			if err := s.storePass(ctx, tx, admin, c.endpoint, list); err != nil {
				return err
			}
		}
		return audit.Record(ctx, tx, admin, "connector.test", c.rules.Name, map[string]any{"host": c.endpoint.origin(), "result": cmp.Or(out.Cause, "passed")})
	})
}

// toTest returns the connector as it would be with the form's values.
func (s *Service) toTest(admin auth.Learner, form ConnectorTestForm) (*connector, error) {
	saved := &connector{record: record{workspace: admin.Workspace}, rules: ConnectorRules{Name: "test", RequireApproval: new(true)}, reviews: newReviews()}
	if form.ConnectorID != "" {
		var err error
		if saved, err = s.snapshot(admin.Workspace).connector(form.ConnectorID); err != nil {
			return nil, err
		}
		if saved.declared || trim(form.URL) == "" {
			return saved, nil
		}
	}
	var m mistakes
	c := *saved
	if name := trim(form.Name); namePattern.MatchString(name) {
		c.rules.Name = name
	}
	c.endpoint = m.endpoint(form.ConnectorEndpoint, saved.endpoint)
	c.endpoint.Owner = admin
	return &c, m.err()
}

func (s *Service) probe(ctx context.Context, target outbound.Target) ([]tools.Definition, error) {
	ctx, cancel := context.WithTimeout(ctx, testTimeout)
	defer cancel()
	select {
	case s.testing <- struct{}{}:
		defer func() { <-s.testing }()
	case <-ctx.Done():
		return nil, fault.New(fault.Limit, "too many connections are being tested; try again")
	}
	source, err := s.options.Outbound.Open(target)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	if err := source.Check(ctx); err != nil {
		return nil, err
	}
	return source.Tools(ctx)
}

func (s *Service) storePass(ctx context.Context, tx *store.Tx, admin auth.Learner, e endpoint, list *listing) error {
	shown, err := json.Marshal(list.all())
	if err != nil {
		return err
	}
	id, now := store.NewID(), store.Now()
	_, err = tx.ExecContext(ctx, `INSERT INTO connector_tests (id, workspace, actor, endpoint, tools, created_at) VALUES ($1, $2, $3, $4, $5, $6)`,
		id, admin.Workspace, admin.ID, s.seal("connector-test:"+id, e), string(shown), now.UnixMicro())
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `DELETE FROM connector_tests WHERE created_at < $3 OR workspace = $1 AND actor = $2 AND id NOT IN
		(SELECT id FROM connector_tests WHERE workspace = $1 AND actor = $2 ORDER BY id DESC LIMIT $4)`,
		admin.Workspace, admin.ID, now.Add(-testLifetime).UnixMicro(), testsKept)
	return err
}

// passed returns the tools that the admin's latest passing test of e showed.
func (s *Service) passed(ctx context.Context, tx *store.Tx, admin auth.Learner, e endpoint) (shown []definition, err error) {
	type pass struct{ id, sealed string }
	passes, err := store.All(ctx, tx, func(p *pass) []any { return []any{&p.id, &p.sealed} },
		`SELECT id, endpoint FROM connector_tests WHERE workspace = $1 AND actor = $2 AND created_at >= $3 ORDER BY id DESC`,
		admin.Workspace, admin.ID, store.Now().Add(-testLifetime).UnixMicro())
	if err != nil {
		return nil, err
	}
	for _, p := range passes {
		if tested, err := s.unseal("connector-test:"+p.id, p.sealed); err != nil || tested.Owner.ID != admin.ID || !tested.sameRequests(e) {
			continue
		}
		var encoded []byte
		if err := tx.QueryRowContext(ctx, `SELECT tools FROM connector_tests WHERE id = $1`, p.id).Scan(&encoded); err != nil {
			return nil, err
		}
		err = json.Unmarshal(encoded, &shown)
		return shown, err
	}
	return nil, errUntested
}
