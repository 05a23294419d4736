package workspaces

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools/outbound"
)

// mostRecords bounds a workspace's connectors, and its assistants.
const mostRecords = 200

// Connectors lists the workspace's connectors. It waits for none of them.
func (s *Service) Connectors(admin auth.Learner) []ConnectorView {
	views := []ConnectorView{}
	for _, c := range s.snapshot(admin.Workspace).connectors {
		views = append(views, c.view())
	}
	return views
}

// Connector returns one of them.
func (s *Service) Connector(admin auth.Learner, id string) (ConnectorView, error) {
	c, err := s.snapshot(admin.Workspace).connector(id)
	if err != nil {
		return ConnectorView{}, err
	}
	return c.view(), nil
}

func (c *connector) view() ConnectorView {
	view := ConnectorView{ID: c.id, ConnectorForm: ConnectorForm{c.rules, c.endpoint.shown(c.declared)}, Declared: c.declared,
		CreatedBy: c.createdBy, Credentials: cleanList(outbound.References(c.endpoint.Headers)), Health: c.health()}
	list := c.known()
	if list == nil {
		return view
	}
	view.Counts.Listed = len(list.definitions)
	for i, d := range list.definitions {
		if allows(c.rules.Tools, d.Name) {
			view.Counts.Allowed++
		}
		switch c.reviews.state(d.Name, list.digests[i]) {
		case newTool:
			view.Counts.New++
		case changedTool:
			view.Counts.Changed++
		}
	}
	return view
}

// SaveConnector replaces the connector with this id, or adds one if id is empty.
func (s *Service) SaveConnector(ctx context.Context, admin auth.Learner, id string, form ConnectorForm) (_ ConnectorView, err error) {
	w, done, err := s.change(ctx, admin)
	if err != nil {
		return ConnectorView{}, err
	}
	defer done()
	var old *connector
	c, action := connector{record: record{id: store.NewID(), workspace: admin.Workspace}, createdBy: cmp.Or(admin.Email, admin.ID), reviews: newReviews()}, "connector.create"
	if id != "" {
		if old, err = toEdit(w.connector(id)); err != nil {
			return ConnectorView{}, err
		}
		c, action = *old, "connector.update"
	} else if len(w.connectors) >= mostRecords {
		return ConnectorView{}, fault.New(fault.Conflict, "a workspace holds at most %d connectors", mostRecords)
	}
	saved := c.endpoint
	if err := s.readConnector(w, &c, form); err != nil {
		return ConnectorView{}, err
	}
	return s.putConnector(ctx, admin, w, old, &c, action, func(ctx context.Context, tx *store.Tx) error {
		shown, err := s.passed(ctx, tx, admin, c.endpoint)
		if errors.Is(err, errUntested) && c.endpoint.sameRequests(saved) {
			c.endpoint.Owner = saved.Owner
			return nil
		}
		c.endpoint.Owner = admin
		if err != nil || old != nil { // an edit reviews nothing
			return err
		}
		c.reviews.accept(shown)
		return c.storeReviews(ctx, tx, shown)
	})
}

// The bounds that the API's schema puts on a form, for callers that do not pass through it.
const LongestURL, LongestDescription = 4096, 4000

// CheckNewConnector says what SaveConnector would find wrong with the form. It dials nothing.
func (s *Service) CheckNewConnector(admin auth.Learner, form ConnectorForm) error {
	return s.readConnector(s.snapshot(admin.Workspace), &connector{}, form)
}

// readConnector lays a form over c.
func (s *Service) readConnector(w *workspace, c *connector, form ConnectorForm) error {
	var m mistakes
	rules, limits := form.ConnectorRules, s.options.Config.Limits
	trimAll(&rules.Name, &rules.Title, &rules.Description)
	m.name(rules.Name, w.connectorNamed(rules.Name, c.id))
	rules.Enabled, rules.RequireApproval = cmp.Or(rules.Enabled, c.rules.Enabled, new(true)), cmp.Or(rules.RequireApproval, new(true))
	rules.Tools = m.toolNames("tools", rules.Tools, limits.ToolsPerConnector)
	rules.SkipApproval = m.toolNames("skip_approval", rules.SkipApproval, limits.ToolsPerConnector)
	if most := int(limits.ToolRunTime / time.Second); rules.TimeoutSeconds < 0 || rules.TimeoutSeconds > most {
		m.add("timeout_seconds", "the timeout is from 1 to %d seconds, or 0 for the longest", most)
	}
	c.rules, c.timeout, c.shadowed = rules, time.Duration(rules.TimeoutSeconds)*time.Second, false
	c.endpoint = m.endpoint(form.ConnectorEndpoint, c.endpoint)
	return m.err()
}

// SwitchConnector turns a connector on or off.
func (s *Service) SwitchConnector(ctx context.Context, admin auth.Learner, id string, on bool) (ConnectorView, error) {
	w, done, err := s.change(ctx, admin)
	if err != nil {
		return ConnectorView{}, err
	}
	defer done()
	old, err := toEdit(w.connector(id))
	if err != nil {
		return ConnectorView{}, err
	}
	c, action := *old, "connector.disable"
	if c.rules.Enabled = &on; on {
		action = "connector.enable"
	}
	return s.putConnector(ctx, admin, w, old, &c, action, func(context.Context, *store.Tx) error { return nil })
}

// putConnector stores c in old's place, if first agrees, and makes it live.
func (s *Service) putConnector(ctx context.Context, admin auth.Learner, w *workspace, old, c *connector, action string,
	first func(context.Context, *store.Tx) error) (ConnectorView, error) {
	rules, err := json.Marshal(c.rules)
	if err != nil {
		return ConnectorView{}, err
	}
	err = s.write(ctx, admin.Workspace, w, func(ctx context.Context, tx *store.Tx) error {
		if err := first(ctx, tx); err != nil {
			return err
		}
		if err := old.endGrants(ctx, tx, c); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `INSERT INTO connectors (id, workspace, name, rules, endpoint, created_by) VALUES ($1, $2, $3, $4, $5, $6)
			ON CONFLICT (id) DO UPDATE SET name = $3, rules = $4, endpoint = $5`,
			c.id, c.workspace, c.rules.Name, string(rules), s.seal("connector:"+c.id, c.endpoint), c.createdBy)
		if err != nil {
			return err
		}
		shown := c.endpoint.shown(false)
		shown.URL = c.endpoint.origin()
		return audit.Record(ctx, tx, admin, action, c.rules.Name, map[string]any{"id": c.id, "settings": ConnectorForm{c.rules, shown}})
	})
	if err != nil {
		return ConnectorView{}, err
	}
	s.start(c, old)
	w.connectors = replace(w.connectors, old, c)
	s.publish(c.workspace, w)
	old.stop(c)
	return c.view(), nil
}

// endGrants ends the grants that do not pass on to next. Those under a shadowed name are another's.
func (c *connector) endGrants(ctx context.Context, tx *store.Tx, next *connector) error {
	if c == nil || c.shadowed || c.keepsConsent(next) {
		return nil
	}
	return approval.EndGrants(ctx, tx, c.workspace, c.rules.Name)
}

// Uses lists what removing a connector would touch.
func (s *Service) Uses(ctx context.Context, admin auth.Learner, id string) (uses ConnectorUses, err error) {
	w := s.snapshot(admin.Workspace)
	c, err := w.connector(id)
	if err != nil {
		return uses, err
	}
	uses.Assistants = []ConnectorUse{}
	for _, a := range w.assistants {
		if i := a.attachment(id); i >= 0 {
			attachment := a.form.Attachments[i]
			uses.Assistants = append(uses.Assistants, ConnectorUse{ID: a.id, Name: a.form.Name, Title: a.form.Title, Tools: attachment.Tools, Enabled: *attachment.Enabled})
		}
	}
	if !c.shadowed {
		uses.Grants, err = approval.CountGrants(ctx, s.options.DB, c.workspace, c.rules.Name)
	}
	return uses, err
}

// RemoveConnector removes a connector, if confirm is its name, and detaches it everywhere.
func (s *Service) RemoveConnector(ctx context.Context, admin auth.Learner, id, confirm string) error {
	w, done, err := s.change(ctx, admin)
	if err != nil {
		return err
	}
	defer done()
	c, err := toEdit(w.connector(id))
	if err != nil {
		return err
	}
	if trim(confirm) != c.rules.Name {
		return fault.Field("confirm", "to remove the connector, give its name, %s, as confirm", c.rules.Name)
	}
	err = s.write(ctx, admin.Workspace, w, func(ctx context.Context, tx *store.Tx) error {
		detached := []string{}
		for i, a := range w.assistants {
			if at := a.attachment(id); at >= 0 {
				without := *a
				without.form.Attachments = slices.Delete(slices.Clone(a.form.Attachments), at, at+1)
				w.assistants[i], detached = &without, append(detached, a.form.Name)
				if err := without.store(ctx, tx); err != nil {
					return err
				}
			}
		}
		for _, statement := range []string{`DELETE FROM connectors WHERE id = $1`, `DELETE FROM tool_reviews WHERE connector = $1`} {
			if _, err := tx.ExecContext(ctx, statement, id); err != nil {
				return err
			}
		}
		if err := c.endGrants(ctx, tx, nil); err != nil {
			return err
		}
		return audit.Record(ctx, tx, admin, "connector.delete", c.rules.Name, map[string]any{"id": id, "detached_from": detached})
	})
	if err != nil {
		return err
	}
	w.connectors = replace(w.connectors, c, nil)
	s.publish(c.workspace, w)
	c.stop(nil)
	return nil
}
