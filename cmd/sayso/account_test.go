package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/accounts"
)

func TestSetUpAndResetWhileServing(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	command := func(args ...string) *process { return start(t, append(args, "--data", data)...) }
	command("account", "reset-password", "--email", "olga@school.example").fails("has no database")

	s := serve(t, "", "--data", data)
	enter := func(path string, body map[string]string) (session accounts.SessionToken) {
		t.Helper()
		must(t, s.Do(t.Context(), http.MethodPost, path, body, &session))
		return session
	}
	accept := func(link string) accounts.SessionToken {
		t.Helper()
		_, code, _ := strings.Cut(link, "/console#invite=")
		return enter("/v1/auth/accept-invitation", map[string]string{"code": code, "password": "a second password"})
	}
	s.Token = enter("/v1/auth/setup", map[string]string{"code": s.printed(s.URL + `/console#setup=(\S+)\n`),
		"email": "olga@school.example", "password": "the first password", "workspace": "school"}).Token

	command("account", "reset-password", "--email", "nobody@school.example").fails("no member")
	back := accept(command("account", "reset-password", "--email", "olga@school.example").succeeds())
	equal(t, "her role", string(back.Role), "owner")
	wantRefusal(t, s.Do(t.Context(), http.MethodGet, "/v1/me", nil, nil), http.StatusUnauthorized)

	command("account", "invite", "--email", "adam@school.example", "--workspace", "nowhere").fails("no workspace")
	adam := accept(command("account", "invite", "--email", "adam@school.example", "--workspace", "school", "--role", "admin").succeeds())
	equal(t, "his role", string(adam.Role), "admin")
	command("account", "operator", "--email", "adam@school.example").succeeds()
	s.Token = adam.Token
	enter("/v1/workspaces", map[string]string{"name": "college"})

	s.Token = strings.TrimSpace(command("token", "--workspace", "college", "--user", "script", "--role", "admin").succeeds())
	s.get("/v1/admin/members", nil)
}
