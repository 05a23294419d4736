//go:build ignore

// Record remakes the recordings from wording.json. It needs flite, espeak-ng and sox.
package main

import (
	"encoding/json"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

func main() {
	var wordings map[string]map[string]string
	data, err := os.ReadFile("wording.json")
	check(err)
	check(json.Unmarshal(data, &wordings))
	dir, err := os.MkdirTemp("", "prompts")
	check(err)
	defer os.RemoveAll(dir)

	raw := filepath.Join(dir, "raw.wav")
	for language, wording := range wordings {
		for kind, text := range wording {
			if language == "en" {
				run("flite", "-voice", "slt", "-t", text, "-o", raw)
			} else {
				run("espeak-ng", "-v", language, "-w", raw, text)
			}
			// µ-law halves the size. Silence is trimmed from both ends; -D keeps the output repeatable.
			run("sox", "-D", raw, "-e", "mu-law", filepath.Join("recordings", language+"-"+kind+".wav"),
				"gain", "-n", "-4", "rate", "16000", "silence", "1", "0.01", "0.3%", "reverse", "silence", "1", "0.01", "0.3%", "reverse", "pad", "0.04", "0.04")
		}
	}
}

func run(program string, args ...string) {
	cmd := exec.Command(program, args...)
	cmd.Stderr = os.Stderr
	check(cmd.Run())
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
