package accounts

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/rates"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	password      = "correct horse battery"
	otherPassword = "staple in the stable"
	home          = "192.0.2.1"

	owner, admin, learner = auth.RoleOwner, auth.RoleAdmin, auth.RoleLearner
)

// rig is the accounts of a server that declares "school" and "other", which olga has set up.
type rig struct {
	*testing.T
	*Service
	ctx   context.Context
	dir   string
	olga  Actor
	ended []func(auth.Learner) bool
}

type declared struct{ *rig }

func (d declared) HasWorkspace(name string) bool { return slices.Contains(d.Declared, name) }

func (declared) Create(context.Context, *store.Tx, string, string) error {
	return fault.Field("name", "not that name")
}

func run(t *testing.T, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, ctx: t.Context(), dir: t.TempDir()}
		db := must(store.Open(r.ctx, r.dir))
		defer db.Close()
		r.start(db, "school", "other")
		code := must(r.NewSetupCode(r.ctx))
		r.olga = r.as(r.SetUp(r.ctx, SetupRequest{Code: code, Email: "olga@school.example", Password: password, Workspace: "school"}))
		test(r)
	})
}

func (r *rig) start(db *store.DB, workspaces ...string) {
	r.Service = must(Open(r.ctx, Options{DB: db, Limiter: rates.New(nil), Workspaces: declared{r}, Declared: workspaces, PasswordCost: Cost{MemoryKiB: 8, Passes: 1},
		Log: slog.New(slog.DiscardHandler), TokensEnded: func(string) {},
		EndConversations: func(_ context.Context, workspace string, match func(auth.Learner) bool, _ string) error {
			r.ended = append(r.ended, func(l auth.Learner) bool { return l.Workspace == workspace && match(l) })
			return nil
		}}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// errOf keeps a call's last result.
func errOf(results ...any) error {
	err, _ := results[len(results)-1].(error)
	return err
}

func (r *rig) verify(token string) (Actor, error) {
	who, expires, err := r.Verifier(func(context.Context, string) (auth.Learner, time.Time, error) {
		return auth.Learner{}, time.Time{}, errors.New("not an account's token")
	})(r.ctx, token)
	return Actor{Learner: who, Token: token, Expires: expires, Address: home}, err
}

func (r *rig) as(session SessionToken, err error) Actor {
	r.Helper()
	r.ok(err)
	return must(r.verify(session.Token))
}

func (r *rig) signIn(email, password string) (SessionToken, error) {
	return r.SignIn(r.ctx, home, PasswordSignIn{Email: email, Password: password})
}

func (r *rig) invite(by Actor, email string, role auth.Role) string {
	r.Helper()
	_, code, err := r.Invite(r.ctx, by, InvitationRequest{Email: email, Role: role})
	r.ok(err)
	return code
}

func (r *rig) accept(code, password string) (SessionToken, error) {
	return r.Accept(r.ctx, home, Acceptance{Code: code, Password: password})
}

func (r *rig) member(by Actor, name string, role auth.Role) Actor {
	r.Helper()
	return r.as(r.accept(r.invite(by, name+"@school.example", role), password))
}

func (r *rig) key(by Actor, role auth.Role) Actor {
	r.Helper()
	_, secret, err := r.CreateKey(r.ctx, by, APIKeyRequest{Name: "script", Role: role})
	return r.as(SessionToken{Token: secret}, err)
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) refused(what string, kind fault.Kind, err error) {
	r.Helper()
	if refusal, ok := errors.AsType[*fault.Error](err); !ok || refusal.Kind != kind {
		r.Fatalf("%s: got %v, want a refusal of kind %d", what, err, kind)
	}
}

func (r *rig) signedOut(what string, who Actor) {
	r.Helper()
	r.refused(what, fault.Unauthorized, errOf(r.verify(who.Token)))
}

func (r *rig) hungUpOn(who Actor) bool {
	for _, match := range r.ended {
		if match(who.Learner) {
			return true
		}
	}
	return false
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}
