package doctor

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/credentials"
	"github.com/sayso-voice/sayso/voiceproviders"
)

func (d Doctor) connectorChecks() (checks []check) {
	for _, workspace := range d.Config.Workspaces {
		for _, c := range workspace.Connectors {
			checks = append(checks, check{
				title: fmt.Sprintf("Connector %s in %s", c.Name, workspace.Name),
				run:   func(ctx context.Context, r *report) { d.checkConnector(ctx, r, c, workspace.Assistants) },
			})
		}
	}
	return checks
}

// checkConnector lists a connector's tools, and runs none.
func (d Doctor) checkConnector(ctx context.Context, r *report, c config.Connector, assistants []config.Assistant) {
	if credentials.References(c.Headers) != nil {
		r.warn("Not checked: it uses a stored credential, which only the server reads. Test it in the console.")
		return
	}
	var definitions []tools.Definition
	source, err := d.parts(slog.DiscardHandler).Connector(d.Config, c)
	if err == nil {
		defer source.Close()
		err = source.Check(ctx)
	}
	if err == nil {
		definitions, err = source.Tools(ctx)
	}
	if err != nil {
		r.fail(err, "check that its server is running, then its url, transport and headers, and network.allow for a private address.")
		return
	}
	offered := tools.NewCatalog(&tools.Connector{Name: c.Name, Source: source, Filter: c.Tools}).Toolset(ctx, auth.Learner{Role: auth.RoleOwner}).Offered
	r.note("Tools: %d listed, %d offered.", len(definitions), len(offered))

	wantListed := func(key string, names []string) {
		for _, name := range names {
			if !slices.ContainsFunc(definitions, func(tool tools.Definition) bool { return tool.Name == name }) {
				r.warn("%s names %q, which the server does not have. Correct or remove it.", key, name)
			}
		}
	}
	wantListed("tools", c.Tools)
	wantListed("skip_approval", c.SkipApproval)

	asked := map[string]bool{}
	for _, assistant := range assistants {
		for _, voice := range assistant.Voice {
			if attaches(assistant, c.Name) && !asked[voice.Provider] {
				asked[voice.Provider] = true
				d.checkToolsFit(r, voice, offered)
			}
		}
	}
}

func (d Doctor) checkToolsFit(r *report, voice config.Voice, offered []llm.Tool) {
	provider, err := d.parts(slog.DiscardHandler).Voice(d.Config, voice)
	if err != nil {
		return // the voice's own check says why
	}
	defer release(provider)
	if checker, ok := provider.(voiceproviders.ToolChecker); ok {
		for _, tool := range offered {
			if err := checker.CheckTool(tool); err != nil {
				r.warn("%s cannot take %q, so calls go without it: %v", provider.Capabilities().Label, tool.Title, err)
			}
		}
	}
}

func attaches(assistant config.Assistant, connector string) bool {
	return slices.Contains(assistant.Connectors, connector) ||
		slices.ContainsFunc(assistant.Attachments, func(a config.Attachment) bool { return a.Connector == connector })
}
