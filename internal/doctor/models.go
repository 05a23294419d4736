package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
)

func (d Doctor) modelChecks() (checks []check) {
	seen, used := map[config.Model]bool{}, map[string]bool{}
	add := func(m config.Model, spare bool) {
		if !seen[m] {
			seen[m], used[m.Provider] = true, true
			checks = append(checks, check{
				title: fmt.Sprintf("Text model %s (%s)", m.Provider, cmp.Or(m.Name, "default model")), account: "models." + m.Provider,
				run: func(ctx context.Context, r *report) { d.checkModel(ctx, r, m, spare) },
			})
		}
	}
	for _, assistant := range d.assistants() {
		for _, m := range assistant.Model {
			add(m, false)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.Config.Models)) {
		account, voice := d.Config.Models[name], d.Config.Providers[name]
		// A model borrows its voice provider's key. One that is for a gateway must not go to the vendor unasked.
		forGateway := voice.URL != "" && voice.APIKey == account.APIKey
		if !used[name] && (account.URL != "" || account.APIKey != "" && !forGateway) {
			add(config.Model{Provider: name}, true)
		}
	}
	return checks
}

// failSetup reports settings from which nothing can be made. For a spare account,
// which no assistant uses, that only means that defaults are not enough.
func (r *report) failSetup(err error, spare bool) {
	if spare {
		r.warn("Not checked, because no assistant uses it and its defaults are not enough: %v", err)
	} else {
		r.fail(err, "correct the configuration; the server will not start with it.")
	}
}

func (d Doctor) checkModel(ctx context.Context, r *report, m config.Model, spare bool) {
	model, err := d.parts(r.log()).Model(d.Config, m)
	if err != nil {
		r.failSetup(err, spare)
	} else if err := toolRound(ctx, r, model); err != nil {
		r.failService(err, "models."+m.Provider)
	}
}

func toolRound(ctx context.Context, r *report, model llm.Model) error {
	req := llm.Request{Instructions: instructions, Tools: []llm.Tool{testTool}, NoRetry: true,
		Messages: []llm.Message{{Role: llm.RoleUser, Text: request}}}
	for calls := 0; ; {
		reply, err := model.Stream(ctx, req, func(string) {})
		said, more := strings.TrimSpace(reply.Message.Text), reply.Message.Calls
		switch calls += len(more); {
		case err != nil:
			return err
		case calls == 0:
			return errNoCall(said)
		case calls > mostCalls:
			return errTooManyCalls
		case len(more) == 0 && said == "":
			return errNoAnswer
		case len(more) == 0:
			judgeAnswer(r, said)
			return nil
		}
		req.Messages = append(req.Messages, reply.Message)
		for _, call := range more {
			req.Messages = append(req.Messages, llm.Message{Role: llm.RoleTool, Result: new(runTestTool(r, call))})
		}
	}
}
