package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/testkit/emulators"
	"github.com/sayso-voice/sayso/internal/upstream"
	"github.com/sayso-voice/sayso/media"
)

func TestEveryVoicePasses(t *testing.T) {
	each(t, emulators.Names(), func(r *rig, name string) {
		title := r.addVoice(name)
		r.cooperate()
		r.run()
		r.want("ok", title, `Heard "`+request, `Called sound_check with {"day":"Monday"}`, "pineapple")
		if name != "anam" {
			r.want("ok", title, "Rendered the approval request")
		}
		if seen := r.mind.Context(); r.thinks(name) && !slices.ContainsFunc(seen, func(line string) bool { return strings.Contains(line, codeWord) }) {
			r.Errorf("the result did not reach the model: %q", seen)
		}
	})
}

// The offline provider really recognises speech, so this also proves the recording.
func TestTheDemoVoiceIsCheckedWhenNothingIsConfigured(t *testing.T) {
	once(t, func(r *rig) {
		r.Config.Workspaces = nil
		r.run()
		r.want("warn", "Configuration", "no workspace")
		r.want("ok", "Voice offline", `Heard "run the sound check for monday"`, "pineapple", "Rendered")
	})
}

func TestAVoiceWithAWrongKey(t *testing.T) {
	each(t, emulators.Names(), func(r *rig, name string) {
		title := r.addVoice(name)
		setKey(r.Config.Providers, name, wrongKey)
		r.run()
		r.want("FAIL", title, string(upstream.BadKey), "Next: check providers."+name+".api_key")
	})
}

func TestAVoiceWithARetiredModel(t *testing.T) {
	each(t, emulators.Names(), func(r *rig, name string) {
		title := r.addVoice(name)
		r.tutor().Voice[0].Model = "retired-1"
		r.cooperate()
		r.run()
		if name == "elevenlabs" || name == "anam" { // to them it is an invalid setting like any other
			r.want("FAIL", title, string(upstream.BadRequest), "Next: check the assistant's model")
		} else {
			r.want("FAIL", title, string(upstream.BadModel), "Next: name a model")
		}
	})
}

func TestAVoiceThatCannotBeReached(t *testing.T) {
	each(t, emulators.Names(), func(r *rig, name string) {
		title := r.addVoice(name)
		account := r.Config.Providers[name]
		account.URL = strings.Replace(account.URL, "127.0.0.1:", "127.0.0.1:99", 1)
		r.Config.Providers[name] = account
		r.run()
		r.want("FAIL", title, string(upstream.Unreachable), "Next: check providers."+name+".url")
	})
}

func TestAVoiceThatNeverCallsTheTool(t *testing.T) {
	each(t, emulators.Names(), func(r *rig, name string) {
		title := r.addVoice(name)
		want := []string{"never called the test tool", "I would rather not."}
		if !r.thinks(name) { // only words that it fails to hear can keep it from the tool
			r.script.Hear = func(media.Clip) string { return "" }
			r.tutor().Voice = nil
			r.addVoice(name)
			want = []string{errDeaf.Error()}
		}
		r.mind.Say("I would rather not.")
		start := time.Now()
		r.run()
		r.want("FAIL", title, want...)
		if took := time.Since(start); took > timeout+time.Second {
			r.Errorf("it took %v", took)
		}
	})
}

func TestAVoiceThatGoesAstray(t *testing.T) {
	cases := map[string]struct {
		prepare       func(*rig)
		verdict, text string
	}{
		"silent": {func(r *rig) {
			r.script.Speak = func(_ string, rate int) []int16 { return make([]int16, rate) }
			r.cooperate()
		}, "FAIL", errNoSound.Error()},
		"mute after the result": {func(r *rig) {
			r.mind.Say("One moment, please.", soundCheck("call1", "Monday"))
			r.mind.Say("")
		}, "FAIL", errNoAnswer.Error()},
		"looping": {func(r *rig) {
			for i := range 10 {
				r.mind.Say("", soundCheck(fmt.Sprint("call", i), "Monday"))
			}
		}, "FAIL", errTooManyCalls.Error()},
		"wrong day": {func(r *rig) {
			r.mind.Say("", soundCheck("call1", "Friday"))
			r.mind.Say("It is pineapple.")
		}, "warn", "though the request was"},
		"no code word": {func(r *rig) { r.mind.Say("", soundCheck("call1", "Monday")) }, "warn", "without the code word"},
	}
	each(t, slices.Sorted(maps.Keys(cases)), func(r *rig, name string) {
		cases[name].prepare(r)
		title := r.addVoice("openai")
		r.run()
		r.want(cases[name].verdict, title, cases[name].text)
	})
}

func TestAServiceThatNeverAnswersIsGivenUp(t *testing.T) {
	each(t, emulators.Names(), func(r *rig, name string) {
		title := r.addVoice(name)
		scheme, _, _ := strings.Cut(r.Config.Providers[name].URL, ":")
		hung := r.network.Serve(r, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-r.Context().Done() }))
		r.Config.Providers[name] = config.Account{APIKey: wrongKey, URL: scheme + "://" + hung}
		start := time.Now()
		r.run()
		r.want("FAIL", title, "Next: check providers."+name+".url")
		if took := time.Since(start); took > timeout {
			r.Errorf("it took %v", took)
		}
	})
}

func TestAssistantsThatAgreeShareACheck(t *testing.T) {
	once(t, func(r *rig) {
		r.addVoice("xai")
		twin, spanish := *r.tutor(), *r.tutor()
		twin.Name, spanish.Name, spanish.Language = "twin", "spanish", "es"
		r.Config.Workspaces[0].Assistants = append(r.Config.Workspaces[0].Assistants, twin, spanish)
		r.cooperate()
		r.cooperate() // in order only if the two checks take turns
		r.run()
		r.want("ok", "Voice xai (default model, en)")
		r.want("ok", "Voice xai (default model, es)")
	})
}

func TestAnUnusedVoiceIsCheckedWithItsDefaults(t *testing.T) {
	once(t, func(r *rig) {
		title := r.addVoice("gemini")
		r.tutor().Voice = nil
		r.Config.Providers["selfhosted"] = config.Account{APIKey: wrongKey}
		r.cooperate()
		r.run()
		r.want("ok", title, "pineapple")
		r.want("warn", "Voice selfhosted", "Not checked", "needs url")
	})
}

func TestAVoiceThatTheServerWouldRefuse(t *testing.T) {
	once(t, func(r *rig) {
		r.tutor().Voice = []config.Voice{{Provider: "xai"}}
		r.run()
		r.want("FAIL", "Voice xai", "needs an API key", "will not start")
	})
}

func TestAnInterruptStopsTheChecks(t *testing.T) {
	once(t, func(r *rig) {
		r.script.Model = llm.ModelFunc(func(ctx context.Context, _ llm.Request, _ func(string)) (llm.Reply, error) {
			<-ctx.Done()
			return llm.Reply{}, ctx.Err()
		})
		r.addVoice("xai")
		ctx, cancel := context.WithTimeout(r.Context(), timeout/2)
		defer cancel()
		if r.runUntil(ctx); r.err == nil || !strings.Contains(r.err.Error(), "stopped") {
			r.Errorf("Run returned %v", r.err)
		}
		r.wantNo("FAIL")
	})
}
