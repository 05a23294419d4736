package chat

import (
	"bytes"
	"encoding/json"
	"strings"
)

type fields = map[string]json.RawMessage

// thought is a reply's reasoning, which goes back in the fields that it came in.
type thought struct {
	field   string
	text    strings.Builder
	details []*detail
}

// detail is an entry of reasoning_details, where gateways such as OpenRouter put a vendor's signed reasoning.
type detail struct {
	fields fields
	text   strings.Builder
}

// streamedField names, for each type of detail that comes in pieces, the field to join.
var streamedField = map[string]string{`"reasoning.text"`: "text", `"reasoning.summary"`: "summary"}

// addDetail joins the pieces of an entry, since its signature covers the whole text.
func (t *thought) addDetail(piece fields) {
	streamed := streamedField[string(piece["type"])]
	if n := len(t.details); n == 0 || streamed == "" || !t.details[n-1].continuesIn(piece) {
		t.details = append(t.details, &detail{fields: fields{}})
	}
	d := t.details[len(t.details)-1]
	for name, value := range piece {
		var text string
		if name == streamed && json.Unmarshal(value, &text) == nil {
			d.text.WriteString(text)
		}
		if blank := string(value) == "null" || string(value) == `""`; !blank || d.fields[name] == nil {
			d.fields[name] = value
		}
	}
}

func (d *detail) continuesIn(piece fields) bool {
	return bytes.Equal(d.fields["type"], piece["type"]) && bytes.Equal(d.fields["index"], piece["index"])
}

func (d *detail) whole() map[string]any {
	whole := map[string]any{}
	for name, value := range d.fields {
		whole[name] = value
	}
	if d.text.Len() > 0 {
		whole[streamedField[string(d.fields["type"])]] = d.text.String()
	}
	return whole
}

// restore puts the thought among the fields of the message whose text is visible.
func (t *thought) restore(message map[string]any, visible string) {
	switch t.field {
	case "":
	case "content":
		pieces := content{{Type: "thinking", Thinking: content{{Type: "text", Text: t.text.String()}}}}
		if visible != "" {
			pieces = append(pieces, piece{Type: "text", Text: visible})
		}
		message[t.field] = pieces
	default:
		message[t.field] = t.text.String()
	}
	var details []map[string]any
	for _, d := range t.details {
		details = append(details, d.whole())
	}
	if details != nil {
		message["reasoning_details"] = details
	}
}
