package workspaces

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/tools"
)

var allRoles = []auth.Role{auth.RoleOwner, auth.RoleAdmin, auth.RoleLearner, auth.RoleAnonymous}

// workspace is a snapshot. Once published, neither it nor its records change.
type workspace struct {
	version    int64
	connectors []*connector // by name
	assistants []*assistant // the declared ones, then the stored ones by age

	offered  map[auth.Role][]*realtime.Assistant
	attached map[audience][]*tools.Connector
}

// audience is those in one role who talk to one assistant.
type audience struct {
	assistant string // its id
	role      auth.Role
}

// record is what connectors and assistants have in common.
type record struct {
	id, workspace string
	declared      bool
	// shadowed: it is stored, and out of use because the file declares its name.
	shadowed bool
}

func (r record) editable() error {
	if r.declared {
		return fault.New(fault.Conflict, "this is declared in the configuration file; change it there")
	}
	return nil
}

const shadowedMessage = "The configuration file declares one with the same name, which is used instead. Rename this one or remove it."

func (w *workspace) draft() *workspace {
	return &workspace{version: w.version, connectors: slices.Clone(w.connectors), assistants: slices.Clone(w.assistants)}
}

// index works out who gets what, so that neither a call nor the gate has to.
func (w *workspace) index() {
	slices.SortStableFunc(w.connectors, func(a, b *connector) int {
		return cmp.Compare(strings.ToLower(a.rules.Name), strings.ToLower(b.rules.Name))
	})
	running := map[string]*connector{}
	for _, c := range w.connectors {
		if c.link != nil {
			running[c.id] = c
		}
	}
	w.offered, w.attached = map[auth.Role][]*realtime.Assistant{}, map[audience][]*tools.Connector{}
	for _, a := range w.assistants {
		if a.live == nil {
			continue
		}
		for _, role := range a.form.Roles {
			w.offered[role] = append(w.offered[role], a.live)
			for _, attachment := range a.form.Attachments {
				c, who := running[attachment.ConnectorID], audience{a.id, role}
				if c != nil && *attachment.Enabled && slices.Contains(attachment.Roles, role) && (role != auth.RoleAnonymous || c.rules.AllowAnonymous) {
					w.attached[who] = append(w.attached[who], c.forGate(attachment.Tools))
				}
			}
		}
	}
}

func (w *workspace) connector(id string) (*connector, error) {
	if i := slices.IndexFunc(w.connectors, func(c *connector) bool { return c.id == id }); i >= 0 {
		return w.connectors[i], nil
	}
	return nil, fmt.Errorf("connector %w", store.ErrNotFound)
}

func (w *workspace) assistant(id string) (*assistant, error) {
	if i := slices.IndexFunc(w.assistants, func(a *assistant) bool { return a.id == id }); i >= 0 {
		return w.assistants[i], nil
	}
	return nil, fmt.Errorf("assistant %w", store.ErrNotFound)
}

// toEdit passes on a record that was found, unless it is read-only.
func toEdit[T interface{ editable() error }](found T, err error) (T, error) {
	if err == nil {
		err = found.editable()
	}
	return found, err
}

func (w *workspace) connectorNamed(name, exceptID string) bool {
	return slices.ContainsFunc(w.connectors, func(c *connector) bool { return c.id != exceptID && strings.EqualFold(c.rules.Name, name) })
}

func (w *workspace) assistantNamed(name, exceptID string) bool {
	return slices.ContainsFunc(w.assistants, func(a *assistant) bool { return a.id != exceptID && strings.EqualFold(a.form.Name, name) })
}

// replace puts next in old's place. A nil old adds, and a nil next removes.
func replace[T any](list []*T, old, next *T) []*T {
	switch i := slices.Index(list, old); {
	case i < 0:
		return append(list, next)
	case next == nil:
		return slices.Delete(list, i, i+1)
	default:
		list[i] = next
		return list
	}
}
