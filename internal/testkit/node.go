package testkit

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
)

// Node prepares a Node.js program from the node folder beside this file, where
// the vendors' own clients are installed. It is killed when the test ends.
func Node(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	_, file, _, _ := runtime.Caller(0)
	dir := filepath.Join(filepath.Dir(file), "node")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		t.Fatalf("the test peers are not installed; run `make test`: %v", err)
	}
	cmd := exec.CommandContext(t.Context(), "node", args...) //nolint:gosec // the test chooses its arguments
	cmd.Dir = dir
	return cmd
}
