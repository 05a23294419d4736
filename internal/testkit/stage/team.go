package main

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm/llmemu"
)

// team is the assistants whose models a test scripts, by name.
type team map[string]*llmemu.Script

var agents = []string{"researcher", "secretary", "librarian"}

// join adds the team's models and returns its assistants: "lead", and the agents that it may delegate to.
func (t team) join(models object) (assistants []object) {
	for _, name := range append([]string{"lead"}, agents...) {
		t[name] = new(llmemu.Script)
		server := llmemu.New("local", t[name])
		models[name] = object{"api_key": llmemu.Key, "url": server.URL(serve(server))}
		assistants = append(assistants, object{"name": name, "title": strings.ToUpper(name[:1]) + name[1:],
			"connectors": []string{"records"}, "model": object{"provider": name, "name": "scripted"}})
	}
	assistants[0]["delegates"], assistants[0]["voice"] = agents, object{"provider": "offline"}
	return assistants
}

func (t team) control(mux *http.ServeMux) {
	for name, script := range t {
		mux.HandleFunc("POST /script/"+name, func(w http.ResponseWriter, r *http.Request) {
			var rules []llmemu.Rule
			if err := json.NewDecoder(r.Body).Decode(&rules); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			script.Set(rules...)
		})
	}
}
