package doctor

import (
	"fmt"
	"testing"

	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/upstream"
)

var vendors = []string{"anthropic", "bedrock", "gemini", "openai", "xai", "mistral", "local"}

func TestEveryModelPasses(t *testing.T) {
	each(t, vendors, func(r *rig, name string) {
		title, server := r.addModel(name)
		r.cooperate()
		r.run()
		r.want("ok", title, `Called sound_check with {"day":"Monday"}`, `Answered "It is pineapple."`)
		if server.Requests() != 2 || len(server.Violations()) > 0 {
			r.Errorf("%d requests, with the violations %q", server.Requests(), server.Violations())
		}
	})
}

func TestAModelThatFails(t *testing.T) {
	each(t, vendors, func(r *rig, name string) {
		title, server := r.addModel(name)
		server.Fail(llmemu.Retired)
		r.run()
		r.want("FAIL", title, string(upstream.BadModel), "Next: name a model")

		r.mind.Say("I would rather not.")
		r.run()
		r.want("FAIL", title, "never called the test tool", "I would rather not.")

		server.Fail(llmemu.Stall)
		r.run()
		r.want("FAIL", title, "--timeout")

		for i := range mostCalls + 1 {
			r.mind.Say("", soundCheck(fmt.Sprintf("call%05d", i), "Monday"))
		}
		r.run()
		r.want("FAIL", title, errTooManyCalls.Error())

		setKey(r.Config.Models, name, wrongKey)
		r.run()
		r.want("FAIL", title, string(upstream.BadKey), "Next: check models."+name+".api_key")
	})
}

func TestUnusedModels(t *testing.T) {
	once(t, func(r *rig) {
		title, _ := r.addModel("anthropic")
		r.addModel("local")
		r.tutor().Model = nil
		r.Config.Models["bedrock"] = config.Account{Region: "us-east-1"} // as AWS_REGION alone leaves it
		r.Config.Providers["xai"] = config.Account{APIKey: wrongKey, URL: "ws://127.0.0.1:99"}
		r.Config.Models["xai"] = config.Account{APIKey: wrongKey} // borrowed from that gateway
		r.cooperate()
		r.run()
		r.want("ok", title, "pineapple")
		r.want("warn", "Text model local", "Not checked", "name of a model")
		r.wantNo("Text model bedrock")
		r.wantNo("Text model xai")
	})
}
