package connector

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
)

func TestAFormTakesItsDefaults(t *testing.T) {
	request := mcp.ElicitationRequest{Params: mcp.ElicitationParams{Message: "Is the-api-key yours?",
		RequestedSchema: json.RawMessage(`{"properties":{"day":{"default":"Monday"},"remind":{"default":false},"seats":{"default":1},"note":{}}}`)}}
	for accept, want := range map[bool]string{true: `{"action":"accept","content":{"day":"Monday","remind":false,"seats":2}}`, false: `{"action":"decline"}`} {
		c := &Connector{secrets: knowing("the-api-key"), config: Config{Elicit: func(_ context.Context, form Form) (map[string]any, bool) {
			if form.Message != "Is [secret] yours?" {
				t.Errorf("the form says %q", form.Message)
			}
			return map[string]any{"seats": 2}, accept
		}}}
		result, err := elicitor{c}.Elicit(t.Context(), request)
		if got, _ := json.Marshal(result); err != nil || string(got) != want {
			t.Errorf("got %s, %v", got, err)
		}
	}
}
