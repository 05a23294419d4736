package toolschema_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/toolschema"
)

const anything = `{"description":"(write an object or array as JSON text)","nullable":true,"anyOf":[{"type":"STRING"},{"type":"NUMBER"},{"type":"BOOLEAN"}]}`

// Each is the schema of one argument.
var arguments = []struct{ name, in, want string }{
	{"plain", `{"type":"string","description":"Who.","title":"x"}`, `{"type":"STRING","description":"Who."}`},
	{"reference", `{"$ref":"#/$defs/day","description":"When."}`, `{"type":"STRING","description":"When.","enum":["mon","tue"]}`},
	{"escaped reference", `{"$ref":"#/$defs/a~1b%20c/anyOf/0"}`, `{"type":"BOOLEAN"}`},
	{"other document", `{"$ref":"other.json"}`, anything},
	{"nullable anyOf", `{"anyOf":[{"type":"null"},{"$ref":"#/$defs/day"}],"default":null}`, `{"type":"STRING","nullable":true,"enum":["mon","tue"]}`},
	{"type list", `{"type":["integer","string"]}`, `{"anyOf":[{"type":"STRING"},{"type":"INTEGER"}]}`},
	{"constants", `{"oneOf":[{"const":"a"},{"const":"b"},{"const":"a"}]}`, `{"type":"STRING","enum":["a","b"]}`},
	{"constant or any word", `{"oneOf":[{"const":"a"},{"type":"string"}]}`, `{"type":"STRING"}`},
	{"empty member", `{"enum":["","a"]}`, `{"type":"STRING","description":"(allowed: [\"\",\"a\"])"}`},
	{"digits", `{"type":"integer","enum":[9007199254740993],"maximum":18446744073709551615}`,
		`{"type":"INTEGER","description":"(maximum: 18446744073709551615; allowed: [9007199254740993])"}`},
	{"array without items", `{"type":"array"}`, `{"type":"ARRAY","items":` + anything + `}`},
	{"tuple", `{"type":"array","prefixItems":[{"type":"integer"},{"type":"number"}]}`, `{"type":"ARRAY","items":{"type":"NUMBER"}}`},
	{"map", `{"type":"object","additionalProperties":{"type":"string"}}`, `{"type":"STRING","description":"(write an object as JSON text)"}`},
	{"allOf", `{"allOf":[{"properties":{"a":{"type":"string"},"no":false}},{"properties":{"a":{"enum":["x"]}},"required":["a"]}]}`,
		`{"type":"OBJECT","properties":{"a":{"type":"STRING","enum":["x"]}},"required":["a"]}`},
	{"tagged union", `{"oneOf":[{"properties":{"k":{"const":"a"},"n":{"type":"number"}},"required":["k","n"]},{"properties":{"k":{"const":"b"}},"required":["k"]}]}`,
		`{"type":"OBJECT","properties":{"k":{"type":"STRING","enum":["a","b"]},"n":{"type":"NUMBER"}},"required":["k"]}`},
	{"self-referring", `{"$ref":"#/$defs/tree"}`,
		`{"type":"OBJECT","properties":{"kids":{"type":"ARRAY","items":{"type":"STRING","description":"(shaped like the value that contains it; write an object as JSON text)"}}}}`},
	{"illegal names", `{"properties":{"a-b":{"type":"boolean"},"a_b":{"type":"string"},"2é":{"type":"number"}},"required":["a-b"]}`,
		`{"type":"OBJECT","properties":{"_2_":{"type":"NUMBER"},"a_b":{"type":"STRING"},"a_b_1":{"type":"BOOLEAN"}},"required":["a_b_1"]}`},
}

func withArgument(schema string) []byte {
	return []byte(`{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","additionalProperties":false,
		"$defs":{"day":{"type":"string","enum":["mon","tue"]},"a/b c":{"anyOf":[{"type":"boolean"}]},
		"tree":{"type":"object","properties":{"kids":{"type":"array","items":{"$ref":"#/$defs/tree"}}}}},
		"properties":{"x":` + schema + `}}`)
}

func simplify(t *testing.T, schema []byte) *toolschema.Schema {
	t.Helper()
	plain, err := toolschema.Simplify(schema)
	if err != nil {
		t.Fatal(err)
	}
	return plain
}

func TestF22_Simplify(t *testing.T) {
	for _, c := range arguments {
		if got, _ := json.Marshal(simplify(t, withArgument(c.in)).Properties["x"]); string(got) != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

// doubling defines 60 types, each of which mentions the next one twice.
func doubling(format string) []byte {
	var defs strings.Builder
	for i := range 60 {
		fmt.Fprintf(&defs, `"d%d":`+format+`,`, i, fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1))
	}
	return []byte(`{"$ref":"#/$defs/d0","$defs":{` + defs.String() + `"d60":{}}}`)
}

func TestF22_AHugeExpansionIsCutShallow(t *testing.T) {
	plain := simplify(t, doubling(`{"properties":{"a":%[2]s,"b":%[2]s,"c":%[2]s}}`))
	if leaf := plain.Properties["a"].Properties["b"].Properties["c"].Properties["a"].Properties["b"]; leaf.Type != "STRING" {
		t.Errorf("the fifth level is %+v, want JSON text", leaf)
	}
}

func TestF22_Reasons(t *testing.T) {
	for schema, want := range map[string]string{
		`{`:                 "not valid JSON",
		`[]`:                "does not describe an object",
		`{"type":"string"}`: "does not describe an object",
		`{"properties":{"a":{"$ref":"#/$defs/gone"}}}`:       `refers to "#/$defs/gone"`,
		`{"additionalProperties":{"type":"string"}}`:         "no fixed names",
		string(doubling(`{"allOf":[%[2]s,%[2]s]}`)):          "too large",
		`{"default":"` + strings.Repeat("x", 1<<20) + `"}  `: "too large",
	} {
		if _, err := toolschema.Simplify([]byte(schema)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", schema, err, want)
		}
	}
}

func TestF26_Restore(t *testing.T) {
	plain := simplify(t, []byte(`{"properties":{"user-id":{"type":"integer"},"note":{"type":"string"},"extra":{},
		"rows":{"type":["array","boolean"],"items":{"type":"object"}}}}`))
	for in, want := range map[string]string{
		`{ "note": "{}", "n": 1.0e400 }`:                `{ "note": "{}", "n": 1.0e400 }`,
		`{"user_id": 9007199254740993,"note":"<é>"}`:    `{"user-id":9007199254740993,"note":"<é>"}`,
		`{"rows":["{\"n\":9007199254740993}","[1]"]}`:   `{"rows":[{"n":9007199254740993},"[1]"]}`,
		`{"extra":"[1]","rows":[{"already":"object"}]}`: `{"extra":[1],"rows":[{"already":"object"}]}`,
		`{"extra":"{\"a\":1},\"note\":\"smuggled\""}`:   `{"extra":"{\"a\":1},\"note\":\"smuggled\""}`,
		`{"user_id":1,"user-id":2}`:                     `{"user_id":1,"user-id":2}`,
		`{"user_id":`:                                   `{"user_id":`,
	} {
		if got := plain.Restore([]byte(in)); string(got) != want {
			t.Errorf("Restore(%s) = %s, want %s", in, got, want)
		}
	}
}

func TestF22_Object(t *testing.T) {
	const fits = `{ "type":"object", "properties":{"z":{"maximum":9007199254740993},"a":{"default":{"type":"array"}}}, "required":["z"] }`
	for in, want := range map[string]string{
		fits: fits,
		``:   `{"properties":{},"type":"object"}`,
		`{"properties":{"default":{"type":["array","null"],"maxItems":9007199254740993}}}`:               `{"properties":{"default":{"items":{},"maxItems":9007199254740993,"type":["array","null"]}},"type":"object"}`,
		`{"$ref":"#/$defs/a","$defs":{"a":{"properties":{"n":true},"required":["n"]}}}`:                  `{"$defs":{"a":{"properties":{"n":true},"required":["n"]}},"properties":{"n":true},"required":["n"],"type":"object"}`,
		`{"oneOf":[{"properties":{"k":{"const":1}},"required":["k"]},{"properties":{"k":{"const":2}}}]}`: `{"properties":{"k":{"anyOf":[{"const":1},{"const":2}]}},"type":"object"}`,
		`{"anyOf":[{"properties":{"a":true,"b":{"$ref":"#/anyOf/0/properties/a"}}}]}`: `{"$defs":{"sayso_root":{"anyOf":[{"properties":{"a":true,"b":{"$ref":"#/$defs/sayso_root/anyOf/0/properties/a"}}}]}},` +
			`"properties":{"a":true,"b":{"$ref":"#/$defs/sayso_root/anyOf/0/properties/a"}},"type":"object"}`,
	} {
		if got, err := toolschema.Object([]byte(in)); err != nil || string(got) != want {
			t.Errorf("Object(%s):\n got %s, %v\nwant %s", in, got, err, want)
		}
	}
	for _, in := range []string{`{"type":"array"}`, `{"$ref":"#/nowhere"}`, `false`} {
		if got, err := toolschema.Object([]byte(in)); err == nil {
			t.Errorf("Object(%s) = %s, want a reason", in, got)
		}
	}
}

var legal = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)

func checkSubset(t *testing.T, s *toolschema.Schema) {
	if (s.Type == "") == (len(s.AnyOf) == 0) || (s.Type == "ARRAY") != (s.Items != nil) ||
		(s.Type == "OBJECT") != (len(s.Properties) > 0) || len(s.Enum) > 0 && s.Type != "STRING" {
		t.Fatalf("outside the subset: %+v", s)
	}
	for name, property := range s.Properties {
		if !legal.MatchString(name) {
			t.Fatalf("illegal name %q", name)
		}
		checkSubset(t, property)
	}
	for _, name := range s.Required {
		if s.Properties[name] == nil {
			t.Fatalf("%q is required but not defined", name)
		}
	}
	for _, choice := range s.AnyOf {
		checkSubset(t, choice)
	}
	if s.Items != nil {
		checkSubset(t, s.Items)
	}
}

func FuzzTranslate(f *testing.F) {
	for _, c := range arguments {
		f.Add(withArgument(c.in), []byte(`{"x":{"a_b_1":true,"kids":["{}"]}}`))
	}
	f.Add([]byte(`{"allOf":[{"$ref":"#"}],"anyOf":[{"required":[""]}]}`), []byte(`{"_":"[]"}`))
	f.Fuzz(func(t *testing.T, schema, args []byte) {
		if plain, err := toolschema.Simplify(schema); err == nil {
			if len(plain.Properties) > 0 {
				checkSubset(t, plain)
			}
			if restored := plain.Restore(args); json.Valid(restored) != json.Valid(args) {
				t.Fatalf("Restore(%s) = %s", args, restored)
			}
		}
		if fitted, err := toolschema.Object(schema); err == nil {
			if again, err := toolschema.Object(fitted); err != nil || string(again) != string(fitted) {
				t.Fatalf("%s does not fit: it became %s, %v", fitted, again, err)
			}
		}
	})
}
