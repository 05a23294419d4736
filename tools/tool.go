package tools

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// tool is a definition together with where it lives.
type tool struct {
	Definition
	connector *Connector
	catalog   *Catalog
	// schema compiles on first use; most of a large catalog is never called.
	schema func() (*jsonschema.Schema, error)
}

func newTool(catalog *Catalog, connector *Connector, definition Definition) *tool {
	return &tool{Definition: definition, connector: connector, catalog: catalog, schema: sync.OnceValues(func() (*jsonschema.Schema, error) {
		document, err := jsonschema.UnmarshalJSON(bytes.NewReader(definition.Schema))
		if err != nil {
			return nil, err
		}
		compiler := jsonschema.NewCompiler()
		compiler.UseLoader(jsonschema.SchemeURLLoader{}) // the default would let a $ref read this machine's files
		const location = "mem:///arguments"
		if err := compiler.AddResource(location, document); err != nil {
			return nil, err
		}
		return compiler.Compile(location)
	})}
}

func (t *tool) fingerprint() string { return digest(t.connector.Address, t.Digest()) }

// Digest identifies all that a model or a learner is told of the tool, and its revision.
func (d Definition) Digest() string {
	return digest(append([]string{d.Name, d.Description, string(d.Schema)}, d.Phrases...)...) + d.Revision
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:])
}

func legalInName(r rune) rune {
	if r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
		return r
	}
	return '_'
}

// modelNames names each tool "connector__tool", within what every vendor
// accepts. A name that is too long or would be shared ends in a digest of the
// real one, so names depend on neither order nor restarts.
func modelNames(tools []*tool) []string {
	const longest, digits = 64, 10
	names := make([]string, len(tools))
	uses := make(map[string]int, len(tools))
	for i, t := range tools {
		name := strings.Map(legalInName, t.connector.Name+"__"+t.Name)
		if first := name[0]; first <= '9' || first == '_' {
			name = "t" + name
		}
		names[i] = name
		uses[name]++
	}
	for i, name := range names {
		if len(name) <= longest && uses[name] == 1 {
			continue
		}
		if room := longest - digits - 1; len(name) > room {
			const head = 12 // the tool's own name, at the end, tells the model more than the connector's
			name = name[:head] + name[len(name)-(room-head):]
		}
		names[i] = name + "_" + digest(tools[i].connector.Name, tools[i].Name)[:digits]
	}
	return names
}
