package realtime

import (
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/realtime/prompts"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// Directory knows the workspaces as they are now. It answers from memory.
type Directory interface {
	HasWorkspace(name string) bool
	// Assistants lists those that the learner may use. A conversation keeps the
	// one that it began with, so an Assistant is never changed once handed out.
	Assistants(learner auth.Learner) []*Assistant
}

// Assistant is who the learner talks to.
type Assistant struct {
	Name         string
	Title        string
	Instructions string
	Greeting     string
	Language     string
	// Voices are tried in order. With none, the assistant only chats.
	Voices []Voice
	Model  llm.Model
	// ModelLabel names Model for people. CommandsOnly: it is not a language model.
	ModelLabel   string
	CommandsOnly bool
	Catalog      *tools.Catalog
	// Delegates names the assistants that it may hand work to.
	Delegates []string
	// Hold, if set, keeps Voices open until release, even once the assistant has been replaced.
	Hold func() (release func())
}

// ObeysCommands reports whether a call in this voice is a command demo.
func (a *Assistant) ObeysCommands(voice Voice) bool {
	can := voice.Provider.Capabilities()
	return can.CommandsOnly || can.NeedsModel && a.CommandsOnly
}

// Voice is a provider, and the approval prompts in its voice.
type Voice struct {
	Provider voiceproviders.Provider
	Prompts  *prompts.Set
}
