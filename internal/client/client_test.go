package client_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/internal/testkit"
	"github.com/sayso-voice/sayso/media"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const card = `{"type":"approval.requested",
 "approval":{"id":"a1","state":"pending","connector":"records","tool":"email","arguments":{"id":9007199254740993}}}`

// server is the protocol's other end, on the real media package.
type server struct {
	stream *media.Stream
	rtc    *media.WebRTC // without it, offers go unanswered

	mu       sync.Mutex
	conn     *socket.Conn
	down     bool
	requests []string // messages' types, decisions and DELETEs
	heard    []int16
}

func newServer(t *testing.T) *server {
	clock := media.NewClock()
	s := &server{stream: media.NewStream(clock)}
	t.Cleanup(func() { s.stream.Close(); clock.Close() })
	s.stream.Listen(client.Rate, func(pcm []int16) { s.locked(func() { s.heard = append(s.heard, pcm...) }) })
	return s
}

func (s *server) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *server) note(request string) { s.locked(func() { s.requests = append(s.requests, request) }) }
func (s *server) send(event string)   { s.locked(func() { _ = s.conn.SendText([]byte(event)) }) }
func (s *server) drop(down bool)      { s.locked(func() { s.down, _ = down, s.conn.Close() }) }

func (s *server) say(d time.Duration) {
	u := s.stream.Say(client.Rate)
	_ = u.Write(tone(d, client.Rate).PCM)
	u.End()
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var down bool
	s.locked(func() { down = s.down })
	switch body, _ := io.ReadAll(r.Body); {
	case r.Header.Get("Authorization") != "Bearer good":
		http.Error(w, `{"title":"Unauthorized","detail":"the token is not valid"}`, http.StatusUnauthorized)
	case r.URL.Path == "/v1/calls":
		_, _ = io.WriteString(w, `{"id":"c1"}`)
	case r.URL.Path != "/v1/calls/c1/socket":
		s.note(fmt.Sprintf("%s %s%s", r.Method, r.URL.Path, body))
	case down:
		http.Error(w, "<html>", http.StatusBadGateway)
	default:
		if conn, err := socket.Upgrade(w, r); err == nil {
			s.locked(func() { s.conn = conn })
			s.serve(conn)
		}
	}
}

func (s *server) serve(conn *socket.Conn) {
	defer conn.Close()
	var audio *media.SocketTransport
	for {
		data, binary, err := conn.Receive()
		if err != nil {
			return
		} else if binary {
			_ = audio.Receive(data)
			continue
		}
		var m struct {
			Type, SDP, Text string
			media.Format
		}
		_ = json.Unmarshal(data, &m)
		s.note(m.Type + m.Text)
		switch {
		case m.Type == "audio.start":
			audio, _ = s.stream.AttachSocket(conn, m.Format)
			s.send(`{"type":"call.started","call":{"provider":"Test","transport":"websocket"}}`)
		case m.Type == "webrtc.offer" && s.rtc != nil:
			answer, _ := s.rtc.Answer(context.Background(), s.stream, m.SDP)
			_ = conn.SendJSON(map[string]string{"type": "webrtc.answer", "sdp": answer})
		case m.Type == "hangup":
			s.send(`{"type":"call.ended","reason":"hangup"}`)
		}
	}
}

func tone(d time.Duration, rate int) media.Clip {
	pcm := make([]int16, media.Samples(d, rate))
	for i := range pcm {
		pcm[i] = int16(8000 * math.Sin(2*math.Pi*440*float64(i)/float64(rate)))
	}
	return media.Clip{Rate: rate, PCM: pcm}
}

// loudness draws pcm, a character for each half second.
func loudness(pcm []int16) (picture string) {
	for piece := range slices.Chunk(pcm, client.Rate/2) {
		picture += map[bool]string{true: "#", false: "."}[media.Level(piece) > 3000]
	}
	return picture
}

// play runs a script in a bubble, while meanwhile acts for the server from one second in.
func play(t *testing.T, script client.Script, meanwhile func(*server)) (s *server, events string, err error) {
	synctest.Test(t, func(t *testing.T) {
		var network testkit.Network
		var output strings.Builder
		var acting sync.WaitGroup
		s = newServer(t)
		c := client.Client{URL: "http://" + network.Serve(t, s) + "/", Token: "good\n", Dial: network.Dial}
		acting.Go(func() { time.Sleep(time.Second); meanwhile(s) })
		script.Transport, script.Events = client.WebSocket, &output
		err = c.Play(t.Context(), script)
		acting.Wait()
		events = output.String()
	})
	return s, events, err
}

func TestScriptedCall(t *testing.T) {
	var out bytes.Buffer
	script := client.Script{In: tone(time.Second, 44100), Text: " hi", Decision: "approve", Duration: 4 * time.Second, JSON: true, Out: &out}
	s, events, err := play(t, script, func(s *server) {
		s.send(`{"type":"heartbeat"}`)
		s.send(card)
		s.send(`{"type":"approval.reminder","approval":{"id":"a1","state":"pending"}}`)
		s.say(500 * time.Millisecond)
		time.Sleep(1500 * time.Millisecond)
		s.say(time.Second)
	})
	const want = `{"t_ms":0,"type":"call.started","call":{"provider":"Test","transport":"websocket"}}
{"t_ms":1000,"type":"approval.requested","approval":{"id":"a1","state":"pending","connector":"records","tool":"email","arguments":{"id":9007199254740993}}}
{"t_ms":1000,"type":"approval.reminder","approval":{"id":"a1","state":"pending"}}
{"t_ms":4000,"type":"call.ended","reason":"hangup"}
`
	if err != nil || events != want {
		t.Errorf("%v, with events\n%s", err, events)
	}
	if want := []string{"audio.start", "text hi", `POST /v1/approvals/a1/decision{"decision":"approve"}`, "hangup"}; !slices.Equal(s.requests, want) {
		t.Errorf("the server got %q", s.requests)
	}
	recording, err := media.ReadWAV(&out)
	if got := loudness(recording.PCM); err != nil || got != "..#..##." || recording.Duration() != 4*time.Second {
		t.Errorf("recorded %s in %v: %v", got, recording.Duration(), err)
	}
	if got := loudness(s.heard); !strings.HasPrefix(got, "##.....") {
		t.Errorf("the server heard %s", got)
	}
}

func TestReadableOutputCannotDriveTheTerminal(t *testing.T) {
	_, events, err := play(t, client.Script{}, func(s *server) {
		s.send(`{"type":"transcript","message":{"role":"user","text":"so far"}}`)
		s.send(`{"type":"transcript","message":{"role":"assistant","text":"a\u001b[2J\nb","final":true}}`)
		s.send(card)
		s.send(`{"type":"call.ended","reason":"provider_failed","message":"Test refused the API key"}`)
	})
	const want = `   0.0s  call started: Test over websocket
   1.0s  assistant: a [2J b
   1.0s  approval a1: may email on records run with {"id":9007199254740993}?
   1.0s  call ended (provider_failed) Test refused the API key
`
	if events != want || err == nil || !strings.Contains(err.Error(), "refused the API key") {
		t.Errorf("%v, with events\n%s", err, events)
	}
}

func TestDroppedSocketIsResumed(t *testing.T) {
	s, _, err := play(t, client.Script{In: tone(8*time.Second, client.Rate), Duration: 6 * time.Second}, func(s *server) {
		s.drop(true)
		time.Sleep(2900 * time.Millisecond)
		s.drop(false)
	})
	if got := loudness(s.heard); err != nil || !strings.HasPrefix(got, "##......####") {
		t.Errorf("%v; the server heard %s", err, got)
	}
}

func TestServerThatStaysAwayFailsTheCall(t *testing.T) {
	_, events, err := play(t, client.Script{JSON: true}, func(s *server) { s.drop(true) })
	if err == nil || !strings.Contains(err.Error(), "could not be resumed") || !strings.Contains(events, `{"t_ms":11000,"type":"error"`) {
		t.Errorf("%v, with events\n%s", err, events)
	}
}

func TestHangingUpWithNoSocketUsesHTTP(t *testing.T) {
	s, _, err := play(t, client.Script{Duration: 2 * time.Second}, func(s *server) { s.drop(true) })
	if err != nil || !slices.Contains(s.requests, "DELETE /v1/calls/c1") {
		t.Errorf("%v; the server got %q", err, s.requests)
	}
}

func TestRefusalsAreExplained(t *testing.T) {
	var network testkit.Network
	address := network.Serve(t, newServer(t))
	for want, c := range map[string]client.Client{
		"the token is not valid (HTTP 401)": {URL: "http://" + address, Token: "bad"},
		"must look like":                    {URL: address},
		"connection refused":                {URL: "http://127.0.0.1:9"},
	} {
		c.Dial = network.Dial
		if err := c.Play(t.Context(), client.Script{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWebRTCAndTheFallback(t *testing.T) {
	for name, answers := range map[string]bool{"fails later": true, "never connects": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, transports := newServer(t), []string{client.WebSocket}
			if answers {
				var err error
				if s.rtc, err = media.NewWebRTC(media.WebRTCConfig{Host: netip.MustParseAddr("127.0.0.1")}); err != nil {
					t.Fatal(err)
				}
				transports = []string{client.WebRTC, client.WebSocket}
			}
			web := httptest.NewServer(s)
			defer web.Close()
			var down float64
			call, err := (&client.Client{URL: web.URL, Token: "good"}).Call(t.Context(), client.CallOptions{
				OnSound: func(pcm []int16, _ bool) { s.locked(func() { down = media.Level(pcm) }) },
			})
			if err != nil {
				t.Fatal(err)
			}
			s.say(time.Minute)
			for _, transport := range transports {
				for deadline, good := time.Now().Add(20*time.Second), 0; good < 5; time.Sleep(media.FrameTime) {
					if time.Now().After(deadline) {
						t.Fatalf("no sound both ways over %s", transport)
					}
					if s.stream.Transport() != transport {
						continue
					}
					call.Speak(tone(media.FrameTime, client.Rate).PCM)
					s.locked(func() {
						if down > 3000 && media.Level(s.heard) > 0 {
							good++
						}
						down, s.heard = 0, nil
					})
				}
				if answers {
					_ = s.rtc.Close()
				}
			}
			if err := call.Hangup(); err != nil {
				t.Error(err)
			}
		})
	}
}
