package scenarios

import (
	"time"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
)

func withFreeTool(name string, runTime time.Duration, result string) option {
	return func(s *scene) {
		s.mcp.Add(mcptest.Tool{Name: name, Description: "A free tool.", Run: takes(runTime, result)})
		s.records().SkipApproval = append(s.records().SkipApproval, name)
	}
}

func withAwkwardSchemas(s *scene) {
	for name, schema := range map[string]string{
		"defs":     `{"type":"object","properties":{"who":{"$ref":"#/$defs/who"}},"$defs":{"who":{"type":"object","properties":{"name":{"type":"string"}}}}}`,
		"nullable": `{"type":"object","properties":{"when":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`,
		"dialect":  `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","additionalProperties":false}`,
		"list":     `{"type":"object","properties":{"all":{"type":"array"}}}`,
		"tree":     `{"type":"object","properties":{"children":{"type":"array","items":{"$ref":"#"}}}}`,
		"dangling": `{"type":"object","properties":{"x":{"$ref":"#/$defs/missing"}}}`,
	} {
		s.mcp.Add(mcptest.Tool{Name: name, Description: "An awkward tool.", Schema: schema})
	}
}

// addConnector attaches another MCP server to the assistant.
func (s *scene) addConnector(c config.Connector, server *mcptest.Server) {
	if c.Transport, c.RequireApproval = "http", true; c.URL == "" {
		c.URL = "http://" + s.network.Serve(s, server) + "/mcp"
	}
	s.cfg.Workspaces[0].Connectors = append(s.cfg.Workspaces[0].Connectors, c)
	s.assistant().Connectors = append(s.assistant().Connectors, c.Name)
}

func withLimits(change func(*config.Limits)) option {
	return func(s *scene) { change(&s.cfg.Limits) }
}

// speaksInRealTime makes the emulator send a reply's tool call only after its speech, as it is heard.
func speaksInRealTime(s *scene) {
	s.script.Pace = 100 * time.Millisecond
	s.assistant().Voice = nil
	s.emulator = s.addVoice(s.provider)
}
