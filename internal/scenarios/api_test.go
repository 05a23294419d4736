package scenarios

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
)

// request sends a request as given, and returns the open response.
func (s *scene) request(method, path, body string, headers ...string) *http.Response {
	s.Helper()
	return s.stream(method, path, strings.NewReader(body), headers...)
}

func (s *scene) stream(method, path string, body io.Reader, headers ...string) *http.Response {
	s.Helper()
	request, _ := http.NewRequestWithContext(s.Context(), method, s.learner.URL+path, body)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+s.learner.Token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := s.learner.Dial.HTTPClient().Do(request)
	if err != nil {
		s.Fatal(err)
	}
	s.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (s *scene) wantProblem(response *http.Response, status int, detail string) {
	s.Helper()
	body, _ := io.ReadAll(response.Body)
	what := response.Request.Method + " " + response.Request.URL.Path
	equal(s, what+": the status", response.StatusCode, status)
	equal(s, what+": the type", response.Header.Get("Content-Type"), "application/problem+json")
	contains(s, what+": the problem", string(body), detail)
}

func TestBadRequestsNameTheirCause(t *testing.T) {
	once(t, func(s *scene) {
		thread := s.newThread()
		messages := "/v1/threads/" + thread + "/messages"
		foreign, _ := auth.NewTokens(make([]byte, 32))
		forged, _ := foreign.Issue(auth.Learner{Workspace: "school", ID: "ada"}, time.Hour)
		brief, _ := s.app.Load().Tokens.Issue(auth.Learner{Workspace: "school", ID: "ada"}, time.Second)
		time.Sleep(2 * time.Second)
		for token, want := range map[string]string{forged: "not issued by this server", brief: "has expired", s.signIn("gone", "ada").Token: "does not have"} {
			s.wantProblem(s.request("GET", "/v1/me", "", "Authorization", "Bearer "+token), http.StatusUnauthorized, want)
		}
		for _, test := range []struct {
			method, path, body string
			status             int
			want               string
		}{
			{"POST", "/v1/calls", `{"assistant":`, 400, "unexpected end of JSON"},
			{"POST", "/v1/calls", `{"assistant":"nobody"}`, 404, "nobody"},
			{"POST", "/v1/calls", `{"assistant":"tutor","unbound":true,"thread_id":"x"}`, 422, "unbound"},
			{"POST", "/v1/approvals/x/decision", `{"decision":"maybe"}`, 422, "approve_for_conversation"},
			{"GET", "/v1/approvals?state=open", "", 422, "pending"},
			{"GET", "/v1/events?after=soon", "", 422, "after"},
			{"POST", messages, `{"text":"` + strings.Repeat("x", 1<<10+1) + `"}`, 413, "1024"},
			{"POST", messages, strings.Repeat(" ", 4<<10+1), 413, "4 KiB"},
			{"GET", "/v1/nothing", "", 404, "no such route"},
		} {
			s.wantProblem(s.request(test.method, test.path, test.body), test.status, test.want)
		}
		equal(s, "a message at the limit", s.request("POST", messages, `{"text":"`+strings.Repeat("x", 1<<10)+`"}`).StatusCode, http.StatusAccepted)
	}, func(s *scene) { s.cfg.Limits.ChatMessage, s.cfg.Limits.RequestBody = 1<<10, 4<<10 })
}

func TestOrigins(t *testing.T) {
	once(t, func(s *scene) {
		equal(s, "the own origin", s.request("GET", "/v1/me", "", "Origin", s.learner.URL).StatusCode, http.StatusOK)
		preflight := s.request("OPTIONS", "/v1/calls", "", "Origin", "https://school.example", "Authorization", "")
		equal(s, "the preflight", preflight.Header.Get("Access-Control-Allow-Origin"), "https://school.example")
		contains(s, "the page's policy", s.request("GET", "/", "").Header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	}, func(s *scene) { s.cfg.AllowedOrigins = []string{"https://school.example"} })
}

func TestApprovalsArePagedNewestFirst(t *testing.T) {
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		var want []string
		for range 5 {
			page.ask(email, `{}`) // each cancels the one before
			want = append([]string{page.card()}, want...)
		}
		var got []string
		for before, pages := "", 1; ; pages++ {
			var list struct {
				Approvals []approval.Approval
				Next      string
			}
			s.do(http.MethodGet, "/v1/approvals?limit=2&before="+before, nil, &list)
			for _, a := range list.Approvals {
				got = append(got, a.ID)
			}
			if before = list.Next; before == "" {
				equal(s, "pages", pages, 3)
				break
			}
		}
		equal(s, "the list", strings.Join(got, " "), strings.Join(want, " "))
	})
}

func TestEventStreamWithoutWebSocket(t *testing.T) {
	once(t, func(s *scene) {
		thread := s.newThread()
		response := s.request("GET", "/v1/events?thread="+thread, "")
		equal(s, "the type", response.Header.Get("Content-Type"), "text/event-stream")
		s.model.Say("Two\n\nparagraphs.")
		s.do(http.MethodPost, "/v1/threads/"+thread+"/messages", map[string]string{"text": "Hi"}, nil)
		for lines := bufio.NewScanner(response.Body); !strings.Contains(lines.Text(), `"text":"Two\n\nparagraphs.","final":true`); {
			if !lines.Scan() || strings.Contains(lines.Text(), "heartbeat") {
				s.Fatal("the reply did not come")
			}
		}
	})
}

func TestUsageIsStored(t *testing.T) {
	on(t, []string{"xai", "gemini", "openai", "cartesia"}, func(s *scene) {
		c := s.call()
		c.stillAnswers()
		_ = c.Hangup()
		time.Sleep(time.Second)
		var provider string
		var tokens int
		_ = s.app.Load().Engine.DB.QueryRow(`SELECT provider, (SELECT SUM(output_tokens) FROM usage) FROM usage WHERE call_ms > 0`).Scan(&provider, &tokens)
		if provider != c.Info.Provider || tokens == 0 {
			s.Errorf("the usage is %d tokens of %q", tokens, provider)
		}
	})
}
