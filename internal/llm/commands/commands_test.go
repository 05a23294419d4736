package commands_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/commands"
)

func tool(name, title, schema string, phrases ...string) llm.Tool {
	return llm.Tool{Name: name, Title: title, Schema: []byte(schema), Phrases: phrases}
}

var tools = []llm.Tool{
	tool("notes", "list_notes", `{}`, "list my notes"),
	tool("note", "take_note", `{"properties":{"topic":{"type":"string","examples":["Unit 3"]}},"required":["topic"]}`, "take a note about {topic}"),
	tool("book", "book_session", `{"properties":{"day":{"$ref":"#/$defs/day"},"time":{"anyOf":[{"type":"null"},{"enum":["10:00","3pm"]}]}},
		"$defs":{"day":{"enum":["Monday","Friday"]}},"required":["day"]}`, "book a session on {day}", "book a session on {day} at {time}"),
	tool("sum", "get-sum", `{"properties":{"a":{"type":"number"},"b":{"type":["integer","null"]}},"required":["a","b"]}`),
	tool("email", "email_tutor", `{"properties":{"to":{"type":"string"},"body":{"type":"string"},"urgent":{"type":"boolean","default":false},
		"cc":{"type":"array"}},"required":["urgent","to","body"]}`),
	tool("echo", "echo", `{"properties":{"message":{"type":"string"}},"required":["message"]}`),
	tool("a_sendMail", "sendMail", ``),
	tool("b_sendMail", "sendMail", `{"properties":{"loop":{"$ref":"#/$defs/x"},"any":true},"$defs":{"x":{"$ref":"#/$defs/x"}}}`),
}

func ask(t testing.TB, tools []llm.Tool, messages ...llm.Message) llm.Message {
	t.Helper()
	streamed := ""
	reply, err := commands.New().Stream(t.Context(), llm.Request{Tools: tools, Messages: messages}, func(text string) { streamed += text })
	if err != nil || streamed != reply.Message.Text {
		t.Fatalf("streamed %q, returned %q, %v", streamed, reply.Message.Text, err)
	}
	return reply.Message
}

func user(text string) llm.Message { return llm.Message{Role: llm.RoleUser, Text: text} }

func calls(message llm.Message) string {
	var written []string
	for _, call := range message.Calls {
		written = append(written, call.Name+string(call.Arguments))
	}
	return strings.Join(written, " ")
}

func TestCommands(t *testing.T) {
	for text, want := range map[string]string{
		"Please, LIST my notes!":                                `notes{}`,
		"list my notes, please.":                                `notes{}`,
		"list_notes":                                            `notes{}`,
		"book a session on monday":                              `book{"day":"Monday"}`,
		"book a session on friday at ten o'clock":               `book{"day":"Friday","time":"10:00"}`,
		"Book a session on Friday at 3 PM.":                     `book{"day":"Friday","time":"3pm"}`,
		"take a note about Cats and <b>dogs</b>, e=mc2.":        `note{"topic":"Cats and <b>dogs</b>, e=mc2"}`,
		"take a note about unit three":                          `note{"topic":"Unit 3"}`,
		"take a note about C++ and then list my notes":          `note{"topic":"C++"} notes{}`,
		`take a note about "x and list my notes"`:               `note{"topic":"x and list my notes"}`,
		"take a note about exams and help desks":                `note{"topic":"exams and help desks"}`,
		"get sum two and three and get-sum -1.5 22":             `sum{"a":2,"b":3} sum{"a":-1.5,"b":22}`,
		"get sum twenty two":                                    `sum{"a":20,"b":2}`,
		"get sum forty-two b=9007199254740993":                  `sum{"a":42,"b":9007199254740993}`,
		`email tutor ada@x.org “Hi there”`:                      `email{"body":"Hi there","to":"ada@x.org","urgent":false}`,
		`email tutor To=ada urgent=yes cc=["b", "c"] I'm late.`: `email{"body":"I'm late","cc":["b","c"],"to":"ada","urgent":true}`,
		`email_tutor {"to": "a and b", "body": "x\ny"}`:         `email{"body":"x\ny","to":"a and b","urgent":false}`,
		"echo 42":              `echo{"message":"42"}`,
		"b send mail loop=1":   `b_sendMail{"loop":1}`,
		"a_sendmail and notes": `a_sendMail{} notes{}`,
	} {
		if reply := ask(t, tools, user(text)); calls(reply) != want {
			t.Errorf("%s\n got %s %s\nwant %s", text, calls(reply), reply.Text, want)
		}
	}
}

func TestAnswersThatCallNothing(t *testing.T) {
	for text, want := range map[string]string{
		"Help!":                           "You can say: list my notes; take a note about Unit 3;",
		"":                                "did not understand",
		"what is the capital of France":   "did not understand",
		"do not list my notes":            "did not understand",
		"list my notes and dance":         "did not understand",
		"book a session on funday":        "did not understand that. Try: book a session on Monday.",
		"book a session":                  `Nothing ran. I need Monday or Friday for "day".`,
		"book a session on monday at":     `I need 10:00 or 3pm for "time".`,
		"list my notes and get sum 1":     `I need a whole number for "b". Try: get sum 1 2.`,
		"email tutor":                     `a value for "to" and a value for "body". Type: email tutor <to> <body> yes.`,
		"email tutor about the exam soon": "did not understand",
		"get sum 1 b=2.5":                 "needs a whole number for b",
		"echo mesage=hi":                  "no argument called mesage",
		"send mail":                       "a send mail or b send mail",
		strings.Repeat("echo and ", 5000): "too long",
	} {
		if reply := ask(t, tools, user(text)); len(reply.Calls) > 0 || !strings.Contains(reply.Text, want) {
			t.Errorf("%.50s\n got %s %s\nwant %s", text, calls(reply), reply.Text, want)
		}
	}
}

func TestResultsAreReadOut(t *testing.T) {
	for want, result := range map[string]llm.ToolResult{
		"Notes: one; two.":                                        {Output: "Notes:\n- one\n- two"},
		"user id: 9007199254740993; due: none.":                   {Output: `{"user_id":9007199254740993,"x":null,"due":[]}`},
		"There was a problem with email tutor. Mailbox full.":     {Output: "Mailbox full", Failed: true},
		"About email tutor: Nothing ran. The request was denied.": {Output: "Nothing ran. The request was denied. Do not retry unless the user asks.", Failed: true},
		strings.Repeat("é ", 99) + "é, and there is more.":        {Output: strings.Repeat("é ", 9000)},
		"list my notes.": {Output: "list my notes"}, // a result is never a command
	} {
		result.Name = "email"
		for _, message := range []llm.Message{{Role: llm.RoleTool, Result: &result}, llm.LateResult(result)} {
			if reply := ask(t, tools, user("list my notes"), llm.Message{Role: llm.RoleAssistant}, message); reply.Text != want || len(reply.Calls) > 0 {
				t.Errorf("got %q %s, want %q", reply.Text, calls(reply), want)
			}
		}
	}
}

func TestAResultAndTheLastNewCommandAreAnsweredTogether(t *testing.T) {
	result := llm.Message{Role: llm.RoleTool, Result: &llm.ToolResult{Output: "Booked."}}
	reply := ask(t, tools, result, user("echo a"), user("echo b and echo b"))
	if reply.Text != "Booked." || calls(reply) != `echo{"message":"b"} echo{"message":"b"}` || reply.Calls[0].ID == reply.Calls[1].ID {
		t.Errorf("got %+v", reply)
	}
}

func TestExamplesAndGrammarAreUnderstood(t *testing.T) {
	examples := commands.Examples(tools)
	want := []string{"list my notes", "take a note about Unit 3", "book a session on Monday", "book a session on Monday at 10:00",
		"get sum 1 2", "email tutor <to> <body> yes", "echo <message>", "a send mail", "b send mail"}
	if !slices.Equal(examples, want) {
		t.Errorf("got %q", examples)
	}
	for _, example := range examples {
		if reply := ask(t, tools, user(example)); len(reply.Calls) != 1 {
			t.Errorf("%s: %s", example, reply.Text)
		}
	}
	var expand func(sentence string, rest commands.Pattern)
	sentences := 0
	expand = func(sentence string, rest commands.Pattern) {
		if len(rest) > 0 {
			for _, alternative := range rest[0] {
				expand(sentence+" "+alternative, rest[1:])
			}
		} else if sentences++; strings.Contains(ask(t, tools, user(sentence)).Text, "did not understand") {
			t.Errorf("%q is in the grammar but is not understood", sentence)
		}
	}
	for _, pattern := range commands.Grammar(tools) {
		expand("", pattern)
	}
	if sentences < 21*21 {
		t.Errorf("only %d sentences", sentences)
	}
}

func FuzzCommands(f *testing.F) {
	f.Add(`email tutor to="a" {"body":1} and get sum 1 two`, `{"properties":{"a":{"enum":[1,null]}},"required":["a"]}`, "{a} x {b}{c}")
	f.Fuzz(func(t *testing.T, text, schema, phrase string) {
		tools := append(slices.Clip(tools), tool("x", "x", schema), tool("y", "y", schema, phrase))
		commands.Grammar(tools)
		reply := ask(t, tools, llm.LateResult(llm.ToolResult{Output: text, Failed: len(text)%2 == 0}), user(text))
		for _, call := range reply.Calls {
			if !json.Valid(call.Arguments) || call.Arguments[0] != '{' {
				t.Errorf("arguments: %s", call.Arguments)
			}
		}
	})
}

func BenchmarkTwoThousandTools(b *testing.B) {
	many := slices.Clone(tools)
	for i := range 2000 {
		many = append(many, tool(fmt.Sprint("t", i), fmt.Sprint("get_item_", i), string(tools[4].Schema)))
	}
	for b.Loop() {
		ask(b, many, user("get sum 1 2 and list my notes"))
	}
}

func BenchmarkLongestAmbiguousMessage(b *testing.B) {
	ambiguous := []llm.Tool{tool("x", "x", `{"properties":{"c":{"enum":["never"]}}}`, "x {a} {b} {c}")}
	text := strings.Repeat("x "+strings.Repeat("y-", 480)+" and ", 66)
	for b.Loop() {
		ask(b, ambiguous, user(text))
	}
}
