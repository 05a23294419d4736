package workspaces

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/tools"
	"github.com/sayso-voice/sayso/voiceproviders"
	"github.com/sayso-voice/sayso/voiceproviders/registry"
)

// checker is a usable voice provider that cannot take every tool.
type checker struct {
	voiceproviders.ToolChecker
	status ProviderStatus
}

// Providers says what an assistant can be given.
func (s *Service) Providers() Providers { return s.providers }

// findProviders makes each provider once, which does no I/O, to see whether it can be.
func (s *Service) findProviders() {
	cfg := s.options.Config
	status := func(name, label, model string, err error) ProviderStatus {
		status := ProviderStatus{Name: name, Label: label, DefaultModel: model, Usable: err == nil}
		if err != nil {
			status.Reason = err.Error()
		}
		return status
	}
	for _, name := range registry.Names() {
		settings := registry.Describe(name)
		provider, err := s.options.Voice(cfg, config.Voice{Provider: name})
		voice := VoiceProvider{ProviderStatus: status(name, settings.Label, settings.Model, err), DefaultVoice: settings.Voice, Options: settings.Options}
		if err == nil {
			voice.NeedsModel, voice.Video = provider.Capabilities().NeedsModel, provider.Capabilities().Video
			if c, ok := provider.(voiceproviders.ToolChecker); ok {
				s.checkers = append(s.checkers, checker{c, voice.ProviderStatus})
			}
			s.newLease(0, func() { closeProvider(provider) })
		}
		s.providers.Voices = append(s.providers.Voices, voice)
	}
	for _, name := range cleanList(append(models.Vendors(), slices.Sorted(maps.Keys(cfg.Models))...)) {
		model := models.DefaultName(name, cfg.Models[name].Region)
		_, err := s.options.Model(cfg, config.Model{Provider: name, Name: cmp.Or(model, "any")})
		s.providers.Models = append(s.providers.Models, ModelProvider{status(name, models.Label(name), model, err)})
	}
}

// refusals says, by tool, which of the usable providers cannot take it.
func (s *Service) refusals(definitions []tools.Definition) map[string][]ToolRefusal {
	all := map[string][]ToolRefusal{}
	for _, tool := range tools.AsOffered(definitions) {
		for _, c := range s.checkers {
			if err := c.CheckTool(tool); err != nil {
				all[tool.Title] = append(all[tool.Title], ToolRefusal{Provider: c.status.Name, Label: c.status.Label, Reason: err.Error()})
			}
		}
	}
	return all
}

func (s *Service) checkModel(m *mistakes, at string, model *AssistantModel) {
	model.Provider = strings.ToLower(trim(model.Provider))
	if i := slices.IndexFunc(s.providers.Models, func(p ModelProvider) bool { return p.Name == model.Provider }); i < 0 {
		m.add(at+"provider", "this server has no such provider of text models")
	} else {
		m.usable(at, s.providers.Models[i].ProviderStatus)
	}
	m.vendorWord(at+"name", &model.Name)
}

func (s *Service) checkVoice(m *mistakes, at string, voice *AssistantVoice) {
	voice.Provider = strings.ToLower(trim(voice.Provider))
	i := slices.IndexFunc(s.providers.Voices, func(p VoiceProvider) bool { return p.Name == voice.Provider })
	if i < 0 {
		m.add(at+"provider", "the voice provider is one of %s", strings.Join(registry.Names(), ", "))
		return
	}
	m.usable(at, s.providers.Voices[i].ProviderStatus)
	m.vendorWord(at+"model", &voice.Model)
	m.vendorWord(at+"voice", &voice.Voice)
	options := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(voice.Options)) {
		switch field, value := at+"options."+name, trim(voice.Options[name]); {
		case value == "": // a form's empty box
		case adminOption(voice.Provider, name):
			m.vendorWord(field, &value)
			options[name] = value
		case slices.Contains(registry.Describe(voice.Provider).OperatorOptions, name):
			m.add(field, "%s can be set only in the configuration file", name)
		default:
			m.add(field, "%s has no such option", voice.Provider)
		}
	}
	voice.Options = options
}

func adminOption(provider, name string) bool {
	return slices.ContainsFunc(registry.Describe(provider).Options, func(o registry.VoiceOption) bool { return o.Name == name })
}

func (m *mistakes) usable(at string, provider ProviderStatus) {
	if !provider.Usable {
		m.add(at+"provider", "this server cannot use it: %s", provider.Reason)
	}
}

var (
	vendorWord   = regexp.MustCompile(`^[\w.][\w.:/@+-]{0,199}$`)
	privateModel = regexp.MustCompile(`(?i)^(arn:|ft:|tunedModels/)`)
)

// vendorWord checks a value that goes to a vendor under the operator's key, perhaps in a URL's path.
func (m *mistakes) vendorWord(field string, word *string) {
	switch *word = trim(*word); {
	case *word == "":
	case !vendorWord.MatchString(*word) || strings.Contains(*word, "..") || strings.Contains(*word, "//"):
		m.add(field, "expected a name or a number, with no spaces")
	case privateModel.MatchString(*word):
		m.add(field, "a model in the operator's own account can be chosen only in the configuration file")
	}
}
