package outbound_test

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/testkit/oauthtest"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/oauth"
	"github.com/sayso-voice/sayso/tools/outbound"
)

var home = oauth.Home{RedirectURL: "https://sayso.example/callback"}

func signedInAs(learner auth.Learner) auth.Verifier {
	return func(context.Context, string) (auth.Learner, time.Time, error) { return learner, time.Time{}, nil }
}

func (r *rig) protected(mode string) (*oauthtest.Server, outbound.Target) {
	issuer := oauthtest.New(r.handler)
	issuer.Scopes = map[string]string{"write": "write"}
	target := r.serve(issuer)
	target.OAuth.Mode = mode
	r.saved = []outbound.Target{target}
	return issuer, target
}

// authorize goes as far as the callback.
func (r *rig) authorize(target outbound.Target, learner auth.Learner) (callback url.Values, proof string) {
	r.Helper()
	started, err := r.Connect(r.Context(), target, learner, "token", home)
	r.ok(err)
	response, err := connector.NewClient(&http.Transport{DialContext: r.network.Dial, DisableKeepAlives: true}).Get(started.URL + "&account=" + learner.ID)
	r.ok(err)
	defer response.Body.Close()
	back, err := response.Location()
	r.ok(err)
	return back.Query(), started.Proof
}

func (r *rig) connect(target outbound.Target, learner auth.Learner) {
	r.Helper()
	callback, proof := r.authorize(target, learner)
	r.ok(r.Connected(r.Context(), callback, proof, signedInAs(learner)))
}

func (r *rig) connection(learner auth.Learner) outbound.Connection {
	r.Helper()
	list, err := r.Connections(r.Context(), learner)
	r.ok(err)
	return list[0]
}

func TestEachLearnerHasTheirOwnAccountAndStepsUp(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		issuer, target := r.protected(outbound.PerLearner)
		source := r.open(target)
		r.equal(outbound.CauseOf(source.Check(r.Context())), "oauth_required")
		r.connect(target, admin)
		r.ok(source.Check(r.Context()))
		r.fails(source.Ready(r.Context(), ada), "records is not connected to an account; open Connections")
		r.connect(target, ada)
		r.connect(target, bob)
		r.equal(len(issuer.Clients), 1)
		r.equal(r.call(source, ada, "read").Get("Account"), "ada")
		r.equal(r.call(source, bob, "read").Get("Account"), "bob")

		r.fails(second(r.run(source, ada, "write", `{}`)), "needs more access")
		r.equal(len(r.seen("tools/call")), 3)
		r.equal(r.connection(ada).NeedsAccess, true)
		r.equal(r.connection(bob).NeedsAccess, false)
		r.connect(target, ada)
		r.call(source, ada, "write")
		r.call(source, ada, "read")

		held := issuer.Live("ada")
		r.ok(r.Disconnect(r.Context(), ada, target.ID))
		r.equal(issuer.Live("ada"), held-2)
		r.equal(r.connection(ada).Connected, false)
		r.equal(outbound.CauseOf(second(r.run(source, ada, "read", `{}`))), "oauth_required")
		r.call(source, bob, "read")

		_, moved := r.protected(outbound.PerLearner)
		source.Close()
		source = r.open(moved)
		r.equal(outbound.CauseOf(source.Ready(r.Context(), bob)), "oauth_required")
		source.Close()
		time.Sleep(25 * time.Hour)
		r.connect(moved, admin) // which clears out the tokens of the old address
		r.saved = []outbound.Target{target}
		r.equal(r.connection(bob).Connected, false)
	})
}

func TestRefresh(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		issuer, target := r.protected(outbound.Shared)
		issuer.Clients["by-hand"] = "the-client-secret"
		target.OAuth.ClientID, target.OAuth.ClientSecret = "by-hand", "the-client-secret"
		r.saved = []outbound.Target{target}
		r.connect(target, admin)
		r.fails(r.Disconnect(r.Context(), ada, target.ID), "not found")

		for round := 1; round <= 2; round++ { // the second needs the refresh token that the first stored
			time.Sleep(oauthtest.Lifetime)
			source := r.open(target)
			var calls sync.WaitGroup
			for range 8 {
				calls.Go(func() {
					if _, err := r.run(source, ada, "read", `{}`); err != nil {
						r.Error(err)
					}
				})
			}
			calls.Wait()
			source.Close()
			r.equal(issuer.Refreshes(), round)
		}

		source := r.open(target)
		r.ok(source.Check(r.Context()))
		issuer.Revoke("access")
		r.equal(r.call(source, ada, "read").Get("Account"), "admin") // the ping before it met the 401
		r.equal(len(r.seen("tools/call")), 17)
		source.Close()

		time.Sleep(oauthtest.Lifetime)
		issuer.SetDown(true)
		source = r.open(target)
		err := source.Ready(r.Context(), ada)
		r.fails(err, "did not renew the token: HTTP 503")
		for _, secret := range issuer.Secrets() {
			r.equal(strings.Contains(err.Error(), secret), false)
		}
		issuer.SetDown(false)
		time.Sleep(time.Minute)
		r.call(source, ada, "read") // an outage costs no connection

		for _, code := range []string{"invalid_client", "unauthorized_client"} { // nor does a wrong secret
			issuer.WrongClient, issuer.Clients["by-hand"] = code, "rotated"
			time.Sleep(oauthtest.Lifetime)
			r.fails(source.Ready(r.Context(), ada), "did not renew the token")
			issuer.Clients["by-hand"] = "the-client-secret"
			time.Sleep(time.Minute)
			r.call(source, ada, "read")
		}

		issuer.Revoke("refresh")
		time.Sleep(oauthtest.Lifetime)
		r.fails(source.Ready(r.Context(), ada), "an admin must connect it")
		r.equal(r.connection(admin).Connected, false)
	})
}

func TestACallThatMeetsA401IsNotSentAgain(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		issuer, target := r.protected(outbound.Shared)
		r.connect(target, admin)
		source := r.open(target)
		_, err := source.Run(r.Context(), tools.Request{Learner: ada, Tool: "read", Commit: func() error {
			issuer.Revoke("access")
			return nil
		}})
		r.fails(err, "refused the OAuth token")
		time.Sleep(time.Minute)
		r.equal(len(r.seen("tools/call")), 1)
		r.call(source, ada, "read")
	})
}

func TestTheCallbackIsBoundToItsStart(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		_, target := r.protected(outbound.Shared)
		demoted := admin
		demoted.Role = auth.RoleLearner
		type attempt struct {
			callback url.Values
			proof    string
			verify   auth.Verifier
		}
		for _, c := range []struct {
			words string
			spoil func(*attempt)
		}{
			{"this browser did not start", func(a *attempt) { a.proof = "" }},
			{"this browser did not start", func(a *attempt) { _, a.proof = r.authorize(target, deputy) }},
			{"has ended", func(a *attempt) { a.verify = signedInAs(deputy) }},
			{"has ended", func(a *attempt) { a.verify = signedInAs(demoted) }},
			{"has ended", func(a *attempt) {
				a.verify = func(context.Context, string) (auth.Learner, time.Time, error) {
					return admin, time.Time{}, errors.New("signed out")
				}
			}},
			{"not from the authorization server", func(a *attempt) { a.callback.Set("iss", "https://other.example") }},
			{"not from the authorization server", func(a *attempt) { a.callback.Del("iss") }},
			{"access_denied", func(a *attempt) { a.callback.Set("error", "access_denied") }},
			{"invalid_grant", func(a *attempt) { other, _ := r.authorize(target, deputy); a.callback["code"] = other["code"] }},
			{"expired", func(*attempt) { time.Sleep(oauth.FlowLifetime) }},
		} {
			callback, proof := r.authorize(target, admin)
			a := attempt{callback, proof, signedInAs(admin)}
			c.spoil(&a)
			r.fails(r.Connected(r.Context(), a.callback, a.proof, a.verify), c.words)
			r.fails(r.Connected(r.Context(), callback, proof, signedInAs(admin)), "already used")
		}
		r.equal(r.connection(admin).Connected, false)
	})
}

// The network is in memory, so an address that the guard let through would only be refused.
func TestMetadataThatCannotBeTrusted(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		const outside = "http://127.0.0.2:1"
		for _, c := range []struct {
			field string
			value any
			words string
		}{
			{"authorization_servers", []string{outside}, "network guard"},
			{"registration_endpoint", outside, "network guard"},
			{"token_endpoint", outside, "network guard"},
			{"authorization_endpoint", "javascript:alert(1)", "not a valid https"},
			{"resource", "https://other.example/mcp", "another resource"},
			{"issuer", "https://other.example", "another issuer"},
			{"code_challenge_methods_supported", []string{"plain"}, "PKCE"},
			{"registration_endpoint", "", home.RedirectURL},
		} {
			issuer, target := r.protected(outbound.Shared)
			issuer.Edit = func(document map[string]any) { document[c.field] = c.value }
			r.fails(second(r.Connect(r.Context(), target, admin, "token", home)), c.words)
		}

		issuer, target := r.protected(outbound.Shared)
		issuer.Edit = func(document map[string]any) { document["issuer"] = strings.Replace(target.URL, "/mcp", "/tenant", 1) }
		r.fails(second(r.Connect(r.Context(), target, admin, "token", home)), "another issuer")

		issuer, target = r.protected(outbound.Shared)
		issuer.Clients["by-hand"] = "the-client-secret"
		target.OAuth.ClientID, target.OAuth.ClientSecret = "by-hand", "the-client-secret"
		r.connect(target, admin)
		another := r.network.Serve(r, oauthtest.New(nil))
		issuer.Edit = func(document map[string]any) { document["authorization_servers"] = []string{"http://" + another} }
		r.fails(second(r.Connect(r.Context(), target, admin, "token", home)), "secret is withheld")
	})
}

func TestASaysoOnLoopbackRegistersAsANativeApplication(t *testing.T) {
	onFakeClock(t, func(r *rig) {
		_, target := r.protected(outbound.Shared)
		r.ok(second(r.Connect(r.Context(), target, admin, "token", oauth.Home{RedirectURL: "http://127.0.0.1:8080/callback"})))
	})
}

// A quoted value comes back as it was, and nothing inside one is taken for a parameter.
func FuzzChallenge(f *testing.F) {
	f.Add(`https://a.example/x?y="z"\`, "read write", `no, error="invalid_token", scope=admin`)
	f.Fuzz(func(t *testing.T, metadata, scope, description string) {
		oauth.ChallengeOf(http.Header{"Www-Authenticate": {description}})
		quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, `/`, `\/`).Replace
		got := oauth.ChallengeOf(http.Header{"Www-Authenticate": {"Negotiate YQ==",
			`Bearer Scope = "` + quote(scope) + `", resource_metadata="` + quote(metadata) + `",error=insufficient_scope, error_description="` + quote(description) + `"`}})
		if got.Metadata != metadata || got.Error != "insufficient_scope" || !slices.Equal(got.Scopes, strings.Fields(scope)) {
			t.Errorf("got %q", got)
		}
	})
}
