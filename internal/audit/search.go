package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
)

// The kinds of entry.
const (
	KindTool   = "tool"
	KindChange = "change"
)

// LogEntry is one tool call or one change.
type LogEntry struct {
	ID        string    `json:"id"`
	Kind      string    `json:"kind" enum:"tool,change"`
	At        time.Time `json:"at"`
	User      string    `json:"user" doc:"Who made the change, or whose call it was. Nobody else can decide a call's card."`
	Email     string    `json:"email"`
	Action    string    `json:"action"`
	Target    string    `json:"target"`
	Connector string    `json:"connector"`
	Tool      string    `json:"tool"`
	Assistant string    `json:"assistant"`
	Arguments string    `json:"arguments_json" doc:"A tool call's arguments, or the details of a change."`
	Decision  string    `json:"decision"`
	Outcome   string    `json:"outcome"`
	Result    string    `json:"result"`
	// OutsideAgent is not a column of the CSV export, whose readers count on its shape.
	OutsideAgent string `json:"outside_agent,omitempty" doc:"The MCP client that acted for the user, if one did."`
}

func (e *LogEntry) fields() []any {
	return []any{&e.ID, &e.Kind, store.Time(&e.At), &e.User, &e.Email, &e.Action, &e.Target, &e.Connector, &e.Tool, &e.Assistant,
		&e.Arguments, &e.Decision, &e.Outcome, &e.Result, &e.OutsideAgent}
}

const (
	toolAction      = "tool.call"
	selectToolCalls = `SELECT id, 'tool', created_at, learner, email, '` + toolAction + `', connector || '/' || tool, connector, tool, assistant,
		arguments, decision, outcome, result, outside_agent`
	selectChanges = `SELECT id, 'change', created_at, actor, email, action, target, '', '', '', details, '', '', '', ''`
)

// Filter narrows the log. Each field that is set must match exactly.
type Filter struct {
	Kind      string    `query:"kind" enum:"tool,change"`
	User      string    `query:"user" doc:"An id or an email address."`
	Connector string    `query:"connector"`
	Tool      string    `query:"tool"`
	Decision  string    `query:"decision" enum:"free,grant,approve,approve_for_conversation,deny,expired,cancelled,refused"`
	Outcome   string    `query:"outcome" enum:"waiting,running,succeeded,failed,unknown,not_run"`
	Action    string    `query:"action" doc:"Such as connector.update."`
	Since     time.Time `query:"since"`
	Until     time.Time `query:"until" doc:"Exclusive."`
}

// match is a column and the value that it must have.
type match struct{ column, value string }

// Search returns a page of a workspace's log, newest first.
func Search(ctx context.Context, db store.Querier, workspace string, f Filter, page store.Page) ([]LogEntry, error) {
	return newSearch(db, workspace, f).read(ctx, page)
}

// search is a filter that may be read for many pages.
type search struct {
	Filter
	db        store.Querier
	workspace string
	// indexes holds what rarest chose for each query's first page. Choosing costs more than reading a page.
	indexes map[string][]match
}

func newSearch(db store.Querier, workspace string, f Filter) search {
	return search{f, db, workspace, map[string][]match{}}
}

func (s search) read(ctx context.Context, page store.Page) ([]LogEntry, error) {
	user, action := strings.TrimSpace(s.User), strings.TrimSpace(s.Action)
	ofTools := []match{{"tool", strings.TrimSpace(s.Tool)}, {"outcome", s.Outcome}, {"connector", strings.TrimSpace(s.Connector)}, {"decision", s.Decision}}
	aboutTools := action == toolAction || slices.ContainsFunc(ofTools, func(m match) bool { return m.value != "" })

	entries := []LogEntry{}
	for _, table := range []struct {
		wanted        bool
		name, columns string
		user          string
		matches       []match
	}{
		{s.Kind != KindChange && (action == "" || action == toolAction), "tool_calls", selectToolCalls, "learner", ofTools},
		{s.Kind != KindTool && !aboutTools, "changes", selectChanges, "actor", []match{{"action", action}}},
	} {
		if !table.wanted {
			continue
		}
		// One query for each thing that user may be, so that each has an index.
		users := []match{{table.user, user}}
		if strings.Contains(user, "@") {
			users = slices.Compact(append(users, match{"email", user}, match{"email", strings.ToLower(user)}))
		}
		for _, who := range users {
			found, err := s.query(ctx, table.name, table.columns, append([]match{who}, table.matches...), page)
			if err != nil {
				return nil, err
			}
			entries = append(entries, found...)
		}
	}
	slices.SortFunc(entries, func(a, b LogEntry) int { return strings.Compare(b.ID, a.ID) })
	entries = slices.CompactFunc(entries, func(a, b LogEntry) bool { return a.ID == b.ID })
	return entries[:min(len(entries), page.Limit)], nil
}

func (s search) query(ctx context.Context, table, selection string, matches []match, page store.Page) ([]LogEntry, error) {
	// An id begins with its time, so bounds on ids keep a range of dates within the index.
	// It is taken a moment before its row is stored, hence the margin.
	const margin = time.Minute
	from, to := "", page.Cursor()
	since, until := int64(0), int64(1<<63-1)
	if !s.Since.IsZero() {
		from, since = store.FirstID(s.Since.Add(-margin)), s.Since.UnixMicro()
	}
	if !s.Until.IsZero() {
		to, until = min(to, store.FirstID(s.Until.Add(margin))), s.Until.UnixMicro()
	}
	matches = slices.DeleteFunc(matches, func(m match) bool { return m.value == "" })
	within := ` FROM ` + table + ` WHERE workspace = $1 AND id >= $2 AND id < $3`
	key := fmt.Sprintf("%s %q", table, matches)
	indexed, chosen := s.indexes[key]
	if !chosen {
		var err error
		if indexed, err = rarest(ctx, s.db, within, []any{s.workspace, from, to}, matches); err != nil {
			return nil, err
		}
		s.indexes[key] = indexed
	}
	where, args := conditions(matches, indexed, []any{s.workspace, from, to, since, until, page.Limit})
	return store.All(ctx, s.db, (*LogEntry).fields, selection+within+` AND created_at >= $4 AND created_at < $5`+where+` ORDER BY id DESC LIMIT $6`, args...)
}

// rarest picks the matches whose index has the fewest rows to go through. The
// planner cannot: it does not know that "denied" is rare and "succeeded" is not.
func rarest(ctx context.Context, db store.Querier, within string, bounds []any, matches []match) (best []match, _ error) {
	if len(matches) < 2 {
		return matches, nil
	}
	indexes := slices.Collect(slices.Chunk(matches, 1))
	if ending := slices.DeleteFunc(slices.Clone(matches), func(m match) bool { return m.column != "decision" && m.column != "outcome" }); len(ending) == 2 {
		indexes = slices.Insert(indexes, 0, ending)
	}
	fewest := 30_000 // counting further would cost more than it saves
	for _, index := range indexes {
		where, args := conditions(index, index, append(slices.Clip(bounds), fewest))
		n, err := store.First(store.All(ctx, db, func(n *int) []any { return []any{n} }, `SELECT COUNT(*) FROM (SELECT 1`+within+where+` LIMIT $4) AS few`, args...))
		if err != nil {
			return nil, err
		}
		if best == nil || n < fewest {
			best, fewest = index, n
		}
	}
	return best, nil
}

// conditions writes matches as SQL. Those that are not to be looked up in an index become expressions.
func conditions(matches, indexed []match, args []any) (string, []any) {
	if len(matches) == 0 {
		return ` AND id <> ''`, args // opens the index of the whole workspace
	}
	var where strings.Builder
	for _, m := range matches {
		column := m.column
		if !slices.Contains(indexed, m) {
			column += " || ''"
		}
		args = append(args, m.value)
		fmt.Fprintf(&where, " AND %s = $%d", column, len(args))
	}
	return where.String(), args
}
