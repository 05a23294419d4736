package workspaces

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

// AssistantViews lists the workspace's assistants.
func (s *Service) AssistantViews(admin auth.Learner) []AssistantView {
	w, views := s.snapshot(admin.Workspace), []AssistantView{}
	for _, a := range w.assistants {
		views = append(views, w.view(a))
	}
	return views
}

// AssistantView returns one of them.
func (s *Service) AssistantView(admin auth.Learner, id string) (AssistantView, error) {
	w := s.snapshot(admin.Workspace)
	a, err := w.assistant(id)
	if err != nil {
		return AssistantView{}, err
	}
	return w.view(a), nil
}

func (w *workspace) view(a *assistant) AssistantView {
	view := AssistantView{ID: a.id, AssistantForm: a.form, Declared: a.declared, Usable: a.live != nil, Problems: []string{}}
	for _, problem := range a.problems {
		view.Problems = append(view.Problems, problem.Error())
	}
	view.Voices, view.Attachments = slices.Clone(a.form.Voices), slices.Clone(a.form.Attachments)
	view.Delegates = cleanList(a.form.Delegates)
	for i, v := range view.Voices {
		view.Voices[i].Options = maps.Clone(v.Options)
		maps.DeleteFunc(view.Voices[i].Options, func(name, _ string) bool { return !adminOption(v.Provider, name) })
	}
	for i := range view.Attachments {
		attachment := &view.Attachments[i]
		c, gone := w.connector(attachment.ConnectorID)
		if gone != nil {
			attachment.Problem = "The connector is no longer in the configuration file."
			continue
		}
		if attachment.Connector = c.rules.Name; c.shadowed {
			attachment.Problem = "The connector's name is taken by one in the configuration file."
		} else if c.link == nil {
			attachment.Problem = "The connector is switched off."
		}
	}
	return view
}

// SaveAssistant replaces the assistant with this id, or adds one if id is empty.
func (s *Service) SaveAssistant(ctx context.Context, admin auth.Learner, id string, form AssistantForm) (_ AssistantView, err error) {
	w, done, err := s.change(ctx, admin)
	if err != nil {
		return AssistantView{}, err
	}
	defer done()
	var old *assistant
	a, action := &assistant{record: record{id: cmp.Or(id, store.NewID()), workspace: admin.Workspace}, form: form}, "assistant.create"
	if id != "" {
		if old, err = toEdit(w.assistant(id)); err != nil {
			return AssistantView{}, err
		}
		action = "assistant.update"
	} else if len(w.assistants) >= mostRecords {
		return AssistantView{}, fault.New(fault.Conflict, "a workspace holds at most %d assistants", mostRecords)
	}
	if err := s.checkAssistant(w, a, old); err != nil {
		return AssistantView{}, err
	}
	s.build(a)
	if err = errors.Join(a.problems...); err == nil {
		err = s.write(ctx, admin.Workspace, w, func(ctx context.Context, tx *store.Tx) error {
			if err := a.store(ctx, tx); err != nil {
				return err
			}
			return audit.Record(ctx, tx, admin, action, a.form.Name, map[string]any{"id": a.id, "settings": a.form})
		})
	}
	if err != nil {
		a.retire()
		return AssistantView{}, err
	}
	w.assistants = replace(w.assistants, old, a)
	s.publish(a.workspace, w)
	old.retire()
	return w.view(a), nil
}

// checkAssistant tidies a's form, and says what is wrong with it. old may be nil.
func (s *Service) checkAssistant(w *workspace, a, old *assistant) error {
	var m mistakes
	form := &a.form
	trimAll(&form.Name, &form.Title, &form.Instructions, &form.Greeting, &form.Language, &form.Prompts.Request, &form.Prompts.Reminder)
	if old != nil && !old.shadowed && form.Name != old.form.Name {
		m.add("name", "threads refer to an assistant by its name, so it cannot change; change the title instead")
	} else {
		m.name(form.Name, w.assistantNamed(form.Name, a.id))
	}
	if form.Language != "" && !config.IsLanguage(form.Language) {
		m.add("language", "the language is a tag such as en or pt-BR")
	}
	m.roles("roles", form.Roles)
	for i := range form.Models {
		s.checkModel(&m, fmt.Sprintf("models[%d].", i), &form.Models[i])
	}
	for i := range form.Voices {
		s.checkVoice(&m, fmt.Sprintf("voices[%d].", i), &form.Voices[i])
	}
	attached := map[string]bool{}
	for i := range form.Attachments {
		at, attachment := fmt.Sprintf("attachments[%d].", i), &form.Attachments[i]
		id := trim(attachment.ConnectorID)
		// One that has left the file may stay attached, in case it comes back.
		if _, err := w.connector(id); err != nil && (old == nil || old.attachment(id) < 0) {
			m.add(at+"connector_id", "this workspace has no such connector")
		} else if attached[id] {
			m.add(at+"connector_id", "the connector is attached twice")
		}
		attached[id] = true
		m.roles(at+"roles", attachment.Roles)
		*attachment = Attachment{ConnectorID: id, Enabled: attachment.Enabled, Roles: attachment.Roles,
			Tools: m.toolNames(at+"tools", attachment.Tools, s.options.Config.Limits.ToolsPerConnector)}
	}
	form.fillIn()
	m.delegates(w, form, old)
	return m.err()
}

// delegates refuses unknown names. One that has been removed may stay listed, in case it comes back.
func (m *mistakes) delegates(w *workspace, form *AssistantForm, old *assistant) {
	for i, name := range form.Delegates {
		known := name == form.Name || slices.ContainsFunc(w.assistants, func(a *assistant) bool { return a.form.Name == name })
		if !known && (old == nil || !slices.Contains(old.form.Delegates, name)) {
			m.add(fmt.Sprintf("delegates[%d]", i), "this workspace has no such assistant")
		}
	}
}

// roles refuses an empty list, which whoever unticked every role did not mean as everyone.
func (m *mistakes) roles(field string, roles []auth.Role) {
	if roles != nil && len(roles) == 0 || slices.ContainsFunc(roles, func(role auth.Role) bool { return !slices.Contains(allRoles, role) }) {
		m.add(field, "choose one or more of owner, admin, learner and anonymous")
	}
}

// fillIn spells out the defaults.
func (f *AssistantForm) fillIn() {
	inOrder := func(roles []auth.Role) []auth.Role {
		return slices.DeleteFunc(slices.Clone(allRoles), func(role auth.Role) bool { return roles != nil && !slices.Contains(roles, role) })
	}
	f.Language, f.Roles = cmp.Or(f.Language, "en"), inOrder(f.Roles)
	f.Models, f.Voices = append([]AssistantModel{}, f.Models...), append([]AssistantVoice{}, f.Voices...)
	f.Attachments, f.Delegates = append([]Attachment{}, f.Attachments...), cleanList(f.Delegates)
	for i := range f.Attachments {
		a := &f.Attachments[i]
		a.Tools, a.Enabled, a.Roles = cleanList(a.Tools), cmp.Or(a.Enabled, new(true)), inOrder(a.Roles)
	}
}

// attachment returns the index of a connector's attachment, or -1.
func (a *assistant) attachment(connectorID string) int {
	return slices.IndexFunc(a.form.Attachments, func(at Attachment) bool { return at.ConnectorID == connectorID })
}

func (a *assistant) store(ctx context.Context, tx *store.Tx) error {
	settings, err := json.Marshal(a.form)
	if err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO assistants (id, workspace, name, settings) VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET name = $3, settings = $4`, a.id, a.workspace, a.form.Name, string(settings))
	return err
}

// RemoveAssistant removes an assistant. Its conversations go on to their end, with no tools.
func (s *Service) RemoveAssistant(ctx context.Context, admin auth.Learner, id string) error {
	w, done, err := s.change(ctx, admin)
	if err != nil {
		return err
	}
	defer done()
	a, err := toEdit(w.assistant(id))
	if err != nil {
		return err
	}
	err = s.write(ctx, admin.Workspace, w, func(ctx context.Context, tx *store.Tx) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM assistants WHERE id = $1`, id); err != nil {
			return err
		}
		return audit.Record(ctx, tx, admin, "assistant.delete", a.form.Name, map[string]any{"id": id})
	})
	if err != nil {
		return err
	}
	w.assistants = replace(w.assistants, a, nil)
	s.publish(a.workspace, w)
	a.retire()
	return nil
}
