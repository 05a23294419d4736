package mcpapi

import (
	"bytes"
	"encoding/json"
)

// spelledOut is the long form of each boolean schema.
var spelledOut = map[string]json.RawMessage{"true": []byte(`{}`), "false": []byte(`{"not":{}}`)}

// forClients returns schema itself, unless the official client would refuse a whole
// list of tools for it: that wants the type "object", and an object for each property.
// What it then returns allows the same arguments.
func forClients(schema json.RawMessage) json.RawMessage {
	const object = `"object"`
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
