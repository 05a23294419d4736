package accounts

import (
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/fault"
)

func TestAnMCPSecretGoesNoFurtherThanItsMaker(t *testing.T) {
	run(t, func(r *rig) {
		create := func(by Actor, days int) (string, error) {
			_, secret, err := r.CreateMCPSecret(r.ctx, by, MCPSecretRequest{Name: "agent", Days: days})
			return secret, err
		}
		holder := func(secret string) (auth.Learner, error) {
			learner, _, err := r.MCPVerifier(nil)(r.ctx, secret)
			return learner, err
		}
		adam := r.member(r.olga, "adam", auth.RoleAdmin)
		adams := must(create(adam, 1))
		must(r.SetRole(r.ctx, r.olga, adam.ID, auth.RoleLearner))
		equal(r.T, "the role of a demoted member's secret", must(holder(adams)).Role, auth.RoleLearner)

		signed := Actor{Learner: auth.Learner{Workspace: "school", ID: "demo", Role: auth.RoleAdmin}, Expires: time.Now().Add(time.Hour)}
		signeds := must(create(signed, 0))
		equal(r.T, "the role of a signed token's secret", must(holder(signeds)).Role, auth.RoleAdmin)
		signed.ID, signed.Site = "guest", "portal"
		r.refused("a site's learner's secret", fault.Forbidden, errOf(create(signed, 0)))

		time.Sleep(time.Hour)
		r.refused("a secret after its maker's token", fault.Unauthorized, errOf(holder(signeds)))
		r.ok(errOf(holder(adams)))
		time.Sleep(23 * time.Hour)
		r.refused("a secret after its day", fault.Unauthorized, errOf(holder(adams)))
	})
}
