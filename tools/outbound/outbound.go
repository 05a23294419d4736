// Package outbound is everything that authorises a request to a connector:
// stored credentials, OAuth tokens and the learner's signed identity.
package outbound

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/cluster"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/internal/vault"
	"github.com/sayso-voice/sayso/tools/connector"
	"github.com/sayso-voice/sayso/tools/credentials"
	"github.com/sayso-voice/sayso/tools/identity"
	"github.com/sayso-voice/sayso/tools/netguard"
	"github.com/sayso-voice/sayso/tools/oauth"
)

// Target is a connector as far as reaching it goes.
type Target struct {
	ID                              string // empty for an unsaved test
	Workspace, Name, URL, Transport string
	Headers                         map[string]string // may hold ${credential:name}
	OAuth                           OAuth
	Owner                           auth.Learner // whose credentials list the tools
}

// hasSecrets reports whether requests need something from the store.
func (t Target) hasSecrets() bool { return t.OAuth.Mode != "" || len(References(t.Headers)) > 0 }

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
	// Node and Bus are nil where there can be no other node.
	Node *cluster.Node
	Bus  *bus.Bus
}

// Service opens connectors, and keeps what they are authorised with.
type Service struct {
	// Connectors must be set before the first request.
	Connectors  Connectors
	Credentials *credentials.Store
	Signing     identity.Secrets

	options Options
	oauth   *oauth.Service

	mu      sync.Mutex
	sources map[*Source]bool // those that are open
}

// New returns a service.
func New(o Options) *Service {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	if o.Node == nil {
		o.Node, o.Bus = cluster.Alone(o.DB), &bus.Bus{}
	}
	s := &Service{options: o, sources: map[*Source]bool{}, Signing: identity.Secrets{DB: o.DB, Vault: o.Vault},
		oauth: &oauth.Service{DB: o.DB, Node: o.Node, Vault: o.Vault, Guard: o.Guard, Dial: o.Dial}}
	s.Credentials = &credentials.Store{DB: o.DB, Vault: o.Vault, Uses: s.uses, Changed: s.retry}
	return s
}

func (s *Service) uses(workspace string) map[string][]credentials.Use {
	uses := map[string][]credentials.Use{}
	for _, t := range s.Connectors.Targets(workspace) {
		for _, name := range References(t.Headers) {
			uses[name] = append(uses[name], credentials.Use{Connector: t.Name, Owner: t.Owner.ID})
		}
	}
	return uses
}

// retry wakes a workspace's connectors that are down, since what they lacked may have come.
func (s *Service) retry(workspace string) {
	s.retryHere(workspace)
	s.options.Bus.Publish(retryTopic, []byte(workspace))
}

const retryTopic = "connectors"

// Follow hears when secrets change on any node, until ctx ends. Each request reads its
// secrets from the database, so a missed signal only leaves a connector to its own next try.
func (s *Service) Follow(ctx context.Context) {
	const backlog = 64
	changes := s.options.Bus.Subscribe(backlog, retryTopic)
	defer changes.Close()
	for {
		select {
		case workspace := <-changes.Live:
			s.retryHere(string(workspace))
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) retryHere(workspace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for source := range s.sources {
		if source.target.Workspace == workspace && source.target.hasSecrets() && source.Health() != nil {
			source.lister.Retry()
		}
	}
}

// CauseOf names why a connector failed: unauthorized, forbidden, redirect, not_mcp, blocked, tls,
// timeout, unreachable, credential_missing, credential_host, oauth_required or other.
func CauseOf(err error) string { return connector.CauseOf(err) }

// OffersOAuth reports whether a connector failed by a refusal that says where to sign in.
func OffersOAuth(err error) bool { return oauth.ChallengeOf(connector.HeaderOf(err)).Metadata != "" }

// References returns the names of the credentials that headers use.
func References(headers map[string]string) []string { return credentials.References(headers) }
