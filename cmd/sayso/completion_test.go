package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSuggestions(t *testing.T) {
	t.Parallel()
	root := newParser(t.Context()).Model.Node
	for line, want := range map[string]string{
		"s":                        "serve",
		"account ":                 "reset-password invite operator",
		"serve ":                   "--help --config --data --listen --demo",
		"serve --demo --l":         "--listen",
		"serve --config ":          "",
		"serve --config=":          "",
		"backup ":                  "",
		"backup --r":               "--replace",
		"completion ":              "bash zsh fish",
		"call --decide ":           "approve deny",
		"call --transport=webs":    "--transport=websocket",
		"call --text --decide --j": "--json",
		"account invite --role o":  "owner",
		"nonsense --x=":            "",
	} {
		var words []string
		for _, s := range suggest(root, strings.Split(line, " ")) {
			words = append(words, s.word)
		}
		equal(t, "what follows "+line, strings.Join(words, " "), want)
	}
}

func TestBashCompletes(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "sayso")
	must(t, os.Symlink(self(t), program))
	const press = `source <("$0" completion bash); COMP_WORDS=(sayso call --decide =) COMP_CWORD=3; _sayso "$0"; echo "${COMPREPLY[@]}"`
	equal(t, "what bash offers", launch(t, "HOME=.", "bash", "-c", press, program).succeeds(), "approve deny\n")
}

func TestHelpAndVersion(t *testing.T) {
	t.Parallel()
	contains(t, start(t, "help", "account", "invite").succeeds(), "Usage: sayso account invite")
	contains(t, start(t, "--version").succeeds(), "sayso ", "(go1.")
	equal(t, "what no arguments mean", strings.Join(arguments(nil), " "), "--help")
}
