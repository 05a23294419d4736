package config

import (
	"strings"
	"testing"
)

func TestOIDCSettings(t *testing.T) {
	for _, test := range []struct{ variable, value, want string }{
		{"OIDC_ISSUER", "http://127.0.0.1:5556/dex", ""},
		{"OIDC_ISSUER", "http://id.school.example", "oidc.issuer: expected an address that begins with https://"},
		{"OIDC_ISSUER", "https://id.school.example/.well-known/openid-configuration", "leave out"},
		{"OIDC_CLIENT_ID", "", "oidc.client_id"},
		{"OIDC_DOMAINS", "@school.example", "no @"},
		{"OIDC_WORKSPACE", "", "go together"},
		{"PUBLIC_URL", "", "public_url is needed"},
	} {
		env := map[string]string{"PUBLIC_URL": "https://sayso.example", "OIDC_ISSUER": "https://id.school.example", "OIDC_CLIENT_ID": "sayso",
			"OIDC_DOMAINS": "School.example, staff.school.example", "OIDC_WORKSPACE": "school"}
		env[test.variable] = test.value
		_, err := Load("", func(name string) string { return env[strings.TrimPrefix(name, "SAYSO_")] })
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s=%s: got %v, want %q", test.variable, test.value, err, test.want)
		}
	}
}
