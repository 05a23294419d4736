package config

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// The services that Sayso knows by name, with the usual variable for each one's key.
var (
	voiceProviders = map[string]string{
		"xai":        "XAI_API_KEY",
		"gemini":     "GEMINI_API_KEY",
		"openai":     "OPENAI_API_KEY",
		"elevenlabs": "ELEVENLABS_API_KEY",
		"cartesia":   "CARTESIA_API_KEY",
		"anam":       "ANAM_API_KEY",
		"selfhosted": "",
		"offline":    "",
	}
	modelVendors = map[string]string{
		"anthropic": "ANTHROPIC_API_KEY",
		"bedrock":   "AWS_BEARER_TOKEN_BEDROCK",
		"gemini":    "GEMINI_API_KEY",
		"openai":    "OPENAI_API_KEY",
		"xai":       "XAI_API_KEY",
		"mistral":   "MISTRAL_API_KEY",
	}
)

// environment lays the SAYSO_ variables over config, and fills the gaps in its
// accounts from the vendors' usual variables.
func (d *decoder) environment(config *Config) {
	d.override(reflect.ValueOf(config).Elem(), "")

	for _, name := range names(voiceProviders) {
		d.account(config.Providers, "providers", name, Account{APIKey: d.usual(voiceProviders[name])})
	}
	// Variables cannot be listed, so a compatible server is found through whoever uses it.
	models := append(names(modelVendors), names(config.Models)...)
	for _, workspace := range config.Workspaces {
		for _, assistant := range workspace.Assistants {
			for _, model := range assistant.Model {
				models = append(models, model.Provider)
			}
		}
	}
	slices.Sort(models)
	for _, name := range slices.Compact(models) {
		fallback := Account{APIKey: cmp.Or(config.Providers[name].APIKey, d.usual(modelVendors[name]))}
		if name == "bedrock" {
			fallback.Region = d.getenv("AWS_REGION")
		}
		d.account(config.Models, "models", name, fallback)
	}
}

func (d *decoder) account(accounts map[string]Account, section, name string, fallback Account) {
	account := accounts[name]
	d.override(reflect.ValueOf(&account).Elem(), join(section, name))
	account.APIKey, account.Region = cmp.Or(account.APIKey, fallback.APIKey), cmp.Or(account.Region, fallback.Region)
	if account != (Account{}) {
		accounts[name] = account
	}
}

func (d *decoder) usual(name string) string {
	if name == "" {
		return ""
	}
	return d.getenv(name)
}

// override sets each plain field of settings whose variable is set.
func (d *decoder) override(settings reflect.Value, path string) {
	for field, value := range settings.Fields() {
		child := join(path, field.Tag.Get("yaml"))
		switch text := d.getenv(variable(child)); {
		case value.Kind() == reflect.Struct:
			d.override(value, child)
		case text != "" && value.Kind() != reflect.Map && child != "workspaces":
			maps.DeleteFunc(d.sources, func(path, _ string) bool { return strings.HasPrefix(path, child+"[") })
			d.sources[child] = variable(child)
			d.decode(textNode(text), value, child, field.Tag.Get("text"))
		}
	}
}

func variable(path string) string {
	return "SAYSO_" + strings.ToUpper(strings.NewReplacer(".", "_", "-", "_").Replace(path))
}

func names[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
