package scenarios

import (
	"testing"
	"testing/synctest"

	"github.com/sayso-voice/sayso/voiceproviders/registry"
)

// on runs a scenario on each provider, in a bubble of its own.
func on(t *testing.T, providers []string, scenario func(*scene), options ...option) {
	t.Helper()
	t.Parallel()
	for _, provider := range providers {
		t.Run(provider, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { scenario(newScene(t, provider, options...)) })
		})
	}
}

// onEvery covers the registry, so a new provider cannot be left out of the contract.
func onEvery(t *testing.T, scenario func(*scene), options ...option) {
	t.Helper()
	on(t, registry.Names(), scenario, options...)
}

// once is for what no provider changes.
func once(t *testing.T, scenario func(*scene), options ...option) {
	t.Helper()
	t.Parallel()
	if allOnPostgres {
		options = append([]option{onPostgres(t)}, options...)
	}
	synctest.Test(t, func(t *testing.T) { scenario(newScene(t, "xai", options...)) })
}
