package elevenlabs

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/voiceproviders/internal/remote"
)

const (
	agentsPath = "/v1/convai/agents"
	toolsPath  = "/v1/convai/tools"
	mostPages  = 20
)

// agent returns the checked agent for a language. It reads it each time, because
// an edit in the account could give it tools that run without approval.
func (p *provider) agent(ctx context.Context, language string) (*agent, error) {
	if known, ok := p.agents.Load(language); ok {
		a, err := p.read(ctx, known.(*agent).ID, known.(*agent).needs)
		if err == nil && len(a.faults()) == 0 {
			return a, nil
		} else if err != nil && !remote.HasCause(err, upstream.BadRequest) {
			return nil, err
		}
		p.agents.CompareAndDelete(language, known) // it was edited or deleted
	}
	return p.prepare(ctx, language)
}

// prepare finds, makes or mends the tool and the agent.
func (p *provider) prepare(ctx context.Context, language string) (*agent, error) {
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		return nil, p.Error(upstream.Unreachable, "its agent is still being prepared: "+ctx.Err().Error())
	}
	if meanwhile, ok := p.agents.Load(language); ok {
		return meanwhile.(*agent), nil
	}
	toolID, err := p.tool(ctx)
	if err != nil {
		return nil, err
	}
	n := needs{toolID: toolID, language: language, voice: p.voice}
	var a *agent
	if p.agentID != "" {
		a, err = p.read(ctx, p.agentID, n)
	} else {
		a, err = p.keep(ctx, n)
	}
	if err != nil {
		return nil, err
	}
	if faults := a.faults(); len(faults) > 0 {
		return nil, p.Error(upstream.BadRequest, fmt.Sprintf("agent %s needs changes: %s", a.ID, strings.Join(faults, "; ")))
	}
	p.agents.Store(language, a)
	return a, nil
}

// doubt has the next call prepare the agent again, if err suggests that someone
// has deleted its tool.
func (p *provider) doubt(a *agent, err error) {
	if remote.HasCause(err, upstream.BadRequest) {
		p.agents.Delete(a.needs.language)
	}
}

func (p *provider) read(ctx context.Context, id string, n needs) (*agent, error) {
	a := &agent{needs: n}
	return a, p.Request(ctx, http.MethodGet, agentsPath+"/"+url.PathEscape(id), nil, a)
}

// keep finds or creates our own agent. Its name holds a digest of its settings,
// so that assistants which agree share it, and those which differ never fight over it.
func (p *provider) keep(ctx context.Context, n needs) (*agent, error) {
	settings := p.settings(n)
	written, _ := json.Marshal(settings) // only strings, numbers and flags
	name := fmt.Sprintf("Sayso %s %.4x", n.language, sha256.Sum256(written))
	settings["name"] = name

	found, err := p.find(ctx, agentsPath, name, func(e entry) bool { return e.Name == name && !e.Archived })
	if err == nil && found.AgentID == "" {
		if err = p.Request(ctx, http.MethodPost, agentsPath+"/create", settings, &found); err == nil {
			p.Log.Info("created an ElevenLabs agent", "name", name, "id", found.AgentID)
		}
	}
	if err != nil {
		return nil, err
	}
	a, err := p.read(ctx, found.AgentID, n)
	if err != nil || len(a.faults()) == 0 {
		return a, err
	}
	// It has been edited, or its creation left the overrides off, as is reported to happen.
	p.Log.Info("restoring the settings of an ElevenLabs agent", "name", name, "faults", a.faults())
	if err := p.Request(ctx, http.MethodPatch, agentsPath+"/"+url.PathEscape(a.ID), settings, new(struct{})); err != nil {
		return nil, err
	}
	return p.read(ctx, a.ID, n)
}

// tool finds or creates the generic tool. One that was edited is left alone, and replaced.
func (p *provider) tool(ctx context.Context) (string, error) {
	found, err := p.find(ctx, toolsPath, genericTool.Name, func(e entry) bool { return e.Tool == genericTool })
	if err != nil || found.ID != "" {
		return found.ID, err
	}
	if err := p.Request(ctx, http.MethodPost, toolsPath, object{"tool_config": genericToolConfig}, &found); err != nil {
		return "", err
	}
	if found.Tool != genericTool {
		return "", p.Error(upstream.BadRequest, fmt.Sprintf("it stored the tool as %+v, which cannot wait for an approval", found.Tool))
	}
	p.Log.Info("created an ElevenLabs tool", "name", genericTool.Name, "id", found.ID)
	return found.ID, nil
}

// entry is an agent or a tool in a list.
type entry struct {
	AgentID  string `json:"agent_id"`
	Name     string
	Archived bool

	ID   string
	Tool toolSettings `json:"tool_config"`
}

// find returns the oldest match, on which servers that raced to create one will agree.
func (p *provider) find(ctx context.Context, path, name string, matches func(entry) bool) (entry, error) {
	query := url.Values{"search": {name}, "page_size": {"100"}, "sort_by": {"created_at"}, "sort_direction": {"asc"}}
	for range mostPages {
		var page struct {
			Agents, Tools []entry
			Next          string `json:"next_cursor"`
			More          bool   `json:"has_more"`
		}
		if err := p.Request(ctx, http.MethodGet, path+"?"+query.Encode(), nil, &page); err != nil {
			return entry{}, err
		}
		for _, e := range append(page.Agents, page.Tools...) {
			if matches(e) {
				return e, nil
			}
		}
		if !page.More {
			break
		}
		query.Set("cursor", page.Next)
	}
	return entry{}, nil
}

// signedURL returns an address that admits one conversation. It is a secret, as are its parts.
func (p *provider) signedURL(ctx context.Context, a *agent) (address string, secrets []string, err error) {
	var answer struct {
		URL string `json:"signed_url"`
	}
	query := url.Values{"agent_id": {a.ID}, "include_conversation_id": {"true"}}
	if err := p.Request(ctx, http.MethodGet, "/v1/convai/conversation/get-signed-url?"+query.Encode(), nil, &answer); err != nil {
		return "", nil, err
	}
	signed, err := url.Parse(answer.URL)
	if err != nil || signed.Scheme != "wss" && (signed.Scheme != "ws" || p.Base.Scheme == "https") {
		return "", nil, p.Error(upstream.Malformed, "its signed URL is not a secure WebSocket address")
	}
	secrets = []string{answer.URL, signed.RawQuery}
	for name, values := range signed.Query() {
		if strings.Contains(name, "signature") || strings.Contains(name, "token") {
			secrets = append(secrets, values...)
		}
	}
	return answer.URL, secrets, nil
}
