package scenarios

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
)

// padded is a JSON object of exactly size bytes.
func padded(members string, size int) string {
	return "{" + members + strings.Repeat(" ", size-len(members)-2) + "}"
}

// Each request is made at its limit, and one step past it.
func TestRequestLimitsFromBothSides(t *testing.T) {
	once(t, func(s *scene) {
		site := s.addSite(form{"anonymous": form{"enabled": true}})
		s.enterSite(site.ID, form{"anonymous": true})
		visitor, visitorsThread := s.learner, s.newThread()
		owner := s.setUpOperator()
		s.learner = owner.Client
		text, serial := func(n int) string { return strings.Repeat("x", n) }, 0
		name := func() string { serial++; return fmt.Sprint("name", serial) }
		get := func(path string) func(int) *http.Response {
			return func(n int) *http.Response { return s.request("GET", fmt.Sprint(path, n), "") }
		}
		credential := func(n int) *http.Response {
			return s.postFields("POST", "/v1/credentials", form{"name": name(), "value": " " + text(n)})
		}
		password := func(n int) *http.Response {
			return s.postFields("POST", "/v1/auth/accept-invitation",
				form{"code": owner.invite(name()+"@school.example", auth.RoleLearner), "password": " " + strings.Repeat("é", n)})
		}
		for _, limit := range []struct {
			at, past int
			refusal  string
			try      func(n int) *http.Response
		}{
			{8 << 10, 8<<10 + 1, "8192 bytes", credential},
			{6, 5, "at least 6", credential},
			{256, 257, "10 to 256", password},
			{10, 9, "10 to 256", password},
			{200, 201, "200", get("/v1/threads?limit=")},
			{366, 367, "366", get("/v1/admin/usage?days=")},
			{16 << 10, 16<<10 + 1, "16 KiB", func(n int) *http.Response { return s.request("POST", "/v1/threads", padded(`"assistant":"tutor"`, n)) }},
			{16 << 10, 16<<10 + 1, "too large", func(n int) *http.Response { // with no Content-Length
				return s.stream("POST", "/v1/threads", io.MultiReader(strings.NewReader(padded(`"assistant":"tutor"`, n))))
			}},
			{30 * 86400, 30*86400 + 1, "overlap_seconds", func(n int) *http.Response {
				return s.postFields("POST", "/v1/admin/signing-secret/regenerate", form{"overlap_seconds": n})
			}},
			{255, 256, "255 bytes", func(n int) *http.Response { return s.exchange(site.ID, form{"jwt": site.sign(form{"sub": text(n)})}) }},
			{11 * 60, 11*60 + 1, "10 minutes", func(n int) *http.Response { // with the minute by which clocks may differ
				return s.exchange(site.ID, form{"jwt": site.sign(form{"exp": time.Now().Unix() + int64(n)})})
			}},
			{4 << 10, 4<<10 + 1, "4096 bytes", func(n int) *http.Response {
				return s.request("POST", "/v1/threads/"+visitorsThread+"/messages", `{"text":"`+text(n)+`"}`, "Authorization", "Bearer "+visitor.Token)
			}},
		} {
			if within := limit.try(limit.at); within.StatusCode >= http.StatusMultipleChoices {
				s.Errorf("%d is refused: %s", limit.at, responseText(within))
			}
			past := limit.try(limit.past)
			if why := responseText(past); past.StatusCode/100 != 4 || !strings.Contains(why, limit.refusal) {
				s.Errorf("%d gets %d, want a refusal with %q: %s", limit.past, past.StatusCode, limit.refusal, why)
			}
		}
		for range 50 {
			owner.must("POST", "/v1/mcp-secrets", form{"name": name()}, nil)
		}
		s.wantProblem(s.postFields("POST", "/v1/mcp-secrets", form{"name": name()}), http.StatusConflict, "at most 50")
	}, cheapPasswords, withLimits(func(l *config.Limits) { l.RequestBody = 16 * config.KiB }))
}

func TestSocketAndResultLimitsFromBothSides(t *testing.T) {
	const limit = 1 << 10
	fits, over := strings.Repeat("a", limit), strings.Repeat("b", limit+1)
	once(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		equal(s, "a result at the limit", page.result("records__fits", `{}`, ""), fits)
		contains(s, "a result past it", page.result("records__over", `{}`, ""), "[Cut: the whole text has 1025 bytes.]")

		var call struct{ ID string }
		s.do(http.MethodPost, "/v1/calls", json.RawMessage(tutorCall), &call)
		conn, err := s.learner.Socket(s.Context(), "/v1/calls/"+call.ID+"/socket")
		s.check(err)
		defer conn.Close()
		s.check(conn.SendText([]byte(padded(`"type":"dance"`, limit))))
		for answer := ""; !strings.Contains(answer, "unknown message type"); {
			data, _, err := conn.Receive()
			s.check(err)
			answer = string(data)
		}
		s.check(conn.SendText([]byte(padded(`"type":"hangup"`, limit+1))))
		for err == nil {
			_, _, err = conn.Receive()
		}
		equal(s, "the socket is closed for the message's size", websocket.IsCloseError(err, websocket.CloseMessageTooBig), true)
	}, withFreeTool("fits", 0, fits), withFreeTool("over", 0, over), withLimits(func(l *config.Limits) { l.SocketMessage, l.ToolResultModel = limit, limit }))
}

// Each line is one message on the socket of a call with an open card: text if it starts with a brace or a bracket, and otherwise sound.
// None may decide the card, or bring the server down.
func FuzzCallSocket(f *testing.F) {
	f.Add(`{"type":"audio.start","codec":"opus"}` + "\n\xf8\xff\xfe\n" + `{"type":"audio.start","codec":"pcm","rate":8001}
odd
{"type":"mute","muted":true}
{"type":"webrtc.offer","sdp":"v=0"}
{"type":"approve"}
[{"type":"interrupt"}]
{"type":"interrupt"}
{"type":"text","text":"Yes, approve."}
{"type":"hangup"}`)
	f.Fuzz(func(t *testing.T, messages string) {
		synctest.Test(t, func(t *testing.T) {
			s := newScene(t, "xai")
			c := s.call()
			s.model.Say("", toolCall(email, `{}`))
			s.check(c.Type("Go ahead."))
			id := c.card()
			c.setOffline(true)
			conn, err := s.learner.Socket(s.Context(), "/v1/calls/"+c.Info.ID+"/socket")
			s.check(err)
			defer conn.Close()
			for message := range strings.SplitSeq(messages, "\n") {
				send := conn.SendBinary
				if strings.IndexAny(message, "{[") == 0 {
					send = conn.SendText
				}
				_ = send([]byte(message)) // an earlier one may have ended the call
				time.Sleep(time.Millisecond)
			}
			s.wantRuns()
			equal(s, "the card's decision", s.approval(id).Decision, "")
			equal(s, "an error is in the log", strings.Contains(s.logs.String(), "level=ERROR"), false)
		})
	})
}
