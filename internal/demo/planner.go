package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// NewPlanner returns the study planner, which speaks MCP over Streamable HTTP and
// keeps its records in planner.json in dataDir. It has one set of records and
// asks for no credentials, so it must be served where only Sayso can reach it.
func NewPlanner(dataDir string) (http.Handler, error) {
	p := &planner{path: filepath.Join(dataDir, "planner.json")}
	_, err := p.load()
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.Join(os.MkdirAll(dataDir, 0o700), p.save(samplePlan(time.Now())))
	}
	if err != nil {
		return nil, fmt.Errorf("study planner: %w", err)
	}

	mcpServer := server.NewMCPServer("Study planner", "1", server.WithToolCapabilities(false), server.WithInputSchemaValidation())
	for _, tool := range plannerTools() {
		definition := mcp.NewToolWithRawSchema(tool.name, tool.description, json.RawMessage(tool.schema))
		definition.Meta = mcp.NewMetaFromMap(map[string]any{"sayso/phrases": tool.phrases})
		mcpServer.AddTool(definition, mcp.NewTypedToolHandler(func(_ context.Context, _ mcp.CallToolRequest, args arguments) (*mcp.CallToolResult, error) {
			answer, err := p.run(tool, args)
			if err != nil {
				return mcp.NewToolResultError(err.Error()), nil
			}
			return mcp.NewToolResultText(answer), nil
		}))
	}
	return server.NewStreamableHTTPServer(mcpServer, server.WithStateLess(true)), nil
}

// planner keeps nothing in memory, so a change that could not be saved never shows.
type planner struct {
	mu   sync.Mutex
	path string
}

func (p *planner) run(tool tool, args arguments) (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before, err := p.load()
	if err != nil {
		return "", errors.New("The planner could not read its records.")
	}
	after := before.current(time.Now())
	answer, err := tool.run(&after, args)
	switch {
	case err != nil || reflect.DeepEqual(before, after):
		return answer, err
	case max(len(after.Notes), len(after.Deadlines), len(after.Outbox)) > mostRecords:
		return "", fmt.Errorf("The planner is full: it holds %d records of each kind.", mostRecords)
	case p.save(after) != nil:
		return "", errors.New("The planner could not save its records, so nothing changed.")
	}
	return answer, nil
}

func (p *planner) load() (records plan, err error) {
	data, err := os.ReadFile(p.path)
	if err != nil {
		return plan{}, err
	}
	if err := json.Unmarshal(data, &records); err != nil {
		return plan{}, fmt.Errorf("%s is damaged; delete it to start afresh: %w", p.path, err)
	}
	return records, nil
}

// save replaces the file in one step, so a crash leaves the old records or the new.
func (p *planner) save(records plan) error {
	file, err := os.OpenFile(p.path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	encoder := json.NewEncoder(file)
	encoder.SetIndent("", "  ")
	if err := errors.Join(encoder.Encode(records), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), p.path)
}
