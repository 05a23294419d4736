package scenarios

// Who makes a request in the walk. Ada owns the personal records, and the school all the others.
const (
	noToken   = iota
	asVisitor // anonymous, from the school's site
	asAda     // a learner
	asBob     // another learner
	asAdmin
	asAdminKey   // an API key
	asOwner      // who is also the server's operator
	asOutsider   // the owner of another workspace
	asAdaOutside // an owner there too, by a signed token with Ada's user id
	callersInWalk
)

var callerNames = [callersInWalk]string{"no token", "a visitor", "Ada", "another learner", "an admin", "an admin's key", "the owner",
	"another workspace's owner", "Ada's id in another workspace"}

// access is each caller's refusal, or served.
type access [callersInWalk]int

const served = 0

var (
	forAnyone   = access{}
	forAnyToken = access{noToken: 401}
	forMembers  = forAnyToken.but(403, asVisitor)
	forAccounts = forMembers.but(403, asAdminKey, asAdaOutside)
	forAda      = access{401, 404, served, 404, 404, 404, 404, 404, 404}
	forAdmins   = forMembers.but(403, asAda, asBob) // each sees their own workspace
	forSchool   = forAdmins.but(404, asOutsider, asAdaOutside)
)

func (a access) but(status int, callers ...int) access {
	for _, caller := range callers {
		a[caller] = status
	}
	return a
}

// expectation is one request to a route. In path and body, <kind> is the id of the
// school's record of that kind, <new kind> that of a fresh one, and <n> a new number.
type expectation struct {
	route  string
	access access
	status int    // when served
	path   string // fills the route's parameter, or is its query
	body   string
}

const (
	siteBody      = `{"title":"Portal","enabled":true,"origins":["https://portal.example"],"assistants":["tutor"],"anonymous":{"enabled":true}}`
	platformBody  = `{"title":"Courses","enabled":true,"assistant":"tutor","origins":["https://lms.example"],"issuer":"https://lms.example","client_id":"c<n>","deployment_ids":["1"],"auth_url":"https://lms.example/auth","jwks_url":"<mcp>/keys"}`
	connectorBody = `{"name":"club<n>","url":"<mcp>"}`
	pythonBody    = `{"code":"def tool<n>(): 'Does nothing.'"}`
	oauthBody     = `{"name":"diary","url":"<oauth>","oauth":{"mode":"learner"}}`
)

// expectations run in order, so a request that uses a record up follows those that need it.
var expectations = []expectation{
	{"GET /healthz", forAnyone, 200, "", ""},
	{"GET /readyz", forAnyone, 200, "", ""},

	// A token opens no public route: each wants its own proof.
	{"GET /v1/auth/methods", forAnyone, 200, "", ""},
	{"GET /v1/auth/setup", forAnyone, 404, "?code=<invitation>", ""},
	{"POST /v1/auth/setup", forAnyone, 404, "", `{"code":"","email":"eve@evil.example","password":"long enough to pass","workspace":"school"}`},
	{"POST /v1/auth/sign-in", forAnyone, 401, "", `{"email":"invited<n>@school.example","password":""}`},
	{"GET /v1/auth/invitation", forAnyone, 404, "?code=<invitation>", ""},
	{"POST /v1/auth/accept-invitation", forAnyone, 404, "", `{"code":"<invitation>","password":"long enough to pass"}`},
	{"GET /v1/auth/oidc/start", forAnyone, 303, "", ""},
	{"GET /v1/auth/oidc/callback", forAnyone, 303, "?code=x&state=x", ""},
	{"GET /v1/auth/oauth/callback", forAnyone, 404, "?code=x&state=x", ""},
	{"GET /v1/auth/oauth/client", forAnyone, 404, "", ""},
	{"GET /v1/auth/sites/{site}", forAnyone, 200, "<site>", ""},
	{"POST /v1/auth/sites/{site}/token", forAnyone, 401, "<site>", `{"jwt":"forged"}`},
	{"POST /v1/auth/lti/{id}/finish", forAnyone, 401, "<platform>", `{"nonce":"x","proof":"x"}`},
	{"GET /embed/{site}", forAnyone, 200, "<site>", ""},
	{"GET /lti", forAnyone, 200, "?platform=<platform>", ""},
	{"GET /lti/jwks", forAnyone, 200, "", ""},
	{"GET /lti/{id}/canvas.json", forAnyone, 200, "<platform>", ""},
	{"GET /lti/{id}/login", forAnyone, 422, "<platform>", ""},
	{"POST /lti/{id}/login", forAnyone, 422, "<platform>", ""},
	{"GET /lti/{id}/launch", forAnyone, 422, "<platform>", ""},
	{"POST /lti/{id}/launch", forAnyone, 401, "<platform>", ""},

	{"GET /v1/admin/audit", forAdmins, 200, "", ""},
	{"GET /v1/admin/audit/export", forAdmins, 200, "?format=csv", ""},
	{"GET /v1/admin/usage", forAdmins, 200, "", ""},
	{"GET /v1/admin/caps", forAdmins, 200, "", ""},
	{"PUT /v1/admin/caps", forAdmins, 204, "", `{"learner":{"daily_minutes":400}}`},
	{"PUT /v1/admin/caps/sites/{id}", forSchool, 204, "<site>", `{"site":{"calls":400}}`},
	{"GET /v1/admin/retention", forAdmins, 200, "", ""},
	{"GET /v1/admin/learners", forAdmins, 200, "?find=member@school.example", ""},
	{"GET /v1/admin/learners/{id}/export", forSchool, 200, "<new member>", ""},
	{"DELETE /v1/admin/learners/{id}", forSchool, 204, "<new member>", ""},
	{"GET /v1/me/export", forAnyToken, 200, "", ""},
	{"GET /v1/admin/approvals", forAdmins, 200, "", ""},
	{"GET /v1/admin/timelines", forAdmins, 200, "", ""},
	{"GET /v1/admin/timelines/{id}", forSchool, 200, "<call>", ""},
	{"GET /v1/admin/calls", forAdmins, 200, "", ""},
	{"DELETE /v1/admin/calls/{id}", forSchool, 204, "<new call>", ""},

	{"GET /v1/me", forAnyToken, 200, "", ""},
	{"GET /v1/assistants", forAnyToken, 200, "", ""},
	{"GET /v1/approvals", forAnyToken, 200, "", ""},
	{"GET /v1/approvals/{id}", forAda, 200, "<card>", ""},
	{"GET /v1/events", forAda, 200, "?thread=<thread>", ""},
	{"GET /v1/grants", forAda, 200, "?thread_id=<thread>", ""},
	{"DELETE /v1/grants/{id}", forAda, 204, "<grant>", ""},
	{"DELETE /v1/pages/{id}", forAnyToken, 204, "closed", ""},
	{"POST /v1/approvals/{id}/extend", forAda, 200, "<card>", ""},
	{"POST /v1/approvals/{id}/answer", forAda, 422, "<card>", `{"values":{}}`}, // found, but it asks no question
	{"POST /v1/approvals/{id}/decision", forAda, 200, "<card>", `{"decision":"deny"}`},
	{"POST /v1/activities/{id}/stop", forAda, 200, "<activity>", ""},
	{"POST /v1/plans/{id}/steps/{step}/retry", forAda, 200, "<build>", ""},
	{"POST /v1/plans/{id}/stop", forAda, 200, "<build>", ""},
	{"POST /v1/plans/{id}/start", forAda, 200, "<plan>", ""},
	{"POST /v1/plans/{id}/dismiss", forAda, 200, "<unwanted plan>", ""},
	{"GET /v1/threads", forAnyToken, 200, "", ""},
	{"POST /v1/threads", forAnyToken, 201, "", `{"assistant":"tutor"}`},
	{"GET /v1/threads/{id}", forAda, 200, "<thread>", ""},
	{"GET /v1/threads/{id}/events", forAda, 200, "<thread>", ""},
	{"GET /v1/threads/{id}/export", forAda, 200, "<thread>?format=json", ""},
	{"POST /v1/threads/{id}/messages", forAda, 202, "<thread>", `{"text":"Hello."}`},
	{"POST /v1/threads/{id}/stop", forAda, 204, "<thread>", ""},
	{"DELETE /v1/threads/{id}", forAda, 204, "<thread>", ""},
	{"GET /v1/calls/{id}/socket", forAda, 422, "<call>", ""}, // found, but this is no WebSocket
	{"POST /v1/calls/{id}/continue-in-text", forAda, 204, "<call>", ""},
	{"DELETE /v1/calls/{id}", forAda, 204, "<new call>", ""},
	{"POST /v1/calls", forAda, 201, "", `{"assistant":"tutor","thread_id":"<new thread>"}`},

	{"GET /v1/credentials", forMembers, 200, "", ""},
	{"POST /v1/credentials", forMembers, 201, "", `{"name":"own<n>","value":"a long secret value"}`},
	{"POST /v1/credentials", forAdmins, 201, "", `{"name":"common<n>","value":"a long secret value","shared":true}`},
	{"PUT /v1/credentials/{id}/hosts", forAda.but(403, asVisitor), 200, "<credential>", `{"hosts":[]}`},
	{"POST /v1/credentials/{id}/rotate", forAda.but(403, asVisitor), 200, "<credential>", `{"value":"another secret value"}`},
	{"DELETE /v1/credentials/{id}", forAda.but(403, asVisitor), 204, "<credential>", ""},
	{"PUT /v1/credentials/{id}/hosts", forSchool.but(404, asAda, asBob), 200, "<shared credential>", `{"hosts":[]}`},
	{"POST /v1/credentials/{id}/rotate", forSchool.but(404, asAda, asBob), 200, "<shared credential>", `{"value":"another secret value","hosts":["tools.example"]}`},
	{"DELETE /v1/credentials/{id}", forSchool.but(404, asAda, asBob), 204, "<new shared credential>", ""},
	{"GET /v1/connections", forMembers, 200, "", ""},
	{"POST /v1/connections/{id}/start", forMembers.but(404, asOutsider, asAdaOutside), 200, "<connection>", ""},
	{"DELETE /v1/connections/{id}", forMembers.but(404, asOutsider, asAdaOutside), 204, "<connection>", ""},
	{"POST /v1/admin/connections/start", forAdmins, 200, "", oauthBody},
	{"GET /v1/admin/signing-secret", forAdmins, 200, "", ""},
	{"POST /v1/admin/signing-secret/reveal", forAdmins, 200, "", ""},
	{"POST /v1/admin/signing-secret/regenerate", forAdmins, 200, "", `{}`},

	{"GET /v1/admin/python-sandbox", forAdmins, 200, "", ""},
	{"POST /v1/admin/python-tests", forAdmins, 200, "", pythonBody},
	{"GET /v1/admin/python-tools", forAdmins, 200, "", ""},
	{"POST /v1/admin/python-tools", forAdmins, 201, "", pythonBody},
	{"GET /v1/admin/python-tools/{id}", forSchool, 200, "<python tool>", ""},
	{"PUT /v1/admin/python-tools/{id}", forSchool, 200, "<python tool>", `{"enabled":false}`},
	{"GET /v1/admin/python-tools/{id}/versions", forSchool, 200, "<python tool>", ""},
	{"GET /v1/admin/python-tools/{id}/diff", forSchool, 200, "<python tool>?from=1&to=1", ""},
	{"POST /v1/admin/python-tools/{id}/restore", forSchool, 200, "<python tool>", `{"version":1}`},
	{"DELETE /v1/admin/python-tools/{id}", forSchool, 204, "<new python tool>?confirm=<python tool name>", ""},

	{"GET /v1/admin/connectors", forAdmins, 200, "", ""},
	{"POST /v1/admin/connector-tests", forSchool, 200, "", `{"connector_id":"<connector>","url":"<mcp>"}`},
	{"POST /v1/admin/connectors", forAdmins.but(409, asOutsider, asAdaOutside), 201, "", connectorBody}, // only the school has tested it
	{"GET /v1/admin/connectors/{id}", forSchool, 200, "<connector>", ""},
	{"PUT /v1/admin/connectors/{id}", forSchool, 200, "<connector>", `{"name":"<connector name>","url":"<mcp>"}`},
	{"GET /v1/admin/connectors/{id}/uses", forSchool, 200, "<connector>", ""},
	{"GET /v1/admin/connectors/{id}/tools", forSchool, 200, "<connector>", ""},
	{"POST /v1/admin/connectors/{id}/review", forSchool, 200, "<connector>", `{"tools":[<tool version>]}`},
	{"PUT /v1/admin/connectors/{id}/enabled", forSchool, 200, "<connector>", `{"enabled":true}`},
	{"DELETE /v1/admin/connectors/{id}", forSchool, 204, "<new connector>?confirm=<connector name>", ""},
	{"GET /v1/admin/providers", forAdmins, 200, "", ""},
	{"GET /v1/admin/assistants", forAdmins, 200, "", ""},
	{"POST /v1/admin/assistants", forAdmins.but(422, asOutsider, asAdaOutside), 201, "", `{"name":"coach<n>","attachments":[{"connector_id":"<connector>"}]}`},
	{"GET /v1/admin/assistants/{id}", forSchool, 200, "<assistant>", ""},
	{"PUT /v1/admin/assistants/{id}", forSchool, 200, "<assistant>", `{"name":"<assistant name>"}`},
	{"DELETE /v1/admin/assistants/{id}", forSchool, 204, "<new assistant>", ""},

	{"GET /v1/admin/sites", forAdmins, 200, "", ""},
	{"POST /v1/admin/sites", forAdmins, 201, "", siteBody},
	{"GET /v1/admin/sites/{id}", forSchool, 200, "<site>", ""},
	{"PUT /v1/admin/sites/{id}", forSchool, 200, "<site>", siteBody},
	{"POST /v1/admin/sites/{id}/preview-token", forSchool, 200, "<site>", ""},
	{"POST /v1/admin/sites/{id}/secret", forSchool, 200, "<new site>", ""},
	{"DELETE /v1/admin/sites/{id}", forSchool, 204, "<new site>", ""},
	{"GET /v1/admin/lti-platforms", forAdmins, 200, "", ""},
	{"POST /v1/admin/lti-platforms", forAdmins, 201, "", platformBody},
	{"GET /v1/admin/lti-platforms/{id}", forSchool, 200, "<platform>", ""},
	{"PUT /v1/admin/lti-platforms/{id}", forSchool, 200, "<platform>", platformBody},
	{"DELETE /v1/admin/lti-platforms/{id}", forSchool, 204, "<new platform>", ""},

	{"GET /v1/admin/workspace", forAdmins, 200, "", ""},
	{"PUT /v1/admin/workspace", forAdmins, 200, "", `{"title":"Renamed"}`},
	{"POST /v1/workspaces", access{401, 403, 403, 403, 403, 403, served, 403, 403}, 201, "", `{"name":"college"}`},
	{"GET /v1/admin/members", forAdmins, 200, "", ""},
	{"PUT /v1/admin/members/{id}", forSchool, 200, "<member>", `{"role":"admin"}`},
	{"PUT /v1/admin/members/{id}", forSchool.but(403, asAdmin, asAdminKey), 200, "<member>", `{"role":"owner"}`},
	{"DELETE /v1/admin/members/{id}", forSchool.but(403, asAdmin, asAdminKey), 204, "<member>", ""},
	{"DELETE /v1/admin/members/{id}", forSchool, 204, "<new member>", ""},
	{"GET /v1/admin/invitations", forAdmins, 200, "", ""},
	{"POST /v1/admin/invitations", forAdmins, 201, "", `{"email":"guest<n>@guest.example"}`},
	{"DELETE /v1/admin/invitations/{id}", forSchool, 204, "<new invitation>", ""},
	{"GET /v1/admin/api-keys", forAdmins, 200, "", ""},
	{"POST /v1/admin/api-keys", forAdmins.but(403, asAdminKey), 201, "", `{"name":"script"}`},
	{"DELETE /v1/admin/api-keys/{id}", forSchool, 204, "<new key>", ""},

	{"POST /v1/mcp", forMembers, 200, "", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`},
	{"GET /v1/mcp-secrets", forMembers.but(403, asAdminKey), 200, "", ""},
	{"POST /v1/mcp-secrets", forMembers.but(403, asAdminKey), 201, "", `{"name":"agent<n>"}`},
	{"GET /v1/admin/mcp-secrets", forAdmins, 200, "", ""},
	{"DELETE /v1/mcp-secrets/{id}", forAda.but(403, asVisitor, asAdminKey), 204, "<mcp secret>", ""},
	{"DELETE /v1/admin/mcp-secrets/{id}", forSchool, 204, "<new mcp secret>", ""},
	{"POST /v1/admin/manual-connector", forAdmins, 200, "", ""},

	{"GET /v1/session", forMembers, 200, "", ""},
	{"GET /v1/sessions", forAccounts, 200, "", ""},
	{"DELETE /v1/sessions/{id}", forAccounts.but(404, asBob, asAdmin, asOwner, asOutsider), 204, "<session>", ""},
	{"POST /v1/session/oidc", forAccounts, 200, "", ""},
	{"POST /v1/session/password", forAccounts, 204, "", `{"current_password":"` + passphrase + `","new_password":"` + passphrase + `"}`},
	{"POST /v1/session/switch", forAccounts.but(404, asOutsider), 200, "", `{"workspace":"school"}`},
	{"POST /v1/session/sign-out", forAccounts, 204, "", ""},
	{"POST /v1/session/leave", forAccounts.but(409, asOwner, asOutsider), 204, "", ""},
}
