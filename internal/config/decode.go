package config

import (
	"fmt"
	"net/netip"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/sayso-voice/sayso/internal/pasted"
)

// decoder fills settings from YAML nodes. The YAML library's own decoder would
// print the value that it rejects, which may be a secret, and forget the line
// of each setting, which Validate's errors need.
type decoder struct {
	problems
	getenv func(string) string
	file   string
	// sources says where each path was set: a line of the file, or a variable.
	sources map[string]string
}

func (d *decoder) decode(node *yaml.Node, target reflect.Value, path, style string) {
	if node.Alias != nil {
		node = node.Alias
	}
	switch {
	case blank(node): // keeps the default
	case target.Kind() == reflect.Slice:
		d.list(node, target, path, style)
	case isScalar(target.Type()):
		d.scalar(node, target, path, style)
	case node.Kind != yaml.MappingNode:
		want := "name: value"
		if target.Kind() == reflect.Struct {
			want = keys(target.Type())[0] + ": …"
		}
		d.add(path, "expected settings here, such as {%s}", want)
	case target.Kind() == reflect.Struct:
		d.fields(node, target, path)
	default:
		d.entries(node, target, path, style)
	}
}

func (d *decoder) fields(node *yaml.Node, target reflect.Value, path string) {
	known := keys(target.Type())
	for _, entry := range pairs(node) {
		name := strings.TrimSpace(entry.key.Value)
		switch i := slices.Index(known, name); {
		case i >= 0:
			child := join(path, name)
			d.sources[child] = d.line(entry.key)
			d.decode(entry.value, target.Field(i), child, target.Type().Field(i).Tag.Get("text"))
		default:
			d.reject(entry.key, path, fmt.Sprintf("unknown key %s; %s", quote(name), choices(name, known)))
		}
	}
}

func (d *decoder) entries(node *yaml.Node, target reflect.Value, path, style string) {
	target.Set(reflect.MakeMap(target.Type()))
	seen := map[string]bool{}
	for _, entry := range pairs(node) {
		name := strings.TrimSpace(entry.key.Value)
		if style == "lower" {
			name = strings.ToLower(name)
		}
		switch folded := strings.ToLower(name); {
		case !namePattern.MatchString(name):
			d.reject(entry.key, path, fmt.Sprintf(`a name here is one word, written "name: value"; not %s`, quote(firstWord(name))))
		case seen[folded]:
			d.reject(entry.key, path, quote(name)+" is given twice")
		default:
			seen[folded] = true
			child, value := join(path, name), reflect.New(target.Type().Elem()).Elem()
			d.sources[child] = d.line(entry.key)
			d.decode(entry.value, value, child, style)
			target.SetMapIndex(reflect.ValueOf(name), value)
		}
	}
}

// list also takes one item alone, and plain values with commas between them.
func (d *decoder) list(node *yaml.Node, target reflect.Value, path, style string) {
	items := []*yaml.Node{node}
	if node.Kind == yaml.SequenceNode {
		items = node.Content
	} else if node.Kind == yaml.ScalarNode && isScalar(target.Type().Elem()) {
		items = nil
		for text := range strings.SplitSeq(node.Value, ",") {
			items = append(items, textNode(text))
		}
	}
	target.SetZero()
	for _, item := range items {
		if blank(item) {
			continue
		}
		value := reflect.New(target.Type().Elem())
		if defaults, ok := reflect.TypeAssert[interface{ setDefaults() }](value); ok {
			defaults.setDefaults()
		}
		child := index(path, target.Len())
		if item.Line > 0 {
			d.sources[child] = d.line(item)
		}
		d.decode(item, value.Elem(), child, style)
		target.Set(reflect.Append(target, value.Elem()))
	}
}

func (d *decoder) scalar(node *yaml.Node, target reflect.Value, path, style string) {
	if node.Kind != yaml.ScalarNode {
		d.add(path, "expected one value; put text in quotes if it holds a colon or a bracket")
		return
	}
	text := pasted.Trim(node.Value)
	switch style {
	case "lower":
		text = strings.ToLower(text)
	case "origin":
		text = strings.TrimSuffix(strings.ToLower(text), "/")
	case "env":
		if strings.IndexAny(text, "“”„‘’") == 0 { // YAML would take them for a part of the key or address
			d.add(path, `this value is in curly quotes; type plain ones (")`)
		}
		text = d.expand(text, path)
	}
	if target.Kind() == reflect.String {
		target.SetString(text)
	} else if err := parse(text, target.Addr().Interface()); err != nil {
		d.add(path, "%v", err)
	}
}

var (
	namePattern      = regexp.MustCompile(`^[\w.-]+$`)
	referencePattern = regexp.MustCompile(`\$\{[^}]*\}?`)
	variablePattern  = regexp.MustCompile(`^\$\{env:\s*(\w+)\s*\}$`)
)

func (d *decoder) expand(text, path string) string {
	return referencePattern.ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "${credential:") && strings.Contains(path, ".headers.") {
			return reference // resolved at each call
		}
		match := variablePattern.FindStringSubmatch(reference)
		if match == nil {
			d.add(path, "a variable is written ${env:NAME}")
			return ""
		}
		value := d.getenv(match[1])
		if value == "" {
			d.add(path, "the environment variable %s is not set", match[1])
		}
		return value
	})
}

func (d *decoder) line(node *yaml.Node) string { return fmt.Sprintf("%s line %d", d.file, node.Line) }

func (d *decoder) reject(key *yaml.Node, path, message string) {
	d.problems = append(d.problems, problem{source: d.line(key), path: path, message: message})
}

type pair struct{ key, value *yaml.Node }

// pairs lists a mapping, with what it merges in through "<<" and does not override.
func pairs(node *yaml.Node) []pair {
	if node.Alias != nil {
		node = node.Alias
	}
	var own, merged []pair
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			merged = append(merged, pairs(item)...)
		}
	}
	taken := map[string]bool{}
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if key, value := node.Content[i], node.Content[i+1]; key.Tag == "!!merge" {
			merged = append(merged, pairs(value)...)
		} else {
			own, taken[key.Value] = append(own, pair{key, value}), true
		}
	}
	for _, entry := range merged {
		if !taken[entry.key.Value] {
			own, taken[entry.key.Value] = append(own, entry), true
		}
	}
	return own
}

func keys(settings reflect.Type) (names []string) {
	for field := range settings.Fields() {
		names = append(names, field.Tag.Get("yaml"))
	}
	return names
}

func isScalar(t reflect.Type) bool {
	return t == reflect.TypeFor[netip.Addr]() || t == reflect.TypeFor[netip.Prefix]() ||
		t.Kind() != reflect.Struct && t.Kind() != reflect.Map
}

func blank(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && (node.Tag == "!!null" || strings.TrimSpace(node.Value) == "")
}

func textNode(text string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: text} }

func firstWord(text string) string {
	if word, _, more := strings.Cut(text, " "); more {
		return word + " …"
	}
	return text
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

func index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }
