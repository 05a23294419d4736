// Package auth says who a request is from.
package auth

import (
	"context"
	"strings"
	"time"
)

// Role is what a user may do in a workspace.
type Role string

// The roles. An anonymous visitor comes from a site that lets people in without signing in.
const (
	RoleOwner     Role = "owner"
	RoleAdmin     Role = "admin"
	RoleLearner   Role = "learner"
	RoleAnonymous Role = "anonymous"
)

// Administers reports whether the role may use the console.
func (r Role) Administers() bool { return r == RoleOwner || r == RoleAdmin }

// Learner is one user of one workspace, in whatever role.
type Learner struct {
	Workspace string `json:"workspace"`
	ID        string `json:"user"`
	Role      Role   `json:"role" enum:"owner,admin,learner,anonymous"`
	Email     string `json:"email,omitempty"`
	Name      string `json:"name,omitempty"`
	// Site is the partner site or course platform that vouches for the learner, if one does.
	Site string `json:"site,omitempty"`
	// Course is what that platform says the learner came from.
	Course string `json:"course,omitempty"`
	// Script: the operator or an admin made the token, by `sayso token` or as an API key.
	// It may stand for many people, so the defaults for one do not bind it.
	Script bool `json:"-"`
	// Terms are that site's, if there is one.
	Terms *Terms `json:"-"`
	// OutsideAgent is set when the words come not from the person but from a program
	// that acts for them through /v1/mcp, and is what cards call that program. It
	// passes with the Learner to every conversation and delegated task that follows.
	// Whatever Role says, such a caller never gets a tool that changes the workspace.
	OutsideAgent string `json:"-"`
	// Delegated is set for an agent, whose task came from another assistant. It gets no such tool either.
	Delegated bool `json:"-"`
}

// AdministersInPerson reports whether the learner may be offered, and may run, the admins' chat tools.
func (l Learner) AdministersInPerson() bool {
	return l.Role.Administers() && l.OutsideAgent == "" && !l.Delegated
}

// Key identifies the learner across workspaces.
func (l Learner) Key() string { return l.Workspace + "\x00" + l.ID }

const previewPrefix = "preview:"

// PreviewID is the user id under which an admin tries a site. A site's id has no colon.
func PreviewID(site, admin string) string { return previewPrefix + site + ":" + admin }

// Person returns the id of whoever is behind a user id: itself, or for a preview its admin's.
func Person(id string) string {
	if rest, isPreview := strings.CutPrefix(id, previewPrefix); isPreview {
		if _, admin, _ := strings.Cut(rest, ":"); admin != "" {
			return admin
		}
	}
	return id
}

// Is reports whether the learner is that user, or a preview of theirs.
func (l Learner) Is(user string) bool { return l.ID == user || Person(l.ID) == user }

// Verifier returns a bearer token's learner, and when the token expires if it
// does. A token that is no good gives a *fault.Error of kind Unauthorized.
type Verifier func(ctx context.Context, token string) (Learner, time.Time, error)

type recheckKey struct{}

// Recheck marks a check of a token that is already in use. Sound and cards
// wait for such a check, so a Verifier must write nothing for it.
func Recheck(ctx context.Context) context.Context { return context.WithValue(ctx, recheckKey{}, true) }

// IsRecheck reports whether ctx comes from Recheck.
func IsRecheck(ctx context.Context) bool { return ctx.Value(recheckKey{}) != nil }
