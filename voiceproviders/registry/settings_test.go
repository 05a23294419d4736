package registry

import (
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/voiceproviders"
)

func TestSettingsDescribeEachProvider(t *testing.T) {
	for _, name := range Names() {
		described := Describe(name)
		with := func(options map[string]string) (voiceproviders.Provider, error) {
			return New(name, voiceproviders.Config{APIKey: "key", URL: "https://vendor.example", Model: described.Model, Voice: described.Voice, Options: options})
		}
		if provider, err := with(nil); err != nil || provider.Capabilities().Label != described.Label {
			t.Errorf("%s is not described as it is: %v", name, err)
		}
		if _, err := with(map[string]string{"unheard_of": "1"}); err == nil || !strings.Contains(err.Error(), "no option") {
			t.Errorf("%s answers an unknown option with %v", name, err)
		}
		for _, option := range described.Options {
			if _, err := with(map[string]string{option.Name: "1"}); err != nil && strings.Contains(err.Error(), "no option") {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
