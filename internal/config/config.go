// Package config reads the server's settings from a YAML file and the
// environment. docs/configuration.md is the reference.
package config

import (
	"net/netip"
	"time"
)

// Config is everything that the operator can set.
//
// A field's tag holds its key, and optionally how its text is read: "lower"
// ignores letter case, "env" expands ${env:NAME}, "origin" tidies a web origin.
type Config struct {
	Listen string `yaml:"listen"`
	Data   string `yaml:"data"`
	// Database is a PostgreSQL URL. When empty, SQLite is used in the data folder.
	Database string `yaml:"database" text:"env"`
	// Redis, with Database and SecretKey, makes this process one of several nodes.
	Redis string `yaml:"redis" text:"env"`
	Node  Node   `yaml:"node"`
	// Drain is how long one of several nodes gives its conversations after SIGTERM.
	Drain time.Duration `yaml:"drain"`
	// SecretKey is 32 bytes in base64. When empty, one is kept in the data folder.
	SecretKey string `yaml:"secret_key" text:"env"`
	// PublicURL is how browsers reach the server, when that is not as each request did.
	PublicURL      string         `yaml:"public_url" text:"origin"`
	AllowedOrigins []string       `yaml:"allowed_origins" text:"origin"`
	TrustedProxies []netip.Prefix `yaml:"trusted_proxies"`
	LogLevel       string         `yaml:"log_level" text:"lower"`
	LogFormat      string         `yaml:"log_format" text:"lower"`
	Metrics        Metrics        `yaml:"metrics"`
	Traces         Traces         `yaml:"traces"`
	TLS            TLS            `yaml:"tls"`
	Network        Network        `yaml:"network"`
	WebRTC         WebRTC         `yaml:"webrtc"`
	OIDC           OIDC           `yaml:"oidc"`
	// Providers are the accounts for voice, and Models those for text.
	Providers  map[string]Account `yaml:"providers" text:"lower"`
	Models     map[string]Account `yaml:"models" text:"lower"`
	Limits     Limits             `yaml:"limits"`
	Caps       Caps               `yaml:"caps"`
	Rates      Rates              `yaml:"rates"`
	Retention  Retention          `yaml:"retention"`
	Workspaces []Workspace        `yaml:"workspaces"`
}

// Network says which private addresses connectors may use.
type Network struct {
	Allow []netip.Prefix `yaml:"allow"`
}

// WebRTC says where browsers send media.
type WebRTC struct {
	Host            string       `yaml:"host"` // an IP address; empty means that of Listen
	Port            int          `yaml:"port"` // 0 picks a free one
	PublicAddresses []netip.Addr `yaml:"public_address"`
	TURN            TURN         `yaml:"turn"`
}

// OIDC is the OpenID Connect provider that people may sign in through. There is none without an Issuer.
type OIDC struct {
	Issuer       string `yaml:"issuer" text:"env"`
	ClientID     string `yaml:"client_id" text:"env"`
	ClientSecret string `yaml:"client_secret" text:"env"`
	Label        string `yaml:"label"`
	// People whose email address is in one of Domains join Workspace as learners, uninvited.
	Domains   []string `yaml:"domains" text:"lower"`
	Workspace string   `yaml:"workspace"`
}

// Account is how to reach one outside service. An empty URL means the vendor's own.
type Account struct {
	APIKey string `yaml:"api_key" text:"env"`
	URL    string `yaml:"url" text:"env"`
	Region string `yaml:"region" text:"lower"`
}

// Limits bound what one request, tool or call may cost.
type Limits struct {
	RequestBody       Bytes         `yaml:"request_body"`
	ChatMessage       Bytes         `yaml:"chat_message"`
	SocketMessage     Bytes         `yaml:"socket_message"`
	ToolArguments     Bytes         `yaml:"tool_arguments"`
	ToolResultRead    Bytes         `yaml:"tool_result_read"`
	ToolResultModel   Bytes         `yaml:"tool_result_model"`
	JSONDepth         int           `yaml:"json_depth"`
	ToolsPerConnector int           `yaml:"tools_per_connector"`
	ToolCallsPerTurn  int           `yaml:"tool_calls_per_turn"`
	ToolQuestions     int           `yaml:"tool_questions"`
	QuestionSize      Bytes         `yaml:"question_size"`
	PendingCards      int           `yaml:"pending_cards"`
	MCPCalls          int           `yaml:"mcp_calls"`
	Calls             int           `yaml:"calls"`
	ToolRunTime       time.Duration `yaml:"tool_run_time"`
	PythonRunTime     time.Duration `yaml:"python_run_time"`
	PythonMemory      Bytes         `yaml:"python_memory"`
	PythonOutput      Bytes         `yaml:"python_output"`
	PythonCode        Bytes         `yaml:"python_code"`
	PythonRuns        int           `yaml:"python_runs"`
	SpeechQueued      time.Duration `yaml:"speech_queued"`
	CallLength        time.Duration `yaml:"call_length"`
	CallSilence       time.Duration `yaml:"call_silence"`
	Agents            int           `yaml:"agents"`
	AgentDepth        int           `yaml:"agent_depth"`
	AgentTime         time.Duration `yaml:"agent_time"`
	AgentCard         time.Duration `yaml:"agent_card"`
	PlanSteps         int           `yaml:"plan_steps"`
}

// Workspace is a tenant. Workspaces share nothing.
type Workspace struct {
	Name       string      `yaml:"name"`
	Connectors []Connector `yaml:"connectors"`
	Assistants []Assistant `yaml:"assistants"`
	Sites      []Site      `yaml:"sites"`
	Caps       Caps        `yaml:"caps"`
}

// Connector is a remote MCP server.
type Connector struct {
	Name        string            `yaml:"name"`
	Title       string            `yaml:"title"`
	Description string            `yaml:"description"`
	URL         string            `yaml:"url" text:"env"`
	Transport   string            `yaml:"transport" text:"lower"` // "http" or "sse"
	Headers     map[string]string `yaml:"headers" text:"env"`
	Tools       []string          `yaml:"tools"` // empty means all
	// RequireApproval is true unless the file says otherwise. Code that builds a
	// Connector must set it.
	RequireApproval bool          `yaml:"require_approval"`
	SkipApproval    []string      `yaml:"skip_approval"`
	Timeout         time.Duration `yaml:"timeout"` // 0 means Limits.ToolRunTime
	AllowAnonymous  bool          `yaml:"allow_anonymous"`
	// Reviewed is the digest of the tool list that the operator accepts, or AlwaysReviewed.
	// When empty, the first list seen is accepted.
	Reviewed string `yaml:"reviewed" text:"lower"`
}

// AlwaysReviewed accepts whatever tools a connector's server lists.
const AlwaysReviewed = "always"

// Assistant is someone to talk to. Its voices and models are in failover order.
type Assistant struct {
	Name         string   `yaml:"name"`
	Title        string   `yaml:"title"`
	Instructions string   `yaml:"instructions"`
	Greeting     string   `yaml:"greeting"`
	Language     string   `yaml:"language"`
	Voice        []Voice  `yaml:"voice"`
	Model        []Model  `yaml:"model"`
	Prompts      Prompts  `yaml:"prompts"`
	Connectors   []string `yaml:"connectors"`
	// Delegates are the assistants that it may hand work to.
	Delegates []string `yaml:"delegates"`
	// Attachments are connectors with limits of their own.
	Attachments []Attachment `yaml:"attachments"`
	Roles       []string     `yaml:"roles" text:"lower"` // empty means all
}

// Attachment gives an assistant some of a connector's tools, or gives them to some roles.
type Attachment struct {
	Connector string   `yaml:"connector"`
	Tools     []string `yaml:"tools"`              // empty means all
	Roles     []string `yaml:"roles" text:"lower"` // empty means all
}

// Prompts replace the sentences that are spoken while a card waits.
type Prompts struct {
	Request  string `yaml:"request"`
	Reminder string `yaml:"reminder"`
}

// Voice chooses a voice provider. What is left empty is the provider's default.
type Voice struct {
	Provider string            `yaml:"provider" text:"lower"`
	Model    string            `yaml:"model"`
	Voice    string            `yaml:"voice"`
	Options  map[string]string `yaml:"options"`
}

// Model chooses a text model.
type Model struct {
	Provider        string `yaml:"provider" text:"lower"`
	Name            string `yaml:"name"`
	MaxOutputTokens int    `yaml:"max_output_tokens"`
	ContextTokens   int    `yaml:"context_tokens"`
}

// Default is the configuration of a server with no file and no environment.
func Default() Config {
	return Config{
		Listen:    "127.0.0.1:8080",
		Data:      "data",
		LogLevel:  "info",
		LogFormat: "text",
		Retention: Retention{Timelines: 30},
		Drain:     20 * time.Second, // with the 8 s that may follow, under the 30 s that Kubernetes and ECS allow
		WebRTC:    WebRTC{Port: 8443},
		Providers: map[string]Account{},
		Models:    map[string]Account{},
		Limits: Limits{
			RequestBody:       1 * MiB,
			ChatMessage:       64 * KiB,
			SocketMessage:     128 * KiB,
			ToolArguments:     256 * KiB,
			ToolResultRead:    8 * MiB,
			ToolResultModel:   32 * KiB,
			JSONDepth:         64,
			ToolsPerConnector: 2000,
			ToolCallsPerTurn:  25,
			ToolQuestions:     10,
			QuestionSize:      32 << 10,
			PendingCards:      20,
			MCPCalls:          32,
			Calls:             1000,
			ToolRunTime:       time.Minute,
			PythonRunTime:     10 * time.Second,
			PythonMemory:      256 * MiB,
			PythonOutput:      1 * MiB,
			PythonCode:        64 * KiB,
			PythonRuns:        4,
			SpeechQueued:      5 * time.Minute,
			CallLength:        2 * time.Hour,
			Agents:            8,
			AgentDepth:        2,
			AgentTime:         30 * time.Minute,
			AgentCard:         3 * time.Minute,
			PlanSteps:         20,
			CallSilence:       5 * time.Minute,
		},
	}
}

func (c *Connector) setDefaults() { c.Transport, c.RequireApproval = "http", true }

func (a *Assistant) setDefaults() { a.Language = "en" }
