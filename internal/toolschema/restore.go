package toolschema

import (
	"bytes"
	"encoding/json"
	"slices"
)

// Restore turns arguments written for the plain schema into arguments for the
// original one. Order and digits are kept, and whatever needs no change, or does
// not fit the schema, comes back byte for byte.
func (s *Schema) Restore(arguments json.RawMessage) json.RawMessage {
	if s == nil || !json.Valid(arguments) {
		return arguments
	}
	for _, choice := range s.AnyOf {
		if restored := choice.Restore(arguments); !bytes.Equal(restored, arguments) {
			return restored
		}
	}
	switch first := opening(arguments); {
	case first == '{' && s.Properties != nil:
		return s.restoreObject(arguments)
	case first == '[' && s.Items != nil:
		return s.restoreArray(arguments)
	case first == '"' && s.embeds != 0:
		return s.unembed(arguments)
	}
	return arguments
}

// The methods below are given valid JSON of their own kind, which decodes without error.

func (s *Schema) restoreObject(value json.RawMessage) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(value))
	_, _ = decoder.Token()
	var members [][]byte
	names, changed := map[string]bool{}, false
	for decoder.More() {
		key, _ := decoder.Token()
		var member json.RawMessage
		_ = decoder.Decode(&member)
		property, name := s.Properties[text(key)], string(encode(key))
		if property != nil && property.realName != "" {
			name, changed = property.realName, true
		}
		if names[name] {
			return value // two values for one name: validation must see what the model wrote
		}
		names[name] = true
		restored := property.Restore(member)
		changed = changed || !bytes.Equal(restored, member)
		members = append(members, slices.Concat([]byte(name+":"), restored))
	}
	if !changed {
		return value
	}
	return enclose('{', members, '}')
}

func (s *Schema) restoreArray(value json.RawMessage) json.RawMessage {
	var items []json.RawMessage
	_ = json.Unmarshal(value, &items)
	restored, changed := make([][]byte, len(items)), false
	for i, item := range items {
		restored[i] = s.Items.Restore(item)
		changed = changed || !bytes.Equal(restored[i], item)
	}
	if !changed {
		return value
	}
	return enclose('[', restored, ']')
}

func (s *Schema) unembed(value json.RawMessage) json.RawMessage {
	var written string
	_ = json.Unmarshal(value, &written)
	inner := []byte(written)
	if json.Valid(inner) && (opening(inner) == '{' && s.embeds&kindObject != 0 || opening(inner) == '[' && s.embeds&kindArray != 0) {
		return inner
	}
	return value
}

func opening(valid []byte) byte { return bytes.TrimSpace(valid)[0] }

func enclose(left byte, members [][]byte, right byte) json.RawMessage {
	return slices.Concat([]byte{left}, bytes.Join(members, []byte{','}), []byte{right})
}
