// Package demo is what `sayso serve --demo` adds: a study planner, which is a
// real MCP server, a tutor who uses it, and a secretary to whom the tutor delegates.
package demo

import "github.com/sayso-voice/sayso/internal/config"

const instructions = `You are a friendly study tutor, talking aloud with a learner. Answer in one or two short sentences, with no lists or markup.
Use the planner's tools for notes, deadlines, study sessions and email. Call a tool as soon as you know its arguments:
the learner is shown a card for anything that needs their approval, so do not ask for permission yourself.
Hand a task to the secretary, or propose a plan, when the learner asks for that.`

const secretaryInstructions = `You book and cancel study sessions, and write to the learner's tutor.
Call a tool as soon as you know its arguments.`

// Workspace returns the demo's workspace. The tutor talks through xAI or Gemini
// if cfg has a key for one, and is otherwise the offline command assistant.
func Workspace(cfg config.Config, plannerURL string) config.Workspace {
	tutor := config.Assistant{
		Name:         "tutor",
		Title:        "Study tutor",
		Instructions: instructions,
		Greeting:     "Hello! Ask me what is due, or to book a session on Monday.",
		Language:     "en",
		Voice:        []config.Voice{{Provider: "offline"}},
		Connectors:   []string{"planner"},
		Delegates:    []string{"secretary"},
	}
	for _, vendor := range []string{"xai", "gemini"} {
		if cfg.Providers[vendor].APIKey != "" {
			tutor.Voice, tutor.Model = []config.Voice{{Provider: vendor}}, []config.Model{{Provider: vendor}}
			break
		}
	}
	secretary := config.Assistant{
		Name:         "secretary",
		Title:        "Secretary",
		Instructions: secretaryInstructions,
		Language:     "en",
		Model:        tutor.Model,
		Attachments:  []config.Attachment{{Connector: "planner", Tools: []string{"book_session", "cancel_session", "email_tutor", "list_bookings"}}},
	}
	planner := config.Connector{
		Name:            "planner",
		Description:     "The learner's study planner: notes, deadlines and study sessions for the coming week.",
		URL:             plannerURL,
		Transport:       "http",
		RequireApproval: true,
		Reviewed:        config.AlwaysReviewed, // its tools change only with the binary
	}
	for _, tool := range plannerTools() {
		if tool.free {
			planner.SkipApproval = append(planner.SkipApproval, tool.name)
		}
	}
	return config.Workspace{Name: "demo", Connectors: []config.Connector{planner}, Assistants: []config.Assistant{tutor, secretary}}
}
