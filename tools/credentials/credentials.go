// Package credentials keeps the secrets that connectors' headers refer to as
// ${credential:name}. A value goes in once, and comes out only through Resolve.
package credentials

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/tools/connector"
)

// most bounds a workspace's shared credentials, and each learner's personal ones.
const most = 200

// Credential is all that can be shown of one.
type Credential struct {
	ID        string    `json:"id"`
	Name      string    `json:"name"`
	Shared    bool      `json:"shared" doc:"For every learner who has no personal one of this name."`
	Owner     string    `json:"owner" doc:"The user who entered the value."`
	Hosts     []string  `json:"hosts" doc:"The only hosts that it is sent to."`
	UsedBy    []string  `json:"used_by" doc:"The connectors whose headers name it."`
	CreatedAt time.Time `json:"created_at"`
	RotatedAt time.Time `json:"rotated_at"`
}

// Use is a connector that names a credential.
type Use struct{ Connector, Owner string }

// Store is the credentials of every workspace.
type Store struct {
	DB    *store.DB
	Vault *vault.Vault
	// Uses returns, by credential name, the connectors of a workspace that refer to it.
	Uses func(workspace string) map[string][]Use
	// Changed is called once a change is committed.
	Changed func(workspace string)
}

type row struct {
	Credential
	workspace, learner, hosts, sealed string
}

// context names who may use the value, so that a row edited to say otherwise does not open.
func (r row) context() string {
	return fmt.Sprintf("credential:%q", []string{r.ID, r.workspace, r.learner, r.Name})
}

func load(ctx context.Context, q store.Querier, where string, args ...any) ([]row, error) {
	rows, err := store.All(ctx, q, func(r *row) []any {
		return []any{&r.ID, &r.workspace, &r.Name, &r.learner, &r.Owner, &r.hosts, &r.sealed, store.Time(&r.CreatedAt), store.Time(&r.RotatedAt)}
	}, `SELECT id, workspace, name, learner, owner, hosts, sealed, created_at, rotated_at FROM credentials WHERE workspace = $1 AND `+where, args...)
	for i := range rows {
		rows[i].Shared, rows[i].Hosts = rows[i].learner == "", strings.Fields(rows[i].hosts)
	}
	return rows, err
}

// managed selects what user $2 may see: their own, and the shared ones if $3.
const managed = `(learner = $2 OR learner = '' AND $3)`

// List returns the actor's personal credentials, and for an admin the shared ones too.
func (s *Store) List(ctx context.Context, actor auth.Learner) ([]Credential, error) {
	rows, err := load(ctx, s.DB, managed+` ORDER BY name, learner`, actor.Workspace, actor.ID, actor.Role.Administers())
	uses := s.Uses(actor.Workspace)
	list := make([]Credential, len(rows))
	for i, r := range rows {
		list[i] = r.shown(uses)
	}
	return list, err
}

func (r row) shown(uses map[string][]Use) Credential {
	r.UsedBy = []string{}
	for _, use := range uses[r.Name] {
		r.UsedBy = append(r.UsedBy, use.Connector)
	}
	return r.Credential
}

// Create stores a value, and the actor's consent that it goes to hosts.
func (s *Store) Create(ctx context.Context, actor auth.Learner, name, value string, hosts []string, shared bool) (Credential, error) {
	r, err := s.newRow(actor, name, value, hosts, shared)
	if err != nil {
		return Credential{}, err
	}
	err = s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error { return s.insert(ctx, tx, actor, r, "") })
	return r.shown(s.Uses(actor.Workspace)), err
}

func (s *Store) newRow(actor auth.Learner, name, value string, hosts []string, shared bool) (row, error) {
	if shared && !actor.Role.Administers() {
		return row{}, fault.New(fault.Forbidden, "only an admin or owner may store a shared credential")
	}
	name, nameErr := cleanName(name)
	value, valueErr := cleanValue(value)
	hosts, hostsErr := cleanHosts(hosts)
	if err := errors.Join(nameErr, valueErr, hostsErr); err != nil {
		return row{}, err
	}
	now := store.Now()
	r := row{workspace: actor.Workspace, Credential: Credential{ID: store.NewID(), Name: name, Shared: shared, Owner: actor.ID, Hosts: hosts, CreatedAt: now, RotatedAt: now}}
	if !shared {
		r.learner = actor.ID
	}
	r.sealed = s.Vault.Seal(r.context(), []byte(value))
	return r, nil
}

func (s *Store) insert(ctx context.Context, tx *store.Tx, actor auth.Learner, r row, heldFor string) error {
	siblings, err := load(ctx, tx, `learner = $2`, r.workspace, r.learner)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(siblings, func(other row) bool { return other.Name == r.Name }):
		return &fault.Error{Kind: fault.Conflict, Field: "name", Message: fmt.Sprintf("there is already a credential named %q; rotate it to change its value", r.Name)}
	case len(siblings) >= most:
		return fault.New(fault.Conflict, "the limit is %d credentials; delete one first", most)
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO credentials (id, workspace, name, learner, owner, hosts, sealed, created_at, rotated_at, held_for)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $8, $9)`,
		r.ID, r.workspace, r.Name, r.learner, r.Owner, strings.Join(r.Hosts, " "), r.sealed, r.CreatedAt.UnixMicro(), heldFor)
	if err != nil {
		return err
	}
	return s.record(ctx, tx, actor, "create", r)
}

// Rotate replaces the value and, unless they are nil, the hosts. Whoever enters it
// becomes its owner, and a new owner has not agreed to the last one's hosts.
func (s *Store) Rotate(ctx context.Context, actor auth.Learner, id, value string, hosts []string) (Credential, error) {
	return s.update(ctx, actor, id, "rotate", func(r *row) (err error) {
		if hosts != nil {
			if r.Hosts, err = cleanHosts(hosts); err != nil {
				return err
			}
		} else if r.Owner != actor.ID && len(r.Hosts) > 0 {
			return fault.Field("hosts", "someone else chose where this credential goes, so name the hosts for your value")
		}
		value, err = cleanValue(value)
		r.sealed, r.Owner, r.RotatedAt = s.Vault.Seal(r.context(), []byte(value)), actor.ID, store.Now()
		return err
	})
}

// SetHosts replaces the hosts. Only the owner can add one: to anyone else, that would be a way to read the value.
func (s *Store) SetHosts(ctx context.Context, actor auth.Learner, id string, hosts []string) (Credential, error) {
	return s.update(ctx, actor, id, "hosts", func(r *row) (err error) {
		if hosts, err = cleanHosts(hosts); err != nil {
			return err
		}
		if r.Owner != actor.ID && slices.ContainsFunc(hosts, func(host string) bool { return !slices.Contains(r.Hosts, host) }) {
			return &fault.Error{Kind: fault.Forbidden, Field: "hosts", Message: "only whoever entered this credential may add a host; ask them, or rotate it to become its owner"}
		}
		r.Hosts = hosts
		return nil
	})
}

func (s *Store) update(ctx context.Context, actor auth.Learner, id, action string, change func(*row) error) (Credential, error) {
	var r row
	err := s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) (err error) {
		if r, err = get(ctx, tx, actor, id); err != nil {
			return err
		}
		if err := change(&r); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE credentials SET owner = $2, hosts = $3, sealed = $4, rotated_at = $5 WHERE id = $1`,
			id, r.Owner, strings.Join(r.Hosts, " "), r.sealed, r.RotatedAt.UnixMicro())
		if err != nil {
			return err
		}
		return s.record(ctx, tx, actor, action, r)
	})
	return r.shown(s.Uses(actor.Workspace)), err
}

// Delete refuses while a connector depends on the credential. A personal one
// counts only for its owner's connectors, so a learner can always withdraw theirs.
func (s *Store) Delete(ctx context.Context, actor auth.Learner, id string) error {
	uses := s.Uses(actor.Workspace)
	return s.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		r, err := get(ctx, tx, actor, id)
		if err != nil {
			return err
		}
		var users []string
		for _, use := range uses[r.Name] {
			if r.Shared || use.Owner == r.learner {
				users = append(users, use.Connector)
			}
		}
		if users != nil {
			return fault.New(fault.Conflict, "%q is in use; first take it out of the headers of: %s", r.Name, strings.Join(users, ", "))
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM credentials WHERE id = $1`, id); err != nil {
			return err
		}
		return s.record(ctx, tx, actor, "delete", r)
	})
}

func get(ctx context.Context, tx *store.Tx, actor auth.Learner, id string) (row, error) {
	return store.First(load(ctx, tx, managed+` AND id = $4`, actor.Workspace, actor.ID, actor.Role.Administers(), id))
}

func (s *Store) record(ctx context.Context, tx *store.Tx, actor auth.Learner, action string, r row) error {
	tx.OnCommit(func() { s.Changed(actor.Workspace) })
	return audit.Record(ctx, tx, actor, "credential."+action, r.Name, map[string]any{"shared": r.Shared, "hosts": r.Hosts})
}

// Resolve returns the value to send to hosts: the user's personal one, or else the
// shared one. An empty user has only shared ones. A refusal is a *connector.RefusalError.
func (s *Store) Resolve(ctx context.Context, workspace, user, name string, hosts []string) (value string, personal bool, err error) {
	refuse := func(cause, format string, args ...any) (string, bool, error) {
		return "", false, &connector.RefusalError{Cause: cause, Message: fmt.Sprintf(format, args...)}
	}
	r, err := store.First(load(ctx, s.DB, `learner IN ($2, '') AND name = $3 ORDER BY learner DESC`, workspace, user, name))
	if errors.Is(err, store.ErrNotFound) {
		return refuse("credential_missing", "the credential %q is missing; store a personal one of that name, or ask an admin to share one", name)
	} else if err != nil {
		return "", false, err
	}
	for _, host := range hosts {
		if !slices.Contains(r.Hosts, host) {
			return refuse("credential_host", "the credential %q was not sent, because its owner has not agreed to the host %s; they can add it to the credential's hosts", name, host)
		}
	}
	plain, err := s.Vault.Unseal(r.context(), r.sealed)
	if err != nil {
		return refuse("credential_missing", "the credential %q cannot be decrypted; rotate it", name)
	}
	return string(plain), !r.Shared, nil
}
