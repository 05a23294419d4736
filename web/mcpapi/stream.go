package mcpapi

import (
	"fmt"
	"net/http"
	"time"
)

// writeTime is how long a client may take to read one message.
const writeTime = 30 * time.Second

// stream is an answer in JSON that turns into server-sent events if something must
// be said first. mcp-go can do that for a notification, but not for the comment that
// keeps a proxy from hanging up on a client which asked for no progress.
type stream struct {
	http.ResponseWriter
	events bool
}

// begin turns the answer into events, and sends a comment.
func (s *stream) begin() {
	if !s.events {
		s.events = true
		s.Header().Set("Content-Type", "text/event-stream")
		s.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back
	}
	_ = s.send(": waiting\n\n") // a client that has left ends the request's context
}

func (s *stream) WriteHeader(status int) {
	if !s.events {
		s.ResponseWriter.WriteHeader(status)
	}
}

// Write takes one whole message, as a json.Encoder writes it.
func (s *stream) Write(line []byte) (int, error) {
	if !s.events {
		return s.ResponseWriter.Write(line)
	}
	return len(line), s.send("event: message\ndata: %s\n", line)
}

func (s *stream) send(format string, args ...any) error {
	response := http.NewResponseController(s.ResponseWriter)
	_ = response.SetWriteDeadline(time.Now().Add(writeTime))
	defer func() { _ = response.SetWriteDeadline(time.Time{}) }()
	if _, err := fmt.Fprintf(s.ResponseWriter, format, args...); err != nil {
		return err
	}
	return response.Flush()
}
