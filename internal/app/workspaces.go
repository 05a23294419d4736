package app

import (
	"cmp"
	"fmt"
	"io"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/commands"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/realtime/prompts"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/netguard"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/registry"
)

// builder turns the configured workspaces into live ones.
type builder struct {
	Options
	cfg      config.Config
	cleanups *cleanups
}

type directory map[string][]*realtime.Assistant

func (d directory) HasWorkspace(name string) bool {
	_, ok := d[name]
	return ok
}

func (d directory) Assistants(learner auth.Learner) []*realtime.Assistant {
	return d[learner.Workspace]
}

func (b builder) workspaces() (directory, error) {
	all := directory{}
	for _, workspace := range b.cfg.Workspaces {
		connectors := map[string]*tools.Connector{}
		for _, c := range workspace.Connectors {
			source, err := b.Connector(b.cfg, c)
			if err != nil {
				return nil, fmt.Errorf("workspace %q, connector %q: %w", workspace.Name, c.Name, err)
			}
			b.cleanups.add(source.Close)
			connectors[c.Name] = &tools.Connector{Name: c.Name, Description: c.Description, Address: c.URL, Source: source,
				Filter: c.Tools, Ungated: !c.RequireApproval, SkipApproval: c.SkipApproval, Timeout: c.Timeout}
		}
		all[workspace.Name] = nil
		for _, a := range workspace.Assistants {
			assistant, err := b.assistant(a, connectors)
			if err != nil {
				return nil, fmt.Errorf("workspace %q, assistant %q: %w", workspace.Name, a.Name, err)
			}
			all[workspace.Name] = append(all[workspace.Name], assistant)
		}
	}
	return all, nil
}

func (b builder) assistant(a config.Assistant, connectors map[string]*tools.Connector) (*realtime.Assistant, error) {
	var attached []*tools.Connector
	for _, name := range a.Connectors {
		attached = append(attached, connectors[name])
	}
	assistant := &realtime.Assistant{
		Name: a.Name, Title: cmp.Or(a.Title, a.Name), Instructions: a.Instructions, Greeting: a.Greeting, Language: a.Language,
		Model: commands.New(), ModelLabel: "Offline", CommandsOnly: true, Catalog: tools.NewCatalog(attached...),
	}
	var chain []llm.Model
	for _, m := range a.Model {
		model, err := b.Model(b.cfg, m)
		if err != nil {
			return nil, err
		}
		chain = append(chain, model)
	}
	if len(chain) > 0 {
		assistant.Model, assistant.ModelLabel, assistant.CommandsOnly = llm.Failover(chain...), models.Label(a.Model[0].Provider), false
	}
	for _, v := range a.Voice {
		provider, err := b.Voice(b.cfg, v)
		if err != nil {
			return nil, err
		}
		if closer, ok := provider.(io.Closer); ok {
			b.cleanups.add(func() { _ = closer.Close() })
		}
		spoken := prompts.New(provider, a.Language, prompts.Wording(a.Prompts), b.Log)
		b.cleanups.add(spoken.Close)
		assistant.Voices = append(assistant.Voices, realtime.Voice{Provider: provider, Prompts: spoken})
	}
	return assistant, nil
}

// Connector starts one configured connector. The caller closes it.
func (o Options) Connector(cfg config.Config, c config.Connector) (*connector.Connector, error) {
	settings := connector.Config{Name: c.Name, URL: c.URL, Transport: c.Transport, Headers: c.Headers, Dial: o.Dial,
		MaxResultBytes: int64(cfg.Limits.ToolResultRead), MaxTools: cfg.Limits.ToolsPerConnector, Log: o.Log}
	if dial, own := o.ConnectorDial[c.URL]; own {
		settings.Dial = dial
	} else {
		settings.Guard = netguard.New(cfg.Network.Allow)
	}
	return connector.New(settings)
}

// Model makes one configured text model.
func (o Options) Model(cfg config.Config, m config.Model) (llm.Model, error) {
	account := cfg.Models[m.Provider]
	return models.New(models.Config{Provider: m.Provider, Name: m.Name, APIKey: account.APIKey, URL: account.URL, Region: account.Region,
		MaxOutputTokens: m.MaxOutputTokens, ContextTokens: m.ContextTokens, Dial: o.Dial, Log: o.Log})
}

// Voice makes one configured voice provider. The caller closes it if it is an io.Closer.
func (o Options) Voice(cfg config.Config, v config.Voice) (voiceproviders.Provider, error) {
	account := cfg.Providers[v.Provider]
	return registry.New(v.Provider, voiceproviders.Config{APIKey: account.APIKey, URL: account.URL,
		Model: v.Model, Voice: v.Voice, Options: v.Options, Dial: o.Dial, Packets: o.Packets, Log: o.Log})
}
