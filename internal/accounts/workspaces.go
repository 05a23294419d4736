package accounts

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
)

const setupLifetime = 7 * 24 * time.Hour

// workspaceName suits a header, a command line and a configuration file.
var workspaceName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{0,63}$`)

// WorkspaceInfo names a workspace.
type WorkspaceInfo struct {
	Name     string `json:"name"`
	Title    string `json:"title"`
	Declared bool   `json:"declared" doc:"The configuration file has it. Its title can still be changed."`
}

// Workspace describes one that exists.
func (s *Service) Workspace(ctx context.Context, name string) (WorkspaceInfo, error) {
	title, err := store.First(store.Texts(ctx, s.DB, `SELECT title FROM workspaces WHERE name = $1`, name))
	return WorkspaceInfo{Name: name, Title: cmp.Or(title, name), Declared: slices.Contains(s.Declared, name)}, orElse(err, nil)
}

// Retitle changes how actor's workspace is shown.
func (s *Service) Retitle(ctx context.Context, actor Actor, title string) (WorkspaceInfo, error) {
	if err := checkName("title", &title); err != nil {
		return WorkspaceInfo{}, err
	}
	if err := s.change(ctx, actor, func(ctx context.Context, tx *store.Tx) error {
		if err := exec(ctx, tx, `INSERT INTO workspaces (name, title, created_at) VALUES ($1, $2, $3)
			ON CONFLICT (name) DO UPDATE SET title = excluded.title`, actor.Workspace, title, now()); err != nil {
			return err
		}
		return audit.Record(ctx, tx, actor.Learner, "workspace.update", actor.Workspace, map[string]any{"title": title})
	}); err != nil {
		return WorkspaceInfo{}, err
	}
	return s.Workspace(ctx, actor.Workspace)
}

// CreateWorkspace makes one that actor owns, and returns their session's token for it.
func (s *Service) CreateWorkspace(ctx context.Context, actor Actor, name, title string) (out SessionToken, err error) {
	err = s.inSession(ctx, actor, func(ctx context.Context, tx *store.Tx, b bearer) error {
		account, err := getAccount(ctx, tx, b.ID)
		if err != nil {
			return err
		}
		if !account.Operator {
			return fault.New(fault.Forbidden, "only the server's operator may create a workspace")
		}
		in := Membership{Name: pasted.Trim(name), Title: title, Role: auth.RoleOwner}
		if err := s.create(ctx, tx, b.Learner, in); err != nil {
			return err
		}
		if err := join(ctx, tx, in.Name, b.ID, in.Role, "creation"); err != nil {
			return err
		}
		out, err = enter(ctx, tx, b.session, b.ID, in, b.created)
		return err
	})
	return out, err
}

func (s *Service) create(ctx context.Context, tx *store.Tx, creator auth.Learner, in Membership) error {
	if !workspaceName.MatchString(in.Name) {
		return fault.Field("name", "a workspace's name is up to 64 letters, digits, dots, hyphens or underscores, such as north-school")
	}
	if err := checkName("title", &in.Title); err != nil {
		return err
	}
	if err := s.Workspaces.Create(ctx, tx, in.Name, cmp.Or(in.Title, in.Name)); err != nil {
		return err
	}
	creator.Workspace = in.Name
	return audit.Record(ctx, tx, creator, "workspace.create", in.Name, nil)
}

func operators(ctx context.Context, q store.Querier) ([]string, error) {
	return store.Texts(ctx, q, `SELECT id FROM accounts WHERE operator`)
}

// adoptDeclared makes the operators the owners of each declared workspace that has none.
func (s *Service) adoptDeclared(ctx context.Context, tx *store.Tx) error {
	accounts, err := operators(ctx, tx)
	if err != nil {
		return err
	}
	owned, err := store.Texts(ctx, tx, `SELECT DISTINCT workspace FROM members WHERE role = 'owner'`)
	if err != nil {
		return err
	}
	for _, workspace := range s.Declared {
		if slices.Contains(owned, workspace) {
			continue
		}
		for _, account := range accounts {
			if err := join(ctx, tx, workspace, account, auth.RoleOwner, "operator"); err != nil {
				return err
			}
		}
	}
	return nil
}

// NeedsSetup reports whether the server has no operator yet.
func (s *Service) NeedsSetup(ctx context.Context) (bool, error) {
	accounts, err := operators(ctx, s.DB)
	return len(accounts) == 0, err
}

// NewSetupCode replaces the code that makes the operator's account. It is empty once there is one.
func (s *Service) NewSetupCode(ctx context.Context) (code string, err error) {
	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		accounts, err := operators(ctx, tx)
		if err == nil && (len(accounts) > 0 || !s.SeveralNodes) {
			err = exec(ctx, tx, `DELETE FROM account_links WHERE kind = 'setup'`)
		}
		if err == nil && len(accounts) == 0 {
			code, err = (&link{kind: setupLink}).save(ctx, tx, setupLifetime)
		}
		return err
	})
	return code, err
}

// SetupChoices lists the declared workspaces for the holder of the set-up code.
func (s *Service) SetupChoices(ctx context.Context, code string) ([]string, error) {
	if _, err := findSetup(ctx, s.DB, code); err != nil {
		return nil, err
	}
	return append([]string{}, s.Declared...), nil
}

func findSetup(ctx context.Context, q store.Querier, code string) (link, error) {
	l, err := findLink(ctx, q, code, setupLink)
	if errors.Is(err, errDeadLink) {
		err = fault.New(fault.NotFound, "this set-up link has been used or replaced; until it is used, the server prints a new one at each start")
	}
	return l, err
}

// SetupRequest is what the set-up form sends.
type SetupRequest struct {
	Code      string `json:"code"`
	Email     string `json:"email"`
	Name      string `json:"name,omitempty"`
	Password  string `json:"password"`
	Workspace string `json:"workspace" doc:"The name of a new workspace, or of one that exists."`
	Title     string `json:"title,omitempty" doc:"For a new workspace."`
}

// SetUp makes the operator's account, and signs it in as the owner of a workspace.
func (s *Service) SetUp(ctx context.Context, in SetupRequest) (out SessionToken, err error) {
	l, err := findSetup(ctx, s.DB, in.Code)
	if err != nil {
		return out, err
	}
	if err := errors.Join(checkEmail(&in.Email), checkName("name", &in.Name), checkPassword("password", in.Password, foldEmail(in.Email))); err != nil {
		return out, err
	}
	hash, err := s.passwords.hash(ctx, in.Email, in.Password)
	if err != nil {
		return out, err
	}
	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := l.spend(ctx, tx); err != nil {
			return err
		}
		if err := exec(ctx, tx, `DELETE FROM account_links WHERE kind = 'setup'`); err != nil { // those that other nodes printed
			return err
		}
		account, err := holderOrNew(ctx, tx, in.Email, in.Name, hash)
		if err != nil {
			return err
		}
		if err := exec(ctx, tx, `UPDATE accounts SET operator = TRUE WHERE id = $1`, account); err != nil {
			return err
		}
		first := Membership{Name: pasted.Trim(in.Workspace), Title: in.Title, Role: auth.RoleOwner}
		if !s.Workspaces.HasWorkspace(first.Name) {
			if err := s.create(ctx, tx, auth.Learner{ID: account, Email: in.Email}, first); err != nil {
				return onWorkspaceField(err)
			}
		}
		if err := join(ctx, tx, first.Name, account, first.Role, "set-up"); err != nil {
			return err
		}
		if err := s.adoptDeclared(ctx, tx); err != nil {
			return err
		}
		out, err = newSession(ctx, tx, account, first)
		return err
	})
	return out, err
}

// onWorkspaceField moves a complaint about a workspace's name to where the set-up form has it.
func onWorkspaceField(err error) error {
	if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Field == "name" {
		return fault.Field("workspace", "%s", refusal.Message)
	}
	return err
}
