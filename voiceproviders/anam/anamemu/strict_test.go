package anamemu

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pion/webrtc/v4"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

const persona = `{"personaConfig":{"avatarId":"a"}}`

func post(s *Server, path, credential, body string) (status int, answer exact) {
	r, w := httptest.NewRequest(http.MethodPost, path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+credential)
	s.ServeHTTP(w, r)
	_ = json.Unmarshal(w.Body.Bytes(), &answer)
	return w.Code, answer
}

func inBubble(t *testing.T, test func(t *testing.T, s *Server)) {
	synctest.Test(t, func(t *testing.T) {
		s := NewInMemory(emulator.Script{})
		defer s.Close()
		test(t, s)
	})
}

func TestRequestsAreChecked(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server) {
		expect := func(want int, path, credential, body string) exact {
			t.Helper()
			status, answer := post(s, path, credential, body)
			if status != want {
				t.Errorf("%s with %s gave %d, want %d", path, body, status, want)
			}
			return answer
		}
		const start = "/v1/engine/session"
		newToken := func() string {
			return field[string](expect(200, "/v1/auth/session-token", emulator.Key, persona), "sessionToken")
		}
		expect(401, start, "", persona)
		expect(401, "/v1/auth/session-token", "wrong", persona)
		expect(400, start, emulator.Key, `{}`)
		expect(400, start, emulator.Key, `{"personaConfig":{"avatarId":"a"},"sessionOptions":{"videoWidth":1152}}`)
		expect(400, start, emulator.Key, `{"personaConfig":{"avatarId":"a","avatarModel":"cara-3"},"sessionOptions":{"videoWidth":1152,"videoHeight":768}}`)
		used, old := newToken(), newToken()
		id := field[string](expect(201, start, used, `{}`), "sessionId")
		expect(401, start, used, `{}`)
		s.SetQuirks(Quirks{MostSessions: 1})
		expect(429, start, emulator.Key, persona)
		time.Sleep(tokenLife)
		expect(401, start, old, `{}`)
		expect(401, enginePath+"/talk?session_id="+id, "", `{"content":"Hi"}`)
		if len(s.Violations()) > 0 || !s.Sessions()[0].Settings.Recorded() {
			t.Errorf("violations %q, or recording is not the default", s.Violations())
		}
		expect(401, enginePath+"/talk?session_id=other", "", `{"content":"Hi"}`)
		expect(404, enginePath+enginePath+"/ws?session_id="+id, "", "")
		if len(s.Violations()) != 2 {
			t.Errorf("violations: %q", s.Violations())
		}
	})
}

// driver sends a session messages directly, with no connection.
type driver struct{ *Session }

func start(s *Server, settings string) driver {
	post(s, "/v1/engine/session", emulator.Key, settings)
	return driver{s.Sessions()[0]}
}

func (d driver) send(action, payload string) {
	d.onSignal([]byte(`{"actionType":"`+action+`","sessionId":"`+d.ID+`","payload":`+payload+`}`), false)
}

func (d driver) data(fields string) {
	d.onMessage(webrtc.DataChannelMessage{Data: []byte(`{"session_id":"` + d.ID + `",` + fields + `}`)})
}

func (d driver) offer(sections ...string) {
	sdp, _ := json.Marshal("v=0\r\no=- 1 1 IN IP4 127.0.0.1\r\ns=-\r\nt=0 0\r\n" + strings.Join(sections, ""))
	d.send("offer", `{"connectionDescription":{"type":"offer","sdp":`+string(sdp)+`}}`)
}

// connect stands in for a peer that has connected.
func (d driver) connect() {
	if _, err := d.newEngine(); err != nil {
		panic(err)
	}
	d.becomeReady()
}

func (d driver) wait(length time.Duration) {
	for range length / time.Second {
		d.send("heartbeat", `""`)
		time.Sleep(time.Second)
	}
}

func TestBreachesAreRecorded(t *testing.T) {
	const (
		first = `{"content":"Hi","startOfSpeech":true,"correlationId":"c"}`
		next  = `{"content":"there","correlationId":"c"}`
		video = "m=video 9 UDP/TLS/RTP/SAVPF 96\r\na=rtpmap:96 H264/90000\r\n"
		audio = "m=audio 9 UDP/TLS/RTP/SAVPF 111\r\na=rtpmap:111 opus/48000/2\r\n"
	)
	sound := func(data, encoding, sequence string) func(driver) {
		return func(d driver) {
			d.with(func() { d.Settings.Persona.Passthrough = true })
			d.send("agentaudioinput", `{"audioData":"`+data+`","encoding":"`+encoding+`","sampleRate":24000,"sequenceNumber":`+sequence+`}`)
		}
	}
	for want, breach := range map[string]func(d driver){
		"binary":                 func(d driver) { d.onSignal([]byte(`{}`), true) },
		"unknown actionType":     func(d driver) { d.send("talk", `{}`) },
		"wrong sessionId":        func(d driver) { d.onSignal([]byte(`{"actionType":"heartbeat","sessionID":"`+d.ID+`"}`), false) },
		"connectionDescription":  func(d driver) { d.send("offer", `{"type":"offer","sdp":"v=0"}`) },
		"not receive video/H264": func(d driver) { d.offer(video+"a=sendonly\r\n", audio) },
		"not receive Opus":       func(d driver) { d.offer(video) },
		"no data channel":        func(d driver) { d.offer(video, audio) },
		"before the offer":       func(d driver) { d.send("icecandidate", `{"candidate":"candidate:1 1 udp 1 127.0.0.1 5000 typ host"}`) },
		"before sessionready":    func(d driver) { d.send("talkstream", first) },
		"without startOfSpeech":  func(d driver) { d.connect(); d.send("talkstream", next) },
		"has ended": func(d driver) {
			d.connect()
			d.send("talkstream", `{"content":"Hi","startOfSpeech":true,"endOfSpeech":true,"correlationId":"c"}`)
			d.send("talkstream", next)
		},
		"has been interrupted": func(d driver) {
			d.connect()
			d.send("talkstream", first)
			d.data(`"message_type":"interrupt","timestamp":"2027-01-02T10:00:00.000Z"`)
			d.wait(inFlight)
			d.send("talkstream", next)
		},
		"has timed out": func(d driver) {
			d.connect()
			d.send("talkstream", first)
			d.wait(10 * time.Second)
			d.send("talkstream", `{"content":"","correlationId":"c"}`)
			d.wait(6 * time.Second)
			d.send("talkstream", next)
		},
		"outside passthrough": func(d driver) { d.send("agentaudioinput", `{}`) },
		"sequence gap":        sound("AAAAAA==", "pcm_s16le", "1"),
		"agentaudioinput: ":   sound("AAAA", "pcm_s16le", "0"),
		"another encoding":    sound("AAAAAA==", "opus", "0"),
		"no message_type":     func(d driver) { d.data(`"messageType":"interrupt"`) },
		"unknown call":        func(d driver) { d.data(`"message_type":"tool_result","tool_call_id":"t"`) },
	} {
		t.Run(want, func(t *testing.T) {
			inBubble(t, func(t *testing.T, s *Server) {
				breach(start(s, persona))
				if got := s.Violations(); len(got) != 1 || !strings.Contains(got[0], want) {
					t.Errorf("violations: %q", got)
				}
			})
		})
	}
}

func TestAClientWithNoHeartbeatIsCutOff(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server) {
		var network testkit.Network
		conn, err := socket.Dial(t.Context(), network.Dial, "ws://"+network.Serve(t, s)+enginePath+"/ws?session_id="+start(s, persona).ID, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		if frame, _, _ := conn.Receive(); !strings.Contains(string(frame), "endsession") || len(s.Violations()) != 1 {
			t.Errorf("got %s and violations %q", frame, s.Violations())
		}
	})
}

func TestByDefaultASilentUserIsGreetedPromptedAndDropped(t *testing.T) {
	inBubble(t, func(t *testing.T, s *Server) {
		d := start(s, persona)
		d.connect()
		if d.wait(20 * time.Second); !slices.Equal(d.Record().Said, []string{"Hello from Anam.", "Are you still there?"}) || s.Connections() != 1 {
			t.Errorf("after 20 s: %+v", d.Record())
		}
		if d.wait(41 * time.Second); s.Connections() != 0 {
			t.Error("the session outlasted a minute of silence")
		}
	})
}
