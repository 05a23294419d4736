package python

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strconv"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
)

// connectorName is what cards and the audit log show in a connector's place.
const connectorName = "python"

// snapshot is the tools that are switched on. Once published it does not change.
type snapshot struct {
	tools    map[string]*liveTool // by id
	attached map[audience][]*tools.Connector
}

// audience is those in one role who talk to one assistant.
type audience struct {
	workspace, assistantID string
	role                   auth.Role
}

// liveTool is a tool as the gate sees it: a connector of its own, since it has rules of its own.
type liveTool struct {
	record    record
	connector *tools.Connector
	withdraw  context.CancelCauseFunc
}

// Attached returns the Python tools that a learner has with an assistant.
func (s *Service) Attached(learner auth.Learner, assistant string) []*tools.Connector {
	attached := s.snapshot.Load().attached
	if len(attached) == 0 {
		return nil
	}
	return attached[audience{learner.Workspace, s.AssistantID(learner.Workspace, assistant), learner.Role}]
}

// reload publishes what the database holds, and cancels the open cards of what has changed.
func (s *Service) reload(ctx context.Context) error {
	s.loading.Lock()
	defer s.loading.Unlock()
	records, err := findRecords(ctx, s.DB, `ORDER BY id`)
	if err != nil {
		return err
	}
	before := s.snapshot.Load().tools
	next := &snapshot{tools: map[string]*liveTool{}, attached: map[audience][]*tools.Connector{}}
	for _, r := range records {
		if !*r.rules.Enabled {
			continue
		}
		tool, err := s.goLive(ctx, r, before[r.id])
		if errors.Is(err, store.ErrNotFound) { // removed meanwhile
			continue
		} else if err != nil {
			return err
		}
		next.tools[r.id] = tool
		for _, attachment := range r.rules.Attachments {
			for _, role := range attachment.Roles {
				who := audience{r.workspace, attachment.AssistantID, role}
				next.attached[who] = append(next.attached[who], tool.connector)
			}
		}
	}
	s.snapshot.Store(next)
	for id, old := range before {
		if now := next.tools[id]; now == nil || now.record.revision != old.record.revision {
			old.withdraw(tools.Reason("An admin has switched the tool off or changed it."))
		}
	}
	return nil
}

// goLive keeps whatever of old's still fits. old may be nil.
func (s *Service) goLive(ctx context.Context, r record, old *liveTool) (*liveTool, error) {
	if old != nil && reflect.DeepEqual(old.record, r) {
		return old, nil
	}
	c := &tools.Connector{Name: connectorName, Address: r.id, Filter: []string{r.name}, Ungated: !*r.rules.RequireApproval}
	if old != nil && old.record.revision == r.revision {
		c.Source, c.InService = old.connector.Source, old.connector.InService
		return &liveTool{r, c, old.withdraw}, nil
	}
	v, err := findVersion(ctx, s.DB, r.id, r.version)
	if err != nil {
		return nil, err
	}
	c.Source = &function{service: s, code: v.Code, definitions: []tools.Definition{
		{Name: r.name, Description: v.Description, Schema: json.RawMessage(v.SchemaJSON), Revision: strconv.Itoa(r.revision)},
	}}
	tool := &liveTool{record: r, connector: c}
	c.InService, tool.withdraw = context.WithCancelCause(context.Background())
	return tool, nil
}

// function is one version of a tool, as a tools.Source.
type function struct {
	service     *Service
	code        string
	definitions []tools.Definition
}

func (f *function) Tools(context.Context) ([]tools.Definition, error) { return f.definitions, nil }

// Ready implements tools.Vetter.
func (f *function) Ready(ctx context.Context, _ auth.Learner) error {
	return f.service.sandbox.Ready(ctx)
}

func (f *function) Run(ctx context.Context, request tools.Request) (tools.Output, error) {
	test, err := f.service.run(ctx, request.Learner, job{Code: f.code, Arguments: string(request.Arguments)}, request.Commit)
	if err != nil && ctx.Err() == nil {
		err = &tools.NotRunError{Err: err}
	}
	return tools.Output{Text: test.forModel(), Failed: test.Error != nil}, err
}
