package scenarios

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/demo"
	"github.com/sayso-voice/sayso/internal/sites"
)

const (
	partnerOrigin = "https://partner.example"
	partnerSecret = "0123456789abcdef0123456789abcdef"
)

type siteFields = map[string]any

// withPartner declares the site "partner", and an assistant that it does not offer.
func withPartner(s *scene) {
	staff := *s.assistant()
	staff.Name = "staff"
	school := &s.cfg.Workspaces[0]
	school.Assistants = append(school.Assistants, staff)
	school.Sites = []config.Site{{Name: "partner", Enabled: true, Origins: []string{partnerOrigin}, Assistants: []string{"tutor"}, Secret: partnerSecret}}
}

// partner is a site as its admin sees it.
type partner struct {
	ID, Secret, Snippet string
	Origins             []string
}

func siteSettings(changes siteFields) siteFields {
	settings := siteFields{"title": "Partner", "enabled": true, "origins": []string{partnerOrigin}, "assistants": []string{"tutor"}}
	maps.Copy(settings, changes)
	return settings
}

// asSiteAdmin runs f as an admin, and then goes back to the learner.
func (s *scene) asSiteAdmin(f func()) {
	learner := s.learner
	s.becomeAdmin("school")
	f()
	s.learner = learner
}

func (s *scene) addSite(changes siteFields) (p partner) {
	s.Helper()
	s.asSiteAdmin(func() { s.do(http.MethodPost, "/v1/admin/sites", siteSettings(changes), &p) })
	return p
}

func partnerClaims(site string, changes siteFields) jwt.MapClaims {
	claims := jwt.MapClaims{"aud": site, "sub": "ada", "exp": time.Now().Add(5 * time.Minute).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return claims
}

func (p partner) sign(changes siteFields) string {
	signed, _ := jwt.NewWithClaims(jwt.SigningMethodHS256, partnerClaims(p.ID, changes)).SignedString([]byte(p.Secret))
	return signed
}

func (s *scene) postFields(method, path string, body siteFields) *http.Response {
	encoded, _ := json.Marshal(body)
	return s.request(method, path, string(encoded))
}

func (s *scene) exchange(site string, body siteFields) *http.Response {
	return s.postFields(http.MethodPost, "/v1/auth/sites/"+site+"/token", body)
}

func (s *scene) holdToken(token string) {
	holder := *s.learner
	holder.Token, s.learner = token, &holder
}

// enterSite makes the scene's learner the one whom the exchange lets in.
func (s *scene) enterSite(site string, body siteFields) auth.Learner {
	s.Helper()
	var token sites.SiteToken
	s.do(http.MethodPost, "/v1/auth/sites/"+site+"/token", body, &token)
	s.holdToken(token.Token)
	return token.Learner
}

func (s *scene) wantSignedOut(why string) {
	s.Helper()
	s.wantProblem(s.request(http.MethodGet, "/v1/me", ""), http.StatusUnauthorized, why)
}

func responseText(response *http.Response) string {
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestSiteRefusesABadJWTAndSaysWhy(t *testing.T) {
	once(t, func(s *scene) {
		site, other := s.addSite(nil), s.addSite(nil)
		unsigned, _ := jwt.NewWithClaims(jwt.SigningMethodNone, partnerClaims(site.ID, nil)).SignedString(jwt.UnsafeAllowNoneSignatureType)
		hs512, _ := jwt.NewWithClaims(jwt.SigningMethodHS512, partnerClaims(site.ID, nil)).SignedString([]byte(site.Secret))
		in := func(d time.Duration) int64 { return time.Now().Add(d).Unix() }
		for _, c := range [][2]string{
			{partner{ID: site.ID, Secret: other.Secret}.sign(nil), "signature is wrong"},
			{other.sign(nil), "not for this site"},
			{site.sign(siteFields{"aud": nil}), "not for this site"},
			{site.sign(siteFields{"exp": in(-2 * time.Minute)}), "has expired"},
			{site.sign(siteFields{"exp": in(12 * time.Minute)}), "lives too long"},
			{site.sign(siteFields{"exp": time.Now().UnixMilli()}), "lives too long"},
			{site.sign(siteFields{"exp": nil}), "no exp claim"},
			{site.sign(siteFields{"exp": "soon"}), "wrong type"},
			{site.sign(siteFields{"nbf": in(3 * time.Minute)}), "not valid yet"},
			{site.sign(siteFields{"sub": nil}), "sub claim"},
			{site.sign(siteFields{"sub": "a\r\nb"}), "sub claim"},
			{unsigned, "must be HS256"},
			{hs512, "must be HS256"},
			{"eyJhbGciOiJYIn0." + strings.Split(hs512, ".")[1] + ".", "must be HS256"},
			{"<!doctype html>", "not a JWT"},
			{s.learner.Token, "not for this site"},
		} {
			s.wantProblem(s.exchange(site.ID, siteFields{"jwt": c[0]}), http.StatusUnauthorized, c[1])
		}
		s.wantProblem(s.exchange(site.ID, siteFields{"anonymous": true}), http.StatusForbidden, "does not let in anonymous")
		s.wantProblem(s.exchange("nowhere", siteFields{"jwt": "x"}), http.StatusNotFound, "not found")
		s.holdToken(site.sign(nil))
		s.wantSignedOut("not issued by this server")

		learner := s.enterSite(site.ID, siteFields{"jwt": "\ufeff" + site.sign(siteFields{"sub": 9007199254740993}) + "\r\n"})
		equal(s, "a numbered user", learner.ID, "site:"+site.ID+":9007199254740993")
		time.Sleep(time.Hour)
		s.wantSignedOut("expired")
	})
}

func TestSiteLearnersKeepToTheirSite(t *testing.T) {
	once(t, func(s *scene) {
		members := s.newThread() // ada's
		first, second := partner{ID: "partner", Secret: partnerSecret}, s.addSite(siteFields{"assistants": []string{"staff"}, "trust_email": true})
		claims := siteFields{"role": "owner", "workspace": "other", "email": "root@school.example"}
		equal(s, "the learner", s.enterSite(first.ID, siteFields{"jwt": first.sign(claims)}),
			auth.Learner{Workspace: "school", ID: "site:partner:ada", Role: auth.RoleLearner, Site: "partner"})
		own := s.newThread()
		listed := responseText(s.request(http.MethodGet, "/v1/assistants", ""))
		equal(s, "only the tutor is listed", strings.Contains(listed, "tutor") && !strings.Contains(listed, "staff"), true)
		equal(s, "a member's thread", s.status(http.MethodGet, "/v1/threads/"+members, nil), http.StatusNotFound)
		equal(s, "the console", s.status(http.MethodGet, "/v1/admin/sites", nil), http.StatusForbidden)
		equal(s, "making a workspace", s.status(http.MethodPost, "/v1/workspaces", siteFields{"name": "mine"}), http.StatusForbidden)
		for _, path := range []string{"/v1/threads", "/v1/calls"} {
			equal(s, path+" with another assistant", s.status(http.MethodPost, path, siteFields{"assistant": "staff"}), http.StatusNotFound)
		}

		// The host page cannot decide a card, even though the operator lists its origin.
		page := s.openTab(own, "page")
		page.ask(email, `{}`)
		card := page.card()
		decision := "/v1/approvals/" + card + "/decision"
		s.wantProblem(s.request(http.MethodPost, decision, `{"decision":"approve"}`, "Origin", partnerOrigin), http.StatusForbidden, "own pages")
		s.wantRuns()
		equal(s, "the bubble's decision", s.request(http.MethodPost, decision, `{"decision":"approve"}`, "Origin", s.learner.URL).StatusCode, http.StatusOK)
		s.wantRuns("email_tutor {}")

		equal(s, "a trusted email", s.enterSite(second.ID, siteFields{"jwt": second.sign(claims)}).Email, "root@school.example")
		equal(s, "the same subject's thread on another site", s.status(http.MethodGet, "/v1/threads/"+own, nil), http.StatusNotFound)
		var staff struct{ ID string }
		s.do(http.MethodPost, "/v1/threads", siteFields{"assistant": "staff"}, &staff)
		s.asSiteAdmin(func() { s.do(http.MethodPut, "/v1/admin/sites/"+second.ID, siteSettings(nil), nil) })
		equal(s, "a message to a withdrawn assistant", s.status(http.MethodPost, "/v1/threads/"+staff.ID+"/messages", siteFields{"text": "Hi"}), http.StatusNotFound)
	}, withPartner, func(s *scene) { s.cfg.AllowedOrigins = []string{partnerOrigin} })
}

func TestSiteChangesEndTokensAndConversations(t *testing.T) {
	once(t, func(s *scene) {
		for why, change := range map[string]func(path string){
			"deleted": func(path string) { s.do(http.MethodDelete, path, nil, nil) },
			"revoked": func(path string) { s.do(http.MethodPost, path+"/secret", nil, nil) },
			"was changed": func(path string) { // switching on again revives nothing
				s.do(http.MethodPut, path, siteSettings(siteFields{"enabled": false}), nil)
				s.do(http.MethodPut, path, siteSettings(nil), nil)
			},
			"switched off": func(path string) { s.do(http.MethodPut, path, siteSettings(siteFields{"enabled": false}), nil) },
		} {
			site := s.addSite(nil)
			s.enterSite(site.ID, siteFields{"jwt": site.sign(nil)})
			page := s.openTab(s.newThread(), "page")
			page.ask(email, `{}`)
			card := page.card()
			s.asSiteAdmin(func() {
				s.do(http.MethodPut, "/v1/admin/sites/"+site.ID, siteSettings(siteFields{"title": "Renamed"}), nil)
			})
			s.wantApproval(card, "pending", "not_run")
			s.asSiteAdmin(func() { change("/v1/admin/sites/" + site.ID) })
			page.shows(card, "cancelled", "not_run")
			s.wantSignedOut(why)
			equal(s, "the old secret still works after "+why, s.exchange(site.ID, siteFields{"jwt": site.sign(nil)}).StatusCode == http.StatusOK, why == "was changed")
		}
		s.wantRuns()

		declared := partner{ID: "partner", Secret: partnerSecret}
		s.enterSite(declared.ID, siteFields{"jwt": declared.sign(nil)})
		s.restart()
		equal(s, "a token after a restart", s.status(http.MethodGet, "/v1/me", nil), http.StatusOK)
		s.cfg.Workspaces[0].Sites[0].Secret += "!"
		s.restart()
		s.wantSignedOut("revoked")
		s.cfg.Workspaces[0].Sites = nil
		s.restart()
		s.wantSignedOut("deleted")
	}, withPartner)
}

func TestSiteAdministration(t *testing.T) {
	once(t, func(s *scene) {
		site := s.addSite(siteFields{"origins": []string{"\u200b HTTPS://Partner.Example:443/course/7?x#y\r\nlocalhost:3000, bücher.example", "partner.example", ""}})
		equal(s, "the origins", strings.Join(site.Origins, " "), "https://partner.example http://localhost:3000 https://xn--bcher-kva.example")
		contains(s, "the snippet", site.Snippet, `<sayso-bubble site="`+site.ID+`" assistant="tutor"`)
		framing := func(path string) string {
			return regexp.MustCompile(`frame-ancestors ([^;]*)`).FindStringSubmatch(s.request(http.MethodGet, path, "").Header.Get("Content-Security-Policy"))[1]
		}
		equal(s, "who may frame the bubble", framing("/embed/"+site.ID), strings.Join(site.Origins, " ")+" 'self'")
		equal(s, "who may frame the rest", framing("/embed/nowhere")+framing("/")+framing("/bubble.html"), "'none''none''none'")
		s.wantProblem(s.request(http.MethodGet, "/v1/auth/sites/"+site.ID, "", "Origin", partnerOrigin), http.StatusForbidden, "allowed_origins")

		s.becomeAdmin("school")
		for _, origin := range []string{"*", "https://*.example", "https://a.example; script-src x", "https://a.example;b", "'self'", "ftp://a.example", "https://u:p@a.example", "a.example:99999"} {
			s.wantProblem(s.postFields(http.MethodPost, "/v1/admin/sites", siteSettings(siteFields{"origins": []string{origin}})), http.StatusUnprocessableEntity, "body.origins[0]")
		}
		s.wantProblem(s.postFields(http.MethodPost, "/v1/admin/sites", siteSettings(siteFields{"assistants": []string{"nobody"}})), http.StatusUnprocessableEntity, "body.assistants[0]")
		s.wantProblem(s.postFields(http.MethodPut, "/v1/admin/sites/partner", siteSettings(nil)), http.StatusConflict, "configuration file")
		equal(s, "deleting a declared site", s.status(http.MethodDelete, "/v1/admin/sites/partner", nil), http.StatusConflict)
		contains(s, "the audit log", s.auditLines("kind=change"), "root site.create")
		seen := responseText(s.request(http.MethodGet, "/v1/admin/sites", "")) + responseText(s.request(http.MethodGet, "/v1/admin/audit", "")) + s.logs.String()
		contains(s, "the list", seen, `"declared":true`)
		for _, name := range []string{"/sayso.db", "/sayso.db-wal"} {
			stored, _ := os.ReadFile(s.cfg.Data + name)
			seen += string(stored)
		}
		equal(s, "a secret is shown again or stored bare", strings.Contains(seen, site.Secret) || strings.Contains(seen, partnerSecret), false)

		var preview sites.SiteToken
		s.do(http.MethodPost, "/v1/admin/sites/"+site.ID+"/preview-token", nil, &preview)
		s.becomeAdmin("other")
		for _, route := range [][2]string{{"GET", ""}, {"DELETE", ""}, {"POST", "/secret"}, {"POST", "/preview-token"}} {
			equal(s, "another workspace's "+route[0]+route[1], s.status(route[0], "/v1/admin/sites/"+site.ID+route[1], nil), http.StatusNotFound)
		}
		s.wantProblem(s.exchange("partner", siteFields{"jwt": preview.Token}), http.StatusUnauthorized, "not for this site")
		time.Sleep(14 * time.Minute)
		equal(s, "the preview's role", s.enterSite(site.ID, siteFields{"jwt": preview.Token}).Role, auth.RoleLearner)
		time.Sleep(time.Minute)
		s.wantSignedOut("expired")
	}, withPartner)
}

func TestSiteKeysAreCachedAndRefreshedSparingly(t *testing.T) {
	once(t, func(s *scene) {
		key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		published, fetches := make(chan string, 1), make(chan struct{}, 100)
		published <- "one"
		address := s.network.Serve(s, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			id := <-published
			published <- id
			if fetches <- (struct{}{}); id == "" {
				w.WriteHeader(http.StatusBadGateway)
			} else if id == "none" {
				fmt.Fprint(w, `{"keys":[]}`)
				return
			}
			_ = json.NewEncoder(w).Encode(siteFields{"keys": []any{siteFields{"kty": "future"}, jose.JSONWebKey{Key: key.Public(), KeyID: id}}})
		}))
		publish := func(id string) {
			<-published
			published <- id
		}
		site := s.addSite(siteFields{"jwks_url": "http://" + address})
		equal(s, "the secret of a site with keys", site.Secret, "")
		try := func(id string, status, fetched int) {
			s.Helper()
			token := jwt.NewWithClaims(jwt.SigningMethodES256, partnerClaims(site.ID, nil))
			token.Header["kid"] = id
			signed, _ := token.SignedString(key)
			equal(s, "the status for key "+id, s.exchange(site.ID, siteFields{"jwt": signed}).StatusCode, status)
			equal(s, "the number of fetches", len(fetches), fetched)
		}
		try("one", http.StatusOK, 1)
		publish("two")
		try("two", http.StatusUnauthorized, 1)
		time.Sleep(30 * time.Second)
		try("one", http.StatusOK, 1)
		try("two", http.StatusOK, 2)
		try("one", http.StatusUnauthorized, 2)
		s.wantProblem(s.exchange(site.ID, siteFields{"jwt": site.sign(nil)}), http.StatusUnauthorized, "must be RS256")
		publish("")
		time.Sleep(10 * time.Minute)
		try("two", http.StatusOK, 3)
		time.Sleep(time.Hour)
		try("two", http.StatusServiceUnavailable, 4)

		// An empty set withdraws the keys. It is not an outage that they outlast.
		publish("two")
		time.Sleep(30 * time.Second)
		try("two", http.StatusOK, 5)
		publish("none")
		time.Sleep(10 * time.Minute)
		try("two", http.StatusServiceUnavailable, 6)

		// The guard judges a stored address again when it is used.
		s.cfg.Network.Allow, s.cfg.Workspaces[0].Connectors, s.assistant().Connectors = nil, nil, nil
		s.restart()
		try("two", http.StatusServiceUnavailable, 6)
		s.becomeAdmin("school")
		s.wantProblem(s.postFields(http.MethodPost, "/v1/admin/sites", siteSettings(siteFields{"jwks_url": "http://" + address})), http.StatusUnprocessableEntity, "network guard")
	})
}

func TestSiteVisitorsAreCapped(t *testing.T) {
	once(t, func(s *scene) {
		site := s.addSite(siteFields{"anonymous": siteFields{"enabled": true, "visitors_per_address": 2, "visitors_per_hour": 3,
			"calls": 1, "call_seconds": 2, "messages_per_visitor": 3, "messages_per_day": 5}})
		visitFrom := func(address string) int {
			request := httptest.NewRequest(http.MethodPost, "/v1/auth/sites/"+site.ID+"/token", strings.NewReader(`{"anonymous":true}`))
			request.RemoteAddr = address + ":1"
			answer := httptest.NewRecorder()
			s.app.Load().ServeHTTP(answer, request)
			return answer.Code
		}
		equal(s, "new visitors", fmt.Sprint(visitFrom("[2001:db8::1]"), visitFrom("[2001:db8::2]"), visitFrom("[2001:db8::3]"), visitFrom("192.0.2.1"), visitFrom("192.0.2.2")),
			"200 200 429 200 429")
		time.Sleep(time.Hour)

		s.enterSite(site.ID, siteFields{"anonymous": true})
		second := s.learner
		visitor := s.enterSite(site.ID, siteFields{"anonymous": true})
		first := s.learner
		equal(s, "the role", visitor.Role, auth.RoleAnonymous)
		c := s.call()
		call := siteFields{"assistant": "tutor"}
		s.wantProblem(s.postFields(http.MethodPost, "/v1/calls", call), http.StatusTooManyRequests, "one call at a time")
		s.learner = second
		s.wantProblem(s.postFields(http.MethodPost, "/v1/calls", call), http.StatusTooManyRequests, "1 anonymous calls at once")
		contains(s, "the call's end", string(c.next("call.ended").Raw), "limit of 2s")

		s.learner = first
		send := func(text string) *http.Response {
			return s.postFields(http.MethodPost, "/v1/threads/"+c.thread+"/messages", siteFields{"text": text})
		}
		s.wantProblem(send(strings.Repeat("a", 5000)), http.StatusRequestEntityTooLarge, "4096 bytes")
		equal(s, "two messages", send("One.").StatusCode+send("Two.").StatusCode, 2*http.StatusAccepted)
		refused := send("Three.")
		s.wantProblem(refused, http.StatusTooManyRequests, "3 messages an hour")
		equal(s, "there is a Retry-After", refused.Header.Get("Retry-After") != "", true)

		time.Sleep(2 * time.Hour)
		s.wantSignedOut("expired")
		equal(s, "the renewed visitor", s.enterSite(site.ID, siteFields{"anonymous": true, "token": first.Token}), visitor)
		equal(s, "two more messages", send("Four.").StatusCode+send("Five.").StatusCode, 2*http.StatusAccepted)
		s.wantProblem(send("Six."), http.StatusTooManyRequests, "5 messages a day")

		renewed := s.learner
		signedIn := s.enterSite(site.ID, siteFields{"jwt": site.sign(nil)})
		s.newThread() // the caps are not theirs
		known := s.learner
		equal(s, "a learner's token is renewed without the site", s.enterSite(site.ID, siteFields{"anonymous": true, "token": known.Token}).ID == signedIn.ID, false)
		s.asSiteAdmin(func() { s.do(http.MethodPut, "/v1/admin/sites/"+site.ID, siteSettings(nil), nil) })
		s.learner = renewed
		s.wantSignedOut("no longer lets in")
		s.learner = known
		s.newThread()
	})
}

func TestSiteExamplesInTheDocsWork(t *testing.T) {
	t.Parallel()
	s := newScene(t, "xai", withPartner) // on the real clock, which the examples read
	text, err := os.ReadFile("../../docs/embedding.md")
	if err != nil {
		t.Fatal(err)
	}
	for language, command := range map[string][]string{
		"js":     {"node", "--input-type=module", "-e", `%s;console.log(saysoToken({ id: 7, name: 'Zoë' }))`},
		"python": {"python3", "-c", "%s\nprint(sayso_token(7, 'Zo\\u00eb'))"},
	} {
		example := regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(text)[1]
		command[len(command)-1] = fmt.Sprintf(command[len(command)-1], example)
		run := exec.CommandContext(t.Context(), command[0], command[1:]...)
		run.Env, run.Stderr = append(os.Environ(), "SAYSO_SITE=partner", "SAYSO_SITE_SECRET="+partnerSecret), t.Output()
		signed, err := run.Output()
		if err != nil {
			t.Fatalf("%s: %v", language, err)
		}
		learner := s.enterSite("partner", siteFields{"jwt": string(signed)})
		equal(s, "the learner from "+language, learner.ID+" "+learner.Name, "site:partner:7 Zoë")
	}
	contains(s, "the docs", string(text), sites.HostCSP("https://sayso.example"))
	contains(s, "the docs", string(text), sites.HostPermissions("https://sayso.example"))
}

func TestSiteOfTheDemo(t *testing.T) {
	const host, server = "127.0.0.1:9", "http://127.0.0.1:8"
	handler, site := demo.Partner(host, server)
	get := func(host, path string) *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "http://"+host+path, nil))
		return answer
	}
	once(t, func(s *scene) {
		for _, path := range []string{"/", "/photosynthesis"} {
			page := get(host, path)
			contains(s, path, page.Body.String(), `<script src="`+server+`/widget.js" async>`)
			contains(s, path, page.Body.String(), `<sayso-bubble site="demo" assistant="tutor" token-url="/sayso-token"`)
			equal(s, "the policy", page.Header().Get("Content-Security-Policy"), "default-src 'self'; "+sites.HostCSP(server))
		}
		equal(s, "the learner", s.enterSite("demo", siteFields{"jwt": get(host, "/sayso-token").Body.String()}).ID, "site:demo:learner")
		equal(s, "a token under another name", get("rebound.example:9", "/sayso-token").Code, http.StatusMisdirectedRequest)
	}, func(s *scene) { s.cfg.Workspaces[0].Sites = []config.Site{site} })
}
