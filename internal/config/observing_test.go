package config

import (
	"strings"
	"testing"
)

func TestWhereTracesGo(t *testing.T) {
	const base, own = "OTEL_EXPORTER_OTLP_ENDPOINT=http://base:4318/", " OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://own"
	for variables, want := range map[string]string{
		"":         "",
		base:       "http://base:4318/v1/traces",
		base + own: "https://own/",
		base + own + " SAYSO_TRACES_URL=https://mine":              "https://mine",
		"SAYSO_TRACES_URL=https://mine OTEL_SDK_DISABLED=TRUE":     "",
		base + " OTEL_TRACES_EXPORTER=none":                        "",
		base + " OTEL_EXPORTER_OTLP_HEADERS=a=SECRET,b=c%20d":      "http://base:4318/v1/traces",
		base + " OTEL_EXPORTER_OTLP_HEADERS=Authorization:SECRET":  "must be name=value",
		base + " OTEL_EXPORTER_OTLP_TRACES_HEADERS=a=SECRET%":      "must be name=value",
		base + " OTEL_EXPORTER_OTLP_PROTOCOL=grpc":                 "must be http/protobuf",
		"OTEL_EXPORTER_OTLP_ENDPOINT=collector:4318":               "OTEL_EXPORTER_OTLP_ENDPOINT: traces.url: expected an address",
		"SAYSO_METRICS_TOKEN=SECRET":                               "expected 16 characters",
		"SAYSO_METRICS_LISTEN=9090":                                "expected host:port",
		"SAYSO_LOG_FORMAT=JSON SAYSO_METRICS_LISTEN=127.0.0.1:909": "",
	} {
		set := env{}
		for pair := range strings.FieldsSeq(variables) {
			name, value, _ := strings.Cut(pair, "=")
			set[name] = value
		}
		cfg, err := Load("", func(name string) string { return set[name] })
		if err == nil && cfg.Traces.URL != want || err != nil && (want == "" || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "SECRET")) {
			t.Errorf("%s gives %q and %v, want %q", variables, cfg.Traces.URL, err, want)
		}
	}
}
