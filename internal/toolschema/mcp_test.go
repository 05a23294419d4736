package toolschema_test

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/sayso-voice/sayso/internal/toolschema"
)

var forMCP = map[string]string{
	`{"type":"object", "properties":{"z":{"default":true},"a":{}}}`:                                                            `{"type":"object", "properties":{"z":{"default":true},"a":{}}}`,
	`{"properties":{"a":true,"b":false},"required":null}`:                                                                      `{"properties":{"a":{},"b":{"not":{}}},"type":"object"}`,
	`{"type":"object","properties":{"x-mcp-header":{"items":{"x-mcp-header":"A"},"const":{"x-mcp-header":9007199254740993}}}}`: `{"properties":{"x-mcp-header":{"const":{"x-mcp-header":9007199254740993},"items":{}}},"type":"object"}`,
}

func TestForMCP(t *testing.T) {
	for schema, want := range forMCP {
		if got := toolschema.ForMCP([]byte(schema)); string(got) != want {
			t.Errorf("%s gives %s, want %s", schema, got, want)
		}
	}
}

func FuzzForMCP(f *testing.F) {
	for schema := range forMCP {
		f.Add([]byte(schema))
	}
	f.Fuzz(func(t *testing.T, schema []byte) {
		if !json.Valid(schema) || schema[0] != '{' { // a connector lists no other
			return
		}
		got := toolschema.ForMCP(schema)
		var root, properties map[string]json.RawMessage
		if json.Unmarshal(got, &root) != nil || string(root["type"]) != `"object"` {
			t.Fatalf("%s gives %s", schema, got)
		}
		_ = json.Unmarshal(root["properties"], &properties)
		for name, property := range properties {
			if bytes.Equal(property, []byte("true")) || bytes.Equal(property, []byte("false")) {
				t.Errorf("%s leaves %q a boolean", schema, name)
			}
		}
	})
}
