package accounts

import (
	"testing"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
)

func TestAPersonalGoogleAccountDoesNotJoinByItsDomain(t *testing.T) {
	run(t, func(r *rig) {
		google := &OIDC{accounts: r.Service, OIDC: config.OIDC{Issuer: "https://accounts.google.com", Domains: []string{"school.example"}, Workspace: "school"}}
		who := identity{Subject: "1", Email: "ada@school.example"}
		r.refused("a personal account", fault.Forbidden, errOf(google.signIn(r.ctx, flow{}, who)))
		who.HostedDomain = "school.example"
		equal(r.T, "a managed account's role", r.as(google.signIn(r.ctx, flow{}, who)).Role, learner)
	})
}
