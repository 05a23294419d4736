package accounts

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/store"
)

// The kinds of link.
const (
	setupLink      = "setup"
	invitationLink = "invitation"
	resetLink      = "reset"
)

var errDeadLink = fault.New(fault.NotFound, "this link has been used, has expired or was replaced; ask for a new one")

// SetupURL is the page that takes a set-up code, on the server at base.
func SetupURL(base, code string) string { return base + "/console#setup=" + code }

// InvitationURL is the page that takes the code of an invitation or a password reset.
func InvitationURL(base, code string) string { return base + "/console#invite=" + code }

// Invitation is an offer of membership that nobody has taken yet.
type Invitation struct {
	ID        string    `json:"id"`
	Email     string    `json:"email"`
	Role      auth.Role `json:"role" enum:"owner,admin,learner"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

// link is a code that works once.
type link struct {
	Invitation
	kind, workspace, account, creator string
}

// save stores l, and returns its code.
func (l *link) save(ctx context.Context, tx *store.Tx, lifetime time.Duration) (string, error) {
	if err := exec(ctx, tx, `DELETE FROM account_links WHERE expires_at <= $1`, now()); err != nil {
		return "", err
	}
	code := rand.Text()
	l.ID, l.CreatedAt = store.NewID(), store.Now()
	l.ExpiresAt = l.CreatedAt.Add(lifetime)
	return code, exec(ctx, tx, `INSERT INTO account_links (id, kind, digest, workspace, email, role, account, creator, created_at, expires_at)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		l.ID, l.kind, digest(code), l.workspace, l.Email, l.Role, l.account, l.creator, l.CreatedAt.UnixMicro(), l.ExpiresAt.UnixMicro())
}

// selectLinks finds live links. The arguments of rest begin at $2.
func selectLinks(ctx context.Context, q store.Querier, rest string, args ...any) ([]link, error) {
	return store.All(ctx, q, func(l *link) []any {
		return []any{&l.ID, &l.kind, &l.workspace, &l.Email, &l.Role, &l.account, &l.creator, store.Time(&l.CreatedAt), store.Time(&l.ExpiresAt)}
	}, `SELECT id, kind, workspace, email, role, account, creator, created_at, expires_at FROM account_links WHERE expires_at > $1 AND `+rest,
		append([]any{now()}, args...)...)
}

// findLink returns the link with this code, if it is of one of the kinds.
func findLink(ctx context.Context, q store.Querier, code string, kinds ...string) (link, error) {
	l, err := store.First(selectLinks(ctx, q, `digest = $2`, digest(pasted.Trim(code))))
	if err != nil {
		return l, orElse(err, errDeadLink)
	}
	if !slices.Contains(kinds, l.kind) {
		return link{}, errDeadLink
	}
	return l, nil
}

// spend uses the link up, unless someone else just has.
func (l *link) spend(ctx context.Context, tx *store.Tx) error {
	_, err := store.First(store.Texts(ctx, tx, `DELETE FROM account_links WHERE id = $1 RETURNING id`, l.ID))
	return orElse(err, errDeadLink)
}
