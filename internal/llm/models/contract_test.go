package models_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/internal/llm/models"
	"github.com/sayso-voice/sayso/internal/upstream"
)

var twoCalls = assistant("Let me look.", call("", "grades", `{"term":"été"}`), call("", "email", `{"to":{"name":"Bo"}}`))

// keptReasoning is how many pieces of reasoning a provider wants back from one reply.
func keptReasoning(r *rig) int {
	if r.config.Provider == "xai" {
		return 0
	}
	return 1
}

func TestStreamsTextWithoutThoughts(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		var pieces []string
		reply, err := r.model.Stream(t.Context(), llm.Request{Instructions: "Be brief.", Messages: hello.Messages},
			func(text string) { pieces = append(pieces, text) })
		equal(t, "error", err, nil)
		equal(t, "pieces", strings.Join(pieces, "|"), "Hello |there, |Ann.")
		equal(t, "message", outline(reply.Message), "assistant:Hello there, Ann.")
		equal(t, "usage", reply.Usage, llm.Usage{InputTokens: 120, OutputTokens: 30})
		equal(t, "instructions", r.request().Instructions, "Be brief.")
		equal(t, "history", outline(r.request().Messages...), "user:Hi")
		if p := r.config.Provider; p == "anthropic" || p == "bedrock" {
			contains(t, string(r.Last().Body), `"cache_control":{"type":"ephemeral"}`)
		}
	})
}

func TestToolLoopKeepsReasoning(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.script(twoCalls)
		first := r.ask(user("Hi"))
		equal(t, "reply", outline(first), outline(twoCalls))
		denied := result(first.Calls[1].ID, "denied")
		denied.Result.Failed = true
		history := []llm.Message{user("Hi"), first, denied, result(first.Calls[0].ID, "B+")}

		r.script(assistant("", call("", "grades", "")))
		second := r.ask(history...)
		equal(t, "history", outline(r.request().Messages...), "user:Hi|"+outline(twoCalls)+"|tool:grades=B+|tool:email=denied!")
		equal(t, "call with no arguments", outline(second), "assistant: grades{}")

		r.ask(append(history, answered(second)...)...)
		equal(t, "reasoning sent back", r.Last().Reasoning, 2*keptReasoning(r))
		equal(t, "requests", r.Requests(), 3)
		ids := map[string]bool{"": true, first.Calls[0].ID: true, first.Calls[1].ID: true, second.Calls[0].ID: true}
		equal(t, "distinct ids", len(ids), 4)
	})
}

func TestF26_ArgumentsKeepTheirDigits(t *testing.T) {
	const arguments = `{"user_id":9007199254740993,"amount":0.10000000000000000001,"more":[18446744073709551617]}`
	each(t, func(t *testing.T, r *rig) {
		r.script(assistant("", call("", "email", arguments)))
		reply := r.ask(user("Hi"))
		equal(t, "from the model", string(reply.Calls[0].Arguments), arguments)
		for _, vendor := range []any{reply.Vendor, nil} {
			reply.Vendor = vendor
			r.ask(loop(reply)...)
			equal(t, "to the model", string(r.request().Messages[1].Calls[0].Arguments), arguments)
		}
	})
}

func TestAnotherVendorFinishesTheToolLoop(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.script(twoCalls)
		reply := r.ask(user("Hi"))
		for _, provider := range providers {
			other := newRig(t, provider)
			other.configure(func(c *models.Config) { c.Name = "another" })
			other.ask(loop(reply)...)
			equal(t, provider, outline(other.request().Messages...), "user:Hi|"+outline(twoCalls)+"|tool:grades=done|tool:email=done")
			equal(t, provider+" requests", other.Requests(), 1)
			lacks(t, string(other.Last().Body), llmemu.Thought)
		}
	})
}

func TestShortenedTextWins(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.script(twoCalls)
		reply := r.ask(user("Hi"))
		for _, heard := range []string{"Let me", ""} {
			reply.Text = heard
			r.ask(loop(reply)...)
			equal(t, "text", r.request().Messages[1].Text, heard)
			equal(t, "reasoning", r.Last().Reasoning, keptReasoning(r))
		}
	})
}

func TestRefusedReasoningIsLeftOut(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.script(twoCalls)
		reply := r.ask(user("Hi"))
		r.Set(llmemu.Options{ForgetKeys: true})
		r.ask(loop(reply)...)
		contains(t, outline(r.request().Messages...), outline(twoCalls))
	})
}

func TestAwkwardHistories(t *testing.T) {
	foreign := "fc|" + strings.Repeat("x:", 50)
	histories := []struct {
		messages []llm.Message
		want     []string
	}{
		{nil, []string{"user:"}},
		{[]llm.Message{assistant("Welcome.")}, []string{"|assistant:Welcome.|user:"}},
		{[]llm.Message{assistant("Welcome."), user("One"), assistant(""), user("Two"), assistant(" \n"), user("")}, []string{"Welcome.", "One", "Two"}},
		{[]llm.Message{user("Hi"), assistant("One"), assistant("Two"), user("Go")}, []string{"One", "Two|user:Go"}},
		{append(loop(assistant("", call(foreign, "gone", `{}`))), user("Stop")), []string{"gone{}|tool:gone=done|", "user:Stop"}},
		{loop(assistant("", call("1", "made.up", `"{oops"`), call("1", "gone", ""))), []string{"made_up{} gone{}|tool:made_up=done|tool:gone=done"}},
		{
			[]llm.Message{user("Hi"), assistant("", call("a", "one", "{}")), assistant("", call("b", "two", "{}")), result("b", "2"), result("a", "1")},
			[]string{"one{}|tool:one=1|assistant: two{}|tool:two=2"},
		},
		{[]llm.Message{result("lost", "42"), assistant("", call("a", "one", "{}"))}, []string{`"42"`, "not known.!"}},
	}
	each(t, func(t *testing.T, r *rig) {
		for _, h := range histories {
			r.send(llm.Request{Messages: h.messages})
			contains(t, outline(r.request().Messages...), h.want...)
			equal(t, "tools", len(r.request().Tools), 0)
		}
	})
}

func TestAnyHistoryIsAccepted(t *testing.T) {
	ids, texts := rapid.SampledFrom([]string{"", "a", "b", "call:1"}), rapid.SampledFrom([]string{"", " ", "word"})
	histories := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) llm.Message {
		id, text := ids.Draw(t, "id"), texts.Draw(t, "text")
		return rapid.SampledFrom([]llm.Message{
			user(text), assistant(text), result(id, text), assistant(text, call(id, "grades", "{}")),
			assistant(text, call(id, "gone", "[1]"), call("a", "", "")),
		}).Draw(t, "message")
	}), 0, 12)
	each(t, func(t *testing.T, r *rig) {
		for seed := range 25 {
			r.ask(histories.Example(seed)...)
		}
		equal(t, "requests", r.Requests(), 25)
	})
}

func TestSchemasKeepTheirKeywords(t *testing.T) {
	const schema = `{"type":"object","$defs":{"day":{"enum":["mon","tue"]}},"additionalProperties":false,` +
		`"properties":{"when":{"anyOf":[{"$ref":"#/$defs/day"},{"maximum":9007199254740993}]}}}`
	each(t, func(t *testing.T, r *rig) {
		r.send(llm.Request{Messages: hello.Messages, Tools: []llm.Tool{{Name: "book", Description: "Books.", Schema: []byte(schema)}}})
		tool := r.request().Tools[0]
		contains(t, tool.Description+string(tool.Schema), "Books.", `"$defs":{"day":{"enum":["mon","tue"]}}`,
			`{"anyOf":[{"$ref":"#/$defs/day"},{"maximum":9007199254740993}]}`, `"additionalProperties":false`)
	})
}

func TestABadToolCostsOnlyItself(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		req := llm.Request{Messages: hello.Messages, Tools: tools("broken", "first", "list", "refused", "bare", "either", "huge", "last")}
		req.Tools[0].Schema = []byte(`{oops`)
		req.Tools[2].Schema = []byte(`{"type":"array"}`)
		req.Tools[4].Schema = nil
		req.Tools[5].Schema = []byte(`{"anyOf":[{"properties":{"a":{}}},{"properties":{"b":{}}}]}`)
		req.Tools[6].Description = strings.Repeat("x", 1<<20)
		r.Set(llmemu.Options{RefuseTool: "refused"})
		r.send(req)
		r.send(req)
		var names []string
		for _, tool := range r.request().Tools {
			names = append(names, tool.Name)
		}
		equal(t, "tools", strings.Join(names, " "), "first bare either last")
		equal(t, "requests, of which one is refused", r.Requests(), 3)
	})
}

func TestToolsPastTheLimitAreLeftOut(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		req := hello
		for i := range 1100 {
			req.Tools = append(req.Tools, tools(fmt.Sprint("t", i))...)
		}
		r.send(req)
		limits := map[string]int{"anthropic": 1024, "bedrock": 1024, "gemini": 512}
		equal(t, "tools", len(r.request().Tools), max(128, limits[r.config.Provider]))
	})
}

func longThread(exchanges int) (messages []llm.Message) {
	for i := range exchanges {
		messages = append(messages, user(fmt.Sprint("question ", i)))
		messages = append(messages, answered(assistant(strings.Repeat("so ", 100), call(fmt.Sprint(i), "grades", "{}")))...)
		messages = append(messages, assistant("answer"))
	}
	return append(messages, user("newest"))
}

func TestLongThreadsLoseTheirOldestTurns(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.configure(func(c *models.Config) { c.ContextTokens, c.MaxOutputTokens = 4000, 500 })
		var starts []string
		for n := 200; n < 204; n++ {
			r.ask(longThread(n)...)
			got := r.request().Messages
			equal(t, "last", got[len(got)-1].Text, "newest")
			contains(t, got[0].Text, "question 1")
			if size := len(outline(got...)); size < 5000 || size > 3500*3 {
				t.Errorf("sent %d bytes of history to a context of 3500 tokens", size)
			}
			starts = append(starts, got[0].Text)
		}
		if len(slices.Compact(starts)) > 2 {
			t.Errorf("the start keeps moving, so no cache would hit: %q", starts)
		}
	})
}

func TestShrinksWhenTheContextIsSmallerThanThought(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.Set(llmemu.Options{ContextBytes: 8000})
		r.ask(longThread(60)...)
		contains(t, outline(r.request().Messages...), "question 59", "newest")

		huge := strings.Repeat("é", 20_000)
		history := []llm.Message{user("Hi"), assistant("", call("a", "grades", "{}")), result("a", huge)}
		r.ask(history...)
		output := r.request().Messages[2].Result.Output
		contains(t, output, "éé\n[cut to fit")
		lacks(t, output, string(utf8.RuneError))
		equal(t, "the caller's result is whole", history[2].Result.Output == huge, true)

		r.Set(llmemu.Options{ContextBytes: 10})
		before := r.Requests()
		r.fails(upstream.BadRequest)
		equal(t, "requests when nothing can go", r.Requests()-before, 1)
	})
}

func TestOneModelServesManyConversations(t *testing.T) {
	each(t, func(t *testing.T, r *rig) {
		r.script(twoCalls)
		history := loop(r.ask(user("Hi")))
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				reply, _, err := r.try(llm.Request{Messages: history, Tools: tools("grades")})
				equal(t, "error", err, nil)
				equal(t, "reply", outline(reply.Message), outline(twoCalls))
			})
		}
		all.Wait()
	})
}
