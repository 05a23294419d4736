package lti

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/sites"
	"github.com/sayso-voice/sayso/internal/store"
)

const (
	launchWindow = 10 * time.Minute
	// A launch cannot be renewed, so its token lasts a day's study.
	sessionLifetime = 8 * time.Hour
)

// state travels through the platform. It is signed rather than stored, so that
// a login, which anyone can start, costs the server nothing.
type state struct {
	jwt.RegisteredClaims        // the ID is the nonce
	Target               string `json:"target"` // a digest of the target link
	Deployment           string `json:"deployment,omitempty"`
}

// Login is the start of a launch. The browser keeps the proof under the nonce and
// goes to the URL. Only a browser with the proof can finish, so a launch that
// someone else began cannot be planted in it.
type Login struct{ URL, Nonce, Proof string }

func refuse(format string, args ...any) error { return fault.New(fault.Unauthorized, format, args...) }

func digest(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

func (s *Service) proof(nonce string) string { return s.Sites.Digest("lti proof " + nonce) }

// Login answers a platform's third-party-initiated login.
func (s *Service) Login(p Platform, form url.Values, redirectURI string) (Login, error) {
	for _, name := range []string{"iss", "login_hint", "target_link_uri"} {
		if form.Get(name) == "" {
			return Login{}, fault.New(fault.Invalid, "the login request has no %s; open the tool from its link in the course", name)
		}
	}
	deployment := form.Get("lti_deployment_id")
	switch client := form.Get("client_id"); {
	case form.Get("iss") != p.Issuer:
		return Login{}, refuse("the platform's issuer is %.200q, which is not the registered one", form.Get("iss"))
	case client != "" && client != p.ClientID:
		return Login{}, refuse("the client id is %.100q, which is not the registered one", client)
	case deployment != "" && !slices.Contains(p.DeploymentIDs, deployment):
		return Login{}, unknownDeployment(deployment)
	case !p.Ready:
		return Login{}, refuse("the platform's registration still lacks its client id or a deployment id")
	}
	nonce := rand.Text()
	signed, err := s.Sites.Sign("lti state "+p.ID, state{Target: digest(form.Get("target_link_uri")), Deployment: deployment,
		RegisteredClaims: jwt.RegisteredClaims{ID: nonce, ExpiresAt: jwt.NewNumericDate(time.Now().Add(launchWindow))}})
	if err != nil {
		return Login{}, err
	}
	target, err := url.Parse(p.AuthURL)
	if err != nil {
		return Login{}, err
	}
	query := target.Query()
	for name, value := range map[string]string{"scope": "openid", "response_type": "id_token", "response_mode": "form_post", "prompt": "none",
		"client_id": p.ClientID, "redirect_uri": redirectURI, "login_hint": form.Get("login_hint"), "state": signed, "nonce": nonce} {
		query.Set(name, value)
	}
	if form.Has("lti_message_hint") {
		query.Set("lti_message_hint", form.Get("lti_message_hint"))
	}
	target.RawQuery = query.Encode()
	return Login{URL: target.String(), Nonce: nonce, Proof: s.proof(nonce)}, nil
}

func unknownDeployment(id string) error {
	return refuse("the deployment id %.255q is not registered", id)
}

type resource struct {
	ID    string `json:"id"`
	Title string `json:"title"`
	Label string `json:"label"`
}

// message is the id_token of a resource link launch.
type message struct {
	jwt.RegisteredClaims
	AuthorizedParty string    `json:"azp"`
	Nonce           string    `json:"nonce"`
	Name            string    `json:"name"`
	GivenName       string    `json:"given_name"`
	FamilyName      string    `json:"family_name"`
	Email           string    `json:"email"`
	Type            string    `json:"https://purl.imsglobal.org/spec/lti/claim/message_type"`
	Version         string    `json:"https://purl.imsglobal.org/spec/lti/claim/version"`
	Deployment      string    `json:"https://purl.imsglobal.org/spec/lti/claim/deployment_id"`
	Target          string    `json:"https://purl.imsglobal.org/spec/lti/claim/target_link_uri"`
	Link            resource  `json:"https://purl.imsglobal.org/spec/lti/claim/resource_link"`
	Roles           []string  `json:"https://purl.imsglobal.org/spec/lti/claim/roles"`
	Context         *resource `json:"https://purl.imsglobal.org/spec/lti/claim/context"`
}

func (m message) check(p Platform, login state) error {
	switch {
	case m.Issuer != p.Issuer:
		return refuse("the token's issuer is not the registered one")
	case len(m.Audience) == 0 || slices.ContainsFunc(m.Audience, func(audience string) bool { return audience != p.ClientID }):
		return refuse("the token's audience is not this tool's client id alone")
	case m.AuthorizedParty != "" && m.AuthorizedParty != p.ClientID:
		return refuse("the token's authorized party (azp) is not this tool's client id")
	case m.IssuedAt == nil || time.Since(m.IssuedAt.Time) > launchWindow+sites.ClockSkew:
		return refuse("the token's time of issue (iat) is missing or too long ago")
	case m.Nonce != login.ID:
		return refuse("the token's nonce is not the one that this login sent")
	case m.Version != "1.3.0":
		return refuse("the LTI version is %.20q, and must be 1.3.0", m.Version)
	case m.Type != "LtiResourceLinkRequest":
		return refuse("the message type is %.64q; this tool takes only LtiResourceLinkRequest", m.Type)
	case !slices.Contains(p.DeploymentIDs, m.Deployment):
		return unknownDeployment(m.Deployment)
	case login.Deployment != "" && login.Deployment != m.Deployment:
		return refuse("the token's deployment id is not that of the login request")
	case digest(m.Target) != login.Target:
		return refuse("the token's target link is not that of the login request")
	case m.Link.ID == "":
		return refuse("the token has no resource link id")
	case m.Roles == nil:
		return refuse("the token has no roles claim")
	case m.Context != nil && m.Context.ID == "":
		return refuse("the token's context has no id")
	case !sites.ValidSubject(m.Subject):
		return refuse("the platform did not say who you are (sub); sign in to it first")
	}
	return nil
}

func (m message) person() sites.Person {
	// A subject is unique only for its issuer, which an admin can change.
	person := sites.Person{Subject: digest(m.Issuer) + ":" + m.Subject, Name: cmp.Or(m.Name, m.GivenName+" "+m.FamilyName), Email: m.Email}
	if m.Context != nil {
		person.Course = cmp.Or(m.Context.Title, m.Context.Label, m.Context.ID)
	}
	return person
}

// Launch checks a platform's authentication response, uses up its state and
// nonce, and holds the learner until Finish is called with the nonce's proof.
func (s *Service) Launch(ctx context.Context, p Platform, form url.Values) (nonce string, err error) {
	var login state
	if err := s.Sites.Read("lti state "+p.ID, form.Get("state"), &login, 0); errors.Is(err, jwt.ErrTokenExpired) {
		return "", refuse("the launch took too long")
	} else if err != nil {
		return "", refuse("the launch's state is not one that this server sent")
	}
	if code := form.Get("error"); code != "" {
		return "", refuse("the platform refused the launch: %.64q %.200q", code, form.Get("error_description"))
	}
	token, _, err := jwt.NewParser().ParseUnverified(form.Get("id_token"), jwt.MapClaims{})
	if errors.Is(err, jwt.ErrTokenMalformed) {
		return "", refuse("the launch has no id_token that is a JWT")
	}
	var m message
	if err := s.Sites.Authenticate(ctx, p.site, token, []string{"RS256"}, &m); err != nil {
		return "", err
	}
	if err := m.check(p, login); err != nil {
		return "", err
	}
	person, err := json.Marshal(m.person())
	if err != nil {
		return "", err
	}
	return login.ID, s.DB.WriteFor(ctx, launchWrites, func(ctx context.Context, tx *store.Tx) error {
		// A row outlives its state, even on a node whose clock is behind.
		if _, err := tx.ExecContext(ctx, `DELETE FROM lti_launches WHERE expires_at < $1`, time.Now().Add(-launchWindow).UnixMicro()); err != nil {
			return err
		}
		n, err := tx.Change(ctx, `INSERT INTO lti_launches (nonce, site, epoch, learner, expires_at) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (nonce) DO NOTHING`, login.ID, p.ID, p.site.Epoch(), string(person), login.ExpiresAt.UnixMicro())
		if err != nil || n == 1 {
			return err
		}
		return refuse("this launch has already been used")
	})
}

// Finish hands the learner's token, once, to the browser that began the launch.
func (s *Service) Finish(ctx context.Context, p Platform, nonce, proof string) (sites.SiteToken, error) {
	if subtle.ConstantTimeCompare([]byte(proof), []byte(s.proof(nonce))) != 1 {
		return sites.SiteToken{}, refuse("this launch was not started in this browser")
	}
	var person sites.Person
	err := s.DB.WriteFor(ctx, launchWrites, func(ctx context.Context, tx *store.Tx) (err error) {
		person, err = store.First(store.All(ctx, tx, func(p *sites.Person) []any { return []any{store.JSON{Of: p}} },
			`SELECT learner FROM lti_launches WHERE nonce = $1 AND site = $2 AND epoch = $3 AND learner <> '' AND expires_at > $4`,
			nonce, p.ID, p.site.Epoch(), time.Now().UnixMicro()))
		if err == nil {
			_, err = tx.ExecContext(ctx, `UPDATE lti_launches SET learner = '' WHERE nonce = $1`, nonce)
		}
		return err
	})
	if errors.Is(err, store.ErrNotFound) {
		return sites.SiteToken{}, refuse("this launch has already been used, has expired or was revoked")
	} else if err != nil {
		return sites.SiteToken{}, err
	}
	return s.Sites.Issue(p.site, person, sessionLifetime)
}

// launchWrites is the key under which launches take turns, apart from other writes.
const launchWrites = "lti launches"
