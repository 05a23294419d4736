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
)

// discoveryWait is how long a conversation waits for a connector whose tools
// are not known yet, as just after a start.
const discoveryWait = 2 * time.Second

// Connector is a source of tools and the admin's rules for it.
type Connector struct {
	Name        string
	Description string // context for the model
	Address     string // a grant ends when it changes
	Source      Source
	Filter      []string // the tools to offer; empty means all
	// Ungated switches approval off for every tool. The zero value is the safe one.
	Ungated      bool
	SkipApproval []string
	Timeout      time.Duration
}

// Catalog is the tools of one assistant.
type Catalog struct {
	connectors []*Connector

	mu     sync.Mutex
	lists  []listing // what cached was built from
	cached *Toolset
}

type listing struct {
	definitions []Definition
	down        bool
}

// same relies on a source returning the same slice until its tools change.
func (l listing) same(other listing) bool {
	return l.down == other.down && len(l.definitions) == len(other.definitions) &&
		(len(l.definitions) == 0 || &l.definitions[0] == &other.definitions[0])
}

// NewCatalog offers the tools of connectors.
func NewCatalog(connectors ...*Connector) *Catalog { return &Catalog{connectors: connectors} }

// Toolset returns the tools as they are now. A connector that is down costs only its own.
func (c *Catalog) Toolset(ctx context.Context, _ auth.Learner) *Toolset {
	ctx, cancel := context.WithTimeout(ctx, discoveryWait)
	defer cancel()
	lists := make([]listing, len(c.connectors))
	var listed sync.WaitGroup
	for i, connector := range c.connectors {
		listed.Go(func() {
			definitions, err := connector.Source.Tools(ctx)
			lists[i] = listing{definitions: definitions, down: err != nil}
		})
	}
	listed.Wait()

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cached == nil || !slices.EqualFunc(lists, c.lists, listing.same) {
		c.lists, c.cached = lists, newToolset(c.connectors, lists)
	}
	return c.cached
}

// Toolset is a catalog at one moment. It does not change, and conversations share it.
type Toolset struct {
	// Offered is what the model sees, gated tools included.
	Offered []llm.Tool
	// Context is what the model should know about the connectors.
	Context string

	byName map[string]*tool
	down   map[string]bool // by connector
}

func newToolset(connectors []*Connector, lists []listing) *Toolset {
	set := &Toolset{byName: map[string]*tool{}, down: map[string]bool{}}
	var all []*tool
	var about strings.Builder
	for i, connector := range connectors {
		set.down[connector.Name] = lists[i].down
		switch {
		case lists[i].down:
			fmt.Fprintf(&about, "The %q tools are unavailable right now; say so if the user needs them.\n", connector.Name)
		case connector.Description != "":
			fmt.Fprintf(&about, "About the %q tools: %s\n", connector.Name, connector.Description)
		}
		filter, skip := setOf(connector.Filter), setOf(connector.SkipApproval)
		for _, definition := range lists[i].definitions {
			if len(filter) == 0 || filter[definition.Name] {
				all = append(all, newTool(connector, definition, !connector.Ungated && !skip[definition.Name]))
			}
		}
	}
	for i, name := range modelNames(all) {
		t := all[i]
		if set.byName[name] == nil { // a server may list one name twice
			set.byName[name] = t
			set.Offered = append(set.Offered, llm.Tool{Name: name, Description: t.Description, Schema: t.Schema, Title: t.Name, Phrases: t.Phrases})
		}
	}
	if slices.ContainsFunc(all, func(t *tool) bool { return t.gated }) {
		about.WriteString("Some tools need the user's approval. Call them as usual: the system shows an approval card and waits. " +
			"Do not ask for approval yourself, and do not say that a tool ran before its result arrives.\n")
	}
	set.Context = strings.TrimSpace(about.String())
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

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
