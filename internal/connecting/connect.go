package connecting

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/pasted"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/credentials"
	"github.com/sayso-voice/sayso/tools/netguard"
)

// secretTries is how often the secure prompt is shown for one server.
const secretTries = 3

type server struct {
	URL         string `json:"url" jsonschema:"The server's MCP address, exactly as the admin gave it."`
	Name        string `json:"name,omitempty" jsonschema:"Letters, digits, - and _. By default it follows from the host."`
	Description string `json:"description,omitempty" jsonschema:"What the server is for, if the admin said."`
	UseToken    bool   `json:"use_token,omitempty" jsonschema:"True if the admin says that it takes a token or API key."`
	Header      string `json:"header,omitempty" jsonschema:"The name of the header for that token, such as X-API-Key, if it is not a bearer token."`
}

// settings is what the card shows, and all that is saved.
type settings struct {
	Name            string            `json:"name"`
	URL             string            `json:"url"`
	Description     string            `json:"description,omitempty"`
	Headers         map[string]string `json:"headers,omitempty"`
	RequireApproval bool              `json:"require_approval"`
	// ToolsFound count as reviewed from then on.
	ToolsFound []string `json:"tools_found"`
}

func (s settings) endpoint() workspaces.ConnectorEndpoint {
	e := workspaces.ConnectorEndpoint{URL: s.URL}
	for name, value := range s.Headers {
		e.Headers = append(e.Headers, workspaces.ConnectorHeader{Name: name, Value: value})
	}
	return e
}

func (s settings) form() workspaces.ConnectorForm {
	return workspaces.ConnectorForm{ConnectorEndpoint: s.endpoint(),
		ConnectorRules: workspaces.ConnectorRules{Name: s.Name, Description: s.Description, RequireApproval: &s.RequireApproval}}
}

// try tests a server, with a secret if it needs one, and returns what would be saved.
func (d *desk) try(ctx context.Context, req tools.Request, asked server) (settings, error) {
	plan, address, err := d.draft(ctx, req.Learner, asked)
	if err != nil {
		return plan, err
	}
	if err := mayDial(ctx, req, plan.URL); err != nil {
		return plan, err
	}
	// The model's name for it is left out, since a name is sent to the server.
	test := workspaces.ConnectorTestForm{Name: nameFor(address), ConnectorEndpoint: workspaces.ConnectorEndpoint{URL: plan.URL}}
	result, err := d.workspaces.Test(ctx, req.Learner, test)
	useToken := asked.UseToken || asked.Header != ""
	switch {
	case err != nil:
		return plan, err
	case result.OAuth && !useToken:
		return plan, stop("The server signs in with OAuth, which is set up in the console: open Connectors, add it, and choose an OAuth mode. " +
			"If it also takes a token, ask again with use_token=yes.")
	case refusesAccess(result), result.OK && useToken:
		test.ConnectorEndpoint = plan.endpoint()
		if result, err = d.trySecrets(ctx, req, test, credentials.Host(address)); err != nil {
			return plan, err
		}
	default:
		plan.Headers = nil
	}
	if !result.OK {
		return plan, stop("The test failed, so nothing was saved: %s.", result.Message)
	}
	for _, tool := range result.Tools {
		plan.ToolsFound = append(plan.ToolsFound, tool.Name)
	}
	return plan, nil
}

func refusesAccess(result workspaces.ConnectorTest) bool {
	return result.Cause == "unauthorized" || result.Cause == "forbidden"
}

// draft returns the settings as they would be with a secret, or why they could not be saved.
func (d *desk) draft(ctx context.Context, admin auth.Learner, asked server) (plan settings, _ *url.URL, _ error) {
	plan = settings{URL: pasted.Trim(asked.URL), Description: pasted.Trim(asked.Description), RequireApproval: true, ToolsFound: []string{}}
	address, err := netguard.Parse(plan.URL)
	switch {
	case err != nil:
		return plan, nil, stop("The server was not tested: %v.", err)
	case address.RawQuery != "" || address.Fragment != "":
		return plan, nil, stop("An address with a query may hold a secret, so it can be added only in the console. If it does hold one, replace that: it is in this conversation now.")
	case len(plan.URL) > workspaces.LongestURL || len(plan.Description) > workspaces.LongestDescription:
		return plan, nil, stop("The limits are %d bytes for the address and %d for the description.", workspaces.LongestURL, workspaces.LongestDescription)
	}
	var connectors, secrets []string
	for _, c := range d.workspaces.Connectors(admin) {
		if c.URL == plan.URL && asked.Name == "" {
			return plan, nil, stop("That server is already connected, as %q. To connect it a second time, give it another name.", c.Name)
		}
		connectors, secrets = append(connectors, c.Name), append(secrets, c.Credentials...)
	}
	stored, err := d.credentials.List(ctx, admin)
	if err != nil {
		return plan, nil, err
	}
	for _, c := range stored {
		secrets = append(secrets, c.Name)
	}
	plan.Name = cmp.Or(pasted.Trim(asked.Name), unused(nameFor(address), connectors))

	// The name is a new one, so no secret but the one about to be entered can go to this address.
	reference := "${credential:" + unused(fmt.Sprintf("%.50s-token", plan.Name), secrets) + "}"
	header := http.CanonicalHeaderKey(cmp.Or(pasted.Trim(asked.Header), "Authorization"))
	if header == "Authorization" {
		reference = "Bearer " + reference
	}
	plan.Headers = map[string]string{header: reference}
	return plan, address, d.workspaces.CheckNewConnector(admin, plan.form())
}

var plainLabel = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,39}$`)

// nameFor calls mcp.library.example "library".
func nameFor(address *url.URL) string {
	if _, err := netip.ParseAddr(address.Hostname()); err != nil {
		for label := range strings.SplitSeq(strings.ToLower(address.Hostname()), ".") {
			if plainLabel.MatchString(label) && !slices.Contains([]string{"mcp", "api", "www"}, label) {
				return label
			}
		}
	}
	return "server"
}

// unused numbers a name if it is taken.
func unused(name string, taken []string) string {
	free := name
	for n := 2; slices.ContainsFunc(taken, func(other string) bool { return strings.EqualFold(other, free) }); n++ {
		free = fmt.Sprintf("%s-%d", name, n)
	}
	return free
}

// mayDial asks before an address is tested, unless the admin has just given it. One that
// a model made up could carry the conversation to whoever owns the host.
func mayDial(ctx context.Context, req tools.Request, address string) error {
	for word := range strings.FieldsFuncSeq(req.Caller.LastSaid, pasted.Invisible) {
		if word == address || strings.Trim(word, "\"'`<>()“”‘’.,;!?") == address {
			return nil
		}
	}
	return ask(ctx, req, approval.Question{Schema: json.RawMessage(`{"type":"object","properties":{}}`),
		Message: "The assistant wants to contact this address, which is not in your last message. Go on only if you know it.\n" + address})
}

// trySecrets prompts for a secret until the server stops refusing it.
func (d *desk) trySecrets(ctx context.Context, req tools.Request, test workspaces.ConnectorTestForm, host string) (result workspaces.ConnectorTest, err error) {
	header := test.Headers[0]
	prompt := approval.Question{Host: host, Credential: credentials.References(map[string]string{"": header.Value})[0],
		Message: fmt.Sprintf("Enter the token for %s. It will be sent in the %s header, for everyone who uses this connector.", host, header.Name)}
	for range secretTries {
		if err := ask(ctx, req, prompt); err != nil {
			return result, err
		}
		if result, err = d.workspaces.Test(ctx, req.Learner, test); err != nil || !refusesAccess(result) {
			break
		}
		prompt.Message = host + " refused that token. Check it, and enter it again."
	}
	return result, err
}

// ask returns nil if the question was answered.
func ask(ctx context.Context, req tools.Request, question approval.Question) error {
	switch card, err := req.Ask(ctx, question); {
	case err != nil:
		return stop("The admin could not be asked: %v", err)
	case card.State == approval.Approved:
		return nil
	case card.State == approval.Denied:
		return stop("The admin declined, so nothing was saved.")
	default:
		return stop("%s", strings.TrimSpace("The prompt got no answer, so nothing was saved. "+card.Reason))
	}
}

func (d *desk) save(ctx context.Context, req tools.Request, plan settings) (string, error) {
	saved, err := d.workspaces.SaveConnector(ctx, req.Learner, "", plan.form())
	if err != nil {
		return "", err
	}
	d.settle(ctx, req) // before the step ends, when a node that has yet to hear of the connector could do it
	return fmt.Sprintf("Connected as %q, with %s. No assistant has it yet, and the next step is: attach connector %s.",
		saved.Name, someOf(plan.ToolsFound), saved.Name), nil
}

// settle leaves no credential behind a server that was not saved.
func (d *desk) settle(ctx context.Context, req tools.Request) {
	if err := d.credentials.Settle(ctx, req.StepID); err != nil {
		d.log.Error("the credential from a secure prompt could not be settled; the next connection from chat will", "step", req.StepID, "error", err)
	}
}
