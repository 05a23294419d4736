package app

import (
	"context"

	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/internal/workspaces"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/netguard"
	"github.com/sayso-voice/sayso/tools/outbound"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/registry"
)

// openWorkspaces sets a.Vault, a.Outbound and a.Workspaces.
func (a *App) openWorkspaces(ctx context.Context, cfg config.Config, o Options, db *store.DB, b *bus.Bus, key []byte) (err error) {
	if a.Vault, err = vault.Open(ctx, db, key); err != nil {
		return err
	}
	a.Outbound = outbound.New(outbound.Options{DB: db, Node: a.Node, Bus: b, Vault: a.Vault, Guard: netguard.New(cfg.Network.Allow), Dial: o.Dial, ConnectorDial: o.ConnectorDial,
		MaxResultBytes: int64(cfg.Limits.ToolResultRead), MaxTools: cfg.Limits.ToolsPerConnector, Log: o.Log})
	a.Workspaces = workspaces.New(workspaces.Options{Config: cfg, DB: db, Node: a.Node, Bus: b, Vault: a.Vault, Outbound: a.Outbound, Model: o.Model, Voice: o.Voice, Log: o.Log})
	a.cleanups.add(a.Workspaces.Close)
	a.Outbound.Connectors = a.Workspaces
	return a.Workspaces.Load(ctx)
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
