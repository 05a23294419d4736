package connector

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
)

// verbatim keeps the start of a call's stream. mcp-go reads a server's request
// into maps, which lose the order in which a form's fields are meant to be shown.
type verbatim struct {
	mu   sync.Mutex
	read []byte
}

func (v *verbatim) Write(p []byte) (int, error) {
	const kept = 64 << 10
	v.mu.Lock()
	defer v.mu.Unlock()
	v.read = append(v.read, p[:min(len(p), kept-len(v.read))]...)
	return len(p), nil
}

func (v *verbatim) tee(stream io.ReadCloser) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(stream, v), stream}
}

// params returns a request's parameters as the server wrote them or, if those were not kept, as mcp-go read them.
func (v *verbatim) params(request transport.JSONRPCRequest) json.RawMessage {
	v.mu.Lock()
	defer v.mu.Unlock()
	for line := range bytes.Lines(v.read) {
		var sent struct {
			ID     mcp.RequestId
			Method string
			Params json.RawMessage
		}
		data, isData := bytes.CutPrefix(line, []byte("data:"))
		if isData && json.Unmarshal(data, &sent) == nil && sent.Method == request.Method && sent.ID.String() == request.ID.String() {
			return sent.Params
		}
	}
	params, _ := json.Marshal(request.Params) // it came from JSON
	return params
}
