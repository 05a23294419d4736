package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
)

// mostTools bounds a workspace's Python tools.
const mostTools = 200

var (
	allRoles   = []auth.Role{auth.RoleOwner, auth.RoleAdmin, auth.RoleLearner, auth.RoleAnonymous}
	errChanged = fault.New(fault.Conflict, "someone else has changed this tool since you opened it; copy your code, and open the tool again")
)

// PythonToolForm creates or changes a tool.
type PythonToolForm struct {
	Code    string `json:"code" required:"false" doc:"Different code makes a new version. If left out: unchanged."`
	Version int    `json:"version,omitempty" doc:"The version that was edited. If given, and there is a newer one, the answer is 409."`
	PythonRules
}

// Save changes the tool with this id, or adds one if id is empty.
func (s *Service) Save(ctx context.Context, admin auth.Learner, id string, form PythonToolForm) (_ PythonTool, err error) {
	old := record{id: store.NewID(), workspace: admin.Workspace, rules: PythonRules{Enabled: new(true), RequireApproval: new(true)}}
	var current PythonVersion
	if id != "" {
		if old, err = findRecord(ctx, s.DB, admin.Workspace, id); err == nil {
			current, err = findVersion(ctx, s.DB, id, old.version)
		}
		if err != nil {
			return PythonTool{}, err
		} else if form.Version != 0 && form.Version != old.version {
			return PythonTool{}, errChanged
		}
	}
	next := old
	if next.rules, err = s.readRules(old, form.PythonRules); err != nil {
		return PythonTool{}, err
	}
	if id == "" || form.Code != "" && form.Code != current.Code { // the rules can change while the sandbox is off
		read, err := s.define(ctx, admin, form.Code)
		if err != nil {
			return PythonTool{}, err
		}
		if read.Code != current.Code {
			next.name, next.version = read.Name, old.version+1
			current = PythonVersion{next.version, read.Code, read.Description, read.SchemaJSON, cmp.Or(admin.Email, admin.ID), store.Now()}
		}
	}
	if next.version != old.version || *next.rules.Enabled != *old.rules.Enabled {
		next.revision++
	}
	return s.view(next, current), s.change(ctx, admin.Workspace, func(ctx context.Context, tx *store.Tx) error { return put(ctx, tx, admin, old, next, current) })
}

// define has the sandbox say what tool some code is. Reading a signature runs the code, which can
// then write any answer. So the code to store, and its name, come from a run that only parses it.
func (s *Service) define(ctx context.Context, admin auth.Learner, code string) (PythonDefinition, error) {
	read, err := s.Test(ctx, admin, code, "")
	parsed := read
	if err == nil && read.Error == nil {
		parsed, err = s.runForAdmin(ctx, admin, job{Code: code, ParseOnly: true})
	}
	switch {
	case err != nil:
		return PythonDefinition{}, err
	case parsed.Error != nil:
		return PythonDefinition{}, fault.Field("code", "%v", parsed.Error)
	case read.Code != parsed.Code || read.Name != parsed.Name || !json.Valid([]byte(read.SchemaJSON)):
		return PythonDefinition{}, fault.Field("code", "the code interfered with the reading of its signature")
	}
	read.Description = storable(read.Description)
	return read.PythonDefinition, nil
}

// readRules lays a form's rules over a record's.
func (s *Service) readRules(r record, form PythonRules) (PythonRules, error) {
	rules := PythonRules{Enabled: cmp.Or(form.Enabled, r.rules.Enabled), RequireApproval: cmp.Or(form.RequireApproval, r.rules.RequireApproval)}
	if form.Attachments == nil {
		rules.Attachments = r.rules.Attachments
	}
	var mistakes []error
	for i, given := range form.Attachments {
		at, attachment := fmt.Sprintf("attachments[%d].", i), PythonAttachment{AssistantID: pasted.Trim(given.AssistantID)}
		if !s.HasAssistant(r.workspace, attachment.AssistantID) {
			mistakes = append(mistakes, fault.Field(at+"assistant_id", "this workspace has no such assistant"))
		} else if rules.attachment(attachment.AssistantID) >= 0 {
			mistakes = append(mistakes, fault.Field(at+"assistant_id", "the tool is attached twice to this assistant"))
		}
		for _, role := range allRoles {
			if slices.Contains(given.Roles, role) || given.Roles == nil && role != auth.RoleAnonymous {
				attachment.Roles = append(attachment.Roles, role)
			}
		}
		if attachment.Roles == nil || slices.ContainsFunc(given.Roles, func(role auth.Role) bool { return !slices.Contains(allRoles, role) }) {
			mistakes = append(mistakes, fault.Field(at+"roles", "choose one or more of owner, admin, learner and anonymous"))
		}
		rules.Attachments = append(rules.Attachments, attachment)
	}
	return rules, errors.Join(mistakes...)
}

// attachment returns the index of an assistant's attachment, or -1.
func (r PythonRules) attachment(assistantID string) int {
	return slices.IndexFunc(r.Attachments, func(a PythonAttachment) bool { return a.AssistantID == assistantID })
}

// put stores next unless someone has replaced old meanwhile.
func put(ctx context.Context, tx *store.Tx, admin auth.Learner, old, next record, v PythonVersion) error {
	var others, namesakes int
	err := tx.QueryRowContext(ctx, `SELECT COUNT(*), COUNT(CASE WHEN lower(name) = lower($3) THEN 1 END) FROM python_tools
		WHERE workspace = $1 AND id <> $2`, next.workspace, next.id, next.name).Scan(&others, &namesakes)
	switch {
	case err != nil:
		return err
	case namesakes > 0:
		return &fault.Error{Kind: fault.Conflict, Field: "code", Message: "this workspace already has a Python tool named " + next.name}
	case others >= mostTools:
		return fault.New(fault.Conflict, "a workspace holds at most %d Python tools", mostTools)
	}
	rules, err := json.Marshal(next.rules)
	if err != nil {
		return err
	}
	action, statement := "python_tool.create", `INSERT INTO python_tools (id, workspace, name, version, revision, rules) VALUES ($1, $2, $3, $4, $5, $6)`
	values := []any{next.id, next.workspace, next.name, next.version, next.revision, string(rules)}
	if old.version > 0 {
		// New rules alone keep the revision, and must not be overwritten unseen either.
		oldRules, _ := json.Marshal(old.rules) // they were read from JSON
		action, values = "python_tool.update", append(values, old.revision, string(oldRules))
		statement = `UPDATE python_tools SET name = $3, version = $4, revision = $5, rules = $6 WHERE id = $1 AND workspace = $2 AND revision = $7 AND rules = $8`
	}
	n, err := tx.Change(ctx, statement, values...)
	if err != nil || n == 0 {
		return cmp.Or[error](err, errChanged)
	}
	if next.version != old.version {
		_, err := tx.ExecContext(ctx, `INSERT INTO python_versions (tool, version, code, description, schema_json, created_by, created_at)
			VALUES ($1, $2, $3, $4, $5, $6, $7)`, next.id, v.Version, v.Code, v.Description, v.SchemaJSON, v.CreatedBy, v.CreatedAt.UnixMicro())
		if err != nil {
			return err
		}
	}
	return audit.Record(ctx, tx, admin, action, next.name, map[string]any{"id": next.id, "version": next.version, "settings": next.rules})
}

// Remove removes a tool and all its versions, if confirm is its name.
func (s *Service) Remove(ctx context.Context, admin auth.Learner, id, confirm string) error {
	return s.change(ctx, admin.Workspace, func(ctx context.Context, tx *store.Tx) error {
		r, err := findRecord(ctx, tx, admin.Workspace, id)
		if err != nil {
			return err
		}
		if pasted.Trim(confirm) != r.name {
			return fault.Field("confirm", "to remove the tool and its versions, give its name, %s, as confirm", r.name)
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM python_tools WHERE id = $1`, id); err != nil {
			return err
		}
		return audit.Record(ctx, tx, admin, "python_tool.delete", r.name, map[string]any{"id": id, "version": r.version})
	})
}
