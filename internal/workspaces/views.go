package workspaces

import "github.com/sayso-voice/sayso/voiceproviders/registry"

// What admins are shown. None of it holds a secret.

// ConnectorView is a connector and how it is doing.
type ConnectorView struct {
	ID string `json:"id"`
	ConnectorForm
	Declared    bool            `json:"declared" doc:"It comes from the configuration file, and is read-only."`
	CreatedBy   string          `json:"created_by,omitempty"`
	Credentials []string        `json:"credentials" doc:"The credentials that its headers name."`
	Health      ConnectorHealth `json:"health"`
	Counts      ToolCounts      `json:"counts"`
}

// ConnectorHealth is the state of the connection, as last seen.
type ConnectorHealth struct {
	State   string `json:"state" enum:"up,connecting,down,off,shadowed" doc:"shadowed: the configuration file declares a connector of the same name."`
	Cause   string `json:"cause,omitempty" doc:"As a test's."`
	Message string `json:"message,omitempty"`
}

// ToolCounts sums up a connector's tools.
type ToolCounts struct {
	Listed  int `json:"listed"`
	Allowed int `json:"allowed"`
	New     int `json:"new"`
	Changed int `json:"changed"`
}

// ConnectorTool is a line of the checklist.
type ConnectorTool struct {
	ToolVersion
	ToolText
	Review        string        `json:"review" enum:"reviewed,new,changed"`
	Previous      *ToolText     `json:"previous,omitempty" doc:"What was reviewed, if it has changed since."`
	Allowed       bool          `json:"allowed" doc:"The saved filter lets it through."`
	NeedsApproval bool          `json:"needs_approval" doc:"By the saved rules, or because it awaits review."`
	Unsupported   []ToolRefusal `json:"unsupported"`
}

// ToolText is what a server says of a tool.
type ToolText struct {
	Description string `json:"description"`
	SchemaJSON  string `json:"schema_json"`
}

// ToolRefusal says why calls on one voice provider go without a tool.
type ToolRefusal struct {
	Provider string `json:"provider"`
	Label    string `json:"label"`
	Reason   string `json:"reason"`
}

// ConnectorTools is a saved connector's checklist.
type ConnectorTools struct {
	Tools   []ConnectorTool `json:"tools"`
	Missing []string        `json:"missing" doc:"Names in the filter or skip list that the server does not have."`
	Health  ConnectorHealth `json:"health"`
}

// ConnectorTest is the outcome of Test connection.
type ConnectorTest struct {
	OK      bool            `json:"ok"`
	Cause   string          `json:"cause,omitempty" doc:"unauthorized, forbidden, redirect, not_mcp, blocked, tls, timeout, unreachable, credential_missing, credential_host, oauth_required or other."`
	Message string          `json:"message,omitempty"`
	OAuth   bool            `json:"oauth,omitempty" doc:"The server refused, and said where to sign in with OAuth."`
	Tools   []ConnectorTool `json:"tools"`
}

// ConnectorUses is what removing a connector would touch.
type ConnectorUses struct {
	Assistants []ConnectorUse `json:"assistants"`
	Grants     int            `json:"grants" doc:"How many approvals for a whole conversation would end."`
}

// ConnectorUse is an assistant that has the connector attached.
type ConnectorUse struct {
	ID      string   `json:"id"`
	Name    string   `json:"name"`
	Title   string   `json:"title"`
	Tools   []string `json:"tools"`
	Enabled bool     `json:"enabled"`
}

// AssistantView is an assistant's settings.
type AssistantView struct {
	ID string `json:"id"`
	AssistantForm
	Declared bool     `json:"declared" doc:"It comes from the configuration file, and is read-only."`
	Usable   bool     `json:"usable" doc:"Whether learners are offered it."`
	Problems []string `json:"problems" doc:"Such as a provider whose key has gone."`
}

// Providers is what an assistant can be given.
type Providers struct {
	Voices []VoiceProvider `json:"voices"`
	Models []ModelProvider `json:"models"`
}

// ProviderStatus says whether the server can use a provider.
type ProviderStatus struct {
	Name         string `json:"name"`
	Label        string `json:"label"`
	Usable       bool   `json:"usable"`
	Reason       string `json:"reason,omitempty" doc:"Why not."`
	DefaultModel string `json:"default_model,omitempty"`
}

// VoiceProvider is a voice provider and its settings.
type VoiceProvider struct {
	ProviderStatus
	DefaultVoice string                 `json:"default_voice,omitempty"`
	NeedsModel   bool                   `json:"needs_model" doc:"It thinks with the assistant's text model. Known only if usable."`
	Video        bool                   `json:"video"`
	Options      []registry.VoiceOption `json:"options" doc:"Those that the API may set."`
}

// ModelProvider is a vendor or server of text models. With no default_model, a name is needed.
type ModelProvider struct{ ProviderStatus }
