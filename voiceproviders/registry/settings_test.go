package registry

import (
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/voiceproviders"
)

func TestSettingsDescribeEachProvider(t *testing.T) {
	unknown := func(err error) bool { return err != nil && strings.Contains(err.Error(), "is unknown") }
	for _, name := range Names() {
		described := Describe(name)
		url := ""
		if name == "selfhosted" {
			url = "https://speech.example"
		}
		with := func(options map[string]string) (voiceproviders.Provider, error) {
			return New(name, voiceproviders.Config{APIKey: "key", URL: url, Model: described.Model, Voice: described.Voice, Options: options})
		}
		if provider, err := with(nil); err != nil || provider.Capabilities().Label != described.Label {
			t.Errorf("%s is not described as it is: %v", name, err)
		}
		if _, err := with(map[string]string{"unheard_of": "1"}); !unknown(err) {
			t.Errorf("%s answers an unknown option with %v", name, err)
		}
		for _, option := range described.Options {
			if _, err := with(map[string]string{option.Name: "1"}); unknown(err) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}
