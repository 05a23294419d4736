package config

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

type env map[string]string

func load(t testing.TB, file string, variables env) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "sayso.yaml")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, func(name string) string { return variables[name] })
}

func mustLoad(t *testing.T, file string, variables env) Config {
	t.Helper()
	config, err := load(t, file, variables)
	if err != nil {
		t.Fatal(err)
	}
	return config
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

const sample = `network:
  allow: [127.0.0.1, 10.1.2.3/8]
webrtc: {port: 0, public_address: 203.0.113.7}
providers:
  xai: {api_key: test, url: "ws://127.0.0.1:9001/v1/realtime"}
limits: {chat_message: 2 KiB, call_length: 90 min}
workspaces:
  - name: école
    connectors:
      - {name: records, url: "http://127.0.0.1:9002/mcp", transport: sse, skip_approval: [get_grades]}
    assistants:
      - {name: tutor, instructions: Be brief., voice: {provider: xai, options: {speed: 1.10}}, connectors: [records]}
`

func TestFileIsReadHoweverItWasSaved(t *testing.T) {
	want := Default()
	want.Network.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32"), netip.MustParsePrefix("10.0.0.0/8")}
	want.WebRTC = WebRTC{PublicAddresses: []netip.Addr{netip.MustParseAddr("203.0.113.7")}}
	want.Providers["xai"] = Account{APIKey: "test", URL: "ws://127.0.0.1:9001/v1/realtime"}
	want.Models["xai"] = Account{APIKey: "test"}
	want.Limits.ChatMessage, want.Limits.CallLength = 2048, 90*time.Minute
	want.Workspaces = []Workspace{{
		Name:       "école",
		Connectors: []Connector{{Name: "records", URL: "http://127.0.0.1:9002/mcp", Transport: "sse", RequireApproval: true, SkipApproval: []string{"get_grades"}}},
		Assistants: []Assistant{{
			Name: "tutor", Instructions: "Be brief.", Language: "en", Connectors: []string{"records"},
			Voice: []Voice{{Provider: "xai", Options: map[string]string{"speed": "1.10"}}},
		}},
	}}
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+sample)))
	for name, file := range map[string]string{
		"plain":            sample,
		"BOM":              "\uFEFF" + sample,
		"CRLF":             strings.ReplaceAll(sample, "\n", "\r\n"),
		"UTF-16":           string(wide),
		"document markers": "---\n" + sample + "---\n",
		"capitals":         strings.NewReplacer("xai", "xAI", ": sse", ": SSE", "KiB", "KIB").Replace(sample),
		"stray spaces":     strings.NewReplacer("\n", " \t\n", "test", `" test "`, "[records]", `["records "]`).Replace(sample),
		"bare lists":       strings.NewReplacer("[127.0.0.1, 10.1.2.3/8]", "127.0.0.1, 10.1.2.3/8", "[records]", "records").Replace(sample),
	} {
		t.Run(name, func(t *testing.T) { equal(t, mustLoad(t, file, nil), want) })
	}
}

func TestNothingSetGivesTheDefaults(t *testing.T) {
	for _, file := range []string{"", "\n", "# later\n", "---\n", "limits:\nproviders:\nworkspaces:\nlisten: ''\n"} {
		equal(t, mustLoad(t, file, nil), Default())
	}
	config, err := Load("", func(string) string { return "" })
	equal(t, err, nil)
	equal(t, config, Default())
}

// connector wraps the lines of one connector, which begin at line 6.
func connector(lines ...string) string {
	return "workspaces:\n- name: w\n  connectors:\n  - name: c\n    url: https://a.example\n    " + strings.Join(lines, "\n    ") + "\n"
}

func TestApprovalIsOnUnlessSwitchedOff(t *testing.T) {
	for value, want := range map[string]bool{"": true, "~": true, `""`: true, "yes": true, "false": false, "No": false, `"off"`: false} {
		if got := mustLoad(t, connector("require_approval: "+value), nil).Workspaces[0].Connectors[0].RequireApproval; got != want {
			t.Errorf("require_approval: %s reads as %v", value, got)
		}
	}
}

func TestAnchorsAndMerges(t *testing.T) {
	config := mustLoad(t, `workspaces:
- name: w
  connectors:
  - &base {name: a, url: "https://a.example", require_approval: false, skip_approval: [x], timeout: 5s}
  - {require_approval: true, <<: [*base], name: b, skip_approval: }
`, nil)
	equal(t, config.Workspaces[0].Connectors[1], Connector{Name: "b", URL: "https://a.example", Transport: "http", RequireApproval: true, Timeout: 5 * time.Second})
}

func TestVariablesBeatTheFile(t *testing.T) {
	config := mustLoad(t, sample, env{
		"SAYSO_LISTEN": ":9", "SAYSO_WEBRTC_PORT": "7", "SAYSO_LIMITS_CALL_LENGTH": "1h", "SAYSO_LOG_LEVEL": "DEBUG",
		"SAYSO_NETWORK_ALLOW": "::1, 10.0.0.0/8,", "SAYSO_PROVIDERS_XAI_URL": "wss://b.example", "XAI_API_KEY": "unused",
		"SAYSO_ALLOWED_ORIGINS": "https://School.example/",
	})
	equal(t, fmt.Sprintln(config.Listen, config.WebRTC.Port, config.Limits.CallLength, config.LogLevel, config.Network.Allow, config.AllowedOrigins),
		":9 7 1h0m0s debug [::1/128 10.0.0.0/8] [https://school.example]\n")
	equal(t, config.Providers["xai"], Account{APIKey: "test", URL: "wss://b.example"})
}

func TestKeysGoOnlyToTheirOwnService(t *testing.T) {
	config := mustLoad(t, `
providers: {gemini: {api_key: from-file}}
models: {ollama: {url: "http://127.0.0.1:11434/v1"}, xai: {api_key: text-only}}
workspaces: [{name: w, assistants: [{name: a, model: {provider: my-vllm}}]}]
`, env{
		"OPENAI_API_KEY": "openai\n", "GEMINI_API_KEY": "unused", "AWS_BEARER_TOKEN_BEDROCK": "aws", "AWS_REGION": "eu-west-1",
		"SAYSO_MODELS_MY_VLLM_URL": "http://10.0.0.1/v1",
	})
	equal(t, config.Providers, map[string]Account{"gemini": {APIKey: "from-file"}, "openai": {APIKey: "openai"}})
	equal(t, config.Models, map[string]Account{
		"gemini": {APIKey: "from-file"}, "openai": {APIKey: "openai"}, "xai": {APIKey: "text-only"},
		"bedrock": {APIKey: "aws", Region: "eu-west-1"},
		"ollama":  {URL: "http://127.0.0.1:11434/v1"}, "my-vllm": {URL: "http://10.0.0.1/v1"},
	})
}

func TestHeadersTakeVariables(t *testing.T) {
	config := mustLoad(t, connector("description: ${env:T}", "headers:", "  Authorization: Bearer ${env:T}"), env{"T": "a$1${env:T}"})
	got := config.Workspaces[0].Connectors[0]
	equal(t, got.Headers, map[string]string{"Authorization": "Bearer a$1${env:T}"})
	equal(t, got.Description, "${env:T}") // a model reads this
}

func TestMistakesAreNamedWithoutSecrets(t *testing.T) {
	const assistant = "workspaces:\n- name: w\n  assistants:\n  - name: a\n    "
	for _, c := range []struct{ file, want string }{
		{"\nlisen: :80", `line 2: unknown key "lisen"; did you mean "listen"?`},
		{"Listen: :80", `did you mean "listen"?`},
		{"webrtc: {ice_servers: x}", `line 1: webrtc: unknown key "ice_servers"; use one of host, port, public_address`},
		{connector("skip_approvals: [x]"), `line 6: workspaces[0].connectors[0]: unknown key "skip_approvals"; did you mean "skip_approval"?`},
		{"database: mysql://u:SECRET@db", "line 1: database: expected a URL such as postgres://"},
		{"redis: redis://:SECRET@r", "line 1: redis: several nodes also need database"},
		{"database: postgres://db\nredis: redis://:SECRET@r", "line 2: redis: several nodes also need secret_key"},
		{"redis: SECRET@r:6379", "line 1: redis: expected a URL"},
		{"redis: redis://r\nnode: {address: 0.0.0.0:8444}", "line 2: node.address: expected the host:port"},
		{"node: {listen: ':8444'}", "line 1: node: this is for several nodes"},
		{"data: a\n---\ndata: b", "line 2: a second YAML document"},
		{"data: a\ndata: b", `line 2: mapping key "data" already defined at line 1`},
		{"webrtc:\n\tport: 1", "line 2: YAML is indented with spaces"},
		{"webrtc:\n  port:\u00a01\n  public_address: x", "line 2: this line has a no-break space"},
		{"```yaml\ndata: a\n```", "line 1: remove the ``` lines"},
		{"data: caf\xe9\n", "save it as UTF-8"},
		{"SECRET", "expected settings here"},
		{"data: &a [*a]", "contains itself"},
		{"listen: 8080", "line 1: listen: expected host:port"},
		{"log_level: verbose", "use one of debug, info"},
		{"secret_key: SECRET", "32 bytes in base64"},
		{"secret_key: *SECRET", "unknown anchor"},
		{"secret_key: !!int SECRET", "cannot decode"},
		{"allowed_origins: ['*']", "allowed_origins[0]: expected an origin"},
		{"webrtc: {port: 70000}", "0 to 65535"},
		{"webrtc: {public_address: sayso.example}", `"sayso.example" is not an IP address`},
		{"network:\n  allow:\n  - 10.0.0.0/8\n  - 10.0.0.0/33", `line 4: network.allow[1]: "10.0.0.0/33" is not`},
		{"limits: {call_length: 60}", "with its unit"},
		{"limits: {request_body: '1,5 MiB'}", "is not a whole size"},
		{"limits: {calls: 1.5}", "is not a whole number"},
		{"limits: {calls: 0}", "limits.calls: must be more than zero"},
		{"providers: {xai: SECRET}", "providers.xai: expected settings here, such as {api_key: …}"},
		{"providers: {xai: {api_key:SECRET}}", "with a colon and a space"},
		{"providers: {xai: {api_key SECRET}}", "unknown key"},
		{"providers: {xai: {api_key: “SECRET”}}", "curly quote"},
		{"providers: {xai: {url: 'api.x.ai?key=SECRET'}}", "begins with wss://"},
		{"providers: {xai: {}, XAI: {}}", `"xai" is given twice`},
		{"providers: {gemeni: {api_key: SECRET}}", `did you mean "gemini"?`},
		{"models: {antropic: {api_key: SECRET}}", `did you mean "anthropic"?`},
		{"workspaces:\n- name: w\n- name: W", `line 3: workspaces[1].name: "W" is given twice`},
		{"workspaces:\n- name: w\n  connectors:\n  - name: c", "line 4: workspaces[0].connectors[0].url: expected an address"},
		{strings.Replace(connector(), "//", "//u:SECRET@", 1), "user name or password"},
		{connector("transport: stdio"), "use one of http, sse"},
		{connector("require_approval: never"), "is not true or false"},
		{connector("headers: {Authorization Bearer SECRET}"), "one word"},
		{connector("headers: {A: 'SECRET ${env:NOPE}'}"), "NOPE is not set"},
		{connector("headers: {A: '${SECRET}'}"), "is written ${env:NAME}"},
		{connector(`headers: {A: "SECRET\nB: c"}`), "one line"},
		{connector() + "  assistants: [{name: a, connectors: [d]}]", `line 7: workspaces[0].assistants[0].connectors[0]: this workspace has no connector "d"`},
		{assistant + "voice: {voice: eve}", "line 5: workspaces[0].assistants[0].voice[0].provider: one of"},
		{assistant + "voice: xai", "such as {provider: …}"},
		{assistant + "model: {provider: ollama}", "has no url under models"},
		{assistant + "language: English", "not a language tag"},
		{assistant + "instructions:\n      Rule: be kind", "put text in quotes"},
	} {
		_, err := load(t, c.file, nil)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%q:\ngot  %v\nwant %s", c.file, err, c.want)
		}
	}
}

func TestMistakesInVariablesNameTheVariable(t *testing.T) {
	for name, value := range (env{"SAYSO_WEBRTC_PORT": "x", "SAYSO_LIMITS_CALLS": "0", "SAYSO_NETWORK_ALLOW": "lan", "SAYSO_DATABASE": "mysql://"}) {
		if _, err := load(t, sample, env{name: value}); err == nil || !strings.HasPrefix(err.Error(), name+": ") {
			t.Errorf("%s=%s: %v", name, value, err)
		}
	}
}

func TestValidateSeesLaterChanges(t *testing.T) {
	config := Default()
	equal(t, config.Validate(), nil)
	config.Listen = "nowhere"
	equal(t, fmt.Sprint(config.Validate()), "listen: expected host:port, such as 127.0.0.1:8080")
}

func TestDocsStateEveryLimitAndItsDefault(t *testing.T) {
	page, file := readDoc(t, "configuration.md"), "limits:\n"
	for _, key := range keys(reflect.TypeFor[Limits]()) {
		row := regexp.MustCompile("\\| `" + key + "` \\| ([^|]+) \\|").FindStringSubmatch(page)
		if row == nil {
			t.Fatalf("%s is not in the table", key)
		}
		file += "  " + key + ": " + row[1] + "\n"
	}
	equal(t, mustLoad(t, file, nil).Limits, Default().Limits)
}

func TestSizesPrintAsTheyAreWritten(t *testing.T) {
	equal(t, fmt.Sprint(64*KiB, 8*MiB, Bytes(1500)), "64 KiB 8 MiB 1500 bytes")
}

func readDoc(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

func TestAPastedKeyIsTidiedOrRefused(t *testing.T) {
	equal(t, mustLoad(t, "providers: {xai: {api_key: \u200bsk-1\u2060}}", nil).Providers["xai"].APIKey, "sk-1")
	_, err := load(t, "providers:\n  xai:\n    api_key: “sk-1”", nil)
	if err == nil || !strings.HasSuffix(err.Error(), `line 3: providers.xai.api_key: this value is in curly quotes; type plain ones (")`) {
		t.Errorf("got %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample)
	f.Add(connector("<<: &a {headers: {A: '${env:B}'}}", "tools: a, b"))
	f.Fuzz(func(t *testing.T, file string) {
		if config, err := load(t, file, nil); err == nil {
			equal(t, config.Validate(), nil)
		}
	})
}
