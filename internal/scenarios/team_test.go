package scenarios

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/internal/llm/llmemu"
	"github.com/sayso-voice/sayso/realtime"
)

const (
	delegateTool = "agents__delegate"
	planTool     = "agents__propose_plan"
)

// team is a scene whose tutor may delegate to a clerk, who may delegate to herself.
// In text they share one script. The tutor's voice still has the scene's model.
type team struct {
	*scene
	mind llmemu.Script
}

// chores are the rules by which an agent does the usual tasks.
var chores = []llmemu.Rule{
	{When: "has ended", Say: "It is over."},
	{When: "mail sam", Calls: calling(email, `{"to":"sam"}`)},
	{When: "mail kim", Calls: calling(email, `{"to":"kim"}`)},
	{When: "mail lee", Calls: calling(email, `{"to":"lee"}`)},
	{When: "book it", Calls: calling(book, `{}`)},
	{When: "read grades", Calls: calling(grades, `{}`)},
	{When: "pass it on", Calls: []llmemu.Call{task("clerk", "mail sam")}},
	{When: "give up", Calls: calling("agents__give_up", `{"reason":"It cannot be done."}`)},
}

func calling(name, arguments string) []llmemu.Call {
	return []llmemu.Call{{Name: name, Arguments: json.RawMessage(arguments)}}
}

func task(assistant, text string) llmemu.Call {
	return calling(delegateTool, fmt.Sprintf(`{"assistant":%q,"task":%q}`, assistant, text))[0]
}

// planOf proposes steps, each written "id|assistant|task|dependencies".
func planOf(steps ...string) llmemu.Call {
	var all []form
	for _, step := range steps {
		part := strings.Split(step+"|", "|")
		all = append(all, form{"id": part[0], "title": "Step " + part[0], "assistant": part[1], "task": part[2], "depends_on": strings.Fields(part[3])})
	}
	arguments, _ := json.Marshal(form{"title": "The week", "steps": all})
	return llmemu.Call{Name: planTool, Arguments: arguments}
}

func (m *team) join(s *scene) {
	m.scene = s
	m.mind.Set(chores...)
	server := llmemu.New("local", &m.mind)
	s.cfg.Models["team"] = config.Account{APIKey: llmemu.Key, URL: server.URL(s.network.Serve(s, server))}
	s.Cleanup(func() { equal(s, "the model's objections", strings.Join(server.Violations(), "; "), "") })
	model := []config.Model{{Provider: "team", Name: "scripted"}}
	s.assistant().Model, s.assistant().Delegates = model, []string{"clerk"}
	s.cfg.Workspaces[0].Assistants = append(s.cfg.Workspaces[0].Assistants, config.Assistant{Name: "clerk", Title: "Clerk",
		Instructions: "Do paperwork.", Language: "en", Model: model, Connectors: []string{"records"}, Delegates: []string{"clerk"}})
}

func (s *scene) clerk() *config.Assistant { return &s.cfg.Workspaces[0].Assistants[1] }

func withTeam(t *testing.T, scenario func(*team), options ...option) {
	t.Helper()
	m := new(team)
	once(t, func(*scene) { scenario(m) }, append([]option{m.join}, options...)...)
}

// has opens a new thread, and has the tutor make these calls in it.
func (m *team) has(calls ...llmemu.Call) *tab {
	m.Helper()
	thread := m.newThread()
	page := m.openTab(thread, "page-"+thread)
	m.mind.Set(append([]llmemu.Rule{{When: "Go ahead", Calls: calls}}, chores...)...)
	page.send("Go ahead.")
	return page
}

// builds has the tutor propose a plan, and starts it.
func (m *team) builds(steps ...string) (page *tab, id string) {
	m.Helper()
	page = m.has(planOf(steps...))
	id = page.plan("proposed").ID
	page.becomes("idle")
	m.do(http.MethodPost, "/v1/plans/"+id+"/start", nil, nil)
	return page, id
}

// asked returns the newest request in which a message ended in text.
func (m *team) asked(text string) llm.Request {
	m.Helper()
	for _, request := range slices.Backward(m.mind.Requests()) {
		if slices.ContainsFunc(request.Messages, func(message llm.Message) bool { return strings.HasSuffix(message.Text, text) }) {
			return request
		}
	}
	m.Fatalf("no model was asked %q", text)
	return llm.Request{}
}

func toolNames(request llm.Request) string {
	var names []string
	for _, tool := range request.Tools {
		names = append(names, tool.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func wordsOf(request llm.Request) string {
	var all strings.Builder
	for _, message := range request.Messages {
		if message.Role == llm.RoleTool {
			message.Text = message.Result.Output
		}
		all.WriteString(message.Text + "\n")
	}
	return all.String()
}

func (e event) whole() (whole realtime.Event) {
	_ = json.Unmarshal(e.Raw, &whole) // it has been decoded once already
	return whole
}

// activity waits until the agent with a task is shown in a status.
func (j *journal) activity(task string, status realtime.Progress) *realtime.Activity {
	j.Helper()
	return j.next("activity", func(e event) bool {
		a := e.whole().Activity
		return a.Task == task && a.Status == status
	}).whole().Activity
}

// plan waits until a plan is shown as want: its status, and then its steps' if any are given.
func (j *journal) plan(want string) *realtime.Plan {
	j.Helper()
	return j.next("plan", func(e event) bool {
		p := e.whole().Plan
		got := string(p.Status)
		for _, step := range p.Steps {
			got += " " + string(step.Status)
		}
		return got == want || string(p.Status) == want
	}).whole().Plan
}

// cardFor waits for a new card whose arguments hold text.
func (j *journal) cardFor(text string) *approval.Approval {
	j.Helper()
	return j.next("approval.requested", func(e event) bool { return strings.Contains(string(e.Approval.Arguments), text) }).whole().Approval
}

// addPlans gives Ada two proposed plans, and one whose agent waits on a card.
func (w *walk) addPlans() {
	page := w.openTab(w.newThread(), "plans")
	for _, kind := range []string{"plan", "unwanted plan", "build"} {
		page.ask(planTool, string(planOf("a|tutor|book it").Arguments))
		w.values[kind] = page.plan("proposed").ID
		page.becomes("idle")
	}
	w.model.Say("", toolCall(book, `{}`))
	w.do(http.MethodPost, "/v1/plans/"+w.values["build"]+"/start", nil, nil)
	w.values["activity"] = page.activity("book it", "waiting").ID
}
