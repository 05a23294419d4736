package scenarios

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/store/storetest"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/testkit/oauthtest"
	"github.com/sayso-voice/sayso/internal/testkit/services"
)

// allOnPostgres moves every scene there. The fake clock stands still while a query is out.
var allOnPostgres = os.Getenv("SAYSO_TEST_POSTGRES") != ""

// onPostgres must be called before the bubble begins.
func onPostgres(t *testing.T) option {
	url := services.Postgres(t)
	return func(s *scene) { s.cfg.Database = url }
}

// onBoth runs a scenario on each database.
func onBoth(t *testing.T, scenario func(*scene), options ...option) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { once(t, scenario, options...) })
	t.Run("postgres", func(t *testing.T) { once(t, scenario, append([]option{onPostgres(t)}, options...)...) })
}

// TestOnPostgres runs in real time, on a database moved from the released folder.
func TestOnPostgres(t *testing.T) {
	t.Parallel()
	s := newScene(t, "xai", onPostgres(t), released)
	page := s.openTab(s.newThread(), "page")
	page.ask(email, `{"to":"sam\u0000"}`)
	card := page.card()
	s.decide(card, "approve_for_conversation")
	page.shows(card, "approved", "succeeded")
	page.becomes("idle")
	equal(s, "a second decision", s.tryDecide(card, "deny"), http.StatusConflict)
	page.send(storetest.OddText)
	page.says("user", storetest.OddText)
	page.becomes("idle")
	equal(s, "the number of tools that ran", len(s.mcp.Calls()), 1)

	s.becomeAdmin("school")
	const line = "ada tool.call email_tutor approve_for_conversation succeeded"
	for _, filter := range []string{"", "&kind=tool&tool=email_tutor", "&connector=records&decision=approve_for_conversation&outcome=succeeded",
		"&action=tool.call&since=2001-01-01T00:00:00Z&until=2200-01-01T00:00:00Z"} {
		equal(s, "the log for "+filter, s.auditLines("user=ada"+filter), line)
	}
	contains(s, "the released log", s.auditLines("user=Ada@school.example&action=member.join"), "member.join")
	var usage json.RawMessage
	s.do(http.MethodGet, "/v1/admin/usage", nil, &usage)
	contains(s, "the usage", string(usage), "tutor")
	equal(s, "an error is in the log", strings.Contains(s.logs.String(), "level=ERROR"), false)
}

// An exclusive write would wait for the one that is held open here, and be refused.
func TestArrivalsDoNotExcludeOtherWrites(t *testing.T) {
	once(t, func(s *scene) {
		issuer := oauthtest.New(mcptest.New(mcptest.Tool{Name: "read"}))
		id := s.cookieBrowser("admin", auth.RoleAdmin).addOAuthConnector("http://" + s.network.Serve(s, issuer) + "/mcp")
		olga, campus, db := s.setUpOperator(), s.addCampus(), s.app.Load().Engine.DB
		invitation := olga.invite("adam@school.example", auth.RoleLearner)
		s.check(db.WriteFor(s.Context(), "a bystander", func(ctx context.Context, tx *store.Tx) error {
			s.check(tx.ExecAll(ctx, []string{`SET LOCAL idle_in_transaction_session_timeout = 0`}))
			s.stranger().enter("/v1/auth/accept-invitation", form{"code": invitation, "password": passphrase})
			s.stranger().enter("/v1/auth/sign-in", form{"email": olga.Email, "password": passphrase}).must("POST", "/v1/session/sign-out", nil, nil)

			ada := s.cookieBrowser("ada", auth.RoleLearner)
			ada.must(http.MethodGet, ada.must(http.MethodPost, "/v1/connections/"+id+"/start", nil).URL, nil)
			s.check(db.WriteFor(ctx, "the clock", func(ctx context.Context, tx *store.Tx) error {
				return tx.ExecAll(ctx, []string{`UPDATE oauth_grants SET renew_at = 0`})
			}))
			page := s.openTab(s.newThread(), "page")
			page.ask("mirror__read", `{}`)
			page.card()
			equal(s, "the token was refreshed", issuer.Refreshes() > 0, true)

			campus.launch()
			return nil
		}))
	}, onPostgres(t), cheapPasswords, withoutTutor)
}
