package approval

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"

	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/pasted"
)

// longestValue bounds one field of an answer, as JSON.
const longestValue = 16 << 10

// Form is the flat part of JSON Schema that MCP allows a question.
type Form struct {
	Type       string           `json:"type"`
	Properties map[string]field `json:"properties"`
	Required   []string         `json:"required"`
}

// field has only the keywords that a form can show. The validator never sees
// the others, so a server cannot set it to work on references or deep nesting.
type field struct {
	choices
	Type      string          `json:"type"`
	Format    string          `json:"format,omitempty"`
	Pattern   string          `json:"pattern,omitempty"`
	MinLength *uint32         `json:"minLength,omitempty"`
	MaxLength *uint32         `json:"maxLength,omitempty"`
	Minimum   *float64        `json:"minimum,omitempty"`
	Maximum   *float64        `json:"maximum,omitempty"`
	MinItems  *uint32         `json:"minItems,omitempty"`
	MaxItems  *uint32         `json:"maxItems,omitempty"`
	Items     *choices        `json:"items,omitempty"`
	Default   json.RawMessage `json:"default,omitempty"`
}

type choices struct {
	Enum  []any    `json:"enum,omitempty"`
	OneOf []choice `json:"oneOf,omitempty"`
	AnyOf []choice `json:"anyOf,omitempty"`
}

type choice struct {
	Const any `json:"const"`
}

func (c *choices) offered() bool { return c != nil && len(c.Enum)+len(c.OneOf)+len(c.AnyOf) > 0 }

// ParseForm refuses a schema that no form can show.
func ParseForm(schema json.RawMessage) (form Form, err error) {
	if err := json.Unmarshal(schema, &form); err != nil {
		return form, fmt.Errorf("the form's schema cannot be read: %w", err)
	}
	if form.Type != "object" && form.Type != "" {
		return form, errors.New("the form's schema is not an object")
	}
	for name, f := range form.Properties {
		if !slices.Contains([]string{"string", "number", "integer", "boolean"}, f.Type) && (f.Type != "array" || !f.Items.offered()) {
			return form, fmt.Errorf("the form's field %q is not a string, number, boolean or list of choices", name)
		}
	}
	for _, name := range form.Required {
		if _, known := form.Properties[name]; !known {
			return form, fmt.Errorf("the form requires %q, which is not one of its fields", name)
		}
	}
	return form, nil
}

// Fill returns values and the defaults of the other fields as one object, or else a fault for each field that is wrong.
func (form Form) Fill(values map[string]json.RawMessage) (json.RawMessage, error) {
	for name := range values {
		if _, known := form.Properties[name]; !known {
			return nil, fault.Field("values", "the form has no field named %.100q", name)
		}
	}
	filled := map[string]json.RawMessage{}
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(form.Properties)) {
		f, given := form.Properties[name], values[name]
		var problem string
		if !isNull(given) {
			filled[name], problem = f.read(given)
		} else if fallback, unfit := f.read(f.Default); unfit == "" {
			filled[name] = fallback
		} else if slices.Contains(form.Required, name) {
			problem = "this is required"
		}
		if problem != "" {
			faults = append(faults, fault.Field("values."+name, "%s", problem))
		}
	}
	if faults != nil {
		return nil, errors.Join(faults...)
	}
	return json.Marshal(filled)
}

func isNull(raw json.RawMessage) bool {
	return len(raw) == 0 || bytes.Equal(raw, []byte("null"))
}

// read returns the value to send, or what is wrong with it.
func (f field) read(raw json.RawMessage) (_ json.RawMessage, problem string) {
	var value any
	if len(raw) > longestValue {
		return nil, fmt.Sprintf("the limit is %d bytes", longestValue)
	} else if json.Unmarshal(raw, &value) != nil {
		return nil, expected[f.Type]
	}
	if text, isText := value.(string); isText {
		if f.Format != "" {
			value = pasted.Trim(text)
		}
		raw, _ = json.Marshal(value) // which also mends invalid UTF-8
	}
	invalid, _ := errors.AsType[*jsonschema.ValidationError](f.validate(value))
	if invalid != nil {
		return nil, f.word(invalid.Causes[0].ErrorKind)
	}
	return raw, ""
}

func (f field) validate(value any) error {
	if _, err := regexp.Compile(f.Pattern); err != nil {
		f.Pattern = "" // say, one with look-ahead: it is left to the tool's own server
	}
	var document any
	encoded, _ := json.Marshal(f) // it came from JSON
	_ = json.Unmarshal(encoded, &document)
	const location = "mem:///field"
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	if err := compiler.AddResource(location, document); err != nil {
		return err
	}
	schema, err := compiler.Compile(location)
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// expected is by type or format.
var expected = map[string]string{
	"string": "enter text", "number": "enter a number", "integer": "enter a whole number", "boolean": "choose yes or no",
	"array": "choose from the list", "email": "enter an email address", "uri": "enter an address such as https://example.com",
	"date": "enter a date such as 2030-12-31", "date-time": "enter a date and time such as 2030-12-31T09:00:00Z",
}

// word puts the validator's finding as a learner would want it beside the field.
func (f field) word(finding jsonschema.ErrorKind) string {
	switch k := finding.(type) {
	case *kind.Type:
		return expected[f.Type]
	case *kind.MinLength:
		return fmt.Sprintf("enter at least %d characters", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("enter at most %d characters", k.Want)
	case *kind.Minimum:
		return fmt.Sprintf("the least is %v", *f.Minimum)
	case *kind.Maximum:
		return fmt.Sprintf("the most is %v", *f.Maximum)
	case *kind.MinItems:
		return fmt.Sprintf("choose at least %d", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("choose at most %d", k.Want)
	case *kind.Format, *kind.Pattern:
		if _, format := k.(*kind.Format); format && expected[f.Format] != "" {
			return expected[f.Format]
		}
		return "this is not in the form that is asked for"
	}
	return expected["array"]
}
