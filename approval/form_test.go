package approval

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/fault"
)

func TestAnAnswerMustFitItsField(t *testing.T) {
	const colours = `{"type":"array","maxItems":2,"minItems":1,"items":{"anyOf":[{"const":"r","title":"Red"},{"const":"g"},{"const":"b"}]}}`
	for _, c := range []struct{ field, value, want string }{
		{`{"type":"string"}`, `" as typed "`, `{"x":" as typed "}`},
		{`{"type":"string"}`, `7`, "enter text"},
		{`{"type":"string"}`, `null`, "this is required"},
		{`{"type":"string"}`, `"` + strings.Repeat("a", longestValue) + `"`, "the limit is 16384 bytes"},
		{`{"type":"string","minLength":3}`, `"éé"`, "enter at least 3 characters"},
		{`{"type":"string","maxLength":2}`, `"abc"`, "enter at most 2 characters"},
		{`{"type":"string","format":"email"}`, `"\ufeffa@b.example\r\n"`, `{"x":"a@b.example"}`},
		{`{"type":"string","format":"email"}`, `"a"`, "enter an email address"},
		{`{"type":"string","format":"date"}`, `"2030-02-30"`, "enter a date such as 2030-12-31"},
		{`{"type":"string","pattern":"^a"}`, `"b"`, "this is not in the form that is asked for"},
		{`{"type":"string","pattern":"(?=a)","maxLength":1}`, `"bb"`, "enter at most 1 characters"},
		{`{"type":"string","$ref":"#/$defs/missing","maxLength":1}`, `"bb"`, "enter at most 1 characters"},
		{`{"type":"string","enum":["a"],"enumNames":["A"]}`, `"A"`, "choose from the list"},
		{`{"type":"string","oneOf":[{"const":"a","title":"A"}]}`, `"b"`, "choose from the list"},
		{`{"type":"integer"}`, `9007199254740993`, `{"x":9007199254740993}`},
		{`{"type":"integer"}`, `1.5`, "enter a whole number"},
		{`{"type":"number"}`, `1e999999`, "enter a number"},
		{`{"type":"number","minimum":0.5}`, `0`, "the least is 0.5"},
		{`{"type":"number","maximum":8}`, `9`, "the most is 8"},
		{`{"type":"boolean"}`, `"true"`, "choose yes or no"},
		{`{"type":"boolean","default":false}`, `null`, `{"x":false}`},
		{`{"type":"string","format":"email","default":""}`, `null`, "this is required"},
		{colours, `["r","b"]`, `{"x":["r","b"]}`},
		{colours, `["Red"]`, "choose from the list"},
		{colours, `[]`, "choose at least 1"},
		{colours, `["r","g","b"]`, "choose at most 2"},
	} {
		form, err := ParseForm([]byte(`{"type":"object","required":["x"],"properties":{"x":` + c.field + `,"optional":{"type":"string"}}}`))
		if err != nil {
			t.Fatal(err)
		}
		filled, err := form.Fill(map[string]json.RawMessage{"x": json.RawMessage(c.value)})
		got := string(filled)
		if refusal, ok := errors.AsType[*fault.Error](err); ok && refusal.Field == "values.x" {
			got = refusal.Message
		}
		if got != c.want {
			t.Errorf("%.40s in %s gives %q (%v), want %q", c.value, c.field, got, err, c.want)
		}
	}
}

func TestAFormIsFlat(t *testing.T) {
	for schema, want := range map[string]string{
		``:                                       "cannot be read",
		`{"type":"string"}`:                      "not an object",
		`{"properties":{"x":{"type":"object"}}}`: `"x" is not a string`,
		`{"properties":{"x":{"type":"array","items":{"type":"string"}}}}`: `"x" is not a string`,
		`{"required":["x"]}`: "not one of its fields",
	} {
		if _, err := ParseForm([]byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %s", schema, err, want)
		}
	}
}

// The schema comes from a connector and the value from a browser.
func FuzzForm(f *testing.F) {
	f.Add(`{"type":"string","format":"email","pattern":"^a","maxLength":20,"default":"a@b.example"}`, `" a@c.example"`)
	f.Add(`{"type":"number","minimum":0.5,"maximum":8,"oneOf":[{"const":1},{"const":1}]}`, `1`)
	f.Add(`{"type":"array","minItems":1,"items":{"enum":["a",1],"anyOf":[{"const":"a"}]}}`, `["a"]`)
	f.Fuzz(func(t *testing.T, field, value string) {
		form, err := ParseForm([]byte(`{"required":["x"],"properties":{"x":` + field + `}}`))
		if err != nil {
			return
		}
		filled, err := form.Fill(map[string]json.RawMessage{"x": []byte(value)})
		if err != nil {
			if refusal, ok := errors.AsType[*fault.Error](err); !ok || refusal.Message == "" {
				t.Errorf("the refusal %q gives the learner no reason", err)
			}
			return
		}
		var values map[string]json.RawMessage
		if err := json.Unmarshal(filled, &values); err != nil || isNull(values["x"]) {
			t.Errorf("%s lacks the required field: %v", filled, err)
		}
	})
}
