package connector

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/internal/auth"
)

// Form is a server's request for input while a tool runs.
type Form struct {
	// Learner made the call. It is the zero value if the server asked outside any call's stream.
	Learner auth.Learner
	Message string
	Schema  json.RawMessage
}

// Elicit shows a form, and returns the values entered, or false if it was
// declined. Fields that are left out take the schema's defaults.
type Elicit func(ctx context.Context, form Form) (values map[string]any, accepted bool)

// elicitor is mcp-go's handler for a connector's Elicit.
type elicitor struct{ *Connector }

func (c elicitor) Elicit(ctx context.Context, request mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	declined := &mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionDecline}}
	if request.Params.Mode == mcp.ElicitationModeURL {
		return declined, nil
	}
	encoded, _ := json.Marshal(request.Params.RequestedSchema) // it came from JSON
	var schema struct {
		Properties map[string]struct{ Default json.RawMessage }
	}
	if err := json.Unmarshal(encoded, &schema); err != nil {
		return nil, err
	}
	values, accepted := c.config.Elicit(ctx, Form{Learner: callerOf(ctx),
		Message: c.secrets.scrub(request.Params.Message), Schema: json.RawMessage(c.secrets.scrub(string(encoded)))})
	if !accepted {
		return declined, nil
	}
	content := map[string]any{}
	for name, field := range schema.Properties {
		if field.Default != nil {
			content[name] = field.Default
		}
	}
	maps.Copy(content, values)
	return &mcp.ElicitationResult{ElicitationResponse: mcp.ElicitationResponse{Action: mcp.ElicitationResponseActionAccept, Content: content}}, nil
}
