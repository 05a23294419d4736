package config

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
)

// Metrics says who may read them. With neither setting, nobody can.
type Metrics struct {
	// Listen is an address that serves nothing else. Without it, Token opens /metrics on the main one.
	Listen string `yaml:"listen" text:"env"`
	Token  string `yaml:"token" text:"env"`
}

// Traces says where spans go. Without a URL none are made.
type Traces struct {
	// URL is an OTLP/HTTP receiver's. One with no path gets TracesPath.
	URL     string            `yaml:"url" text:"env"`
	Headers map[string]string `yaml:"headers" text:"env"`
}

// TracesPath is where OTLP puts traces below a base URL.
const TracesPath = "/v1/traces"

const shortestMetricsToken = 16

var otelHeaderPattern = regexp.MustCompile("^\\s*[\\w!#$%&'*+.^`|~-]+\\s*=")

// openTelemetry fills the gap in traces from the usual variables. The exporter reads the rest of them itself.
func (d *decoder) openTelemetry(traces *Traces) (p problems) {
	otlp := func(setting string) (name, value string) {
		if name = "OTEL_EXPORTER_OTLP_TRACES_" + setting; d.getenv(name) == "" {
			name = "OTEL_EXPORTER_OTLP_" + setting
		}
		return name, d.getenv(name)
	}
	if strings.EqualFold(d.getenv("OTEL_SDK_DISABLED"), "true") || strings.EqualFold(d.getenv("OTEL_TRACES_EXPORTER"), "none") {
		*traces = Traces{}
		return nil
	}
	if name, address := otlp("ENDPOINT"); traces.URL == "" && address != "" {
		if name == "OTEL_EXPORTER_OTLP_ENDPOINT" {
			address = strings.TrimSuffix(address, "/") + TracesPath
		} else if parsed, err := url.Parse(address); err == nil {
			parsed.Path = cmp.Or(parsed.Path, "/") // this one is used as it is
			address = parsed.String()
		}
		traces.URL, d.sources["traces.url"] = address, name
	}
	if traces.URL == "" {
		return nil
	}
	if name, protocol := otlp("PROTOCOL"); protocol != "" && protocol != "http/protobuf" && protocol != "http/json" {
		p.add("traces", "%s must be http/protobuf or http/json; a collector takes those on port 4318", name)
	}
	// The exporter would log a header that it cannot read, secret and all.
	for _, name := range []string{"OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"} {
		for pair := range strings.SplitSeq(d.getenv(name), ",") {
			if _, err := url.PathUnescape(pair); d.getenv(name) != "" && (err != nil || !otelHeaderPattern.MatchString(pair)) {
				p.add("traces", "%s must be name=value pairs with commas between, and %%25 for a percent sign", name)
				break
			}
		}
	}
	return p
}

func (p *problems) observing(c Config) {
	p.oneOf("log_format", c.LogFormat, "text", "json")
	if c.Metrics.Listen != "" {
		p.address("metrics.listen", c.Metrics.Listen)
	}
	if token := c.Metrics.Token; token != "" && (len(token) < shortestMetricsToken || !keyPattern.MatchString(token)) {
		p.add("metrics.token", "expected %d characters or more, with no spaces; `openssl rand -hex 16` makes one", shortestMetricsToken)
	}
	if c.Traces.URL != "" {
		p.url("traces.url", c.Traces.URL, "https", "http")
	}
}
