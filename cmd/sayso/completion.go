package main

import (
	"embed"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

//go:embed completions
var scripts embed.FS

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `The Debian package installs all three. Otherwise, add one line to your shell's start-up file:

	source <(sayso completion bash)   # ~/.bashrc
	source <(sayso completion zsh)    # ~/.zshrc, after compinit
	sayso completion fish | source    # ~/.config/fish/config.fish`
}

func (c *completionCmd) Run() error {
	script, err := scripts.ReadFile("completions/sayso." + c.Shell)
	if err == nil {
		_, err = os.Stdout.Write(script)
	}
	return err
}

// suggestCmd answers the scripts. Where it prints nothing, they offer file names.
type suggestCmd struct {
	Words []string `arg:""` // up to the cursor, so the last may be empty
}

func (c *suggestCmd) Run(cli *kong.Context) error {
	for _, s := range suggest(cli.Model.Node, c.Words) {
		fmt.Printf("%s\t%s\n", s.word, s.help)
	}
	return nil
}

type suggestion struct{ word, help string }

// suggest lists what the last of words may become.
func suggest(command *kong.Node, words []string) (found []suggestion) {
	typed := words[len(words)-1]
	offer := func(word, help string) {
		if strings.HasPrefix(word, typed) {
			sentence, _, _ := strings.Cut(help, ". ")
			found = append(found, suggestion{word, strings.TrimSuffix(sentence, ".")})
		}
	}
	offerChoices := func(prefix string, value *kong.Value) {
		if value != nil && value.Enum != "" {
			for _, choice := range value.EnumSlice() {
				offer(prefix+choice, "")
			}
		}
	}

	var awaited *kong.Value // that of the flag just before
	for _, word := range words[:len(words)-1] {
		child := slices.IndexFunc(command.Children, func(c *kong.Node) bool { return c.Name == word })
		switch {
		case awaited != nil:
			awaited = nil
		case child >= 0:
			command = command.Children[child]
		default:
			awaited = valueOf(command, word)
		}
	}

	switch flag, _, joined := strings.Cut(typed, "="); {
	case awaited != nil:
		offerChoices("", awaited)
	case joined:
		offerChoices(flag+"=", valueOf(command, flag))
	case strings.HasPrefix(typed, "-"), command.Leaf() && len(command.Positional) == 0:
		for _, flag := range slices.Concat(command.AllFlags(true)...) {
			offer("--"+flag.Name, flag.Help)
		}
	case command.Leaf():
		offerChoices("", command.Positional[0])
	default:
		for _, child := range command.Children {
			if !child.Hidden {
				offer(child.Name, child.Help)
			}
		}
	}
	return found
}

// valueOf returns the value that word takes, if it is one of command's flags and takes one.
func valueOf(command *kong.Node, word string) *kong.Value {
	for _, flag := range command.Flags {
		if word == "--"+flag.Name && !flag.IsBool() {
			return flag.Value
		}
	}
	return nil
}
