package tools

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/commands"
)

// discoveryWait is how long a conversation waits for a connector whose tools
// are not known yet, as just after a start.
const discoveryWait = 2 * time.Second

// Catalog is the tools of one assistant.
type Catalog struct {
	attached func(auth.Learner) []*Connector
	// base, if set, has all the connectors but the last. It outlives this catalog, so what it has worked out is taken over.
	base *Catalog

	mu     sync.Mutex
	cached map[audience]*Toolset
}

// audience is the learners who have the same tools.
type audience struct {
	role     auth.Role
	inPerson bool
}

type listing struct {
	connector   *Connector
	definitions []Definition
	down        bool
	// These are filled in by the first toolset that has the listing.
	tools []*tool
	gated bool
}

// same relies on a source returning the same slice until its tools change.
func (l listing) same(other listing) bool {
	return l.connector == other.connector && l.down == other.down && len(l.definitions) == len(other.definitions) &&
		(len(l.definitions) == 0 || &l.definitions[0] == &other.definitions[0])
}

// NewCatalog offers the tools of connectors.
func NewCatalog(connectors ...*Connector) *Catalog {
	return NewLiveCatalog(func(auth.Learner) []*Connector { return connectors })
}

// NewLiveCatalog offers the tools of the connectors that a learner has at the
// moment. The gate asks attached again at each step, so it answers from memory.
func NewLiveCatalog(attached func(auth.Learner) []*Connector) *Catalog {
	return &Catalog{attached: attached, cached: map[audience]*Toolset{}}
}

// With returns a catalog that also has extra, under a name that none of the learner's connectors has.
func (c *Catalog) With(learner auth.Learner, extra Connector) *Catalog {
	for slices.ContainsFunc(c.attached(learner), func(other *Connector) bool { return other.Name == extra.Name }) {
		extra.Name += "_"
	}
	wider := NewLiveCatalog(func(learner auth.Learner) []*Connector { return append(slices.Clip(c.attached(learner)), &extra) })
	wider.base = c
	return wider
}

// Toolset returns the tools as they are now. A connector that is down costs only its own.
func (c *Catalog) Toolset(ctx context.Context, learner auth.Learner) *Toolset {
	lists := c.list(ctx, learner)
	c.mu.Lock()
	defer c.mu.Unlock()
	who := audience{learner.Role, learner.AdministersInPerson()}
	set := c.cached[who]
	if set == nil || !slices.EqualFunc(lists, set.lists, listing.same) {
		set = c.newToolset(lists)
		c.cached[who] = set
	}
	return set
}

func (c *Catalog) list(ctx context.Context, learner auth.Learner) []listing {
	var known []listing
	connectors := c.attached(learner)
	if c.base != nil {
		known, connectors = c.base.Toolset(ctx, learner).lists, connectors[len(connectors)-1:]
	}
	ctx, cancel := context.WithTimeout(ctx, discoveryWait)
	defer cancel()
	lists := make([]listing, len(connectors))
	var listed sync.WaitGroup
	for i, connector := range connectors {
		listed.Go(func() {
			definitions, err := connector.Source.Tools(ctx)
			lists[i] = listing{connector: connector, definitions: definitions, down: err != nil}
		})
	}
	listed.Wait()
	return slices.Concat(known, lists)
}

// fill makes the tools that the connector offers.
func (l *listing) fill(c *Catalog) {
	l.tools = []*tool{}
	for _, definition := range l.definitions {
		if l.connector.offers(definition.Name) {
			l.tools, l.gated = append(l.tools, newTool(c, l.connector, definition)), l.gated || l.connector.Gates(definition)
		}
	}
}

// Toolset is a catalog at one moment. It does not change, and conversations share it.
type Toolset struct {
	// Offered is what the model sees, gated tools included.
	Offered []llm.Tool
	// Context is what the model should know about the connectors.
	Context string
	// Commands is the first of the things that can be said to the command assistant.
	Commands func() []string

	lists  []listing // what it was built from
	byName map[string]*tool
	down   map[string]bool // by connector
}

func (c *Catalog) newToolset(lists []listing) *Toolset {
	set := &Toolset{lists: lists, down: map[string]bool{}}
	var all []*tool
	var about strings.Builder
	for i, list := range lists {
		connector := list.connector
		set.down[connector.Name] = list.down
		switch {
		case list.down:
			fmt.Fprintf(&about, "The %q tools are unavailable right now; say so if the user needs them.\n", connector.Name)
		case connector.Description != "":
			fmt.Fprintf(&about, "About the %q tools: %s\n", connector.Name, connector.Description)
		}
		if list.tools == nil {
			lists[i].fill(c)
		}
		all = append(all, lists[i].tools...)
	}
	set.byName, set.Offered = make(map[string]*tool, len(all)), slices.Grow(set.Offered, len(all))
	for i, name := range modelNames(all) {
		t := all[i]
		if set.byName[name] == nil { // a server may list one name twice
			set.byName[name] = t
			set.Offered = append(set.Offered, llm.Tool{Name: name, Description: t.Description, Schema: t.Schema, Title: t.Name, Phrases: t.Phrases})
		}
	}
	if slices.ContainsFunc(lists, func(l listing) bool { return l.gated }) {
		about.WriteString("Some tools need the user's approval. Call them as usual: the system shows an approval card and waits. " +
			"Do not ask for approval yourself, and do not say that a tool ran before its result arrives.\n")
	}
	set.Context = strings.TrimSpace(about.String())
	set.Commands = sync.OnceValue(func() []string { return commands.Examples(set.Offered) })
	return set
}

// Outdates reports whether the tool that had this fingerprint is gone or changed.
// Nothing can be said of a connector that is down.
func (s *Toolset) Outdates(connector, name, fingerprint string) bool {
	for _, t := range s.byName {
		if t.connector.Name == connector && t.Name == name {
			return t.fingerprint() != fingerprint
		}
	}
	return !s.down[connector]
}

// AsOffered returns definitions as a model would see them. Each Title is the tool's own name.
func AsOffered(definitions []Definition) []llm.Tool {
	return NewCatalog().newToolset([]listing{{connector: &Connector{Name: "connector"}, definitions: definitions}}).Offered
}
