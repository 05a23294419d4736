package connector

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/sayso-voice/sayso/tools"
)

const maxListBytes = 32 << 20

// listTools reads every page of the server's tools. They are sorted, so that a
// server which shuffles them does not seem to have changed.
func (c *Connector) listTools(s *session) ([]tools.Definition, error) {
	ctx, cancel := context.WithTimeout(s.fit, connectTimeout)
	defer cancel()
	var request mcp.ListToolsRequest
	list := []tools.Definition{}
	for pages, count, size := 1, 0, 0; ; pages++ {
		ctx, e := follow(ctx)
		if _, err := s.client.ListToolsByPage(ctx, request); err != nil {
			return nil, s.explain(err)
		}
		var page struct {
			Tools      []json.RawMessage `json:"tools"`
			NextCursor mcp.Cursor        `json:"nextCursor"`
		}
		if err := json.Unmarshal(e.response.Result, &page); err != nil {
			return nil, explain(err)
		}
		count, size = count+len(page.Tools), size+len(e.response.Result)
		switch {
		case count > c.config.MaxTools:
			return nil, fmt.Errorf("the server has more than %d tools, which is limits.tools_per_connector", c.config.MaxTools)
		case size > maxListBytes:
			return nil, fmt.Errorf("the server's list of tools is larger than %d MiB", maxListBytes>>20)
		case page.NextCursor != "" && (page.NextCursor == request.Params.Cursor || pages > c.config.MaxTools):
			return nil, errors.New("the server's list of tools never ends")
		}
		for _, raw := range page.Tools {
			if definition, err := c.define(raw, s.modern); err != nil {
				c.log.Warn("leaving out a tool", "tool", c.secrets.scrub(definition.Name), "cause", c.named(err))
			} else {
				list = append(list, definition)
			}
		}
		if request.Params.Cursor = page.NextCursor; page.NextCursor == "" {
			break
		}
	}
	slices.SortStableFunc(list, func(a, b tools.Definition) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(list, func(a, b tools.Definition) bool { return a.Name == b.Name }), nil
}

func (c *Connector) define(raw json.RawMessage, modern bool) (tools.Definition, error) {
	var tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"inputSchema"`
		Meta        struct {
			Phrases json.RawMessage `json:"sayso/phrases"`
		} `json:"_meta"`
	}
	err := json.Unmarshal(raw, &tool)
	definition := tools.Definition{
		Name:        tool.Name,
		Description: c.secrets.scrub(tool.Description),
		Schema:      json.RawMessage(c.secrets.scrub(string(tool.Schema))),
	}
	if len(tool.Schema) == 0 || string(tool.Schema) == "null" {
		definition.Schema = json.RawMessage(`{"type":"object"}`)
	}
	if json.Unmarshal(tool.Meta.Phrases, &definition.Phrases) != nil {
		definition.Phrases = nil // the tool works without them
	}
	for i, phrase := range definition.Phrases {
		definition.Phrases[i] = c.secrets.scrub(phrase)
	}
	switch {
	case err != nil:
	case c.secrets.scrub(tool.Name) != tool.Name:
		err = errors.New("its name holds a secret")
	case tool.Name == "":
		err = errors.New("it has no name")
	case definition.Schema[0] != '{' || !json.Valid(definition.Schema):
		err = errors.New("its inputSchema is not an object")
	case modern:
		err = mcp.ValidateParamHeaderAnnotations(&mcp.Tool{RawInputSchema: definition.Schema})
	}
	return definition, err
}
