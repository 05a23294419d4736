package scenarios

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/audit"
	"github.com/sayso-voice/sayso/internal/auth"
)

// becomeAdmin makes the scene's later requests those of an admin.
func (s *scene) becomeAdmin(workspace string) {
	token, _ := s.app.Load().Tokens.Issue(auth.Learner{Workspace: workspace, ID: "root", Email: "root@school.example", Role: auth.RoleAdmin}, time.Hour)
	admin := *s.learner
	admin.Token, s.learner = token, &admin
}

func (s *scene) auditLines(query string) string {
	s.Helper()
	var page struct{ Entries []audit.LogEntry }
	s.do(http.MethodGet, "/v1/admin/audit?"+query, nil, &page)
	var lines []string
	for _, e := range page.Entries {
		lines = append(lines, strings.Join(strings.Fields(e.User+" "+e.Action+" "+e.Tool+" "+e.Decision+" "+e.Outcome), " "))
	}
	return strings.Join(lines, "\n")
}

func TestAuditLogHoldsEveryCall(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		for _, step := range [][3]string{
			{grades, `{}`, ""}, {email, `{"to":7}`, ""}, {email, `{}`, "deny"}, {email, `{}`, "wait"}, {email, `{}`, "approve"},
			{email, `{}`, "approve_for_conversation"}, {email, `{"user_id":9007199254740993}`, ""},
		} {
			if page.ask(step[0], step[1]); step[2] != "" {
				if id := page.card(); step[2] != "wait" {
					s.decide(id, step[2])
				}
			}
			page.becomes("idle")
		}
		c := s.call()
		s.model.Say("", toolCall(book, `{}`))
		c.ask()
		id := c.card()
		ada := s.learner

		s.becomeAdmin("school")
		var now struct {
			Approvals []struct{ ID, User string }
			Calls     []struct{ ID, User, State string }
		}
		s.do(http.MethodGet, "/v1/admin/approvals", nil, &now)
		s.do(http.MethodGet, "/v1/admin/calls", nil, &now)
		equal(s, "the open card", now.Approvals[0].ID+now.Approvals[0].User, id+"ada")
		equal(s, "the live call", now.Calls[0].ID+now.Calls[0].User+now.Calls[0].State, c.Info.ID+"adawaiting")
		equal(s, "an admin's decision", s.tryDecide(id, "approve"), http.StatusNotFound)
		s.do(http.MethodDelete, "/v1/admin/calls/"+c.Info.ID, nil, nil)
		equal(s, "the reason", c.next("call.ended").Reason, "ended_by_admin")

		equal(s, "the log", s.auditLines(""), `root call.end
ada tool.call book_slot cancelled not_run
ada tool.call email_tutor grant succeeded
ada tool.call email_tutor approve_for_conversation succeeded
ada tool.call email_tutor approve succeeded
ada tool.call email_tutor expired not_run
ada tool.call email_tutor deny not_run
ada tool.call email_tutor refused not_run
ada tool.call get_grades free succeeded`)
		for query, want := range map[string]string{
			"decision=deny&user=ada&connector=records": "ada tool.call email_tutor deny not_run",
			"tool=get_grades&outcome=succeeded":        "ada tool.call get_grades free succeeded",
			"user=+Root@School.example":                "root call.end",
			"kind=change":                              "root call.end",
			"action=call.end&tool=get_grades":          "",
		} {
			equal(s, query, s.auditLines(query), want)
		}
		file, _ := io.ReadAll(s.request("GET", "/v1/admin/audit/export?decision=grant", "").Body)
		contains(s, "the export", string(file), `tutor,records,email_tutor,"{""user_id"":9007199254740993}",grant,succeeded,Email sent.`)

		s.becomeAdmin("other")
		equal(s, "another workspace's log", s.auditLines(""), "")
		s.learner = ada
		s.wantApproval(id, approval.Cancelled, approval.NotRun)
	})
}

func TestAuditLogHoldsAHangUpThatTheAdminDidNotWaitFor(t *testing.T) {
	once(t, func(s *scene) {
		const calls = 8 // one may end before the wait begins
		ada := s.learner
		gone, leave := context.WithCancel(s.Context())
		leave()
		for range calls {
			s.learner = ada
			c := s.call()
			s.becomeAdmin("school")
			request := httptest.NewRequestWithContext(gone, http.MethodDelete, "/v1/admin/calls/"+c.Info.ID, nil)
			request.Header.Set("Authorization", "Bearer "+s.learner.Token)
			s.app.Load().ServeHTTP(httptest.NewRecorder(), request)
			equal(s, "the reason", c.next("call.ended").Reason, "ended_by_admin")
		}
		equal(s, "the hang-ups in the log", strings.Count(s.auditLines("kind=change"), "root call.end"), calls)
	})
}
