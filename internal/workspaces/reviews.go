package workspaces

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
)

// How a tool's definition compares with the one that was accepted.
const (
	reviewed    = "reviewed"
	newTool     = "new"
	changedTool = "changed"
)

// definition is a tool as a review records it.
type definition struct {
	ToolVersion
	ToolText
}

// listing is what a server listed at one moment.
type listing struct {
	definitions []tools.Definition
	digests     []string
	// refusals is worked out when an admin first looks.
	refusals func() map[string][]ToolRefusal
}

func (s *Service) newListing(definitions []tools.Definition) *listing {
	list := &listing{definitions: definitions, refusals: sync.OnceValue(func() map[string][]ToolRefusal { return s.refusals(definitions) })}
	for _, d := range definitions {
		list.digests = append(list.digests, d.Digest())
	}
	return list
}

func (l *listing) all() (all []definition) {
	for i, d := range l.definitions {
		all = append(all, definition{ToolVersion{d.Name, l.digests[i]}, ToolText{d.Description, string(d.Schema)}})
	}
	return all
}

// digest identifies the whole list.
func (l *listing) digest() string {
	sum := sha256.Sum256([]byte(strings.Join(l.digests, "")))
	return fmt.Sprintf("%x", sum[:16])
}

// reviews is the digest of each of a connector's tools, as it was last accepted.
type reviews struct {
	mu      sync.RWMutex
	digests map[string]string
}

func newReviews() *reviews { return &reviews{digests: map[string]string{}} }

func (r *reviews) state(name, digest string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	switch r.digests[name] {
	case digest:
		return reviewed
	case "":
		return newTool
	default:
		return changedTool
	}
}

func (r *reviews) empty() bool {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return len(r.digests) == 0
}

func (r *reviews) accept(all []definition) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, d := range all {
		r.digests[d.Name] = d.Digest
	}
}

// readReviews adds what is stored to r.
func (s *Service) readReviews(ctx context.Context, connectorID string, r *reviews) error {
	all, err := store.All(ctx, s.options.DB, func(d *definition) []any { return []any{&d.Name, &d.Digest} },
		`SELECT tool, digest FROM tool_reviews WHERE connector = $1`, connectorID)
	r.accept(all)
	return err
}

func (c *connector) storeReviews(ctx context.Context, tx *store.Tx, all []definition) error {
	for _, d := range all {
		_, err := tx.ExecContext(ctx, `INSERT INTO tool_reviews (connector, tool, digest, description, schema_json) VALUES ($1, $2, $3, $4, $5)
			ON CONFLICT (connector, tool) DO UPDATE SET digest = $3, description = $4, schema_json = $5`, c.id, d.Name, d.Digest, d.Description, d.SchemaJSON)
		if err != nil {
			return err
		}
	}
	return nil
}

// notice sees each new list before anyone uses it. It accepts what the file accepts, and logs the rest.
func (s *Service) notice(c *connector, list *listing) {
	pending := slices.DeleteFunc(list.all(), func(d definition) bool { return c.reviews.state(d.Name, d.Digest) == reviewed })
	if len(pending) == 0 {
		return
	}
	log := s.options.Log.With("workspace", c.workspace, "connector", c.rules.Name)
	if c.declared && (c.pin == "" && c.reviews.empty() || c.pin == config.AlwaysReviewed || c.pin == list.digest()) {
		c.reviews.accept(pending)
		s.background(func() {
			err := s.options.Node.Insist(s.ctx, "", func(ctx context.Context, tx *store.Tx) error {
				if err := c.storeReviews(ctx, tx, pending); err != nil {
					return err
				}
				return s.Changed(ctx, tx, c.workspace)
			})
			if err != nil {
				log.Error("the accepted tools could not be stored", "error", err)
			}
		})
		return
	}
	remedy := "review them in the console"
	if c.declared {
		remedy += ", or give the connector reviewed: " + list.digest() + " in the configuration file"
	}
	log.Warn("new or changed tools will ask for approval; "+remedy, "count", len(pending), "first", names(pending[:min(len(pending), 10)]))
}

func names(all []definition) (names []string) {
	for _, d := range all {
		names = append(names, d.Name)
	}
	return names
}

// Review accepts exactly these definitions. It is allowed for declared connectors too.
func (s *Service) Review(ctx context.Context, admin auth.Learner, id string, versions []ToolVersion) (ConnectorTools, error) {
	if err := s.review(ctx, admin, id, versions); err != nil {
		return ConnectorTools{}, err
	}
	return s.Tools(ctx, admin, id)
}

func (s *Service) review(ctx context.Context, admin auth.Learner, id string, versions []ToolVersion) error {
	w, done, err := s.change(ctx, admin)
	if err != nil {
		return err
	}
	defer done()
	c, err := w.connector(id)
	if err != nil {
		return err
	}
	list := c.known()
	if list == nil {
		return fault.New(fault.Conflict, "the connector's tools are not known, because it is %s", c.health().State)
	}
	listed := map[ToolVersion]definition{}
	for _, d := range list.all() {
		listed[d.ToolVersion] = d
	}
	var accepted []definition
	for _, version := range versions {
		d, ok := listed[version]
		if !ok {
			return fault.New(fault.Conflict, "the server no longer lists %q as you saw it; look at it again", version.Name)
		}
		accepted = append(accepted, d)
	}
	return s.options.DB.Write(ctx, func(ctx context.Context, tx *store.Tx) error {
		if err := c.storeReviews(ctx, tx, accepted); err != nil {
			return err
		}
		tx.OnCommit(func() { c.reviews.accept(accepted) })
		if err := s.Changed(ctx, tx, c.workspace); err != nil {
			return err
		}
		return audit.Record(ctx, tx, admin, "connector.review", c.rules.Name, map[string]any{"tools": versions})
	})
}

// Tools returns a saved connector's checklist.
func (s *Service) Tools(ctx context.Context, admin auth.Learner, id string) (out ConnectorTools, err error) {
	c, err := s.snapshot(admin.Workspace).connector(id)
	if err != nil {
		return out, err
	}
	out.Tools, out.Missing = []ConnectorTool{}, []string{}
	if c.link != nil {
		if list, down := c.link.list(ctx); down == nil { // otherwise its health says why
			out.Tools, err = s.checklist(ctx, c, list)
			out.Missing = slices.DeleteFunc(cleanList(slices.Concat(c.rules.Tools, c.rules.SkipApproval)), func(name string) bool {
				return slices.ContainsFunc(list.definitions, func(d tools.Definition) bool { return d.Name == name })
			})
		}
	}
	out.Health = c.health()
	return out, err
}

func (s *Service) checklist(ctx context.Context, c *connector, list *listing) ([]ConnectorTool, error) {
	lines, rules := []ConnectorTool{}, c.forGate(nil)
	for i, d := range list.all() {
		line := ConnectorTool{ToolVersion: d.ToolVersion, ToolText: d.ToolText, Review: c.reviews.state(d.Name, d.Digest),
			Allowed: allows(c.rules.Tools, d.Name), NeedsApproval: rules.Gates(list.definitions[i]), Unsupported: append([]ToolRefusal{}, list.refusals()[d.Name]...)}
		if line.Review == changedTool {
			before, err := store.All(ctx, s.options.DB, func(t *ToolText) []any { return []any{&t.Description, &t.SchemaJSON} },
				`SELECT description, schema_json FROM tool_reviews WHERE connector = $1 AND tool = $2`, c.id, d.Name)
			if err != nil {
				return nil, err
			}
			if len(before) > 0 {
				line.Previous = &before[0]
			}
		}
		lines = append(lines, line)
	}
	return lines, nil
}
