// Conformance is the client that the official MCP conformance suite drives. It holds
// no protocol code: it opens a connector as the server does, calls each tool, and
// plays the learner who connects an account when told to.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"os"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/netguard"
	"github.com/sayso-voice/sayso/tools/oauth"
	"github.com/sayso-voice/sayso/tools/outbound"
)

var (
	learner = auth.Learner{Workspace: "conformance", ID: "learner", Role: auth.RoleOwner}
	// Neither is fetched. The suite expects this client id.
	home = oauth.Home{RedirectURL: "http://localhost/callback", MetadataURL: "https://conformance-test.local/client-metadata.json"}
)

type driver struct {
	service *outbound.Service
	target  outbound.Target
	given   scenario
}

// scenario is what the suite tells its client. Most scenarios tell nothing.
type scenario struct {
	ID        string `json:"client_id"`
	Secret    string `json:"client_secret"`
	ToolCalls []struct {
		Name      string
		Arguments json.RawMessage
	}
}

func (d *driver) Targets(string) []outbound.Target { return []outbound.Target{d.target} }

func main() {
	if err := run(os.Args[len(os.Args)-1]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(address string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 25*time.Second)
	defer cancel()
	dir, err := os.MkdirTemp("", "sayso-conformance")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	db, err := store.Open(ctx, dir)
	if err != nil {
		return err
	}
	defer db.Close()
	secrets, err := vault.Open(ctx, db, auth.NewKey())
	if err != nil {
		return err
	}
	d := &driver{target: outbound.Target{Workspace: learner.Workspace, Name: "suite", URL: address, Owner: learner}}
	d.service = outbound.New(outbound.Options{DB: db, Vault: secrets,
		Guard: netguard.New([]netip.Prefix{netip.MustParsePrefix("127.0.0.1/32"), netip.MustParsePrefix("::1/128")})})
	d.service.Connectors = d
	_ = json.Unmarshal([]byte(os.Getenv("MCP_CONFORMANCE_CONTEXT")), &d.given)

	for range 5 { // a patient learner: it is the client that must stop asking
		err = d.callTools(ctx)
		if cause := outbound.CauseOf(err); cause != "oauth_required" && cause != "unauthorized" {
			break
		}
		if err = d.connect(ctx); err != nil {
			break
		}
	}
	return err
}

func (d *driver) callTools(ctx context.Context) error {
	source, err := d.service.Open(d.target)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := source.Check(ctx); err != nil {
		return err
	}
	list, err := source.Tools(ctx)
	arguments := map[string]json.RawMessage{"add_numbers": json.RawMessage(`{"a":5,"b":3}`)}
	for _, call := range d.given.ToolCalls {
		arguments[call.Name] = call.Arguments
	}
	for _, tool := range list {
		if tool.Name == "json_schema_2020_12_tool" {
			arguments["json_schema_echo"] = fmt.Appendf(nil, `{"schema":%s}`, tool.Schema)
		}
		_, failure := source.Run(ctx, tools.Request{Learner: learner, Tool: tool.Name, Arguments: arguments[tool.Name], Commit: func() error { return nil }, Ask: submit})
		err = errors.Join(err, failure)
	}
	return err
}

// submit is a learner who sends a form as it comes.
func submit(_ context.Context, question approval.Question) (approval.Approval, error) {
	form, err := approval.ParseForm(question.Schema)
	if err != nil {
		return approval.Approval{}, err
	}
	values, err := form.Fill(nil)
	return approval.Approval{State: approval.Approved, Values: values}, err
}

// connect switches OAuth on, and is the browser: the suite's servers consent at once.
func (d *driver) connect(ctx context.Context) error {
	d.target.OAuth = outbound.OAuth{Mode: outbound.PerLearner, ClientID: d.given.ID, ClientSecret: d.given.Secret}
	started, err := d.service.Connect(ctx, d.target, learner, "", home)
	if err != nil {
		return err
	}
	response, err := connector.NewClient(http.DefaultTransport).Get(started.URL) //nolint:gosec // the suite's own server
	if err != nil {
		return err
	}
	defer response.Body.Close()
	callback, err := response.Location()
	if err != nil {
		return err
	}
	return d.service.Connected(ctx, callback.Query(), started.Proof, func(context.Context, string) (auth.Learner, time.Time, error) {
		return learner, time.Time{}, nil
	})
}
