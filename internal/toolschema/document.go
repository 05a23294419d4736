// Package toolschema rewrites a tool's JSON Schema into the forms that model
// vendors accept. A rewritten schema only guides the model: arguments are still
// validated against the original, so saying less is always safe. What it returns
// is shared between callers, and must not be changed.
package toolschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

const largestDocument = 1 << 20

var (
	errTooLarge  = errors.New("its schema is too large")
	errNotObject = errors.New("its schema does not describe an object of named arguments")
)

// node is one schema of a document. Its numbers are json.Number.
type node = map[string]any

// parse reads a schema. A missing one takes any arguments.
func parse(schema json.RawMessage) (node, error) {
	if len(schema) > largestDocument {
		return nil, errTooLarge
	}
	switch string(bytes.TrimSpace(schema)) {
	case "", "null", "true":
		return node{}, nil
	}
	if !json.Valid(schema) {
		return nil, errors.New("its schema is not valid JSON")
	}
	decoder := json.NewDecoder(bytes.NewReader(schema))
	decoder.UseNumber()
	var root node
	if decoder.Decode(&root) != nil {
		return nil, errNotObject
	}
	return root, nil
}

// resolve follows a JSON Pointer. Any other kind of reference gives nil, which
// stands for a schema that allows anything.
func resolve(root node, ref string) (any, error) {
	if ref != "#" && !strings.HasPrefix(ref, "#/") {
		return nil, nil
	}
	if unescaped, err := url.PathUnescape(ref); err == nil {
		ref = unescaped
	}
	var at any = root
	for _, step := range strings.Split(ref, "/")[1:] {
		parent := at
		at = object(parent)[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(list(parent)) {
			at = list(parent)[i]
		}
		if at == nil {
			return nil, fmt.Errorf("its schema refers to %.100q, which it does not define", ref)
		}
	}
	return at, nil
}

// A keyword of the wrong type reads as absent.
func object(v any) node { return as[node](v) }
func list(v any) []any  { return as[[]any](v) }
func text(v any) string { return as[string](v) }

func as[T any](v any) T {
	t, _ := v.(T)
	return t
}

// encode writes a value that came from JSON, and so cannot fail.
func encode(v any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v)
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
