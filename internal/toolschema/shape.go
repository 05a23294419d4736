package toolschema

import (
	"encoding/json"
	"maps"
)

// kinds is a set of JSON types.
type kinds uint8

const (
	kindNull kinds = 1 << iota
	kindBoolean
	kindInteger
	kindFraction
	kindString
	kindArray
	kindObject

	kindNumber = kindInteger | kindFraction
	kindAny    = kindObject<<1 - 1
)

var kindNames = map[string]kinds{
	"null": kindNull, "boolean": kindBoolean, "integer": kindInteger, "number": kindNumber,
	"string": kindString, "array": kindArray, "object": kindObject,
}

// declaredKinds is what a schema's own keywords say of its type.
func declaredKinds(n node) kinds {
	declared := kindNames[text(n["type"])]
	for _, name := range list(n["type"]) {
		declared |= kindNames[text(name)]
	}
	switch {
	case declared != 0:
		return declared
	case n["properties"] != nil:
		return kindObject
	case n["items"] != nil:
		return kindArray
	}
	return kindAny
}

func kindOf(value any) kinds {
	switch value.(type) {
	case bool:
		return kindBoolean
	case json.Number:
		return kindNumber
	case string:
		return kindString
	case []any:
		return kindArray
	case node:
		return kindObject
	}
	return kindNull
}

// shape is a schema with its references and combinators worked out. Each field
// after notes applies only to values of its own kind. Shapes share no parts, so
// merging uses up both operands.
type shape struct {
	kinds       kinds
	description string
	notes       []string // constraints, in words
	enum        []string // of strings; nil allows any
	items       *shape   // nil allows any
	properties  map[string]*shape
	required    map[string]bool
	keyed       bool // the caller chooses the property names
}

func newShape(k kinds) *shape {
	return &shape{kinds: k, properties: map[string]*shape{}, required: map[string]bool{}}
}

// both describes the values that fit a and b.
func both(a, b *shape) *shape {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	a.kinds &= b.kinds
	if a.enum == nil {
		a.enum = b.enum
	}
	a.items = both(a.items, b.items)
	maps.Copy(a.required, b.required)
	return a.absorb(b, both)
}

// either describes the values that fit a or b, and perhaps more: two objects
// become one that has the properties of both.
func either(a, b *shape) *shape {
	if a == nil {
		return b
	}
	if b == nil {
		return a
	}
	shared, added := a.kinds&b.kinds, b.kinds&^a.kinds
	a.kinds |= b.kinds
	switch {
	case added&kindString != 0, shared&kindString != 0 && b.enum == nil:
		a.enum = b.enum
	case shared&kindString != 0 && a.enum != nil:
		a.enum = append(a.enum, b.enum...)
	}
	a.items = either(a.items, b.items)
	if added&kindObject != 0 {
		a.required = b.required
	} else if shared&kindObject != 0 {
		maps.DeleteFunc(a.required, func(name string, _ bool) bool { return !b.required[name] })
	}
	return a.absorb(b, either)
}

func (s *shape) absorb(other *shape, merge func(a, b *shape) *shape) *shape {
	if s.description == "" {
		s.description = other.description
	}
	s.notes = append(s.notes, other.notes...)
	s.keyed = s.keyed || other.keyed
	for name, property := range other.properties {
		s.properties[name] = merge(s.properties[name], property)
	}
	return s
}
