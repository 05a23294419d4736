package toolschema

import (
	"bytes"
	"encoding/json"
)

// spelledOut is the long form of each boolean schema.
var spelledOut = map[string]json.RawMessage{"true": []byte(`{}`), "false": []byte(`{"not":{}}`)}

// ForMCP returns a schema for MCP clients that allows the same arguments. It is
// schema itself, unless that asks for headers or the official client would refuse a whole
// list of tools for it: that wants the type "object", and an object for each property.
func ForMCP(schema json.RawMessage) json.RawMessage {
	fitted, _ := forClients(schema) // it cannot fail
	return fitted
}

var forClients = Memoize(rawSize, func(schema json.RawMessage) (json.RawMessage, error) { return fitMCP(schema), nil })

func fitMCP(schema json.RawMessage) json.RawMessage {
	const object = `"object"`
	schema = withoutHeaders(schema)
	var keywords, properties map[string]json.RawMessage
	if json.Unmarshal(schema, &keywords) != nil || keywords == nil {
		return schema
	}
	changed := string(keywords["type"]) != object
	keywords["type"] = json.RawMessage(object)
	for _, name := range []string{"properties", "required"} {
		if string(keywords[name]) == "null" {
			delete(keywords, name)
			changed = true
		}
	}
	if all := keywords["properties"]; bytes.Contains(all, []byte("true")) || bytes.Contains(all, []byte("false")) {
		_ = json.Unmarshal(all, &properties)
	}
	respelled := false
	for name, property := range properties {
		if long, ok := spelledOut[string(property)]; ok {
			properties[name], respelled = long, true
		}
	}
	if respelled {
		keywords["properties"], _ = json.Marshal(properties) // its parts were JSON a moment ago
	}
	if changed || respelled {
		schema, _ = json.Marshal(keywords)
	}
	return schema
}

// withoutHeaders drops the marks that have arguments copied into HTTP headers. They are for the
// gateways of the tool's own server, and a client must leave out a tool that has an invalid one.
func withoutHeaders(schema json.RawMessage) json.RawMessage {
	const mark = "x-mcp-header"
	if !bytes.Contains(schema, []byte(mark)) {
		return schema
	}
	root, err := parse(schema)
	if err != nil {
		return schema
	}
	walk(root, func(n node) { delete(n, mark) })
	return encode(root)
}
