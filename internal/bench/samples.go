package main

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
)

var vocabulary = strings.Fields(`the of and a to in is that for it with as was on be at by this from or essay lesson Friday grade tutor
	question worksheet equation chapter deadline example because however, again? done. step: 12 3.14 (see x² café naïve 数学 — "why" **note** a<b R&D`)

// prose is about so many bytes of words, with the marks and scripts that need escaping.
func prose(random *rand.Rand, size int) string {
	var text strings.Builder
	for text.Len() < size {
		text.WriteString(vocabulary[random.IntN(len(vocabulary))])
		text.WriteByte("                   \n"[random.IntN(20)])
	}
	return strings.TrimSpace(text.String())
}

// recordsJSON is a list of at least size bytes, as a tool would answer with.
func recordsJSON(random *rand.Rand, size int) string {
	var list []string
	for length := 0; length < size; length += len(list[len(list)-1]) {
		record, _ := json.Marshal(object{"id": random.Int64(), "note": prose(random, 200), "link": fmt.Sprintf("https://school.example/find?q=essay%%20%d", random.Int32())})
		list = append(list, string(record))
	}
	return "[" + strings.Join(list, ",") + "]"
}

// recordTools is an MCP server with this many tools, no two alike, of about 700 bytes each. All take a query.
func recordTools(count int) *mcptest.Server {
	random, mcp := rand.New(rand.NewPCG(3, 3)), mcptest.New()
	for i := range count {
		properties := object{"query": object{"type": "string", "description": "What to look for."}}
		for n := range 1 + random.IntN(6) {
			kinds := []object{
				{"type": "integer", "minimum": 1, "maximum": 1 + random.IntN(1000)},
				{"type": "boolean", "default": false},
				{"type": "string", "enum": []string{"open", "closed", fmt.Sprint("kind_", i)}},
				{"type": "array", "items": object{"type": "string", "format": "date"}},
				{"anyOf": []object{{"type": "string"}, {"type": "null"}}},
				{"type": "object", "properties": object{"from": object{"type": "number"}, "to": object{"type": "number"}}, "additionalProperties": false},
			}
			kind := kinds[random.IntN(len(kinds))]
			kind["description"], properties[fmt.Sprint("filter_", n)] = prose(random, 40), kind
		}
		schema, _ := json.Marshal(object{"type": "object", "properties": properties, "required": []string{"query"}})
		mcp.Add(mcptest.Tool{Name: recordTool(i), Description: prose(random, 40+random.IntN(200)), Schema: string(schema)})
	}
	return mcp
}

func recordTool(i int) string { return fmt.Sprint("find_record_", i) }
