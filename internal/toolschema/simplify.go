package toolschema

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Schema is the plain subset, spelled as Google's APIs take it. Every object in
// it but the root has properties, and every array has items.
type Schema struct {
	Type        string             `json:"type,omitempty"` // upper case; empty beside AnyOf
	Description string             `json:"description,omitempty"`
	Nullable    bool               `json:"nullable,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	Items       *Schema            `json:"items,omitempty"`
	Properties  map[string]*Schema `json:"properties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	AnyOf       []*Schema          `json:"anyOf,omitempty"` // at most one of each type

	realName string // of a property that had to be renamed, as JSON
	embeds   kinds  // what a string may hold as JSON text
}

// Simplify translates a tool's schema into the plain subset, in bounded time
// and space. What the subset cannot describe (maps, self-referring types, the
// deepest levels of a very large schema) is asked for as JSON text, and illegal
// property names are replaced; Restore undoes both. The error completes the
// sentence "The tool is left out because".
func Simplify(schema json.RawMessage) (*Schema, error) { return simplified(schema) }

var simplified = Memoize(func(s *Schema) int { return 4 * len(encode(s)) }, simplify) // a tree takes several times its text

func simplify(schema json.RawMessage) (*Schema, error) {
	root, err := parse(schema)
	if err != nil {
		return nil, err
	}
	for _, depth := range []int{10, 5, 3, 1} {
		r := reader{root: root, following: []string{"#"}}
		s := r.read(root, depth)
		switch {
		case errors.Is(r.err, errTooLarge):
			continue
		case r.err != nil:
			return nil, r.err
		case s.kinds&kindObject == 0:
			return nil, errNotObject
		}
		plain := s.object()
		if len(plain.Properties) == 0 && s.keyed {
			return nil, errors.New("its arguments have no fixed names")
		}
		return plain, nil
	}
	return nil, errTooLarge
}

func (s *shape) plain() *Schema {
	if s == nil || s.kinds == 0 {
		s = newShape(kindAny)
	}
	choices, embeds := s.containers()
	notes := s.notes
	if s.kinds&kindString != 0 || embeds != 0 || s.kinds == kindNull {
		word := &Schema{Type: "STRING", embeds: embeds}
		switch {
		case embeds != 0:
			notes = append(notes, embedNotes[embeds])
		case slices.Contains(s.enum, ""): // Google refuses an empty member
			notes = append(notes, "allowed: "+string(encode(s.enum)))
		default:
			word.Enum = distinct(s.enum)
		}
		choices = append(choices, word)
	}
	if s.kinds&kindFraction != 0 {
		choices = append(choices, &Schema{Type: "NUMBER"})
	} else if s.kinds&kindInteger != 0 {
		choices = append(choices, &Schema{Type: "INTEGER"})
	}
	if s.kinds&kindBoolean != 0 {
		choices = append(choices, &Schema{Type: "BOOLEAN"})
	}

	plain := choices[0]
	if len(choices) > 1 {
		plain = &Schema{AnyOf: choices}
	}
	plain.Nullable = s.kinds&kindNull != 0
	plain.Description = s.description
	if len(notes) > 0 {
		plain.Description = strings.TrimSpace(s.description + " (" + strings.Join(distinct(notes), "; ") + ")")
	}
	return plain
}

var embedNotes = map[kinds]string{
	kindObject:             "write an object as JSON text",
	kindArray:              "write an array as JSON text",
	kindObject | kindArray: "write an object or array as JSON text",
}

// containers describes the object and the array that s allows, or says which of
// them must travel as JSON text.
func (s *shape) containers() (described []*Schema, embeds kinds) {
	if s.kinds&kindObject != 0 {
		if plain := s.object(); len(plain.Properties) > 0 {
			described = append(described, plain)
		} else {
			embeds |= kindObject
		}
	}
	if s.items == nil && s.kinds == kindAny {
		embeds |= kindArray
	} else if s.kinds&kindArray != 0 {
		described = append(described, &Schema{Type: "ARRAY", Items: s.items.plain()})
	}
	return described, embeds
}

func (s *shape) object() *Schema {
	for name := range s.required {
		if s.properties[name] == nil {
			s.properties[name] = newShape(kindAny)
		}
	}
	plain := &Schema{Type: "OBJECT", Properties: map[string]*Schema{}}
	for i, name := range slices.Sorted(maps.Keys(s.properties)) {
		if s.properties[name].kinds == 0 {
			continue
		}
		property, alias := s.properties[name].plain(), legalName(name)
		if alias != name {
			for stem, n := alias, i; s.properties[alias] != nil || plain.Properties[alias] != nil; n++ {
				alias = stem + "_" + strconv.Itoa(n)
			}
			property.realName = string(encode(name))
		}
		plain.Properties[alias] = property
		if s.required[name] {
			plain.Required = append(plain.Required, alias)
		}
	}
	return plain
}

var (
	legal   = regexp.MustCompile(`^[A-Za-z_]\w{0,63}$`)
	illegal = regexp.MustCompile(`\W`)
)

func legalName(name string) string {
	if legal.MatchString(name) {
		return name
	}
	const longestStem = 56 // leaves room for a prefix and a number
	name = illegal.ReplaceAllString(name, "_")
	if name = name[:min(len(name), longestStem)]; !legal.MatchString(name) {
		return "_" + name
	}
	return name
}

func distinct(words []string) []string {
	seen := make(map[string]bool, len(words))
	return slices.DeleteFunc(words, func(word string) bool {
		repeated := seen[word]
		seen[word] = true
		return repeated
	})
}
