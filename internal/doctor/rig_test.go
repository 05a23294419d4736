package doctor

import (
	"context"
	"encoding/json"
	"net/netip"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/internal/testkit/emulators"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
	"github.com/sayso-voice/sayso/voiceproviders/voicetest"
)

const (
	timeout  = 10 * time.Second
	wrongKey = "sk-wrong-0123456789"
)

// rig is a doctor whose whole network is in memory.
type rig struct {
	*testing.T
	Doctor
	network testkit.Network
	mind    voicetest.Model // of every emulator
	script  emulator.Script

	output string
	err    error
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t}
	r.Doctor = Doctor{Config: config.Default(), Timeout: timeout, Outside: app.Options{Dial: r.network.Dial}}
	r.Config.Listen, r.Config.WebRTC.Port, r.Config.Data = "127.0.0.1:0", 0, filepath.Join(t.TempDir(), "data")
	r.Config.Network.Allow = []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}
	r.Config.Workspaces = []config.Workspace{{Name: "school", Assistants: []config.Assistant{{Name: "tutor", Language: "en"}}}}
	r.script = emulator.Script{Model: &r.mind, Hear: func(utterance media.Clip) string {
		if utterance.Duration() < 1500*time.Millisecond {
			return "Run the"
		}
		return request
	}}
	return r
}

// each runs a test for each name, on a fake clock.
func each(t *testing.T, names []string, test func(r *rig, name string)) {
	t.Parallel()
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) { test(newRig(t), name) })
		})
	}
}

func once(t *testing.T, test func(r *rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { test(newRig(t)) })
}

func (r *rig) tutor() *config.Assistant { return &r.Config.Workspaces[0].Assistants[0] }

// addVoice returns the title of the voice's check.
func (r *rig) addVoice(name string) string {
	server := emulators.New(name, r.script)
	settings := server.Config(r.network.Serve(r, server))
	r.Config.Providers[name], r.Outside.Packets = config.Account{APIKey: settings.APIKey, URL: settings.URL}, settings.Packets
	r.tutor().Voice = append(r.tutor().Voice, config.Voice{Provider: name, Model: settings.Model, Voice: settings.Voice, Options: settings.Options})
	r.Cleanup(func() {
		time.Sleep(time.Second)
		if open := server.Connections(); open > 0 {
			r.Errorf("%d connections to %s were left open", open, name)
		}
		if server.Close(); len(server.Violations()) > 0 && !strings.Contains(r.Name(), "Retired") {
			r.Errorf("%s's protocol was broken: %q", name, server.Violations())
		}
	})
	return "Voice " + name
}

func (r *rig) addModel(name string) (title string, server *llmemu.Server) {
	server = llmemu.New(name, &r.mind)
	r.Config.Models[name] = config.Account{APIKey: llmemu.Key, URL: server.URL(r.network.Serve(r, server))}
	model := config.Model{Provider: name}
	if name == "local" {
		model.Name = "scripted"
	}
	r.tutor().Model = append(r.tutor().Model, model)
	return "Text model " + name, server
}

func setKey(accounts map[string]config.Account, name, key string) {
	accounts[name] = config.Account{APIKey: key, URL: accounts[name].URL}
}

func soundCheck(id, day string) llm.ToolCall {
	return llm.ToolCall{ID: id, Name: "sound_check", Arguments: json.RawMessage(`{"day":"` + day + `"}`)}
}

// cooperate has the emulators do as they are asked, once.
func (r *rig) cooperate() {
	r.mind.Say("One moment.", soundCheck("call00001", "Monday"))
	r.mind.Say("It is pineapple.")
}

// thinks reports whether a provider has a model of its own.
func (r *rig) thinks(name string) bool {
	provider, err := r.parts(new(report).log()).Voice(r.Config, r.tutor().Voice[0])
	if err != nil {
		r.Fatalf("%s: %v", name, err)
	}
	defer release(provider)
	return !provider.Capabilities().NeedsModel
}

func (r *rig) run() { r.runUntil(r.Context()) }

func (r *rig) runUntil(ctx context.Context) {
	var out strings.Builder
	r.err = r.Doctor.Run(ctx, &out)
	r.output = out.String()
	if failure := strings.Contains("\n"+r.output, "\nFAIL"); ctx.Err() == nil && failure != (r.err != nil) {
		r.Errorf("Run returned %v after printing:\n%s", r.err, r.output)
	}
	if strings.Contains(r.output, wrongKey) {
		r.Errorf("a secret was printed:\n%s", r.output)
	}
}

// want checks the verdict of the one check with this title, and what its report holds.
func (r *rig) want(verdict, title string, texts ...string) {
	r.Helper()
	var found []string
	for section := range strings.SplitSeq(strings.ReplaceAll(r.output, "\n        ", " | "), "\n") {
		if strings.HasPrefix(section, (verdict + "    ")[:6]+title) {
			found = append(found, section)
		}
	}
	if len(found) != 1 {
		r.Fatalf("want one %q for %q in:\n%s%v", verdict, title, r.output, r.err)
	}
	for _, text := range texts {
		if !strings.Contains(found[0], text) {
			r.Errorf("want %q in: %s", text, found[0])
		}
	}
}

func (r *rig) wantNo(text string) {
	r.Helper()
	if strings.Contains(r.output, text) {
		r.Errorf("want no %q in:\n%s", text, r.output)
	}
}
