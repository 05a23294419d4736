package outbound_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/credentials"
	"github.com/sayso-voice/sayso/tools/outbound"
)

func (r *rig) keyed() outbound.Target {
	target := r.serve(r.handler)
	target.Headers = map[string]string{"x-api-key": "Key ${credential:records}"}
	return target
}

func (r *rig) store(owner auth.Learner, value string, shared bool, hosts ...string) credentials.Credential {
	r.Helper()
	credential, err := r.Credentials.Create(r.Context(), owner, "records", value, hosts, shared)
	r.ok(err)
	return credential
}

func TestEachLearnerSendsTheirOwnOrTheShared(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		target := r.keyed()
		source := r.open(target)
		r.equal(outbound.CauseOf(source.Check(r.Context())), "credential_missing")
		r.fails(source.Ready(r.Context(), bob), `"records" is missing`)
		r.equal(len(r.seen("")), 0)

		r.store(admin, "the-admins-own", false, target.URL)
		synctest.Wait()
		r.ok(source.Health()) // with no wait for the next attempt
		r.fails(source.Ready(r.Context(), bob), "missing")

		shared := r.store(admin, "\ufeff everybodys\r\n", true, target.URL)
		own := r.store(ada, "adas-very-own", false, target.URL)
		r.equal(r.call(source, ada, "read").Get("X-Api-Key"), "Key adas-very-own")
		r.equal(r.call(source, bob, "read").Get("X-Api-Key"), "Key everybodys")
		r.equal(r.call(source, deputy, "read").Get("Sayso-User"), "deputy")
		keyOf := map[string]string{}
		for _, in := range r.seen("") {
			if session := in.header.Get("Mcp-Session-Id"); session != "" {
				r.equal(keyOf[session] == "" || keyOf[session] == in.header.Get("X-Api-Key"), true)
				keyOf[session] = in.header.Get("X-Api-Key")
			}
		}
		r.equal(len(keyOf), 3) // the lister's, Ada's, and everyone else's

		r.ok(second(r.Credentials.Rotate(r.Context(), admin, shared.ID, "the-second-value", nil)))
		r.equal(r.call(source, bob, "read").Get("X-Api-Key"), "Key the-second-value")
		echoed, err := r.run(source, bob, "echo", `{"old":"everybodys","new":"the-second-value","lister":"the-admins-own"}`)
		r.ok(err)
		r.equal(echoed, `{"old":"[secret]","new":"[secret]","lister":"[secret]"}`)
		r.ok(r.Credentials.Delete(r.Context(), ada, own.ID))
		r.equal(r.call(source, ada, "read").Get("X-Api-Key"), "Key the-second-value")

		opened := len(r.seen("initialize"))
		time.Sleep(11 * time.Minute)
		r.call(source, bob, "read")
		r.equal(len(r.seen("initialize")), opened+1) // the idle session was closed
	})
}

func TestACredentialGoesOnlyWhereItsOwnerAgreed(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		home, elsewhere := r.keyed(), r.keyed()
		credential := r.store(admin, "the-shared-key", true, home.URL)
		fronted := home
		fronted.Headers = map[string]string{"X-Api-Key": "${credential:records}", "host": "other.example"}
		r.equal(outbound.CauseOf(r.open(fronted).Check(r.Context())), "credential_host")
		source := r.open(elsewhere)
		r.equal(outbound.CauseOf(source.Check(r.Context())), "credential_host")
		_, notRun := errors.AsType[*tools.NotRunError](second(r.run(source, bob, "read", `{}`)))
		r.equal(notRun, true)
		r.equal(len(r.seen("")), 0)

		both := []string{home.URL, elsewhere.URL}
		r.fails(second(r.Credentials.SetHosts(r.Context(), deputy, credential.ID, both)), "only whoever entered")
		r.ok(second(r.Credentials.SetHosts(r.Context(), admin, credential.ID, both)))
		r.call(source, bob, "read")
		r.store(ada, "adas-very-own", false, home.URL)
		r.equal(outbound.CauseOf(source.Ready(r.Context(), ada)), "credential_host")

		r.ok(second(r.Credentials.SetHosts(r.Context(), deputy, credential.ID, both[:1]))) // anyone who manages it may narrow it
		r.equal(outbound.CauseOf(second(r.run(source, bob, "read", `{}`))), "credential_host")
		if _, err := r.Credentials.Rotate(r.Context(), deputy, credential.ID, "the-deputys-key", nil); err == nil {
			r.Error("a new owner's value went to hosts that they had not named")
		}
		r.ok(second(r.Credentials.Rotate(r.Context(), deputy, credential.ID, "the-deputys-key", both[:1])))
		r.ok(second(r.Credentials.SetHosts(r.Context(), deputy, credential.ID, both)))
	})
}

func TestManagingCredentials(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		ctx := r.Context()
		r.saved = []outbound.Target{r.keyed()}
		shared := r.store(admin, "the-shared-key", true, " MCP.Example.com:443 ", "https://mcp.example.com/path", "http://[::1]")
		r.equal(strings.Join(shared.Hosts, " "), "[::1]:80 mcp.example.com")
		r.equal(strings.Join(shared.UsedBy, " "), "records")
		owners, learners := r.store(admin, "the-admins-own", false), r.store(ada, "adas-very-own", false)

		for learner, want := range map[auth.Learner]int{admin: 2, deputy: 1, ada: 1, bob: 0, stranger: 0} {
			list, err := r.Credentials.List(ctx, learner)
			r.ok(err)
			r.equal(len(list), want)
		}
		for learner, id := range map[auth.Learner]string{admin: learners.ID, ada: shared.ID, stranger: owners.ID} {
			r.equal(r.Credentials.Delete(ctx, learner, id), store.ErrNotFound)
			r.equal(second(r.Credentials.Rotate(ctx, learner, id, "another-value", nil)), store.ErrNotFound)
			r.equal(second(r.Credentials.SetHosts(ctx, learner, id, nil)), store.ErrNotFound)
		}
		r.fails(second(r.Credentials.Create(ctx, ada, "x", "long-enough", nil, true)), "only an admin")
		r.fails(second(r.Credentials.Create(ctx, ada, "records", "long-enough", nil, false)), "already")
		r.fails(second(r.Credentials.Create(ctx, ada, "a b", "long-enough", nil, false)), "a name has")
		r.fails(second(r.Credentials.Create(ctx, ada, "x", "short", nil, false)), "at least 6")
		r.fails(second(r.Credentials.Create(ctx, ada, "x", "two\r\nlines", nil, false)), "line break")
		r.fails(second(r.Credentials.Create(ctx, ada, "x", "long-enough", []string{"*.example.com"}, false)), "wildcards")

		r.fails(r.Credentials.Delete(ctx, admin, shared.ID), "headers of: records")
		r.fails(r.Credentials.Delete(ctx, admin, owners.ID), "in use")
		r.ok(r.Credentials.Delete(ctx, ada, learners.ID))
		mistyped := r.saved[0]
		mistyped.Headers = map[string]string{"X-Api-Key": "${credential records}"}
		r.fails(second(r.Open(mistyped)), "is written ${credential:name}")
		r.saved = nil
		r.ok(r.Credentials.Delete(ctx, admin, shared.ID))
	})
}
