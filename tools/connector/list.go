package connector

import (
	"bytes"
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
	var cursor *mcp.Cursor
	var first json.RawMessage
	list := []tools.Definition{}
	for pages, count, size := 1, 0, 0; ; pages++ {
		page, err := s.readPage(ctx, cursor)
		if err != nil {
			return nil, err
		}
		if pages == 1 && len(page.Tools) > 0 {
			first = page.Tools[0]
		} else if isBlank(cursor) && (len(page.Tools) == 0 || bytes.Equal(page.Tools[0], first)) {
			break // the server meant the end by it, and has started again
		}
		count, size = count+len(page.Tools), size+page.size
		switch {
		case count > c.config.MaxTools:
			return nil, fmt.Errorf("the server has more than %d tools, which is limits.tools_per_connector", c.config.MaxTools)
		case size > maxListBytes:
			return nil, fmt.Errorf("the server's list of tools is larger than %d MiB", maxListBytes>>20)
		}
		for _, raw := range page.Tools {
			if definition, err := c.define(raw, s.modern); err != nil {
				c.log.Warn("leaving out a tool", "tool", c.secrets.scrub(definition.Name), "cause", c.named(err))
			} else {
				list = append(list, definition)
			}
		}
		// From 2026-07-28, the empty string is a cursor like any other.
		if page.Next == nil || isBlank(page.Next) && (!s.modern || isBlank(cursor)) {
			break
		}
		if cursor != nil && *cursor == *page.Next || pages > c.config.MaxTools {
			return nil, errors.New("the server's list of tools never ends")
		}
		cursor = page.Next
	}
	slices.SortStableFunc(list, func(a, b tools.Definition) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(list, func(a, b tools.Definition) bool { return a.Name == b.Name }), nil
}

type toolPage struct {
	Tools []json.RawMessage `json:"tools"`
	Next  *mcp.Cursor       `json:"nextCursor"`
	size  int
}

func isBlank(cursor *mcp.Cursor) bool { return cursor != nil && *cursor == "" }

func (s *session) readPage(ctx context.Context, cursor *mcp.Cursor) (page toolPage, _ error) {
	ctx, e := follow(ctx)
	var request mcp.ListToolsRequest
	if cursor != nil {
		request.Params.Cursor, e.blankCursor = *cursor, isBlank(cursor)
	}
	if _, err := s.client.ListToolsByPage(ctx, request); err != nil {
		return page, s.explain(err)
	}
	if err := json.Unmarshal(e.response.Result, &page); err != nil {
		return page, explain(err)
	}
	page.size = len(e.response.Result)
	return page, nil
}

func (c *Connector) define(raw json.RawMessage, modern bool) (tools.Definition, error) {
	var tool struct {
		Name        string          `json:"name"`
		Description string          `json:"description"`
		Schema      json.RawMessage `json:"inputSchema"`
		Execution   struct{ TaskSupport string }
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
	case tool.Execution.TaskSupport == "required":
		err = errors.New("it runs only as an MCP task, which is not supported")
	case definition.Schema[0] != '{' || !json.Valid(definition.Schema):
		err = errors.New("its inputSchema is not an object")
	case modern:
		err = mcp.ValidateParamHeaderAnnotations(&mcp.Tool{RawInputSchema: definition.Schema})
	}
	return definition, err
}
