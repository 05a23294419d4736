package scenarios

import (
	"net/http"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/internal/vault"
)

func (b *cookieBrowser) storeKey(value, host string) (path string) {
	b.Helper()
	return "/v1/credentials/" + b.must(http.MethodPost, "/v1/credentials", map[string]any{"name": "key", "value": value, "hosts": []string{host}}).ID
}

func TestPersonalCredentialsListAndCall(t *testing.T) {
	once(t, func(s *scene) {
		server, listedWith := mcptest.New(mcptest.Tool{Name: "read"}), &lockedBuffer{}
		address := "http://" + s.network.Serve(s, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if mcptest.Peek(r).Method == "tools/list" {
				_, _ = listedWith.Write([]byte(r.Header.Get("X-Api-Key")))
			}
			server.ServeHTTP(w, r)
		})) + "/mcp"
		lister := func() string {
			time.Sleep(time.Second)
			before := len(listedWith.String())
			s.restart()
			time.Sleep(time.Second)
			return listedWith.String()[before:]
		}
		first, second := s.cookieBrowser("first", auth.RoleAdmin), s.cookieBrowser("second", auth.RoleAdmin)
		firsts, seconds := first.storeKey("the-firsts-key", address), second.storeKey("the-seconds-key", address)
		form := map[string]any{"name": "mirror", "url": address, "headers": []map[string]string{{"name": "X-Api-Key", "value": "${credential:key}"}}}
		first.must(http.MethodPost, connectorTestsPath, form)
		id := first.must(http.MethodPost, connectorsPath, form).ID
		first.must(http.MethodPost, assistantsPath, map[string]any{"name": "tutor", "attachments": []any{map[string]string{"connector_id": id}},
			"models": []map[string]string{{"provider": "local", "name": "scripted"}}})

		// A learner who has none is told so, with no card.
		page := s.openTab(s.newThread(), "page")
		page.ask("mirror__read", `{}`)
		page.finishes(`the credential "key" is missing`)
		equal(s, "the number of cards", len(page.all("approval.requested")), 0)
		s.cookieBrowser("ada", auth.RoleLearner).storeKey("adas-own-key", address)
		page.ask("mirror__read", `{}`)
		s.decide(page.card(), "approve")
		page.finishes("ok")
		equal(s, "the number of calls", len(server.Calls()), 1)
		equal(s, "the key sent", server.Calls()[0].Header.Get("X-Api-Key"), "adas-own-key")

		// The listing passes to another admin only when they test and save.
		second.must(http.MethodPut, connectorsPath+"/"+id, form)
		contains(s, "the key that lists after an edit", lister(), "the-firsts-key")
		equal(s, "deleting it", first.send(http.MethodDelete, firsts, nil).status, http.StatusConflict)
		second.must(http.MethodPost, connectorTestsPath, form)
		second.must(http.MethodPut, connectorsPath+"/"+id, form)
		first.must(http.MethodDelete, firsts, nil)
		contains(s, "the key that lists after a test", lister(), "the-seconds-key")
		equal(s, "deleting it", second.send(http.MethodDelete, seconds, nil).status, http.StatusConflict)
	}, withoutTutor)
}

func TestALostMasterKeyGivesANewLTIKey(t *testing.T) {
	once(t, func(s *scene) {
		keys := func() string {
			return s.cookieBrowser("ada", auth.RoleLearner).must(http.MethodGet, "/lti/jwks", nil).text
		}
		lost := keys()
		s.app.Load().Close()
		equal(s, "the error in losing the key", auth.ReplaceKey(s.cfg.Data, auth.NewKey()), nil)
		equal(s, "the error in giving it up", vault.AbandonKey(s.Context(), s.cfg.Data, s.cfg.Data, ""), nil)
		s.start()
		made := keys()
		equal(s, "whether the key is the old one", made == lost, false)
		equal(s, "the key set, again", keys(), made)
	})
}
