// Package models makes a text model from its configuration.
package models

import (
	"fmt"
	"log/slog"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// Config chooses a model.
type Config struct {
	// Provider is anthropic, bedrock, gemini, openai, xai or mistral. Any other
	// name stands for an OpenAI-compatible server, which needs URL and Name.
	Provider                       string
	Name, APIKey, URL, Region      string
	MaxOutputTokens, ContextTokens int
	Dial                           upstream.DialFunc
	Log                            *slog.Logger
}

// New checks c and returns its model. It does no I/O.
func New(c Config) (llm.Model, error) {
	return nil, fmt.Errorf("%s has no adapter", Label(c.Provider))
}

// Label is a provider's name as people write it.
func Label(provider string) string { return provider }
