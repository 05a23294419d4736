// Package models makes a text model from its configuration.
package models

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/chat"
	"github.com/sayso-voice/sayso/internal/llm/claude"
	"github.com/sayso-voice/sayso/internal/llm/gemini"
	"github.com/sayso-voice/sayso/internal/llm/responses"
	"github.com/sayso-voice/sayso/internal/llm/wire"
	"github.com/sayso-voice/sayso/internal/upstream"
)

// Config chooses a model. Zero values stand for the provider's defaults.
type Config struct {
	// Provider is anthropic, bedrock, gemini, openai, xai or mistral. Any other
	// name stands for an OpenAI-compatible server, which needs URL and Name.
	Provider string
	Name     string
	// APIKey is never looked for in the environment, except that Bedrock without
	// one uses the AWS credential chain.
	APIKey          string
	URL             string
	Region          string // Bedrock only
	MaxOutputTokens int
	ContextTokens   int
	Dial            upstream.DialFunc
	Log             *slog.Logger
}

type vendor struct {
	label, keyVariable, url, model string
	contextTokens, maxTools        int
}

// The context sizes are ones that all of a vendor's current models have.
var vendors = map[string]vendor{
	"anthropic": {"Anthropic", "ANTHROPIC_API_KEY", "https://api.anthropic.com", "claude-sonnet-5-5", 200_000, 1024},
	"bedrock":   {"Amazon Bedrock", "", "", "us.anthropic.claude-sonnet-5-5", 200_000, 1024},
	"gemini":    {"Gemini", "GEMINI_API_KEY", "https://generativelanguage.googleapis.com", "gemini-3.8-flash", 200_000, 512},
	"openai":    {"OpenAI", "OPENAI_API_KEY", "https://api.openai.com/v1", "gpt-6.1-terra", 128_000, 128},
	"xai":       {"xAI", "XAI_API_KEY", "https://api.x.ai/v1", "grok-4.3", 128_000, 128},
	"mistral":   {"Mistral", "MISTRAL_API_KEY", "https://api.mistral.ai/v1", "mistral-medium-latest", 128_000, 128},
}

var compatible = vendor{contextTokens: 32_000, maxTools: 128}

const (
	defaultOutputTokens = 8192 // reasoning counts against it
	mostTokens          = 100_000_000
)

// Label is a provider's name as people write it.
func Label(provider string) string { return cmp.Or(vendors[provider].label, provider) }

// Vendors lists the providers that are known by name.
func Vendors() []string { return slices.Sorted(maps.Keys(vendors)) }

// DefaultName is the model that a provider uses unless another is named, if it has one.
func DefaultName(provider, region string) string {
	name := vendors[provider].model
	if provider == "bedrock" && strings.HasPrefix(region, "eu-") { // a region serves only the profiles of its own geography
		return "eu." + strings.TrimPrefix(name, "us.")
	}
	return name
}

// New checks c and returns its model, which is safe for concurrent use. It does no I/O.
func New(c Config) (llm.Model, error) {
	settings, err := c.settings()
	if err != nil {
		return nil, fmt.Errorf("text model %q: %w", c.Provider, err)
	}
	var format wire.Format
	switch c.Provider {
	case "anthropic":
		format = claude.New(settings)
	case "bedrock":
		format = claude.NewBedrock(settings, c.Region)
	case "gemini":
		if format, err = gemini.New(settings); err != nil {
			return nil, err
		}
	case "openai":
		format = responses.New(settings)
	case "xai":
		format = chat.New(settings, chat.XAI)
	case "mistral":
		format = chat.New(settings, chat.Mistral)
	default:
		format = chat.New(settings, chat.Compatible)
	}
	return wire.NewModel(settings, format), nil
}

var regionName = regexp.MustCompile(`^[a-z0-9-]+$`)

func (c Config) settings() (wire.Config, error) {
	v, known := vendors[c.Provider]
	if known {
		c.MaxOutputTokens = cmp.Or(c.MaxOutputTokens, defaultOutputTokens)
	} else {
		v = compatible
	}
	if c.Provider == "bedrock" {
		v.url = "https://bedrock-runtime." + c.Region + ".amazonaws.com"
	}
	s := wire.Config{
		Label: Label(c.Provider), Name: cmp.Or(c.Name, DefaultName(c.Provider, c.Region)), APIKey: strings.TrimSpace(c.APIKey), URL: cmp.Or(c.URL, v.url),
		MaxOutputTokens: c.MaxOutputTokens, ContextTokens: cmp.Or(c.ContextTokens, v.contextTokens), MaxTools: v.maxTools,
		Dial: c.Dial, Log: cmp.Or(c.Log, slog.New(slog.DiscardHandler)),
	}
	address, err := url.Parse(s.URL)
	switch {
	case c.Provider == "":
		return s, errors.New("it needs a provider")
	case c.Provider == "bedrock" && (c.URL == "" || s.APIKey == "") && !regionName.MatchString(c.Region):
		return s, errors.New("it needs a region such as us-east-1: set models.bedrock.region")
	case s.URL == "":
		return s, fmt.Errorf("it is none of anthropic, bedrock, gemini, openai, xai and mistral; "+
			"for an OpenAI-compatible server set models.%s.url", c.Provider)
	case err != nil, address.Host == "", address.Scheme != "http" && address.Scheme != "https":
		return s, fmt.Errorf("models.%s.url must be an http or https address", c.Provider)
	case s.Name == "":
		return s, errors.New("it needs the name of a model that the server has")
	case s.APIKey == "" && v.keyVariable != "":
		return s, fmt.Errorf("it needs an API key: set %s or models.%s.api_key", v.keyVariable, c.Provider)
	case min(s.MaxOutputTokens, s.ContextTokens) < 0, max(s.MaxOutputTokens, s.ContextTokens) > mostTokens:
		return s, fmt.Errorf("max_output_tokens and context_tokens must be between 1 and %d", mostTokens)
	}
	if !known && strings.Trim(address.Path, "/") == "" {
		s.URL = address.JoinPath("v1").String() // where Ollama, vLLM and llama.cpp serve the API
	}
	return s, nil
}
