package workspaces

// AssistantID returns the id of the assistant that a name stands for, or "".
func (s *Service) AssistantID(workspace, name string) string {
	for _, a := range s.snapshot(workspace).assistants {
		if a.form.Name == name && !a.shadowed {
			return a.id
		}
	}
	return ""
}

// HasAssistant reports whether a workspace has an assistant with this id.
func (s *Service) HasAssistant(workspace, id string) bool {
	_, err := s.snapshot(workspace).assistant(id)
	return err == nil
}
