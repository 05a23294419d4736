package realtimeemu

import (
	"fmt"
	"slices"
)

// Fault is an error event.
type Fault struct {
	Type, Code, Message string
	// innocent: a correct client can meet it, because messages cross on the wire.
	innocent bool
}

// Invalid returns an invalid_request_error.
func Invalid(code, format string, args ...any) *Fault {
	return &Fault{Type: "invalid_request_error", Code: code, Message: fmt.Sprintf(format, args...)}
}

func (f *Fault) excusedIf(innocent bool) *Fault {
	f.innocent = innocent
	return f
}

// Event is the fault on the wire. cause is the id of the client event, or nil.
func (f *Fault) Event(cause any) Object {
	return Object{"type": "error", "event_id": newID("event"), "error": Object{
		"type": f.Type, "code": f.Code, "message": f.Message, "param": nil, "event_id": cause,
	}}
}

// Fields is an object from the client. Reading what is missing, or of another
// type, gives the zero value.
type Fields map[string]any

// In returns the object at a path.
func (f Fields) In(path ...string) Fields {
	for _, key := range path {
		f, _ = f[key].(map[string]any)
	}
	return f
}

// Text returns a string.
func (f Fields) Text(key string) string {
	text, _ := f[key].(string)
	return text
}

// Number returns a number.
func (f Fields) Number(key string) float64 {
	number, _ := f[key].(float64)
	return number
}

// List returns an array.
func (f Fields) List(key string) []any {
	list, _ := f[key].([]any)
	return list
}

// Has reports whether key is present, even as null.
func (f Fields) Has(key string) bool {
	_, has := f[key]
	return has
}

// Only refuses any key but the given ones.
func (f Fields) Only(where string, keys ...string) *Fault {
	for key := range f {
		if !slices.Contains(keys, key) {
			return Invalid("unknown_parameter", "Unknown parameter: '%s.%s'.", where, key)
		}
	}
	return nil
}

func fields(value any) Fields {
	object, _ := value.(map[string]any)
	return object
}
