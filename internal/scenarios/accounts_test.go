package scenarios

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/accounts"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/testkit/oidctest"
)

const passphrase = "correct horse battery"

// form is a request's body.
type form = map[string]any

func cheapPasswords(s *scene) { s.options.PasswordCost = accounts.Cost{MemoryKiB: 8, Passes: 1} }

// person is a client with an account's token.
type person struct {
	*client.Client
	auth.Learner
	s *scene
}

func (s *scene) holding(token string) *person {
	s.Helper()
	p := &person{Client: &client.Client{URL: "http://" + s.address, Token: token, Dial: s.network.Dial}, s: s}
	p.must("GET", "/v1/me", nil, &p.Learner)
	return p
}

func (p *person) must(method, path string, body, result any) {
	p.s.Helper()
	if err := p.Do(p.s.Context(), method, path, body, result); err != nil {
		p.s.Fatalf("%s %s: %v", method, path, err)
	}
}

func (p *person) status(method, path string, body any) int {
	p.s.Helper()
	return statusOf(p.s.T, p.Do(p.s.Context(), method, path, body, nil))
}

// enter posts to a route that answers with a token.
func (p *person) enter(path string, body form) *person {
	p.s.Helper()
	var session accounts.SessionToken
	p.must("POST", path, body, &session)
	return p.s.holding(session.Token)
}

func (s *scene) stranger() *person {
	return &person{Client: &client.Client{URL: "http://" + s.address, Dial: s.network.Dial}, s: s}
}

func (s *scene) setupCode() string {
	s.Helper()
	code, err := s.app.Load().Accounts.NewSetupCode(s.Context())
	if err != nil {
		s.Fatal(err)
	}
	return code
}

// setUpOperator makes the first account, which owns the school.
func (s *scene) setUpOperator() *person {
	s.Helper()
	return s.stranger().enter("/v1/auth/setup", form{"code": s.setupCode(), "email": "olga@school.example", "password": passphrase, "workspace": "school"})
}

func (p *person) invite(email string, role auth.Role) (code string) {
	p.s.Helper()
	var made struct{ URL string }
	p.must("POST", "/v1/admin/invitations", form{"email": email, "role": role}, &made)
	return strings.TrimPrefix(made.URL, cmp.Or(p.s.cfg.PublicURL, p.URL)+"/console#invite=")
}

func (p *person) addMember(email string, role auth.Role) *person {
	p.s.Helper()
	return p.s.stranger().enter("/v1/auth/accept-invitation", form{"code": p.invite(email, role), "password": passphrase})
}

func TestFromSetUpToRemoval(t *testing.T) {
	once(t, func(s *scene) {
		nobody, earlier := s.stranger(), s.setupCode()
		setup := form{"code": s.setupCode(), "email": "olga@school.example", "password": passphrase, "workspace": " "}
		equal(s, "a replaced set-up code", nobody.status("GET", "/v1/auth/setup?code="+earlier, nil), http.StatusNotFound)
		equal(s, "a workspace with no name", nobody.status("POST", "/v1/auth/setup", setup), http.StatusUnprocessableEntity)
		setup["workspace"] = "college"
		olga := nobody.enter("/v1/auth/setup", setup)
		equal(s, "her first workspace", olga.Workspace, "college")
		equal(s, "the code again", nobody.status("POST", "/v1/auth/setup", setup), http.StatusNotFound)
		equal(s, "her role in a further one", olga.enter("/v1/workspaces", form{"name": "academy"}).Role, auth.RoleOwner)
		equal(s, "taking a name again", olga.status("POST", "/v1/workspaces", form{"name": "other"}), http.StatusConflict)

		s.restart()
		olga = olga.enter("/v1/session/switch", form{"workspace": "school"})
		adam := olga.addMember("adam@school.example", auth.RoleAdmin)
		var members struct {
			Members []accounts.Member
			Next    string
		}
		for _, want := range []*person{adam, olga} {
			olga.must("GET", "/v1/admin/members?limit=1&before="+members.Next, nil, &members)
			equal(s, "the next member", members.Members[0].ID, want.ID)
		}
		s.learner = adam.Client
		page := s.openTab(s.newThread(), "page")
		page.ask(email, `{}`)
		card := page.card()
		olga.must("PUT", "/v1/admin/members/"+adam.ID, form{"role": "learner"}, nil)
		equal(s, "his next request", adam.status("GET", "/v1/admin/members", nil), http.StatusForbidden)
		s.wantApproval(card, approval.Cancelled, approval.NotRun)
		olga.must("DELETE", "/v1/admin/members/"+adam.ID, nil, nil)
		equal(s, "his request once removed", adam.status("GET", "/v1/me", nil), http.StatusUnauthorized)
		s.wantRuns()

		guess := `{"email":"olga@school.example","password":"a guess"}`
		for range 10 {
			s.wantProblem(s.request("POST", "/v1/auth/sign-in", guess), http.StatusUnauthorized, "wrong")
		}
		equal(s, "the wait after ten guesses", s.request("POST", "/v1/auth/sign-in", guess).Header.Get("Retry-After"), "60")
		time.Sleep(time.Minute)
		for range 2 { // a right password costs no attempt
			nobody.enter("/v1/auth/sign-in", form{"email": olga.Email, "password": passphrase})
		}
	}, cheapPasswords)
}

func TestACallEndsWithItsSignInButOutlastsItsToken(t *testing.T) {
	once(t, func(s *scene) {
		token, err := s.app.Load().Tokens.Issue(auth.Learner{Workspace: "school", ID: "ada"}, 5*time.Second)
		s.check(err)
		s.learner = s.holding(token).Client
		expired := s.call()
		olga := s.setUpOperator()
		s.learner = olga.Client
		signedOut := s.call()
		var switched struct{ Token string }
		olga.must("POST", "/v1/session/switch", form{"workspace": olga.Workspace}, &switched)
		time.Sleep(31 * time.Second)
		equal(s, "the calls that a new token ended", len(signedOut.all("call.ended")), 0)
		s.holding(switched.Token).must("POST", "/v1/session/sign-out", nil, nil)
		time.Sleep(31 * time.Second)
		equal(s, "the calls that ended", fmt.Sprint(len(expired.all("call.ended")), len(signedOut.all("call.ended"))), "0 1")
		contains(s, "the ending", string(signedOut.next("call.ended").Raw), "no longer signed in")
	}, cheapPasswords)
}

// browser keeps cookies, and takes one step at a time.
type browser struct {
	s *scene
	*http.Client
}

// singleSignOnHost is the server's public address, which its requests never name as their Host.
const singleSignOnHost = "http://sayso.example"

func (s *scene) newBrowser() browser {
	b := browser{s, s.learner.Dial.HTTPClient()}
	b.Jar, _ = cookiejar.New(nil)
	return b
}

// step returns where an address redirects to.
func (b browser) step(address string) string {
	b.s.Helper()
	response, err := b.Get(strings.Replace(address, singleSignOnHost, b.s.learner.URL, 1))
	if err != nil {
		b.s.Fatal(err)
	}
	defer response.Body.Close()
	if response.Header.Get("Location") == "" {
		b.s.Fatalf("%s answers %s", address, response.Status)
	}
	return response.Header.Get("Location")
}

// land follows redirects to the console, and returns what its fragment says.
func (b browser) land(address string) url.Values {
	b.s.Helper()
	for !strings.HasPrefix(address, "/console#") {
		address = b.step(address)
	}
	fragment, _ := url.ParseQuery(strings.TrimPrefix(address, "/console#"))
	return fragment
}

func TestOpenIDConnect(t *testing.T) {
	provider := oidctest.New(singleSignOnHost + accounts.CallbackPath)
	once(t, func(s *scene) {
		const start = singleSignOnHost + "/v1/auth/oidc/start"
		olga, b := s.setUpOperator(), s.newBrowser()
		visit := func(subject, email string, more form) oidctest.Visit {
			claims := form{"sub": subject, "email": email, "email_verified": true}
			maps.Copy(claims, more)
			return oidctest.Visit{Token: claims}
		}
		in := func(v oidctest.Visit, address string) *person {
			s.Helper()
			provider.Expect(v)
			end := b.land(address)
			equal(s, "the error", end.Get("error"), "")
			return s.holding(end.Get("token"))
		}
		out := func(v oidctest.Visit, address, why string) {
			s.Helper()
			provider.Expect(v)
			contains(s, "the error", b.land(address).Get("error"), why)
		}

		adaVisit := visit("1", "Ada@school.example", nil)
		ada := in(adaVisit, start)
		equal(s, "who a listed domain lets in", ada.Learner, auth.Learner{Workspace: "school", ID: ada.ID, Role: auth.RoleLearner, Email: "ada@school.example"})
		equal(s, "her id under a new address", in(visit("1", "ada.b@school.example", nil), start).ID, ada.ID)
		equal(s, "her id by user info", in(oidctest.Visit{Token: form{"sub": "1"}, UserInfo: adaVisit.Token}, start).ID, ada.ID)

		for _, forged := range []form{{"nonce": "other"}, {"aud": "other"}, {"azp": "other"}, {"aud": []string{oidctest.ClientID, "other"}}, {"iss": "http://other.example"}, {"exp": 1}, {"sub": ""}} {
			out(visit("1", ada.Email, forged), start, "not accepted")
		}
		out(oidctest.Visit{Token: adaVisit.Token, WrongKey: true}, start, "not accepted")
		out(oidctest.Visit{Token: form{"sub": "2"}, UserInfo: adaVisit.Token}, start, "not accepted")
		out(oidctest.Visit{Token: adaVisit.Token, Issuer: "http://other.example"}, start, "not from the provider")
		in(visit("1", ada.Email, form{"aud": []string{oidctest.ClientID, "other"}, "azp": oidctest.ClientID}), start)
		in(visit("1", ada.Email, form{"email_verified": nil, "xms_edov": true}), start)
		out(visit("1", ada.Email, form{"email_verified": nil, "xms_edov": false}), start, "not verified")
		out(visit("1", ada.Email, form{"email_verified": false, "xms_edov": true}), start, "not verified")
		out(oidctest.Visit{Error: "access_denied"}, start, "cancelled")
		out(visit("2", "eve@school.example", form{"email_verified": false}), start, "not verified")
		out(visit("2", "eve@not-school.example", nil), start, "no workspace")
		out(visit("2", ada.Email, nil), start, "no workspace")
		out(visit("2", olga.Email, nil), start, "no workspace")

		provider.Expect(adaVisit)
		callback, other := b.step(b.step(start)), s.newBrowser()
		contains(s, "the answer in another browser", other.land(callback).Get("error"), "this browser")
		other.step(start)
		contains(s, "the answer in one that began its own", other.land(callback).Get("error"), "this browser")
		s.holding(b.land(callback).Get("token"))
		contains(s, "the answer a second time", b.land(callback).Get("error"), "this browser")

		invited := start + "?invite=" + olga.invite("gus@guest.example", auth.RoleAdmin)
		out(adaVisit, invited, "is for gus@guest.example")
		equal(s, "an invited guest's role", in(visit("3", "gus@guest.example", nil), invited).Role, auth.RoleAdmin)
		out(visit("3", "gus@guest.example", nil), invited, "has been used")

		link := func() string {
			s.learner = olga.Client
			response := s.request("POST", "/v1/session/oidc", "")
			b.Jar.SetCookies(response.Request.URL, response.Cookies())
			var answer struct{ URL string }
			_ = json.NewDecoder(response.Body).Decode(&answer)
			return answer.URL
		}
		out(visit("4", "eve@school.example", nil), link(), "not signed in here with that address")
		in(visit("4", olga.Email, nil), link())
		equal(s, "a linked account", in(visit("4", olga.Email, nil), start).ID, olga.ID)

		olga.must("DELETE", "/v1/admin/members/"+ada.ID, nil, nil)
		out(adaVisit, start, "no workspace")
		equal(s, "the client secret is in the log", strings.Contains(s.logs.String(), oidctest.ClientSecret), false)
	}, cheapPasswords, func(s *scene) {
		s.cfg.PublicURL = singleSignOnHost
		s.cfg.OIDC = config.OIDC{Issuer: "http://" + s.network.Serve(s, provider), ClientID: oidctest.ClientID, ClientSecret: oidctest.ClientSecret,
			Domains: []string{"school.example"}, Workspace: "school"}
	})
}
