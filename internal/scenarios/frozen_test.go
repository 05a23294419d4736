package scenarios

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/certs"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/store/storetest"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// frozenFormat is that of the newest frozen folder.
const frozenFormat = 16

// frozenFacts is what was noted as that folder was made.
type frozenFacts struct {
	Tokens map[string]string // by holder
	// Answers is what that release answered to "holder path", less whatever a restart changes.
	Answers map[string]json.RawMessage
	// Sealed is the secrets that no route uses any more, by the context that they were sealed in.
	Sealed map[string]struct{ Column, Plain string }

	Site                       partner
	SigningSecret, Certificate string
	Card, Running              string // a pending card, and one whose tool was running
	ConnectorURLs              []string
	Headers                    map[string]http.Header // what each connector's server got from Ada
	TestedConnector            json.RawMessage        // a form that passed its test, and was not saved
}

func TestTheFrozenFolderKeepsEveryRow(t *testing.T) {
	t.Parallel()
	dir := storetest.FrozenFolder(t, frozenFormat)
	before := storetest.Dump(t, dir)
	tables, err := store.Schema(t.Context(), frozenFormat)
	if err != nil {
		t.Fatal(err)
	}
	for _, table := range tables {
		if len(before[table.Name+"."+table.Columns[0].Name]) == 0 {
			t.Errorf("the frozen folder has no row in %s", table.Name)
		}
	}
	db, err := store.Open(t.Context(), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	storetest.Dump(t, dir).Holds(t, before)
}

func TestTheFrozenFolderServesEveryRecord(t *testing.T) {
	facts, remote := storetest.FrozenFacts[frozenFacts](t, frozenFormat), mcptest.New(mcptest.Tool{Name: "read"})
	once(t, func(s *scene) {
		for request, want := range facts.Answers {
			holder, path, _ := strings.Cut(request, " ")
			var then, now any
			s.check(json.Unmarshal(want, &then))
			s.holding(facts.Tokens[holder]).must("GET", path, nil, &now)
			s.wantAllOf(request, then, now)
		}
		ada, owner := s.holding(facts.Tokens["ada"]), s.holding(facts.Tokens["owner"])
		s.stranger().enter("/v1/auth/sign-in", form{"email": ada.Email, "password": passphrase})
		s.stranger().enter("/v1/auth/accept-invitation", form{"code": facts.Tokens["invitation"], "password": passphrase})
		contains(s, "the outside agent's tools", (&outsider{scene: s, token: facts.Tokens["agent"]}).list(), "ask_assistant")
		s.learner = ada.Client
		s.wantApproval(facts.Card, approval.Cancelled, approval.NotRun)
		s.wantApproval(facts.Running, approval.Approved, approval.Unknown)
		s.wantRuns()

		// Each secret still does its work.
		var signing struct{ Secret string }
		owner.must("POST", "/v1/admin/signing-secret/reveal", nil, &signing)
		equal(s, "the signing secret", signing.Secret, facts.SigningSecret)
		equal(s, "a JWT under the site's secret", s.exchange(facts.Site.ID, form{"jwt": facts.Site.sign(nil)}).StatusCode, http.StatusOK)
		owner.must("POST", "/v1/admin/connectors", facts.TestedConnector, nil)
		page := s.coach()
		equal(s, "the Python tool's result", page.result("python__scale", `{"n":7}`, ""), "21")
		for connector, headers := range facts.Headers {
			page.result(connector+"__read", `{}`, "approve")
			calls := remote.Calls()
			for name := range headers {
				equal(s, connector+"'s "+name, calls[len(calls)-1].Header.Get(name), headers.Get(name))
			}
		}
		server := s.app.Load()
		certificate, err := certs.FromACME(config.ACME{}, server.Engine.DB, server.Vault).Cache.Get(s.Context(), "sayso.example")
		s.check(err)
		equal(s, "the certificate", string(certificate), facts.Certificate)
		for sealedIn, secret := range facts.Sealed {
			_, sealed, _ := strings.Cut(s.dump()[secret.Column][0], "= ")
			plain, err := server.Vault.Unseal(sealedIn, strings.Trim(sealed, `"`))
			s.check(err)
			equal(s, secret.Column, string(plain), secret.Plain)
		}
	}, cheapPasswords, func(s *scene) {
		s.cfg.Data, s.cfg.Database, s.cfg.PublicURL = storetest.FrozenFolder(s, frozenFormat), "", singleSignOnHost
		address := s.network.Serve(s, remote)
		s.options.ConnectorDial = map[string]upstream.DialFunc{}
		for _, url := range facts.ConnectorURLs {
			s.options.ConnectorDial[url] = func(ctx context.Context, network, _ string) (net.Conn, error) {
				return s.network.Dial(ctx, network, address)
			}
		}
	})
}

// coach opens a thread with the frozen folder's own assistant.
func (s *scene) coach() *tab {
	var thread struct{ ID string }
	s.do(http.MethodPost, "/v1/threads", form{"assistant": "coach"}, &thread)
	return s.openTab(thread.ID, "coach")
}

// wantAllOf compares two answers in JSON. The newer may have more fields, and a null in the older stands for any value.
func (s *scene) wantAllOf(path string, then, now any) {
	s.Helper()
	switch then := then.(type) {
	case nil:
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range then {
			s.wantAllOf(path+" ."+name, value, fields[name])
		}
	case []any:
		items, _ := now.([]any)
		equal(s, path+": the length", len(items), len(then))
		for i, item := range then {
			s.wantAllOf(fmt.Sprintf("%s [%d]", path, i), item, items[i])
		}
	default:
		if then != now {
			s.Errorf("%s is %v, and was %v", path, now, then)
		}
	}
}
