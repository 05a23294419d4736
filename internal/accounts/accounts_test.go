package accounts

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
)

func TestOperatorsReachWorkspacesDeclaredLater(t *testing.T) {
	run(t, func(r *rig) {
		equal(r.T, "a second set-up code", must(r.NewSetupCode(r.ctx)), "")
		there := r.as(r.Switch(r.ctx, r.olga, "other"))
		otto := r.member(there, "otto", owner)
		r.ok(r.Leave(r.ctx, there))

		r.start(r.DB, "school", "other", "later")
		equal(r.T, "her role in the later one", r.as(r.Switch(r.ctx, r.olga, "later")).Role, owner)
		r.refused("the one she handed over", fault.NotFound, errOf(r.Switch(r.ctx, r.olga, "other")))
		r.refused("an owner who is no operator", fault.NotFound, errOf(r.Switch(r.ctx, otto, "later")))
		r.refused("his new workspace", fault.Forbidden, errOf(r.CreateWorkspace(r.ctx, otto, "mine", "")))
		r.ok(Shell{r.DB}.SetOperator(r.ctx, otto.Email, "", true))
		equal(r.T, "he is an operator", must(r.Describe(r.ctx, otto)).Account.Operator, true)

		r.start(r.DB, "school")
		equal(r.T, "where a sign-in goes once the last workspace has gone", r.as(r.signIn(r.olga.Email, password)).Workspace, "school")
	})
}

func TestRoles(t *testing.T) {
	run(t, func(r *rig) {
		adam, lena := r.member(r.olga, "adam", admin), r.member(r.olga, "lena", learner)
		forOwner, _, _ := r.Invite(r.ctx, r.olga, InvitationRequest{Email: "next@school.example", Role: owner})
		ownersKey := r.key(r.olga, owner)
		for what, err := range map[string]error{
			"making himself an owner":         errOf(r.SetRole(r.ctx, adam, adam.ID, owner)),
			"demoting an owner":               errOf(r.SetRole(r.ctx, adam, r.olga.ID, learner)),
			"removing an owner":               r.Remove(r.ctx, adam, r.olga.ID),
			"inviting an owner":               errOf(r.Invite(r.ctx, adam, InvitationRequest{Email: "x@school.example", Role: owner})),
			"replacing an owner's invitation": errOf(r.Invite(r.ctx, adam, InvitationRequest{Email: forOwner.Email})),
			"revoking an owner's invitation":  r.RevokeInvitation(r.ctx, adam, forOwner.ID),
			"making an owner's key":           errOf(r.CreateKey(r.ctx, adam, APIKeyRequest{Name: "k", Role: owner})),
			"revoking an owner's key":         r.RevokeKey(r.ctx, adam, strings.TrimPrefix(ownersKey.ID, keyUser)),
		} {
			r.refused("an admin "+what, fault.Forbidden, err)
		}
		r.refused("the last owner leaving", fault.Conflict, r.Leave(r.ctx, r.olga))
		r.refused("the last owner stepping down", fault.Conflict, errOf(r.SetRole(r.ctx, r.olga, r.olga.ID, admin)))

		adamsKey, adamsCode := r.key(adam, admin), r.invite(adam, "friend@school.example", admin)
		keysCode := r.invite(adamsKey, "friend2@school.example", admin)
		r.refused("a key making a key", fault.Forbidden, errOf(r.CreateKey(r.ctx, adamsKey, APIKeyRequest{Name: "k"})))
		must(r.SetRole(r.ctx, r.olga, adam.ID, learner))
		for _, who := range []Actor{adam, adamsKey} {
			equal(r.T, "the role after a demotion", must(r.verify(who.Token)).Role, learner)
			equal(r.T, "their conversations ended", r.hungUpOn(who), true)
		}
		equal(r.T, "a bystander's conversations ended", r.hungUpOn(lena), false)
		r.refused("a request let in before the demotion", fault.Forbidden, r.Remove(r.ctx, adam, lena.ID))
		r.refused("his invitation", fault.NotFound, errOf(r.accept(adamsCode, password)))
		r.refused("his key's invitation", fault.NotFound, errOf(r.accept(keysCode, password)))

		r.ok(r.DB.Write(r.ctx, func(ctx context.Context, tx *store.Tx) error {
			return tx.ExecAll(ctx, []string{
				`INSERT INTO credentials (id, workspace, name, learner, owner, hosts, sealed, created_at, rotated_at)
				VALUES ('own', 'school', 'k', $1, $1, '', '', 0, 0), ('shared', 'school', 'k', '', $1, '', '', 0, 0)`,
				`INSERT INTO oauth_grants VALUES ('school', 'own', $1, '', 0, '', 0), ('school', 'shared', '', '', 0, '', 0)`,
			}, adam.ID)
		}))
		r.ok(r.Remove(r.ctx, r.olga, adam.ID))
		left := must(store.Texts(r.ctx, r.DB, `SELECT id FROM credentials UNION ALL SELECT server FROM oauth_grants`))
		equal(r.T, "the secrets left", strings.Join(left, " "), "shared shared")
		r.refused("signing in with no workspace", fault.Forbidden, errOf(r.signIn(adam.Email, password)))
		equal(r.T, "his id on coming back", r.member(r.olga, "adam", admin).ID, adam.ID)
		r.signedOut("his old session", adam)
		r.signedOut("his old key", adamsKey)

		must(r.SetRole(r.ctx, r.olga, lena.ID, owner))
		must(r.SetRole(r.ctx, r.olga, r.olga.ID, admin))
		equal(r.T, "a former owner's key", must(r.verify(ownersKey.Token)).Role, admin)
		equal(r.T, "her open invitations", len(must(r.Invitations(r.ctx, "school", store.Page{Limit: 9}))), 0)
	})
}

func TestInvitations(t *testing.T) {
	run(t, func(r *rig) {
		replaced, code := r.invite(r.olga, "ada@school.example", admin), r.invite(r.olga, "\uFEFF Ada@School.example\r\n", "")
		r.refused("a replaced link", fault.NotFound, errOf(r.accept(replaced, password)))
		preview := must(r.Preview(r.ctx, code+"\n"))
		equal(r.T, "the offer", preview.Email+" "+string(preview.Role), "ada@school.example learner")
		r.refused("a short password", fault.Invalid, errOf(r.accept(code, "short")))
		r.refused("an invitation as a set-up code", fault.NotFound, errOf(r.SetupChoices(r.ctx, code)))

		var accepted atomic.Int32
		var racing sync.WaitGroup
		for i := range 4 {
			racing.Go(func() {
				if errOf(r.accept(code, password+strings.Repeat("!", i))) == nil {
					accepted.Add(1)
				}
			})
		}
		racing.Wait()
		equal(r.T, "uses of one link", accepted.Load(), 1)
		r.refused("inviting a member", fault.Conflict, errOf(r.Invite(r.ctx, r.olga, InvitationRequest{Email: "ADA@school.example"})))
		for _, email := range []string{"", "ada", "Ada <a@school.example>", "a@school.example, b@school.example", "a\u202e@school.example"} {
			r.refused("inviting "+email, fault.Invalid, errOf(r.Invite(r.ctx, r.olga, InvitationRequest{Email: email})))
		}

		late := r.invite(r.olga, "late@school.example", learner)
		time.Sleep(invitationLifetime)
		r.refused("an expired link", fault.NotFound, errOf(r.accept(late, password)))
	})
}

func TestAnAdminCannotReachAnAccountElsewhere(t *testing.T) {
	run(t, func(r *rig) {
		otto := r.member(r.as(r.Switch(r.ctx, r.olga, "other")), "otto", admin)
		ada := r.member(r.olga, "ada", learner)

		// He opens his own invitations, and is told the same for someone who has an account and someone who has none.
		for _, email := range []string{ada.Email, "bea@school.example"} {
			code := r.invite(otto, email, learner)
			equal(r.T, "the answer to a guess", errOf(r.Accept(r.ctx, home, Acceptance{Code: code, Password: otherPassword, Existing: true})), error(errWrongPassword))
			namesake := r.as(r.accept(code, otherPassword))
			equal(r.T, "he has her id", namesake.ID == ada.ID, false)
			r.refused("entering her workspace", fault.NotFound, errOf(r.Switch(r.ctx, namesake, "school")))
		}
		equal(r.T, "who her password signs in", r.as(r.signIn(ada.Email, password)).Learner, ada.Learner)

		// Having been first with an address gains him nothing.
		bea := r.member(r.olga, "bea", learner)
		equal(r.T, "where her password leads", r.as(r.signIn(bea.Email, password)).Workspace, "school")
		equal(r.T, "the workspaces of his", len(must(r.Describe(r.ctx, r.as(r.signIn(bea.Email, otherPassword)))).Workspaces), 1)
		if _, err := (Shell{r.DB}).ResetPassword(r.ctx, bea.Email, ""); err == nil || !strings.Contains(err.Error(), "--workspace") {
			r.Fatalf("a reset for an address with two accounts: %v", err)
		}

		// Her own password does bring an account into a second workspace.
		lena := r.member(r.olga, "lena", learner)
		there := r.as(r.Accept(r.ctx, home, Acceptance{Code: r.invite(otto, lena.Email, admin), Password: password, Existing: true}))
		equal(r.T, "her id there", there.ID, lena.ID)
		r.ok(r.Remove(r.ctx, otto, lena.ID))
		equal(r.T, "her role at home", must(r.verify(lena.Token)).Role, learner)
		equal(r.T, "her conversations at home ended", r.hungUpOn(lena), false)
	})
}

func TestSessionsAndPasswords(t *testing.T) {
	run(t, func(r *rig) {
		email := r.olga.Email
		equal(r.T, "the answer for an unknown address", errOf(r.signIn("nobody@school.example", password)), errOf(r.signIn(email, otherPassword)))
		phone := r.as(r.signIn(" Olga@school.example\n", password+"\r\n"))
		elsewhere := r.as(r.Switch(r.ctx, phone, "other"))
		equal(r.T, "her sessions", len(must(r.Sessions(r.ctx, r.olga))), 2)
		r.ok(r.SignOut(r.ctx, phone))
		r.signedOut("the same session in another workspace", elsewhere)

		tablet := r.as(r.signIn(email, password))
		equal(r.T, "where a sign-in goes", tablet.Workspace, "other")
		r.ok(r.RevokeSession(r.ctx, r.olga, must(r.Sessions(r.ctx, r.olga))[0].ID))
		r.signedOut("a revoked session", tablet)

		laptop := r.as(r.signIn(email, password))
		r.refused("a wrong current password", fault.Invalid, r.ChangePassword(r.ctx, r.olga, PasswordChange{Current: "wrong", Password: otherPassword}))
		r.ok(r.ChangePassword(r.ctx, r.olga, PasswordChange{Current: password, Password: "un caf\u00e9 au lait"}))
		r.signedOut("another session", laptop)
		must(r.verify(r.olga.Token))
		r.refused("the old password", fault.Unauthorized, errOf(r.signIn(email, password)))
		must(r.signIn(email, "un cafe\u0301 au lait"))

		for range guessesAtPair.Burst {
			_, _ = r.signIn(email, "forgotten")
		}
		r.refused("one guess too many", fault.Limit, errOf(r.signIn(email, "forgotten")))
		key := r.key(r.olga, auth.RoleAdmin)
		byHer, byKey := r.invite(r.olga, "one@school.example", auth.RoleOwner), r.invite(key, "two@school.example", auth.RoleAdmin)
		_, secret, err := r.CreateMCPSecret(r.ctx, r.olga, MCPSecretRequest{Name: "agent"})
		r.ok(err)
		r.ok(errOf(r.MCPVerifier(nil)(r.ctx, secret)))
		beside := must(store.Attach(r.ctx, r.dir))
		defer beside.Close()
		code := must(Shell{beside}.ResetPassword(r.ctx, email, ""))
		equal(r.T, "the link is a reset", must(r.Preview(r.ctx, code)).Reset, true)
		back := r.as(r.accept(code, otherPassword))
		equal(r.T, "who is back", back.ID, r.olga.ID)
		r.signedOut("a session from before the reset", r.olga)
		r.signedOut("a key from before the reset", key)
		equal(r.T, "the key's conversations ended", r.hungUpOn(key), true)
		r.refused("an invitation from before the reset", fault.NotFound, errOf(r.Preview(r.ctx, byHer)))
		r.refused("the key's invitation", fault.NotFound, errOf(r.Preview(r.ctx, byKey)))
		r.refused("an MCP secret from before the reset", fault.Unauthorized, errOf(r.MCPVerifier(nil)(r.ctx, secret)))
		r.refused("the link again", fault.NotFound, errOf(r.accept(code, password)))

		time.Sleep(sessionLifetime - time.Second)
		switched := r.as(r.Switch(r.ctx, back, "school"))
		time.Sleep(time.Second)
		r.signedOut("an old session, however lately it switched", switched)
	})
}

func TestKeys(t *testing.T) {
	run(t, func(r *rig) {
		made, secret, err := r.CreateKey(r.ctx, r.olga, APIKeyRequest{Name: " nightly\n", Days: 1})
		r.ok(err)
		listed := func() APIKey { return must(r.Keys(r.ctx, "school", store.Page{Limit: 1}))[0] }
		equal(r.T, "the key as listed", listed(), made)
		time.Sleep(time.Hour)
		key := must(r.verify(secret))
		equal(r.T, "its last use", listed().LastUsedAt, store.Now())
		r.refused("a key switching workspace", fault.Forbidden, errOf(r.Switch(r.ctx, key, "other")))

		code := r.invite(r.olga, "ada@school.example", learner)
		for _, name := range must(filepath.Glob(filepath.Join(r.dir, "*"))) {
			for _, secret := range []string{secret, code, r.olga.Token, password} {
				equal(r.T, name+" holds a secret", bytes.Contains(must(os.ReadFile(name)), []byte(secret)), false)
			}
		}
		time.Sleep(23 * time.Hour)
		r.signedOut("an expired key", key)

		key = r.key(r.olga, admin)
		code = r.invite(key, "bea@school.example", learner)
		r.ok(r.RevokeKey(r.ctx, r.olga, listed().ID))
		r.signedOut("a revoked key", key)
		equal(r.T, "its conversations ended", r.hungUpOn(key), true)
		r.refused("its invitation", fault.NotFound, errOf(r.accept(code, password)))

		signed := Actor{Learner: auth.Learner{Workspace: "school", ID: "demo", Role: owner}, Token: "signed", Expires: time.Now().Add(time.Hour)}
		key = r.key(signed, admin)
		time.Sleep(time.Hour)
		r.signedOut("a key whose creator's token has expired", key)
	})
}
