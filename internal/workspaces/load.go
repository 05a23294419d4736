package workspaces

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
)

// Load applies the file, reads the database and starts to reach the connectors.
// A mistake in the file is an error. A stored record that cannot be used is not:
// it says what is wrong with it, to the admin who can mend it.
func (s *Service) Load(ctx context.Context) error {
	declared := map[string]config.Workspace{}
	var all []versioned
	err := s.options.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		for _, w := range s.options.Config.Workspaces {
			declared[w.Name] = w
			if err := insertWorkspace(ctx, tx, w.Name, w.Name); err != nil {
				return err
			}
		}
		all, err = readVersions(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	for _, row := range all {
		name, w := row.name, &workspace{version: row.version}
		if err := s.declare(ctx, w, declared[name]); err != nil {
			return fmt.Errorf("workspace %q, %w", name, err)
		}
		if err := s.loadStored(ctx, name, w, &workspace{}); err != nil {
			return err
		}
	}
	return nil
}

func insertWorkspace(ctx context.Context, tx *store.Tx, name, title string) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO workspaces (name, title, created_at) VALUES ($1, $2, $3) ON CONFLICT (name) DO NOTHING`,
		name, title, store.Now().UnixMicro())
	return err
}

// declaredRecord has the same id at each start, so that reviews and attachments outlast one.
func declaredRecord(workspace, kind, name string) record {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q", workspace, kind, name))
	return record{id: fmt.Sprintf("declared-%x", sum[:16]), workspace: workspace, declared: true}
}

func (s *Service) declare(ctx context.Context, w *workspace, file config.Workspace) error {
	for _, d := range file.Connectors {
		c := &connector{
			record: declaredRecord(file.Name, "connector", d.Name), timeout: d.Timeout, pin: d.Reviewed,
			endpoint: endpoint{URL: d.URL, Transport: cmp.Or(d.Transport, "http"), Headers: d.Headers, Owner: auth.Learner{Workspace: file.Name}},
			rules: ConnectorRules{Name: d.Name, Title: d.Title, Description: d.Description, Enabled: new(true), Tools: cleanList(d.Tools),
				RequireApproval: &d.RequireApproval, SkipApproval: cleanList(d.SkipApproval), TimeoutSeconds: int(d.Timeout / time.Second), AllowAnonymous: d.AllowAnonymous},
		}
		c.reviews = newReviews()
		if err := s.readReviews(ctx, c.id, c.reviews); err != nil {
			return err
		}
		if s.start(c, nil); c.link.failure != nil {
			return fmt.Errorf("connector %q: %w", d.Name, c.link.failure)
		}
		w.connectors = append(w.connectors, c)
	}
	for _, d := range file.Assistants {
		a := &assistant{record: declaredRecord(file.Name, "assistant", d.Name), form: declaredForm(file.Name, d)}
		if s.build(a); len(a.problems) > 0 {
			return fmt.Errorf("assistant %q: %w", d.Name, a.problems[0])
		}
		w.assistants = append(w.assistants, a)
	}
	return nil
}

func declaredForm(workspace string, d config.Assistant) AssistantForm {
	roles := func(names []string) (roles []auth.Role) {
		for _, name := range names {
			roles = append(roles, auth.Role(name))
		}
		return roles
	}
	form := AssistantForm{Name: d.Name, Title: d.Title, Instructions: d.Instructions, Greeting: d.Greeting, Language: d.Language,
		Prompts: AssistantPrompts(d.Prompts), Roles: roles(d.Roles), Delegates: d.Delegates}
	for _, m := range d.Model {
		form.Models = append(form.Models, AssistantModel(m))
	}
	for _, v := range d.Voice {
		form.Voices = append(form.Voices, AssistantVoice(v))
	}
	attach := func(a config.Attachment) {
		form.Attachments = append(form.Attachments,
			Attachment{ConnectorID: declaredRecord(workspace, "connector", a.Connector).id, Tools: a.Tools, Roles: roles(a.Roles)})
	}
	for _, name := range d.Connectors {
		attach(config.Attachment{Connector: name})
	}
	for _, attachment := range d.Attachments {
		attach(attachment)
	}
	form.fillIn()
	return form
}

// loadStored adds the stored records to the declared ones in w, and publishes it in
// old's place. Connections and providers that have not changed pass on.
func (s *Service) loadStored(ctx context.Context, name string, w, old *workspace) error {
	connectors, err := s.readConnectors(ctx, name, old)
	if err != nil {
		return err
	}
	assistants, err := s.readAssistants(ctx, name)
	if err != nil {
		return err
	}
	for _, c := range connectors {
		before, _ := old.connector(c.id)
		c.shadowed = w.connectorNamed(c.rules.Name, "")
		if s.start(c, before); before == nil && (c.shadowed || c.link != nil && c.link.failure != nil) {
			s.options.Log.Warn("a stored connector cannot be used", "workspace", name, "connector", c.rules.Name, "cause", c.health().Message)
		}
		w.connectors = append(w.connectors, c)
	}
	for _, a := range assistants {
		a.shadowed = w.assistantNamed(a.form.Name, "")
		if before, _ := old.assistant(a.id); before != nil && before.shadowed == a.shadowed && sameJSON(before.form, a.form) {
			a = before
		} else {
			s.build(a)
			for _, problem := range a.problems {
				s.options.Log.Warn("a stored assistant has a problem", "workspace", name, "assistant", a.form.Name, "cause", problem)
			}
		}
		w.assistants = append(w.assistants, a)
	}
	s.publish(name, w)
	for _, c := range old.connectors {
		next, _ := w.connector(c.id)
		c.stop(next)
	}
	for _, a := range old.assistants {
		if !slices.Contains(w.assistants, a) {
			a.retire()
		}
	}
	return nil
}

func sameJSON(a, b AssistantForm) bool {
	first, _ := json.Marshal(a) // plain data
	second, _ := json.Marshal(b)
	return bytes.Equal(first, second)
}

func (s *Service) readConnectors(ctx context.Context, name string, old *workspace) (all []*connector, _ error) {
	type row struct{ id, rules, sealed, createdBy string }
	rows, err := store.All(ctx, s.options.DB, func(r *row) []any { return []any{&r.id, &r.rules, &r.sealed, &r.createdBy} },
		`SELECT id, rules, endpoint, created_by FROM connectors WHERE workspace = $1`, name)
	for _, r := range rows {
		c := &connector{record: record{id: r.id, workspace: name}, createdBy: r.createdBy, reviews: newReviews()}
		if before, _ := old.connector(c.id); before != nil {
			c.reviews = before.reviews // its link has them too
		}
		if err := json.Unmarshal([]byte(r.rules), &c.rules); err != nil {
			return nil, fmt.Errorf("connector %s in the database: %w", r.id, err)
		}
		if err := s.readReviews(ctx, c.id, c.reviews); err != nil {
			return nil, err
		}
		c.timeout = time.Duration(c.rules.TimeoutSeconds) * time.Second
		c.endpoint, _ = s.unseal("connector:"+c.id, r.sealed) // if the master key was lost it has no address, and start says so
		all = append(all, c)
	}
	return all, err
}

func (s *Service) readAssistants(ctx context.Context, name string) (all []*assistant, _ error) {
	type row struct{ id, settings string }
	rows, err := store.All(ctx, s.options.DB, func(r *row) []any { return []any{&r.id, &r.settings} },
		`SELECT id, settings FROM assistants WHERE workspace = $1 ORDER BY id`, name)
	for _, r := range rows {
		a := &assistant{record: record{id: r.id, workspace: name}}
		if err := json.Unmarshal([]byte(r.settings), &a.form); err != nil {
			return nil, fmt.Errorf("assistant %s in the database: %w", r.id, err)
		}
		all = append(all, a)
	}
	return all, err
}
