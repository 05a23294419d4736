package models_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/internal/upstream"
)

func TestBadConfigurationNamesTheRemedy(t *testing.T) {
	for want, config := range map[string]models.Config{
		"ANTHROPIC_API_KEY":     {Provider: "anthropic"},
		"GEMINI_API_KEY":        {Provider: "gemini"},
		"OPENAI_API_KEY":        {Provider: "openai", APIKey: " \n"},
		"XAI_API_KEY":           {Provider: "xai"},
		"MISTRAL_API_KEY":       {Provider: "mistral"},
		"models.bedrock.region": {Provider: "bedrock", APIKey: "k"},
		"models.ollama.url":     {Provider: "ollama", Name: "m"},
		"http or https":         {Provider: "ollama", Name: "m", URL: "localhost:11434"},
		"the name of a model":   {Provider: "ollama", URL: "http://localhost:11434"},
		"context_tokens":        {Provider: "xai", APIKey: "k", ContextTokens: -1},
		"needs a provider":      {},
	} {
		_, err := models.New(config)
		contains(t, fmt.Sprint(err), want)
	}
}

func TestTheEnvironmentIsIgnored(t *testing.T) {
	for name := range strings.FieldsSeq(`ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN AWS_BEARER_TOKEN_BEDROCK OPENAI_API_KEY
		OPENAI_ADMIN_KEY OPENAI_ORG_ID OPENAI_PROJECT_ID GEMINI_API_KEY GOOGLE_GENAI_API_VERSION`) {
		t.Setenv(name, "leak")
	}
	for name := range strings.FieldsSeq("ANTHROPIC_BASE_URL ANTHROPIC_BEDROCK_BASE_URL OPENAI_BASE_URL GOOGLE_GEMINI_BASE_URL") {
		t.Setenv(name, "http://127.0.0.1:9") // not on the in-memory network
	}
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: leak")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: leak")
	t.Setenv("GOOGLE_GENAI_USE_VERTEXAI", "true")
	each(t, func(t *testing.T, r *rig) {
		if r.config.Provider == "ollama" {
			r.Set(llmemu.Options{Quirks: llmemu.Quirks{NoKey: true}})
			r.configure(func(c *models.Config) { c.APIKey, c.URL = "", strings.TrimSuffix(c.URL, "/v1") })
		}
		r.send(hello)
		lacks(t, fmt.Sprint(r.Last().Path, r.Last().Header), "leak")
	})
}

func TestBedrockSignsWithTheCredentialChain(t *testing.T) {
	for name, value := range map[string]string{
		"AWS_CONFIG_FILE": filepath.Join(t.TempDir(), "none"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(t.TempDir(), "none"),
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_PROFILE": "", "AWS_CA_BUNDLE": "", "AWS_WEB_IDENTITY_TOKEN_FILE": "",
		"AWS_CONTAINER_CREDENTIALS_FULL_URI": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
		"AWS_BEARER_TOKEN_BEDROCK": "leak", "AWS_ACCESS_KEY_ID": llmemu.Key, "AWS_SESSION_TOKEN": "session-secret",
	} {
		t.Setenv(name, value)
	}
	for _, secret := range []string{llmemu.Key, "wrong", ""} {
		t.Setenv("AWS_SECRET_ACCESS_KEY", secret)
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, "bedrock")
			r.configure(func(c *models.Config) {
				c.APIKey, c.Region, c.Name = "", "eu-west-1", "arn:aws:bedrock:eu-west-1:1:inference-profile/eu.claude-v1:0"
			})
			switch secret {
			case llmemu.Key:
				r.send(hello)
				contains(t, r.Last().Header.Get("Authorization"), "/eu-west-1/bedrock/")
			case "wrong":
				lacks(t, r.fails(upstream.BadKey).Detail, "session-secret")
			default:
				contains(t, r.fails(upstream.BadKey).Detail, "AWS_BEARER_TOKEN_BEDROCK")
			}
		})
	}
}
