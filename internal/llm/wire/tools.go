package wire

import (
	"encoding/json"
	"hash/maphash"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/toolschema"
)

// Tool is a tool that is ready to translate.
type Tool struct {
	Name        string
	Description string
	// Schema describes an object. Its values are the server's own JSON.
	Schema map[string]any

	size int
	key  uint64
}

// toolbox chooses the tools that a model is offered.
type toolbox struct {
	Config
	seed maphash.Seed

	mu       sync.Mutex
	refused  map[uint64]bool // definitions that the vendor has turned down
	lastWarn time.Time
}

// offer returns the tools that the vendor takes and that fit in room bytes.
func (b *toolbox) offer(tools []llm.Tool, room int) []Tool {
	var (
		offered []Tool
		omitted []string
	)
	for _, source := range tools {
		if len(offered) < b.MaxTools && len(source.Schema) < room {
			if tool, err := b.prepare(source); err == nil && tool.size <= room && !b.wasRefused(tool) {
				offered, room = append(offered, tool), room-tool.size
				continue
			}
		}
		omitted = append(omitted, source.Name)
	}
	if len(omitted) > 0 && b.mayWarn() {
		b.Log.Warn("tools left out: their schemas were refused, or they exceed the model's tool limit or half its context",
			"count", len(omitted), "first", omitted[:min(len(omitted), 10)], "tool_limit", b.MaxTools)
	}
	return offered
}

func (b *toolbox) prepare(source llm.Tool) (Tool, error) {
	schema, err := keywordsOf(source.Schema)
	return Tool{
		Name: source.Name, Description: source.Description, Schema: maps.Clone(schema.values),
		size: partOverhead + len(source.Name) + len(source.Description) + schema.size,
		key:  maphash.String(b.seed, source.Name+source.Description) ^ maphash.Bytes(b.seed, source.Schema),
	}, err
}

// keywords is the root of a fitted schema.
type keywords struct {
	values map[string]any
	size   int
}

var keywordsOf = toolschema.Memoize(func(k keywords) int { return k.size }, func(schema json.RawMessage) (keywords, error) {
	fitted, err := toolschema.Object(schema)
	var root map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(fitted, &root)
	}
	delete(root, "$schema") // vendors differ on which drafts may be named
	k := keywords{map[string]any{}, len(fitted)}
	for keyword, value := range root {
		k.values[keyword] = value
	}
	return k, err
})

var (
	// Anthropic writes tools.3, OpenAI tools[3], and Gemini tools[0].function_declarations[3].
	toolByIndex = regexp.MustCompile(`\btools(?:\[0\]\.function_declarations)?[.\[](\d+)`)
	toolByName  = regexp.MustCompile(`schema for (?:function|tool) '(\w+)'`)
)

// refuse stops offering the tools that a vendor's complaint points at, and
// reports whether there were any.
func (b *toolbox) refuse(offered []Tool, complaint string) bool {
	var blamed []Tool
	for _, match := range toolByIndex.FindAllStringSubmatch(complaint, -1) {
		if i, err := strconv.Atoi(match[1]); err == nil && i < len(offered) {
			blamed = append(blamed, offered[i])
		}
	}
	if match := toolByName.FindStringSubmatch(complaint); blamed == nil && match != nil {
		if i := slices.IndexFunc(offered, func(t Tool) bool { return t.Name == match[1] }); i >= 0 {
			blamed = append(blamed, offered[i])
		}
	}
	const mostRemembered = 4096
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.refused) >= mostRemembered {
		clear(b.refused)
	}
	for _, tool := range blamed {
		b.refused[tool.key] = true
	}
	return blamed != nil
}

func (b *toolbox) wasRefused(tool Tool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.refused[tool.key]
}

// mayWarn keeps a lasting condition from filling the log.
func (b *toolbox) mayWarn() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.lastWarn) < 10*time.Minute {
		return false
	}
	b.lastWarn = time.Now()
	return true
}
