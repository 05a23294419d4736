package workspaces

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/fault"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/commands"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/realtime"
	"github.com/sayso-voice/sayso/realtime/prompts"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/voiceproviders"
)

// startGrace covers a conversation that was handed an assistant just before it
// was replaced, and has yet to hold it.
const startGrace = time.Minute

// assistant is one version of an assistant.
type assistant struct {
	record
	form     AssistantForm
	problems []error
	// These are nil if it cannot be used.
	live  *realtime.Assistant
	lease *lease
}

// Extra returns connectors that an assistant has beside its attachments. The gate
// asks at each step, so it answers from memory, with the same *tools.Connector until that changes.
type Extra func(learner auth.Learner, assistant *AssistantForm) []*tools.Connector

// Offer adds extra to every assistant. It is called before any conversation starts.
func (s *Service) Offer(extra Extra) { s.extras = append(s.extras, extra) }

// build makes a's providers. It does without those that cannot be made, but never
// lets the command assistant stand in for a text model.
func (s *Service) build(a *assistant) {
	if a.shadowed {
		a.problems = append(a.problems, errors.New(shadowedMessage))
		return
	}
	form, id := a.form, a.id
	live := &realtime.Assistant{
		Name: form.Name, Title: cmp.Or(form.Title, form.Name), Instructions: form.Instructions, Greeting: form.Greeting, Language: form.Language,
		Model: commands.New(), ModelLabel: "Offline", CommandsOnly: true, Delegates: form.Delegates,
		Catalog: tools.NewLiveCatalog(func(learner auth.Learner) []*tools.Connector {
			attached := slices.Clip(s.snapshot(learner.Workspace).attached[audience{id, learner.Role}])
			for _, extra := range s.extras {
				attached = append(attached, extra(learner, &form)...)
			}
			return attached
		}),
	}
	var chain []llm.Model
	for i, m := range form.Models {
		model, err := s.options.Model(s.options.Config, config.Model(m))
		if err != nil {
			a.problems = append(a.problems, fault.Field(fmt.Sprintf("models[%d]", i), "%v", err))
		} else if chain = append(chain, model); len(chain) == 1 {
			live.ModelLabel = models.Label(m.Provider)
		}
	}
	if len(chain) > 0 {
		live.Model, live.CommandsOnly = llm.Failover(s.options.Log.With("workspace", a.workspace, "assistant", form.Name), chain...), false
	} else if len(form.Models) > 0 {
		return
	}
	for i, v := range form.Voices {
		provider, err := s.options.Voice(s.options.Config, config.Voice(v))
		if err != nil {
			a.problems = append(a.problems, fault.Field(fmt.Sprintf("voices[%d]", i), "%v", err))
			continue
		}
		live.Voices = append(live.Voices, realtime.Voice{Provider: provider, Prompts: prompts.New(provider, form.Language, prompts.Wording(form.Prompts), s.options.Log)})
	}
	held := s.newLease(startGrace, func() {
		for _, voice := range live.Voices {
			voice.Prompts.Close()
			closeProvider(voice.Provider)
		}
	})
	live.Hold = func() func() {
		if !held.hold() {
			return func() {}
		}
		return held.release
	}
	a.live, a.lease = live, held
}

// retire closes a's providers once no conversation uses them. a may be nil.
func (a *assistant) retire() {
	if a != nil && a.lease != nil {
		a.lease.retire()
	}
}

func closeProvider(provider voiceproviders.Provider) {
	if closer, ok := provider.(io.Closer); ok {
		_ = closer.Close()
	}
}
