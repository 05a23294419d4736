// Package privacy finds, exports and erases one learner's data, and deletes what has
// outlived its retention period.
package privacy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
)

// Service needs only DB for a command, and every field but NoServer for Run.
type Service struct {
	DB        *store.DB
	Retention config.Retention
	// EndConversations ends those of a workspace's learners who match.
	EndConversations func(ctx context.Context, workspace string, match func(auth.Learner) bool, message string) error
	// Busy reports whether this node has any to end.
	Busy func() bool
	// NoServer means that none is running, so no conversation can be.
	NoServer bool
	Log      *slog.Logger
}

// holder is a table with rows that belong to a learner.
type holder struct {
	store.Table
	// Either column holds the user's id, or the rows go with those of parent, by link.
	column string
	parent *holder
	link   store.Parent
}

// userColumns names the user in tables that have no learner column.
var userColumns = map[string]string{
	"account_links": "account", "api_keys": "creator", "changes": "actor", "connector_tests": "actor",
	"members": "account", "oauth_flows": "starter", "sessions": "account",
}

// holders finds the tables in the schema, parents first.
func holders(ctx context.Context) (all []*holder, _ error) {
	tables, err := store.Schema(ctx, store.Format())
	for _, table := range tables {
		h := &holder{Table: table, column: userColumns[table.Name]}
		for _, link := range table.Parents {
			if i := slices.IndexFunc(all, func(p *holder) bool { return p.Name == link.Table }); i >= 0 && link.Cascades && h.column == "" {
				h.parent, h.link = all[i], link
			}
		}
		if names := table.Names(); h.parent == nil && slices.Contains(names, "workspace") && slices.Contains(names, "learner") {
			h.column = "learner"
		}
		if h.parent != nil || h.column != "" {
			all = append(all, h)
		}
	}
	return all, err
}

// theirs is the condition on the rows of workspace $1's user $2.
func (h *holder) theirs() string {
	if h.parent == nil {
		return `workspace = $1 AND ` + h.column + ` = $2`
	}
	return fmt.Sprintf(`%s IN (SELECT %s FROM %s WHERE %s)`, h.link.Column, h.link.Key, h.parent.Name, h.parent.theirs())
}

// aliases lists the ids that a user's rows are under: their own, and those of their previews.
// The rows are asked, since a site may have been deleted.
func (s *Service) aliases(ctx context.Context, tables []*holder, workspace, user string) ([]string, error) {
	ids := []string{user}
	for _, h := range tables {
		if h.column != "learner" {
			continue
		}
		// Unlike LIKE, a range of letters uses the index in any collation.
		found, err := store.Texts(ctx, s.DB, `SELECT DISTINCT learner FROM `+h.Name+` WHERE workspace = $1 AND learner > 'preview' AND learner < 'previez'`, workspace)
		if err != nil {
			return nil, err
		}
		for _, id := range found {
			if auth.Person(id) == user && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids, nil
}

// Holding is what a workspace holds about one user.
type Holding struct {
	User    string           `json:"user"`
	Email   string           `json:"email,omitempty"`
	Name    string           `json:"name,omitempty"`
	Role    auth.Role        `json:"role,omitempty" doc:"Only a member has one."`
	Records map[string]int64 `json:"records" doc:"How many of each kind."`
}

// mostMatches bounds a search: a site can give any number of its learners one address.
const mostMatches = 20

// Find returns the users with an id or email address, the one with that id first.
func (s *Service) Find(ctx context.Context, workspace, query string) ([]Holding, error) {
	query = pasted.Trim(query)
	users := []string{query}
	if strings.Contains(query, "@") {
		byEmail, err := store.Texts(ctx, s.DB, `SELECT id FROM accounts WHERE email = $3
			UNION SELECT learner FROM tool_calls WHERE workspace = $1 AND email IN ($2, $3) ORDER BY 1 LIMIT $4`,
			workspace, query, strings.ToLower(query), mostMatches)
		if err != nil {
			return nil, err
		}
		for _, id := range byEmail {
			if user := auth.Person(id); !slices.Contains(users, user) {
				users = append(users, user)
			}
		}
	}
	found := []Holding{}
	for _, user := range users {
		if held, err := s.holding(ctx, workspace, user); err == nil {
			found = append(found, held)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return found, nil
}

var errNobody = fmt.Errorf("learner %w", store.ErrNotFound)

func (s *Service) holding(ctx context.Context, workspace, user string) (Holding, error) {
	if user == "" { // which would name the workspace's shared rows
		return Holding{}, errNobody
	}
	held, err := account(ctx, s.DB, workspace, user)
	if err != nil {
		return held, err
	}
	tables, err := holders(ctx)
	if err != nil {
		return held, err
	}
	ids, err := s.aliases(ctx, tables, workspace, user)
	if err != nil {
		return held, err
	}
	known := held.Email != ""
	for _, h := range tables {
		for _, id := range ids {
			var n int64
			if err := s.DB.QueryRowContext(ctx, `SELECT COUNT(*) FROM `+h.Name+` WHERE `+h.theirs(), workspace, id).Scan(&n); err != nil {
				return held, err
			}
			if n > 0 {
				held.Records[h.Name] += n
				known = known || h.Name != "changes" // which outlast an erasure
			}
		}
	}
	if !known {
		return held, errNobody
	}
	return held, nil
}

// account fills in who the user is, if they are or were a member of the workspace.
func account(ctx context.Context, q store.Querier, workspace, user string) (Holding, error) {
	held, err := store.First(store.All(ctx, q, func(h *Holding) []any { return []any{&h.Email, &h.Name, &h.Role} },
		`SELECT a.email, a.name, COALESCE(m.role, '') FROM accounts a LEFT JOIN members m ON m.account = a.id AND m.workspace = $1
		WHERE a.id = $2 AND (m.role IS NOT NULL OR EXISTS (SELECT 1 FROM former_members WHERE workspace = $1 AND account = $2))`, workspace, user))
	if held.User, held.Records = user, map[string]int64{}; errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	return held, err
}
