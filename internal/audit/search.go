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
}

func (e *LogEntry) fields() []any {
	return []any{&e.ID, &e.Kind, store.Time(&e.At), &e.User, &e.Email, &e.Action, &e.Target, &e.Connector, &e.Tool, &e.Assistant,
		&e.Arguments, &e.Decision, &e.Outcome, &e.Result}
}

const (
	toolAction      = "tool.call"
	selectToolCalls = `SELECT id, 'tool', created_at, learner, email, '` + toolAction + `', connector || '/' || tool, connector, tool, assistant,
		arguments, decision, outcome, result FROM tool_calls`
	selectChanges = `SELECT id, 'change', created_at, actor, email, action, target, '', '', '', details, '', '', '' FROM changes`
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
	user, action := strings.TrimSpace(f.User), strings.TrimSpace(f.Action)
	// Likeliest to be rare first, since the first is the one looked up in an index.
	ofTools := []match{{"tool", strings.TrimSpace(f.Tool)}, {"outcome", f.Outcome}, {"connector", strings.TrimSpace(f.Connector)}, {"decision", f.Decision}}
	if f.Outcome == "succeeded" {
		ofTools = append(slices.Delete(ofTools, 1, 2), match{"outcome", f.Outcome})
	}
	aboutTools := action == toolAction || slices.ContainsFunc(ofTools, func(m match) bool { return m.value != "" })

	entries := []LogEntry{}
	for _, table := range []struct {
		wanted  bool
		query   string
		user    string
		matches []match
	}{
		{f.Kind != KindChange && (action == "" || action == toolAction), selectToolCalls, "learner", ofTools},
		{f.Kind != KindTool && !aboutTools, selectChanges, "actor", []match{{"action", action}}},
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
			found, err := f.query(ctx, db, table.query, workspace, append([]match{who}, table.matches...), page)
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

func (f Filter) query(ctx context.Context, db store.Querier, selection, workspace string, matches []match, page store.Page) ([]LogEntry, error) {
	// An id begins with its time, so bounds on ids keep a range of dates within the index.
	// It is taken a moment before its row is stored, hence the margin.
	const margin = time.Minute
	from, to := "", page.Cursor()
	since, until := int64(0), int64(1<<63-1)
	if !f.Since.IsZero() {
		from, since = store.FirstID(f.Since.Add(-margin)), f.Since.UnixMicro()
	}
	if !f.Until.IsZero() {
		to, until = min(to, store.FirstID(f.Until.Add(margin))), f.Until.UnixMicro()
	}
	args := []any{workspace, from, to, since, until, page.Limit}
	var where strings.Builder
	unindexed := ""
	for _, m := range matches {
		if m.value != "" {
			args = append(args, m.value)
			fmt.Fprintf(&where, " AND %s%s = $%d", m.column, unindexed, len(args))
			unindexed = " || ''" // an expression, so that the planner keeps to the first column's index
		}
	}
	return store.All(ctx, db, (*LogEntry).fields, selection+
		` WHERE workspace = $1 AND id >= $2 AND id < $3 AND created_at >= $4 AND created_at < $5`+where.String()+` ORDER BY id DESC LIMIT $6`, args...)
}
