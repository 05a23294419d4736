package scenarios

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/llm"
	"github.com/sayso-voice/sayso/tools/python"
)

const pythonToolsPath = "/v1/admin/python-tools"

// multiplier is a tool whose versions differ in nothing but what they do.
func multiplier(by int) string {
	return fmt.Sprintf("def scale(n: int) -> int:\n    \"\"\"Scales a number.\"\"\"\n    return n * %d\n", by)
}

// addPython gives the tutor a tool.
func (d *desk) addPython(code string, gated bool) python.PythonTool {
	d.Helper()
	tutor := d.app.Load().Workspaces.AssistantID("school", "tutor")
	body := form{"code": code, "attachments": []form{{"assistant_id": tutor}}}
	if !gated {
		body["require_approval"] = false
	}
	return deskGets[python.PythonTool](d, 201, "POST", pythonToolsPath, body)
}

// result has the assistant call a tool, gives the decision if there is one, and returns the step's result.
func (t *tab) result(tool, arguments, decision string) string {
	t.Helper()
	if t.ask(tool, arguments); decision != "" {
		t.decide(t.card(), decision)
	}
	step := t.next("tool.finished").Step
	t.becomes("idle")
	return step.Result
}

func (s *scene) offersPython(learner auth.Learner, tool string) bool {
	learner.Workspace = "school"
	offered := s.app.Load().Workspaces.Assistants(learner)[0].Catalog.Toolset(s.Context(), learner).Offered
	return slices.ContainsFunc(offered, func(t llm.Tool) bool { return t.Name == tool })
}

func TestPythonToolIsGatedVersionedAndAudited(t *testing.T) {
	once(t, func(s *scene) {
		d := &desk{scene: s, workspace: "school"}
		contains(s, "the refusal", d.request(422, "POST", pythonToolsPath, form{"code": multiplier(2) + "  oops"}), "Line 4: IndentationError")
		contains(s, "the refusal", d.request(422, "POST", pythonToolsPath, form{"code": strings.Repeat("#", 65<<10)}), "limit of 64 KiB")
		d.request(422, "POST", pythonToolsPath, form{"code": multiplier(2), "attachments": []form{{"assistant_id": "nobody"}}})
		path := pythonToolsPath + "/" + d.addPython(multiplier(2), true).ID
		d.request(409, "POST", pythonToolsPath, form{"code": multiplier(5)})
		equal(s, "whether a visitor gets it", s.offersPython(auth.Learner{Role: auth.RoleAnonymous}, "python__scale"), false)

		page := s.openTab(s.newThread(), "page")
		contains(s, "a denied call", page.result("python__scale", `{"n":1}`, "deny"), "denied")
		contains(s, "a wrong type", page.result("python__scale", `{"n":"1"}`, ""), "do not fit")
		equal(s, "the result", page.result("python__scale", `{"n":9007199254740993}`, "approve_for_conversation"), "18014398509481986")
		s.restart()
		page = s.openTab(page.thread, "page")
		for range 3 { // the steps so far
			page.next("tool.finished")
		}
		d.request(200, "PUT", path, form{"code": "```\n" + multiplier(2) + "```"})
		equal(s, "the result under the grant", page.result("python__scale", `{"n":2}`, ""), "4")

		// New code ends the grant, and the card that is open. The old code brings neither back.
		d.request(200, "PUT", path, form{"code": multiplier(3), "version": 1})
		d.request(409, "PUT", path, form{"code": multiplier(4), "version": 1})
		page.ask("python__scale", `{"n":2}`)
		open := page.card()
		equal(s, "the restored version", deskGets[python.PythonTool](d, 200, "POST", path+"/restore", form{"version": 1}).Version, 3)
		page.shows(open, "cancelled", "not_run")
		page.next("tool.finished")
		page.becomes("idle")
		equal(s, "the restored result", page.result("python__scale", `{"n":2}`, "approve"), "4")
		contains(s, "the comparison", d.request(200, "GET", path+"/diff?from=1&to=2", nil), `-    return n * 2\n+    return n * 3`)
		older := deskGets[struct{ Versions []python.PythonVersion }](d, 200, "GET", path+"/versions?before=3&limit=1", nil).Versions
		equal(s, "the version before the third", older[0].Code, multiplier(3))

		d.request(200, "PUT", path, form{"require_approval": false})
		equal(s, "the result with no card", page.result("python__scale", `{"n":3}`, ""), "6")
		d.request(200, "PUT", path, form{"enabled": false})
		contains(s, "a call when it is off", page.result("python__scale", `{"n":3}`, ""), "no such tool")
		d.request(422, "DELETE", path, nil)
		d.request(204, "DELETE", path+"?confirm=scale", nil)
		log := d.request(200, "GET", "/v1/admin/audit", nil)
		for _, entry := range []string{"python_tool.create", "python_tool.update", "python_tool.delete", `"connector":"python"`, "9007199254740993"} {
			contains(s, "the audit log", log, entry)
		}
	})
}

func TestPythonToolIsWrittenInChat(t *testing.T) {
	once(t, func(s *scene) {
		const test, publish = "python_editor__test", "python_editor__publish"
		for who, learner := range map[string]auth.Learner{
			"a learner": {Role: auth.RoleLearner}, "an agent": {Role: auth.RoleOwner, Delegated: true}, "an MCP caller": {Role: auth.RoleOwner, OutsideAgent: "Cursor"},
		} {
			equal(s, "whether "+who+" can publish", s.offersPython(learner, publish), false)
		}
		s.becomeAdmin("school")
		page := s.openTab(s.newThread(), "page")
		trial := func(code string) string {
			return page.result(test, fmt.Sprintf(`{"code":%q,"arguments_json":"{\"n\":4}"}`, code), "")
		}
		contains(s, "a faulty draft", trial(strings.Replace(multiplier(0), "*", "/", 1)), "Line 3: ZeroDivisionError")
		contains(s, "a sound draft", trial(multiplier(2)), "It returned: 8")

		publishing := func(by int, replaces string) string {
			return fmt.Sprintf(`{"code":%q,"for_learners":%t,"replaces":%q}`, multiplier(by), replaces != "", replaces)
		}
		page.ask(publish, publishing(2, ""))
		card := s.approval(page.card())
		equal(s, "the card", card.ArgumentsJSON, publishing(2, ""))
		equal(s, "whether the card can be granted", card.CanGrant, false)
		s.decide(card.ID, "deny")
		page.next("tool.finished")
		page.becomes("idle")
		s.wantApproval(card.ID, approval.Denied, approval.NotRun)
		contains(s, "the list", page.result("python_editor__read", `{}`, ""), "workspace: 0.")

		contains(s, "publishing", page.result(publish, publishing(2, ""), "approve"), "Published scale as version 1")
		equal(s, "the new tool's result", page.result("python__scale", `{"n":4}`, "approve"), "8")
		equal(s, "whether learners get it", s.offersPython(auth.Learner{Role: auth.RoleLearner}, "python__scale"), false)
		contains(s, "publishing over it", page.result(publish, publishing(3, ""), "approve"), "already has a Python tool named scale")
		contains(s, "replacing it", page.result(publish, publishing(3, "scale"), "approve"), "version 2")
		equal(s, "whether learners get it", s.offersPython(auth.Learner{Role: auth.RoleLearner}, "python__scale"), true)
		contains(s, "its code", page.result("python_editor__read", `{"name":"scale"}`, ""), multiplier(3))
	})
}

func TestPythonIsOffWithoutItsSandbox(t *testing.T) {
	synctest.Test(t, func(outer *testing.T) {
		s := newScene(outer, "xai")
		d := &desk{scene: s, workspace: "school"}
		path := pythonToolsPath + "/" + d.addPython(multiplier(2), true).ID
		t.Setenv("PATH", t.TempDir())
		s.restart()

		const reason = "bubblewrap is not installed"
		contains(s, "the status", d.request(200, "GET", "/v1/admin/python-sandbox", nil), `"available":false,"reason":"`+reason)
		contains(s, "a test", d.request(503, "POST", "/v1/admin/python-tests", form{"code": multiplier(2)}), reason)
		contains(s, "a new version", d.request(503, "PUT", path, form{"code": multiplier(3)}), reason)
		page := s.openTab(s.newThread(), "page")
		contains(s, "a call, with no card", page.result("python__scale", `{"n":1}`, ""), reason)
		d.request(200, "PUT", path, form{"code": multiplier(2), "require_approval": false})
		contains(s, "a free call", page.result("python__scale", `{"n":1}`, ""), reason)
		contains(s, "the log", s.logs.String(), reason)
	})
}
