package elevenlabsemu

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/sayso-voice/sayso/voiceproviders/internal/live"
)

// DefaultVoice is that of an agent which names none.
const DefaultVoice = "default-voice"

const (
	toolDefaults = `{"expects_response":false,"response_timeout_secs":20,"interruption_mode":"allow",
		"tool_error_handling_mode":"auto","execution_mode":"immediate"}`
	agentDefaults = `{"name":"","metadata":{"created_at_unix_secs":0,"updated_at_unix_secs":0},"conversation_config":{
		"asr":{"user_input_audio_format":"pcm_16000"},
		"tts":{"agent_output_audio_format":"pcm_16000","model_id":"eleven_flash_v2","voice_id":"` + DefaultVoice + `"},
		"turn":{"turn_timeout":7,"silence_end_call_timeout":-1},"agent":{"language":"en"},
		"conversation":{"max_duration_seconds":600,"client_events":
			["audio","interruption","agent_response","user_transcript","agent_response_correction","agent_tool_response"]}},
		"platform_settings":{"queueing_config":{"enabled":true},"privacy":{"record_voice":true,"retention_days":-1}}}`

	// pageSize is small, so that clients must follow the cursor.
	pageSize = 2
)

var (
	notFound     = &refusal{http.StatusNotFound, "document_not_found"}
	accessInfo   = object{"is_creator": true, "creator_name": "", "creator_email": "", "role": "admin"}
	clientEvents = strings.Fields(`conversation_initiation_metadata ping audio interruption user_transcript tentative_user_transcript
		agent_response agent_response_correction agent_response_complete client_tool_call agent_tool_response client_error vad_score context_usage`)
	flashLanguages = strings.Fields(`en ja zh de hi fr ko pt pt-br it es id nl tr pl sv bg ro ar cs el fi ms da ta uk ru hu hr sk no vi tl`)
	otherLanguages = strings.Fields(`af hy as az be bn bs ca et gl ka gu ha he is ga jv kn kk ky lv lt lb mk ml mr ne ps fa pa sr sd sl so sw te th ur cy`)
)

func unprocessable(format string, args ...any) *refusal {
	return &refusal{http.StatusUnprocessableEntity, fmt.Sprintf(format, args...)}
}

// field reads a dotted path. What is missing, or of another type, is zero.
func field[T any](o object, path string) T {
	var at any = o
	for name := range strings.SplitSeq(path, ".") {
		parent, _ := at.(object)
		at = parent[name]
	}
	value, _ := at.(T)
	return value
}

// merge lays a copy of patch over o, object by object.
func merge(o, patch object) object {
	for name, value := range patch {
		if inner, ok := value.(object); ok {
			if _, ok := o[name].(object); !ok {
				o[name] = object{}
			}
			value = merge(o[name].(object), inner)
		}
		o[name] = value
	}
	return o
}

func withDefaults(defaults string, given object) (o object) {
	_ = json.Unmarshal([]byte(defaults), &o)
	return merge(o, given)
}

func lookUp(all []object, key string, id any) object {
	if i := slices.IndexFunc(all, func(o object) bool { return o[key] == id }); i >= 0 {
		return all[i]
	}
	return nil
}

func rateOf(format string) int {
	if rate, _ := strconv.Atoi(strings.TrimPrefix(format, "pcm_")); live.IsRate(rate) {
		return rate
	}
	return 0
}

func page(r *http.Request, kind string, all []object, namePath string) object {
	found := slices.DeleteFunc(append([]object{}, all...), func(o object) bool {
		return !strings.HasPrefix(field[string](o, namePath), r.URL.Query().Get("search"))
	})
	cursor, _ := strconv.Atoi(r.URL.Query().Get("cursor"))
	from := min(max(cursor, 0), len(found))
	to := min(from+pageSize, len(found))
	return object{kind: found[from:to], "has_more": to < len(found), "next_cursor": strconv.Itoa(to)}
}

func (s *Server) listTools(r *http.Request, _ object) (any, *refusal) {
	return page(r, "tools", s.tools, "tool_config.name"), nil
}

func (s *Server) createTool(_ *http.Request, body object) (any, *refusal) {
	config := withDefaults(toolDefaults, field[object](body, "tool_config"))
	switch timeout := field[float64](config, "response_timeout_secs"); {
	case config["type"] != "client" || field[string](config, "name") == "" || field[string](config, "description") == "":
		return nil, unprocessable("a tool needs the type client, a name and a description")
	case timeout == -1 && config["expects_response"] != true:
		return nil, unprocessable("a timeout of -1 needs expects_response")
	case timeout != -1 && (timeout < 1 || timeout > 120):
		return nil, unprocessable("response_timeout_secs is out of range")
	}
	if parameters := field[object](config, "parameters"); parameters != nil {
		if no := checkParameter(parameters); no != nil {
			return nil, no
		}
	}
	tool := object{"id": "tool_" + rand.Text(), "tool_config": config, "access_info": accessInfo, "usage_stats": object{"avg_latency_secs": 0}}
	s.tools, s.writes = append(s.tools, tool), append(s.writes, "create tool")
	return tool, nil
}

func checkParameter(schema object) *refusal {
	for keyword := range schema {
		if !slices.Contains([]string{"type", "description", "enum", "items", "properties", "required"}, keyword) {
			return unprocessable("parameters cannot have %s", keyword)
		}
	}
	switch kind := field[string](schema, "type"); {
	case schema["enum"] != nil && kind != "string":
		return unprocessable("enum is for strings only")
	case kind == "array":
		return checkParameter(field[object](schema, "items"))
	case kind != "object" && field[string](schema, "description") == "":
		return unprocessable("every leaf needs a description")
	}
	for _, property := range field[object](schema, "properties") {
		inner, _ := property.(object)
		if no := checkParameter(inner); no != nil {
			return no
		}
	}
	return nil
}

func (s *Server) listAgents(r *http.Request, _ object) (any, *refusal) {
	var summaries []object
	for _, agent := range s.agents {
		summaries = append(summaries, object{
			"agent_id": agent["agent_id"], "name": agent["name"], "voice_id": field[string](agent, "conversation_config.tts.voice_id"),
			"tags": []string{}, "created_at_unix_secs": 0, "updated_at_unix_secs": 0, "access_info": accessInfo,
		})
	}
	return page(r, "agents", summaries, "name"), nil
}

func (s *Server) createAgent(_ *http.Request, body object) (any, *refusal) {
	agent := withDefaults(agentDefaults, body)
	if no := s.checkAgent(agent); no != nil {
		return nil, no
	}
	if s.quirks.CreationDropsOverrides {
		delete(field[object](agent, "platform_settings"), "overrides")
	}
	agent["agent_id"] = "agent_" + rand.Text()
	s.agents, s.writes = append(s.agents, agent), append(s.writes, "create agent")
	return object{"agent_id": agent["agent_id"]}, nil
}

// modelFamilies stands for the API's long enumeration of models.
var modelFamilies = regexp.MustCompile(`^(claude|custom|deepseek|gemini|glm|gpt|grok|nemotron|qwen|watt)`)

// speaks reports whether a speech model has a language, if one is named.
func speaks(model, language string) bool {
	return language == "" || slices.Contains(flashLanguages, language) || slices.Contains(otherLanguages, language) && strings.HasPrefix(model, "eleven_v")
}

func (s *Server) checkAgent(agent object) *refusal {
	config := field[object](agent, "conversation_config")
	tts, english := field[string](config, "tts.model_id"), field[string](config, "agent.language") == "en"
	switch timeout := field[float64](config, "turn.turn_timeout"); {
	case english && strings.HasSuffix(tts, "_v2_5"):
		return &refusal{http.StatusBadRequest, "English Agents must use turbo or flash v2."}
	case !english && (tts == "eleven_flash_v2" || tts == "eleven_turbo_v2"):
		return &refusal{http.StatusBadRequest, "Non-english Agents must use turbo or flash v2_5."}
	case !speaks(tts, field[string](config, "agent.language")):
		return &refusal{http.StatusBadRequest, "This model does not speak the agent's language."}
	case timeout != -1 && (timeout < 1 || timeout > 30):
		return unprocessable("turn_timeout is out of range")
	}
	if model := field[string](config, "agent.prompt.llm"); model != "" && !modelFamilies.MatchString(model) {
		return unprocessable("there is no llm %s", model)
	}
	for _, event := range field[[]any](config, "conversation.client_events") {
		if !slices.Contains(clientEvents, fmt.Sprint(event)) {
			return unprocessable("there is no client event %v", event)
		}
	}
	for _, id := range field[[]any](config, "agent.prompt.tool_ids") {
		if lookUp(s.tools, "id", id) == nil {
			return unprocessable("there is no tool %v", id)
		}
	}
	return nil
}

func (s *Server) getAgent(r *http.Request, _ object) (any, *refusal) {
	if agent := lookUp(s.agents, "agent_id", r.PathValue("id")); agent != nil {
		return agent, nil
	}
	return nil, notFound
}

func (s *Server) updateAgent(r *http.Request, body object) (any, *refusal) {
	agent := lookUp(s.agents, "agent_id", r.PathValue("id"))
	if agent == nil {
		return nil, notFound
	}
	if no := s.checkAgent(merge(merge(object{}, agent), body)); no != nil {
		return nil, no
	}
	s.writes = append(s.writes, "update agent")
	return merge(agent, body), nil
}

func (s *Server) deleteAgent(r *http.Request, _ object) (any, *refusal) {
	s.agents = slices.DeleteFunc(s.agents, func(agent object) bool { return agent["agent_id"] == r.PathValue("id") })
	return object{}, nil
}
