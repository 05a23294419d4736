package tools

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// cleanArguments returns the bytes to show, store and send: the model's own,
// less white space. It refuses JSON that two readers could understand differently.
func cleanArguments(raw []byte, maxBytes, maxDepth int) (json.RawMessage, error) {
	if len(raw) > maxBytes {
		return nil, fmt.Errorf("the arguments are over the limit of %d bytes", maxBytes)
	}
	if raw = bytes.TrimSpace(raw); len(raw) == 0 || string(raw) == "null" {
		return json.RawMessage(`{}`), nil
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, raw); err != nil {
		return nil, fmt.Errorf("the arguments are not valid JSON: %w", err)
	}
	if raw[0] != '{' || !utf8.Valid(raw) {
		return nil, errors.New("the arguments must be a JSON object in UTF-8")
	}
	tokens := json.NewDecoder(bytes.NewReader(raw))
	tokens.UseNumber()
	if err := checkValue(tokens, 0, maxDepth); err != nil {
		return nil, err
	}
	return compact.Bytes(), nil
}

func checkValue(tokens *json.Decoder, depth, maxDepth int) error {
	token, err := tokens.Token()
	if err != nil {
		return err
	}
	switch token := token.(type) {
	case json.Number:
		// The validator works in exact arithmetic, where 1e999999 is a megabyte.
		const longestNumber, longestExponent = 400, 4
		if _, exponent, _ := strings.Cut(strings.ToLower(string(token)), "e"); len(token) > longestNumber || len(exponent) > longestExponent {
			return errors.New("a number in the arguments is too large")
		}
	case json.Delim:
		if depth == maxDepth {
			return fmt.Errorf("the arguments are nested past the limit of %d levels", maxDepth)
		}
		keys := map[json.Token]bool{}
		for tokens.More() {
			if token == '{' {
				key, err := tokens.Token()
				if err != nil {
					return err
				}
				if keys[key] {
					return fmt.Errorf("the arguments repeat the key %q", key)
				}
				keys[key] = true
			}
			if err := checkValue(tokens, depth+1, maxDepth); err != nil {
				return err
			}
		}
		_, err = tokens.Token()
	}
	return err
}

// validate checks arguments against the tool's schema. A schema that we cannot
// compile, say for a pattern with look-ahead, is left to the tool's own server.
func (t *tool) validate(arguments json.RawMessage) error {
	schema, _ := t.schema()
	if schema == nil {
		return nil
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(arguments))
	if err != nil {
		return err
	}
	if err := schema.Validate(value); err != nil {
		_, faults, _ := strings.Cut(err.Error(), "\n") // the first line only names the schema
		return fmt.Errorf("the arguments do not fit the tool's schema:\n%s", faults)
	}
	return nil
}
