package testkit

import (
	"bufio"
	"strings"
	"testing"
)

// Everything runs the MCP project's reference server on loopback until the test
// ends. It serves /mcp in mode "streamableHttp", and /sse in mode "sse".
func Everything(t testing.TB, mode string) (url string) {
	t.Helper()
	server := Node(t, "--import", "./loopback.mjs", "node_modules/@modelcontextprotocol/server-everything/dist/index.js", mode)
	server.Env = []string{} // one of its tools prints the environment
	stdout, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if port, ok := strings.CutPrefix(lines.Text(), "port "); ok {
			return "http://127.0.0.1:" + port
		}
	}
	t.Fatal("server-everything did not start")
	return ""
}
