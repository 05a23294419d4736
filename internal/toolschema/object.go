package toolschema

import (
	"encoding/json"
	"slices"
	"strings"
)

// notAtRoot are the keywords that vendors refuse at the top of a tool's schema.
var notAtRoot = []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"}

// movedRoot is the definition that keeps those keywords, if references lead into them.
const movedRoot = "sayso_root"

// Object fits a schema to vendors that take full JSON Schema, provided that its
// root is a plain object with properties and that every array has items. One
// that already fits comes back byte for byte. The error completes the sentence
// "The tool is left out because".
func Object(schema json.RawMessage) (json.RawMessage, error) { return objects(schema) }

var objects = Memoize(rawSize, fitObject)

func fitObject(schema json.RawMessage) (json.RawMessage, error) {
	root, err := parse(schema)
	if err != nil {
		return nil, err
	}
	before := string(encode(root))
	h := hoister{root: root, seen: map[string]bool{"#": true}, variants: map[string][]any{}}
	if err := h.collect(root, true); err != nil {
		return nil, err
	}

	properties, moved := node{}, node{}
	for name, variants := range h.variants {
		if properties[name] = variants[0]; len(variants) > 1 {
			properties[name] = node{"anyOf": variants}
		}
	}
	for _, keyword := range notAtRoot {
		if value, ok := root[keyword]; ok {
			moved[keyword] = value
			delete(root, keyword)
		}
	}
	root["type"], root["properties"] = "object", properties
	if len(h.required) > 0 {
		root["required"] = distinct(h.required)
	}
	mend(root, moved)

	fitted := encode(root)
	if len(fitted) > 2*largestDocument {
		return nil, errTooLarge
	}
	if string(fitted) == before {
		return schema, nil
	}
	return fitted, nil
}

// hoister gathers the properties that a root spreads over references and combinators.
type hoister struct {
	root     node
	seen     map[string]bool // references already followed
	variants map[string][]any
	required []string
}

// collect takes in n, which the arguments must fit if binding is set.
func (h *hoister) collect(n node, binding bool) error {
	if binding && declaredKinds(n)&kindObject == 0 {
		return errNotObject
	}
	for name, property := range object(n["properties"]) {
		h.variants[name] = append(h.variants[name], property)
	}
	for _, name := range list(n["required"]) {
		if binding {
			h.required = append(h.required, text(name))
		}
	}
	parts := slices.Clone(list(n["allOf"]))
	if ref := text(n["$ref"]); ref != "" && !h.seen[ref] {
		const mostReferences = 64 // each may repeat work, since pointers can overlap
		if h.seen[ref] = true; len(h.seen) > mostReferences {
			return errTooLarge
		}
		target, err := resolve(h.root, ref)
		if err != nil {
			return err
		}
		parts = append(parts, target)
	}
	for i, part := range slices.Concat(parts, list(n["anyOf"]), list(n["oneOf"])) {
		if err := h.collect(object(part), binding && i < len(parts)); err != nil {
			return err
		}
	}
	return nil
}

// mend gives arrays their items, and redirects references into what left the root.
func mend(root, moved node) {
	redirected := false
	visit := func(n node) {
		if n["type"] != nil && declaredKinds(n) != kindAny && declaredKinds(n)&kindArray != 0 && n["items"] == nil {
			n["items"] = node{}
		}
		path, _ := strings.CutPrefix(text(n["$ref"]), "#/")
		if first, _, _ := strings.Cut(path, "/"); moved[first] != nil {
			n["$ref"], redirected = "#/$defs/"+movedRoot+"/"+path, true
		}
	}
	walk(root, visit)
	if redirected {
		walk(moved, visit)
		if object(root["$defs"]) == nil {
			root["$defs"] = node{}
		}
		object(root["$defs"])[movedRoot] = moved
	}
}

// walk visits every schema in value, and no default or example that looks like one.
func walk(value any, visit func(node)) {
	for _, member := range list(value) {
		walk(member, visit)
	}
	n := object(value)
	if n == nil {
		return
	}
	visit(n)
	for keyword, child := range n {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			for _, named := range object(child) {
				walk(named, visit)
			}
		case "items", "prefixItems", "contains", "additionalProperties", "allOf", "anyOf", "oneOf", "not", "if", "then", "else":
			walk(child, visit)
		}
	}
}
