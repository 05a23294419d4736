package cartesiaemu

import (
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gorilla/websocket"

	"github.com/sayso-voice/sayso/internal/socket"
	"github.com/sayso-voice/sayso/media"
)

func (s *Server) checkInk(query url.Values) (rate int, refused *refusal) {
	rate, _ = strconv.Atoi(query.Get("sample_rate"))
	terms := query["keyterm"]
	switch {
	case query.Get("model") == "" || query.Get("encoding") != "pcm_s16le" || rate < 8000 || rate > 48000:
		return 0, s.breach("model, sample_rate and the encoding pcm_s16le are required")
	case query.Get("model") != "ink-2":
		return 0, &refusal{http.StatusBadRequest, "model_not_found", "No such model."}
	case len(terms) > 100 || len(strings.Join(terms, "")) > 1200:
		return 0, s.breach("too many keyterms")
	}
	settings := []struct {
		name             string
		value, low, high float64
	}{
		{"turn_end_timeout_ms", 5600, 640, 11200}, // each is above the next
		{"turn_start_threshold", 0.8, 0.5, 0.9},
		{"turn_eager_end_threshold", 0.4, 0.3, 0.6},
		{"turn_end_threshold", 0.2, 0.05, 0.5},
	}
	for i := range settings {
		setting := &settings[i]
		if query.Has(setting.name) {
			setting.value, _ = strconv.ParseFloat(query.Get(setting.name), 64)
		}
		if setting.value < setting.low || setting.value > setting.high || i > 0 && setting.value >= settings[i-1].value {
			return 0, s.breach("%s is out of range or order", setting.name)
		}
	}
	return rate, nil
}

// serveInk advances on sound alone, and takes back an eager end in every turn of
// more than one word.
func (s *Server) serveInk(conn *socket.Conn, rate int) {
	send := func(kind string, transcript ...string) {
		event := object{"type": kind, "request_id": "r1"}
		if len(transcript) > 0 {
			event["transcript"] = transcript[0]
		}
		_ = conn.SendJSON(event)
	}
	lead := "" // later turns bring their own space
	started := func() { send("turn.start") }
	ended := func(text string) {
		if first, _, more := strings.Cut(text, " "); more {
			send("turn.update", lead+first)
			send("turn.eager_end", lead+first)
			send("turn.resume")
		}
		if text != "" {
			text, lead = lead+text, " "
			send("turn.update", text)
		}
		send("turn.end", text)
	}

	send("connected")
	ear := s.script.NewEar(rate)
	var pcm []int16
	for {
		frame, binary, err := conn.Receive()
		if err != nil {
			return
		}
		var command struct{ Type string }
		switch {
		case binary:
			if pcm, err = media.AppendSamples(pcm[:0], frame); err != nil {
				_ = conn.SendJSON(s.breach("audio: %v", err).body())
				continue
			}
			ear.Listen(pcm, started, ended)
		case json.Unmarshal(frame, &command) != nil || command.Type != "config" && command.Type != "close":
			_ = conn.SendJSON(s.breach("not a command of the turns socket: %.40q", frame).body())
		case command.Type == "close":
			conn.CloseWith(websocket.CloseNormalClosure, "")
			return
		}
	}
}
