package scenarios

import (
	"html"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/testkit/ltiplatform"
)

// campus is a registered platform, and a browser that follows its forms.
type campus struct {
	*scene
	*ltiplatform.Platform
	origin, id string
}

func (s *scene) addCampus() campus {
	c := campus{scene: s, Platform: ltiplatform.New()}
	c.origin = "http://" + s.network.Serve(s, c.Platform)
	var saved struct{ ID string }
	s.asSiteAdmin(func() {
		s.do(http.MethodPost, "/v1/admin/lti-platforms", ltiplatform.Registration(c.origin, "tutor"), &saved)
	})
	c.id = saved.ID
	s.Cleanup(func() { equal(s, "what the platform objects to", strings.Join(c.Violations(), "; "), "") })
	return c
}

// form returns the fields of the form on one of the platform's pages.
func (c campus) form(address string) url.Values {
	response, err := c.learner.Dial.HTTPClient().Get(address)
	if err != nil {
		c.Fatal(err)
	}
	defer response.Body.Close()
	fields := url.Values{}
	for _, input := range regexp.MustCompile(`<input type="hidden" name="(\w+)" value="([^"]*)"`).FindAllStringSubmatch(responseText(response), -1) {
		fields.Set(input[1], html.UnescapeString(input[2]))
	}
	return fields
}

func (c campus) submit(step string, form url.Values) *http.Response {
	return c.request(http.MethodPost, "/lti/"+c.id+"/"+step, form.Encode(), "Content-Type", "application/x-www-form-urlencoded", "Origin", c.origin)
}

func (c campus) loginForm() url.Values {
	return c.form(c.origin + "/course?launch=" + c.learner.URL + "/lti/" + c.id + "/launch")
}

// begin goes as far as the platform's answer, and returns that with what the browser keeps.
func (c campus) begin() (answer url.Values, kept siteFields) {
	page := responseText(c.submit("login", c.loginForm()))
	data := func(name string) string {
		return html.UnescapeString(regexp.MustCompile(`data-` + name + `="([^"]*)"`).FindStringSubmatch(page)[1])
	}
	return c.form(data("next")), siteFields{"nonce": data("nonce"), "proof": data("proof")}
}

func (c campus) finishPath() string { return "/v1/auth/lti/" + c.id + "/finish" }

func (c campus) launch() (me auth.Learner) {
	c.Helper()
	answer, kept := c.begin()
	equal(c.scene, "the launch's status", c.submit("launch", answer).StatusCode, http.StatusOK)
	var finished struct{ URL string }
	c.do(http.MethodPost, c.finishPath(), kept, &finished)
	path, fragment, _ := strings.Cut(finished.URL, "#")
	contains(c.scene, "who may frame the app", c.request(http.MethodGet, path, "").Header.Get("Content-Security-Policy"), "frame-ancestors "+c.origin+";")
	handed, _ := url.ParseQuery(fragment)
	equal(c.scene, "the assistant", handed.Get("assistant"), "tutor")
	c.holdToken(handed.Get("token"))
	c.do(http.MethodGet, "/v1/me", nil, &me)
	return me
}

func (c campus) wantErrorPage(response *http.Response, why string) {
	c.Helper()
	contains(c.scene, "the error page", html.UnescapeString(responseText(response)), why)
	equal(c.scene, "the page is a refusal in HTML", response.StatusCode/100 == 4 && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"), true)
}

func TestLTILaunch(t *testing.T) {
	once(t, func(s *scene) {
		c := s.addCampus()
		me := c.launch()
		equal(s, "the learner", me, auth.Learner{Workspace: "school", ID: me.ID, Role: auth.RoleLearner, Name: "Test Learner", Site: c.id, Course: ltiplatform.Course})
		page := s.openTab(s.newThread(), "page")
		page.send("Hello.")
		page.says("assistant", "Okay.")
		s.wantContext(`{"name":"Test Learner","course":"Biology 101"}`)
		equal(s, "another assistant", s.status(http.MethodPost, "/v1/threads", siteFields{"assistant": "staff"}), http.StatusNotFound)
		s.wantProblem(s.exchange(c.id, siteFields{"anonymous": true}), http.StatusNotFound, "not found")

		time.Sleep(time.Minute)
		c.RenameKey("second")
		equal(s, "the learner after the platform's key changed", c.launch(), me)
		equal(s, "the number of fetches", c.Fetches(), 2)
		equal(s, "the same subject from another platform is the same learner", s.addCampus().launch().ID == me.ID, false)

		keys := responseText(s.request(http.MethodGet, "/lti/jwks", ""))
		equal(s, "the tool's key is a public RSA one", strings.Contains(keys, `"kty":"RSA"`) && !strings.Contains(keys, `"d":`), true)
		equal(s, "the key set, again", responseText(s.request(http.MethodGet, "/lti/jwks", "")), keys)
		contains(s, "Canvas's configuration", responseText(s.request(http.MethodGet, "/lti/"+c.id+"/canvas.json", "")),
			`"oidc_initiation_url":"`+s.learner.URL+"/lti/"+c.id+`/login"`)

		c.launch()
		change := func(changes siteFields) {
			settings := ltiplatform.Registration(c.origin, "tutor")
			maps.Copy(settings, changes)
			s.asSiteAdmin(func() { s.do(http.MethodPut, "/v1/admin/lti-platforms/"+c.id, settings, nil) })
		}
		for trusted, level := range map[bool]string{true: "public", false: "name_only"} {
			change(siteFields{"trust_email": trusted})
			contains(s, "what Canvas is asked for", responseText(s.request(http.MethodGet, "/lti/"+c.id+"/canvas.json", "")), `"privacy_level":"`+level)
		}
		answer, kept := c.begin()
		equal(s, "the status of a launch that is not finished yet", c.submit("launch", answer).StatusCode, http.StatusOK)
		change(siteFields{"deployment_ids": []string{}})
		s.wantSignedOut("revoked")
		s.wantProblem(s.postFields(http.MethodPost, c.finishPath(), kept), http.StatusUnauthorized, "revoked")
		c.wantErrorPage(c.submit("login", c.loginForm()), "is not registered")
		change(siteFields{"enabled": false})
		c.wantErrorPage(c.submit("login", c.loginForm()), "switched off")
		s.becomeAdmin("school")
		bad := s.postFields(http.MethodPost, "/v1/admin/lti-platforms", ltiplatform.Registration("javascript://x", "nobody"))
		equal(s, "the fields at fault", strings.Join(regexp.MustCompile(`body\.[^"]+`).FindAllString(responseText(bad), -1), " "),
			"body.origins[0] body.assistant body.jwks_url body.auth_url")
	}, withPartner)
}

func TestLTIRefusesABadLaunch(t *testing.T) {
	once(t, func(s *scene) {
		c := s.addCampus()
		for name, why := range map[string]string{"iss": "issuer", "client_id": "client id", "lti_deployment_id": "deployment id"} {
			form := c.loginForm()
			form.Set(name, "<b>other")
			c.wantErrorPage(c.submit("login", form), why)
			equal(s, "markup gets through", strings.Contains(responseText(c.submit("login", form)), "<b>"), false)
		}
		c.wantErrorPage(c.submit("login", nil), "has no iss")

		const lti = ltiplatform.Claim
		for _, spoil := range []struct {
			claim string
			value any
			why   string
		}{
			{"iss", "https://other.test", "issuer"},
			{"aud", "other", "audience"},
			{"aud", []string{ltiplatform.ClientID, "other"}, "audience"},
			{"azp", "other", "authorized party"},
			{"exp", time.Now().Add(-time.Hour).Unix(), "expired"},
			{"exp", nil, "no exp"},
			{"iat", nil, "iat"},
			{"iat", time.Now().Add(-time.Hour).Unix(), "iat"},
			{"iat", time.Now().Add(time.Hour).Unix(), "not valid yet"},
			{"nonce", "other", "nonce"},
			{"sub", nil, "who you are"},
			{lti + "version", "1.1", "version"},
			{lti + "message_type", "LtiDeepLinkingRequest", "message type"},
			{lti + "deployment_id", "other", "deployment id"},
			{lti + "target_link_uri", "https://other.test", "target link"},
			{lti + "resource_link", siteFields{}, "resource link"},
			{lti + "roles", nil, "roles"},
			{lti + "context", siteFields{"title": "x"}, "context"},
		} {
			c.Tamper(func(token *jwt.Token) { token.Claims.(jwt.MapClaims)[spoil.claim] = spoil.value })
			answer, kept := c.begin()
			c.wantErrorPage(c.submit("launch", answer), spoil.why)
			equal(s, "finishing it anyway", s.status(http.MethodPost, c.finishPath(), kept), http.StatusUnauthorized)
		}
		for why, tamper := range map[string]func(*jwt.Token){
			"must be RS256":      func(token *jwt.Token) { token.Header["alg"] = "HS256" },
			"is not among those": func(token *jwt.Token) { token.Header["kid"] = "unknown" },
			"signature is wrong": func(token *jwt.Token) { token.Method = jwt.SigningMethodRS384 },
		} {
			c.Tamper(tamper)
			answer, _ := c.begin()
			c.wantErrorPage(c.submit("launch", answer), why)
		}
		c.Tamper(nil)

		answer, kept := c.begin()
		another, keptElsewhere := c.begin()
		c.wantErrorPage(c.submit("launch", url.Values{"id_token": answer["id_token"], "state": another["state"]}), "nonce")
		c.wantErrorPage(c.submit("launch", url.Values{"id_token": answer["id_token"]}), "state")
		c.wantErrorPage(s.addCampus().submit("launch", answer), "state")
		c.wantErrorPage(c.submit("launch", url.Values{"error": {"login_required"}, "state": answer["state"]}), "login_required")

		// A browser in which someone else's launch is planted has no proof, and is given none.
		page := responseText(c.submit("launch", answer))
		equal(s, "the launch page holds the proof or a token", strings.Contains(page, kept["proof"].(string)) || strings.Contains(page, "site_"), false)
		for _, proof := range []any{"", keptElsewhere["proof"]} {
			s.wantProblem(s.postFields(http.MethodPost, c.finishPath(), siteFields{"nonce": kept["nonce"], "proof": proof}), http.StatusUnauthorized, "not started in this browser")
		}
		equal(s, "the proof's status", s.status(http.MethodPost, c.finishPath(), kept), http.StatusOK)
		s.wantProblem(s.postFields(http.MethodPost, c.finishPath(), kept), http.StatusUnauthorized, "already been used")
		s.restart()
		c.wantErrorPage(c.submit("launch", answer), "already been used")
		time.Sleep(11 * time.Minute)
		c.wantErrorPage(c.submit("launch", another), "took too long")
	})
}
