package python

import (
	"context"
	"fmt"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
)

// PythonRules is all of a tool but its code.
type PythonRules struct {
	Enabled         *bool              `json:"enabled" required:"false" doc:"If left out: true for a new tool, and otherwise unchanged."`
	RequireApproval *bool              `json:"require_approval" required:"false" doc:"As enabled."`
	Attachments     []PythonAttachment `json:"attachments" required:"false" doc:"If left out: unchanged."`
}

// PythonAttachment gives an assistant a tool.
type PythonAttachment struct {
	AssistantID string      `json:"assistant_id"`
	Roles       []auth.Role `json:"roles" required:"false" doc:"Who gets it there. If left out: all but anonymous visitors."`
}

// PythonVersion is one text of a tool. It never changes.
type PythonVersion struct {
	Version     int       `json:"version"`
	Code        string    `json:"code,omitempty" doc:"Left out of the list of tools."`
	Description string    `json:"description"`
	SchemaJSON  string    `json:"schema_json"`
	CreatedBy   string    `json:"created_by"`
	CreatedAt   time.Time `json:"created_at"`
}

// PythonTool is a tool, with the version in use.
type PythonTool struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	PythonVersion
	PythonRules
}

// record is a row of python_tools.
type record struct {
	id, workspace, name string
	version, revision   int
	rules               PythonRules
}

func recordFields(r *record) []any {
	return []any{&r.id, &r.workspace, &r.name, &r.version, &r.revision, store.JSON{Of: &r.rules}}
}

const recordColumns = `id, workspace, name, python_tools.version, revision, rules`

func findRecords(ctx context.Context, q store.Querier, clauses string, args ...any) ([]record, error) {
	return store.All(ctx, q, recordFields, `SELECT `+recordColumns+` FROM python_tools `+clauses, args...)
}

func findRecord(ctx context.Context, q store.Querier, workspace, id string) (record, error) {
	r, err := store.First(findRecords(ctx, q, `WHERE workspace = $1 AND id = $2`, workspace, id))
	if err != nil {
		return r, fmt.Errorf("Python tool %w", err)
	}
	return r, nil
}

func findNamed(ctx context.Context, q store.Querier, workspace, name string) (record, error) {
	return store.First(findRecords(ctx, q, `WHERE workspace = $1 AND lower(name) = lower($2)`, workspace, name))
}

func versionFields(v *PythonVersion) []any {
	return []any{&v.Description, &v.SchemaJSON, &v.CreatedBy, store.Time(&v.CreatedAt), &v.Version, &v.Code}
}

const (
	versionColumns = `description, schema_json, created_by, created_at, python_versions.version`
	selectVersions = `SELECT ` + versionColumns + `, code FROM python_versions WHERE tool = $1 `
)

func findVersion(ctx context.Context, q store.Querier, tool string, version int) (PythonVersion, error) {
	v, err := store.First(store.All(ctx, q, versionFields, selectVersions+`AND version = $2`, tool, version))
	if err != nil {
		return v, fmt.Errorf("version %w", err)
	}
	return v, nil
}

// view leaves out attachments to assistants that have gone.
func (s *Service) view(r record, v PythonVersion) PythonTool {
	tool := PythonTool{ID: r.id, Name: r.name, PythonVersion: v, PythonRules: r.rules}
	tool.Attachments = []PythonAttachment{}
	for _, attachment := range r.rules.Attachments {
		if s.HasAssistant(r.workspace, attachment.AssistantID) {
			tool.Attachments = append(tool.Attachments, attachment)
		}
	}
	return tool
}

// List returns the workspace's tools by name, without their code.
func (s *Service) List(ctx context.Context, admin auth.Learner) ([]PythonTool, error) {
	type row struct {
		record  record
		version PythonVersion
	}
	rows, err := store.All(ctx, s.DB, func(r *row) []any { return append(recordFields(&r.record), versionFields(&r.version)...) },
		`SELECT `+recordColumns+`, `+versionColumns+`, '' FROM python_tools
		JOIN python_versions ON tool = id AND python_versions.version = python_tools.version WHERE workspace = $1 ORDER BY lower(name)`, admin.Workspace)
	list := []PythonTool{}
	for _, r := range rows {
		list = append(list, s.view(r.record, r.version))
	}
	return list, err
}

// Get returns one tool.
func (s *Service) Get(ctx context.Context, admin auth.Learner, id string) (PythonTool, error) {
	r, err := findRecord(ctx, s.DB, admin.Workspace, id)
	if err != nil {
		return PythonTool{}, err
	}
	v, err := findVersion(ctx, s.DB, id, r.version)
	return s.view(r, v), err
}
