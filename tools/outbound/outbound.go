// Package outbound is everything that authorises a request to a connector:
// stored credentials, OAuth tokens and the learner's signed identity.
package outbound

import (
	"log/slog"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/tools/netguard"
)

// Target is a connector as far as reaching it goes.
type Target struct {
	ID                              string // empty for an unsaved test
	Workspace, Name, URL, Transport string
	Headers                         map[string]string // may hold ${credential:name}
	OAuth                           OAuth
	Owner                           auth.Learner // whose credentials list the tools
}

// The OAuth modes.
const (
	Shared     = "shared"
	PerLearner = "learner"
)

// OAuth says whose account a connector uses. Without a ClientID, Sayso registers itself.
type OAuth struct {
	Mode                   string // "", Shared or PerLearner
	ClientID, ClientSecret string
	Scopes                 []string
}

// Connectors lists a workspace's saved connectors.
type Connectors interface {
	Targets(workspace string) []Target
}

// Options are what a Service is built from.
type Options struct {
	DB    *store.DB
	Vault *vault.Vault
	Guard *netguard.Guard
	// Dial replaces the network; the guard still judges each address.
	Dial upstream.DialFunc
	// ConnectorDial replaces both for the connector with a given URL.
	ConnectorDial  map[string]upstream.DialFunc
	MaxResultBytes int64
	MaxTools       int
	Log            *slog.Logger
}
