package toolschema

import (
	"maps"
	"slices"
)

const (
	// budget bounds the work of one reading and the size of its result. It is
	// roughly in bytes of output.
	budget   = 128 << 10
	nodeCost = 32

	longestEnum = 256
	longestNote = 400
)

// noted are the keywords passed on as words. Vendors refuse some values of them,
// and round their numbers.
var noted = []string{
	"format", "pattern", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
	"minLength", "maxLength", "minItems", "maxItems", "default",
}

// reader turns a document into a shape. After an error it does no more work.
type reader struct {
	root      node
	following []string // references being expanded
	spent     int
	err       error
}

func (r *reader) afford(cost int) bool {
	if r.spent += cost; r.spent > budget && r.err == nil {
		r.err = errTooLarge
	}
	return r.err == nil
}

// read describes schema down to depth levels of nesting.
func (r *reader) read(schema any, depth int) *shape {
	if schema == false {
		return newShape(0)
	}
	n := object(schema)
	if !r.afford(nodeCost + len(text(n["description"])) + len(text(n["$ref"])) + len(list(n["type"]))) {
		return newShape(kindAny)
	}
	s := newShape(declaredKinds(n))
	s.description = text(n["description"])
	for _, keyword := range noted {
		if n[keyword] != nil {
			r.note(s, keyword, n[keyword])
		}
	}
	r.readValues(s, n)
	if depth > 0 {
		r.readChildren(s, n, depth-1)
	}
	if ref := text(n["$ref"]); ref != "" {
		s = both(s, r.follow(ref, depth))
	}
	for _, part := range list(n["allOf"]) {
		s = both(s, r.read(part, depth))
	}
	s = both(s, r.readChoice(list(n["anyOf"]), depth))
	s = both(s, r.readChoice(list(n["oneOf"]), depth))
	if n["nullable"] == true {
		s.kinds |= kindNull
	}
	return s
}

func (r *reader) readChoice(choices []any, depth int) (s *shape) {
	for _, choice := range choices {
		if !r.afford(1) {
			break
		}
		s = either(s, r.read(choice, depth))
	}
	return s
}

func (r *reader) note(s *shape, label string, value any) {
	if words := encode(value); r.afford(len(words)) && len(words) <= longestNote {
		s.notes = append(s.notes, label+": "+string(words))
	}
}

func (r *reader) readValues(s *shape, n node) {
	values := list(n["enum"])
	if value, ok := n["const"]; ok {
		values = []any{value}
	}
	if len(values) == 0 || len(values) > longestEnum {
		return
	}
	var found kinds
	for _, value := range values {
		found |= kindOf(value)
		if word, ok := value.(string); r.afford(len(word)+3) && ok {
			s.enum = append(s.enum, word)
		}
	}
	s.kinds &= found
	if found&^(kindString|kindNull) != 0 {
		r.note(s, "allowed", values)
	}
}

func (r *reader) readChildren(s *shape, n node, depth int) {
	properties := object(n["properties"])
	if !r.afford(len(properties)) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		r.afford(len(name))
		s.properties[name] = r.read(properties[name], depth)
	}
	for _, name := range list(n["required"]) {
		if name, ok := name.(string); r.afford(nodeCost+len(name)) && ok {
			s.required[name] = true
		}
	}
	s.keyed = len(object(n["additionalProperties"]))+len(object(n["patternProperties"])) > 0

	// A tuple becomes a list of any of its members.
	s.items = either(r.readChoice(list(n["prefixItems"]), depth), r.readChoice(list(n["items"]), depth))
	if items := object(n["items"]); items != nil {
		s.items = either(s.items, r.read(items, depth))
	}
}

func (r *reader) follow(ref string, depth int) *shape {
	target, err := resolve(r.root, ref)
	if err != nil {
		r.err = err
		return nil
	}
	if slices.Contains(r.following, ref) {
		s := newShape(kindAny)
		if r.afford(len(list(object(target)["type"]))) {
			s.kinds = declaredKinds(object(target))
		}
		s.notes = []string{"shaped like the value that contains it"}
		return s
	}
	r.following = append(r.following, ref)
	defer func() { r.following = r.following[:len(r.following)-1] }()
	return r.read(target, depth)
}
