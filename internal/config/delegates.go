package config

import "slices"

func (p *problems) delegates(path string, delegates []string, assistants []Assistant) {
	var known []string
	for _, assistant := range assistants {
		known = append(known, assistant.Name)
	}
	for i, name := range delegates {
		if !slices.Contains(known, name) {
			p.add(index(path+".delegates", i), "this workspace has no assistant %s; %s", quote(name), choices(name, known))
		}
	}
}
