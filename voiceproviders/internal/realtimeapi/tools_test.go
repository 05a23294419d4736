package realtimeapi_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/voiceproviders"
)

func TestF26_ParallelCallsKeepTheirBytesThroughALongWait(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		const exact = `{"user_id": 9007199254740993, "note":"<\u00e9>"}`
		r.model.Say("One moment.", book("c1", exact), book("c2", ""))
		r.start()
		calls := r.ask("book").Calls
		if len(calls) != 2 || string(calls[0].Arguments) != exact || string(calls[1].Arguments) != "{}" {
			t.Fatalf("got %s", calls)
		}
		r.mic.Pause(45 * time.Second)
		r.answer("c2", "second")
		r.answer("c1", "first")
		r.Respond(nil)
		r.wantSettled(2)
		r.wantContext("user: book", "assistant: One moment.", "call: book "+exact, "call: book ", "tool: second", "tool: first")
	})
}

func TestF1_ARepeatedCallIsReportedAndAnsweredOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.model.Say("", book("c1", "{}"), book("c1", "{}"))
		r.start()
		if calls := r.ask("book").Calls; len(calls) != 1 {
			t.Fatalf("got %s", calls)
		}
		r.answer("c1", "done")
		for _, id := range []string{"c1", "never made"} {
			if err := r.SendResult(llm.ToolResult{CallID: id, Output: "again"}); !errors.Is(err, voiceproviders.ErrCallForgotten) {
				t.Errorf("a result for %q gave %v", id, err)
			}
		}
		r.wantSettled(1)
	})
}

func TestEndedArgumentsAreACallOnlyIfTheReplyCompletes(t *testing.T) {
	for status, want := range map[string]int{"completed": 1, "cancelled": 0} {
		onXAI.run(t, func(t *testing.T, r *rig) {
			r.start()
			r.server().Inject(`{"type":"response.created","response":{"id":"r"}}`)
			r.server().Inject(`{"type":"response.function_call_arguments.done","response_id":"r","call_id":"c","name":"book","arguments":"{}"}`)
			r.server().Inject(fmt.Sprintf(`{"type":"response.done","response":{"id":"r","status":%q}}`, status))
			if calls := r.AwaitReply().Calls; len(calls) != want {
				t.Errorf("a %s reply made %d calls", status, len(calls))
			}
		})
	}
}

func TestF6_AResultThatFollowsSpeechReachesTheModel(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig) {
		r.model.Say("", book("c1", "{}"))
		r.start()
		r.ask("book")
		r.mic.Turn()
		r.AwaitReply()
		r.answer("c1", "booked")
		r.Respond(nil)
		r.wantSettled(3)
		r.wantContext("user: book", "call: book {}", "tool: The call is still running.", "user: "+utterance, "assistant: Okay.", lateResult("booked"))
	})
}

func TestF8_ARequestThatCrossesTheProvidersOwnReply(t *testing.T) {
	// crossed has the provider open a reply before or after it has read the results.
	crossed := func(r *rig, q quirks, beforeResults bool) {
		r.script.Pace = paced
		r.server().SetQuirks(q)
		r.model.Say("", book("c1", "{}"), book("c2", "{}"))
		r.model.Say(words(8))
		r.model.Say(words(8))
		r.start()
		r.ask("book")
		if beforeResults {
			r.server().CrossNextMessage()
		}
		r.answer("c1", "first")
		r.answer("c2", "second")
		if !beforeResults {
			synctest.Wait()
			r.server().CrossNextMessage()
		}
		r.Respond(nil)
	}
	wantResults := func(t *testing.T, r *rig) {
		t.Helper()
		requests := r.model.Requests()
		if !slices.ContainsFunc(requests[len(requests)-2:], func(req llm.Request) bool {
			last := req.Messages[len(req.Messages)-1].Result
			return last != nil && last.Output == "second"
		}) {
			t.Errorf("no reply was to the results: %q", r.model.Context())
		}
	}
	t.Run("is repeated when that reply lacked the results", func(t *testing.T) {
		onBoth(t, func(t *testing.T, r *rig) {
			crossed(r, quirks{RefuseCollisions: true}, true)
			if got := r.AwaitReply().Text; got != words(8) {
				t.Errorf("the provider's sentence was cut to %q", got)
			}
			r.wantSettled(3)
			if got := fmt.Sprint(r.model.Context()); !strings.Contains(got, "first") || !strings.Contains(got, "second") {
				t.Errorf("the follow-up saw %s", got)
			}
		})
	})
	t.Run("is dropped when that reply had them", func(t *testing.T) {
		onBoth(t, func(t *testing.T, r *rig) {
			crossed(r, quirks{RefuseCollisions: true}, false)
			r.wantSettled(2)
			wantResults(t, r)
		})
	})
	t.Run("replaces a reply that vanishes", func(t *testing.T) {
		onXAI.run(t, func(t *testing.T, r *rig) {
			crossed(r, quirks{Vanish: true}, false)
			r.wantSettled(3)
			wantResults(t, r)
		})
	})
}

func TestF8_ARequestDuringAReplyWaitsForItsEnd(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig) {
		r.script.Pace = paced
		r.model.Say(words(8))
		r.start()
		r.mic.Turn()
		r.send("and another thing")
		r.wantSettled(2)
		r.wantContext("user: "+utterance, "assistant: "+words(8), "user: and another thing")
	})
}

func TestAResultThatIsRefusedArrivesAsText(t *testing.T) {
	onOpenAI.run(t, func(t *testing.T, r *rig) {
		r.model.Say("", book("c1", "{}"))
		r.start()
		r.ask("book")
		r.server().ForgetOpenCalls()
		r.answer("c1", "booked")
		r.Respond(nil)
		time.Sleep(time.Minute)
		if got := r.model.Context(); !slices.Contains(got, lateResult("booked")) || len(all[voiceproviders.Failed](r)) > 0 {
			t.Errorf("the model saw %q; the events were %#v", got, r.Events())
		}
	})
}

func TestF22_ABadToolCostsOnlyItself(t *testing.T) {
	var tools []llm.Tool
	for _, tool := range [][2]string{
		{"plain", `{"type":"object","properties":{"id":{"type":"integer","maximum":9007199254740993}}}`},
		{"refs", `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","properties":{"a":{"$ref":"#/$defs/a"}},"$defs":{"a":{"type":"string"}}}`},
		{"disliked", `{"type":"object","properties":{}}`},
		{"nullable", `{"type":"object","properties":{"a":{"anyOf":[{"type":"string"},{"type":"null"}]}}}`},
		{"bare_array", `{"type":"object","properties":{"a":{"type":"array"}}}`},
		{"broken", `{"type":`},
		{"tree", `{"type":"object","properties":{"child":{"$ref":"#"}}}`},
		{"no_schema", ``},
		{"also_disliked", `{"type":"object","properties":{}}`},
	} {
		tools = append(tools, llm.Tool{Name: tool[0], Schema: json.RawMessage(tool[1])})
	}
	onBoth(t, func(t *testing.T, r *rig) {
		r.server().SetQuirks(quirks{RefusedTools: []string{"disliked", "also_disliked"}})
		r.open(voiceproviders.Setup{Tools: tools})
		r.ask("hi")
		offered := r.model.Requests()[0].Tools
		if len(offered) == 0 || string(offered[0].Schema) != string(tools[0].Schema) {
			t.Fatalf("the plain tool changed: %s", offered)
		}
		for _, tool := range tools {
			bad := slices.Contains([]string{"disliked", "also_disliked", "broken"}, tool.Name)
			isOffered := slices.ContainsFunc(offered, func(o llm.Tool) bool { return o.Name == tool.Name })
			if reason := r.provider().(voiceproviders.ToolChecker).CheckTool(tool); isOffered == bad || (reason != nil) != bad {
				t.Errorf("%s: offered %v, reason %v", tool.Name, isOffered, reason)
			}
		}
		mended := llm.Tool{Name: "disliked", Schema: tools[0].Schema}
		if reason := r.provider().(voiceproviders.ToolChecker).CheckTool(mended); reason != nil {
			t.Errorf("a changed tool is still left out: %v", reason)
		}
	})
}

func TestTooManyToolsCostOnlyTheLast(t *testing.T) {
	var tools []llm.Tool
	for i := range 40 {
		tools = append(tools, llm.Tool{Name: fmt.Sprint("tool_", i)})
	}
	onBoth(t, func(t *testing.T, r *rig) {
		r.server().SetQuirks(quirks{MostTools: 16, RefusedTools: []string{"tool_3"}})
		r.open(voiceproviders.Setup{Tools: tools})
		r.ask("hi")
		offered, check := r.model.Requests()[0].Tools, r.provider().(voiceproviders.ToolChecker).CheckTool
		if len(offered) != 16 || offered[15].Name != "tool_16" || check(tools[16]) != nil || check(tools[17]) == nil || check(tools[39]) == nil {
			t.Errorf("the model was offered %s", offered)
		}
	})
}
