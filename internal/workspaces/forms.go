package workspaces

import "github.com/sayso-voice/sayso/internal/auth"

// What admins send.

// ConnectorEndpoint is where a connector is and how requests to it are authorised.
type ConnectorEndpoint struct {
	URL       string            `json:"url" required:"false" maxLength:"4096"`
	Transport string            `json:"transport" required:"false" doc:"http (the default) or sse."`
	Headers   []ConnectorHeader `json:"headers" required:"false" maxItems:"32"`
	OAuth     ConnectorOAuth    `json:"oauth" required:"false"`
}

// ConnectorHeader is one request header. What the server returns can be sent back as it is.
type ConnectorHeader struct {
	Name  string `json:"name" maxLength:"256"`
	Value string `json:"value,omitempty" maxLength:"8192" doc:"Returned only if it is a ${credential:name} reference, alone or after Bearer, Basic or Token."`
	Keep  bool   `json:"keep,omitempty" doc:"With no value: stands for the stored one, which is never shown. Refused if the URL's host changes."`
}

// ConnectorOAuth is a connector's OAuth settings.
type ConnectorOAuth struct {
	Mode             string   `json:"mode,omitempty" doc:"Empty for none, shared, or learner."`
	ClientID         string   `json:"client_id,omitempty" maxLength:"2048"`
	ClientSecret     string   `json:"client_secret,omitempty" maxLength:"8192" doc:"Never returned."`
	KeepClientSecret bool     `json:"keep_client_secret,omitempty" doc:"With no client_secret: stands for the stored one. Refused if the URL or the client id changes."`
	Scopes           []string `json:"scopes,omitempty" maxItems:"100"`
}

// ConnectorRules is all of a connector that can change without a new test.
type ConnectorRules struct {
	Name            string   `json:"name" doc:"Unique in the workspace. Letters, digits, - and _."`
	Title           string   `json:"title" required:"false" maxLength:"200" doc:"The display name."`
	Description     string   `json:"description" required:"false" maxLength:"4000" doc:"Tells the model what the connector is for."`
	Enabled         *bool    `json:"enabled" required:"false" doc:"If left out: true for a new connector, and otherwise unchanged."`
	Tools           []string `json:"tools" required:"false" doc:"The filter. Empty means all. Names are case-sensitive."`
	RequireApproval *bool    `json:"require_approval" required:"false" doc:"True if left out."`
	SkipApproval    []string `json:"skip_approval" required:"false"`
	TimeoutSeconds  int      `json:"timeout_seconds" required:"false" doc:"0 means the server's limit."`
	AllowAnonymous  bool     `json:"allow_anonymous" required:"false" doc:"Offer its tools to anonymous visitors too."`
}

// ConnectorForm creates or replaces a connector.
type ConnectorForm struct {
	ConnectorRules
	ConnectorEndpoint
}

// ConnectorTestForm is the values to test.
type ConnectorTestForm struct {
	ConnectorID string `json:"connector_id,omitempty" doc:"The connector being edited, whose secrets keep stands for. With no url, or if it is declared, it is tested as it is."`
	Name        string `json:"name,omitempty" maxLength:"200"`
	ConnectorEndpoint
}

// ToolVersion names one exact definition of a tool.
type ToolVersion struct {
	Name   string `json:"name"`
	Digest string `json:"digest"`
}

// AssistantForm creates or replaces an assistant.
type AssistantForm struct {
	Name         string           `json:"name" doc:"Unique in the workspace. Threads refer to it, so it cannot be changed."`
	Title        string           `json:"title" required:"false" maxLength:"200"`
	Instructions string           `json:"instructions" required:"false" maxLength:"100000"`
	Greeting     string           `json:"greeting" required:"false" maxLength:"2000"`
	Language     string           `json:"language" required:"false" doc:"A tag such as pt-BR. The default is en."`
	Prompts      AssistantPrompts `json:"prompts" required:"false"`
	Models       []AssistantModel `json:"models" required:"false" maxItems:"8" doc:"In failover order. With none, the command assistant answers."`
	Voices       []AssistantVoice `json:"voices" required:"false" maxItems:"8" doc:"In failover order. With none, it only chats."`
	Roles        []auth.Role      `json:"roles" required:"false" doc:"Who may use it: owner, admin, learner, anonymous. All if left out; an empty list is refused."`
	Attachments  []Attachment     `json:"attachments" required:"false"`
	Delegates    []string         `json:"delegates" required:"false" maxItems:"32" doc:"The names of the assistants that it may hand work to."`
}

// AssistantPrompts replace the sentences that are spoken while a card waits.
type AssistantPrompts struct {
	Request  string `json:"request,omitempty" maxLength:"500"`
	Reminder string `json:"reminder,omitempty" maxLength:"500"`
}

// AssistantModel chooses a text model.
type AssistantModel struct {
	Provider        string `json:"provider"`
	Name            string `json:"name,omitempty"`
	MaxOutputTokens int    `json:"max_output_tokens,omitempty"`
	ContextTokens   int    `json:"context_tokens,omitempty"`
}

// AssistantVoice chooses a voice provider.
type AssistantVoice struct {
	Provider string            `json:"provider"`
	Model    string            `json:"model,omitempty"`
	Voice    string            `json:"voice,omitempty"`
	Options  map[string]string `json:"options,omitempty"`
}

// Attachment gives an assistant a connector, or some of its tools.
type Attachment struct {
	ConnectorID string      `json:"connector_id"`
	Tools       []string    `json:"tools" required:"false" doc:"Empty means the whole connector."`
	Enabled     *bool       `json:"enabled" required:"false" doc:"True if left out."`
	Roles       []auth.Role `json:"roles" required:"false" doc:"As the assistant's. Anonymous visitors also need the connector's allow_anonymous."`
	Connector   string      `json:"connector,omitempty" doc:"The connector's name. Ignored in a request."`
	Problem     string      `json:"problem,omitempty" doc:"Why it gives no tools. Ignored in a request."`
}
