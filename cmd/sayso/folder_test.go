package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/app"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store/storetest"
)

// onASmallDisk runs a command with a copy of the folder $0 on a file system of its own, in that folder's place.
const onASmallDisk = `cd "$0" && mount -t tmpfs -o size=8m tmpfs "$0" && cp ./* "$0" && exec "$@"`

func TestAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	school, records := newRecords(t)
	data := storetest.Folder(t)
	school.flags[1] = data
	school.mind.Say("", toolCall("wipe", `{}`), toolCall("email", `{}`))
	s := &server{Client: client.Client{Token: tokenFor(t, data)}}
	s.process = launch(t, "SAYSO_WEBRTC_PORT=0", "unshare", slices.Concat([]string{"--user", "--map-root-user", "--mount",
		"sh", "-c", onASmallDisk, data, self(t), "serve", "--listen", "127.0.0.1:0"}, school.flags)...)
	s.URL = s.printed(`listening on (\S+) `)
	c := s.withTools().call("--transport", client.WebSocket, "--text", "Do both.")
	thread := c.event("call.started").Call.ThreadID
	first, second := c.event("approval.requested").Approval, c.event("approval.requested").Approval

	filler := fmt.Sprintf("/proc/%d/root%s/filler", s.cmd.Process.Pid, data)
	fill := func() {
		equal(t, "the disk is full", errors.Is(os.WriteFile(filler, make([]byte, 8<<20), 0o600), syscall.ENOSPC), true)
	}
	fill()
	refusal := s.Decide(t.Context(), first.ID, "approve")
	wantRefusal(t, refusal, http.StatusServiceUnavailable)
	contains(t, refusal.Error(), "disk is full")
	wantRefusal(t, s.Do(t.Context(), http.MethodGet, "/readyz", nil, nil), http.StatusServiceUnavailable)
	s.until("the log names the cause", func() bool { return strings.Contains(s.stderr.String(), "free some space") })
	s.wantApproval(first.ID, approval.Pending, approval.NotRun)

	must(t, os.Remove(filler))
	s.get("/readyz", nil)
	must(t, s.Decide(t.Context(), first.ID, "approve"))
	c.event("tool.finished")

	// What ends while the disk is full is stored once there is room.
	fill()
	c.signal(syscall.SIGINT).status()
	must(t, os.Remove(filler))
	s.until("the card is cancelled", func() bool {
		var card approval.Approval
		s.get("/v1/approvals/"+second.ID, &card)
		return card.State == approval.Cancelled
	})
	s.wantApproval(first.ID, approval.Approved, approval.Succeeded)
	equal(t, "the number of tool calls", len(records.Calls()), 1)
	contains(t, s.transcript(thread), "user: Do both.")
}

func tokenFor(t *testing.T, data string) string {
	t.Helper()
	token, err := app.IssueToken(config.Config{Data: data}, auth.Learner{Workspace: "school", ID: "ada"}, patience*10)
	must(t, err)
	return token
}

func TestAFolderThatCannotBeUsedIsNamedAndLeftAlone(t *testing.T) {
	t.Parallel()
	read := func(t *testing.T, path string) []byte {
		content, err := os.ReadFile(path)
		must(t, err)
		return content
	}
	t.Run("a missing key", func(t *testing.T) {
		t.Parallel()
		data := storetest.ReleasedFolder(t)
		path := filepath.Join(data, "secret.key")
		key, token := read(t, path), tokenFor(t, data)
		must(t, os.Remove(path))
		startServe(t, "--data", data).fails(path, "no such file", "no new one was made")
		_, err := app.IssueToken(config.Config{Data: data}, auth.Learner{Workspace: "school", ID: "ada"}, patience)
		equal(t, "a token is refused for want of the key", errors.Is(err, fs.ErrNotExist), true)

		// It comes back as PowerShell writes it.
		key, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(bytes.ReplaceAll(key, []byte("\n"), []byte("\r\n")))
		must(t, err)
		must(t, os.WriteFile(path, key, 0o600))
		serve(t, token, "--data", data).get("/v1/me", nil)
	})
	t.Run("no key, and a database that does not answer", func(t *testing.T) {
		t.Parallel()
		data, wrong := t.TempDir(), httptest.NewServer(nil)
		defer wrong.Close()
		cfg := config.Config{Data: data, Database: "postgres://sayso@" + wrong.Listener.Addr().String() + "/sayso?connect_timeout=1"}
		_, err := app.IssueToken(cfg, auth.Learner{Workspace: "school", ID: "ada"}, patience)
		_, made := os.Stat(filepath.Join(data, "secret.key"))
		equal(t, "it is refused, and no key is made", err != nil && errors.Is(made, fs.ErrNotExist), true)
	})
	t.Run("a database that was cut short", func(t *testing.T) {
		t.Parallel()
		data := storetest.Folder(t)
		path := filepath.Join(data, "sayso.db")
		must(t, os.Truncate(path, 100_000))
		before := read(t, path)
		startServe(t, "--data", data).fails(data, "sayso.db is damaged", "sayso restore")
		equal(t, "the file is as it was", bytes.Equal(read(t, path), before), true)
	})
	for want, script := range map[string]string{
		"read-only file system": `mount -o bind,ro "$0" "$0" && exec "$@"`,
		"the disk is full":      strings.Replace(onASmallDisk, "exec", `! cat /dev/zero >"$0/filler" 2>&- && exec`, 1),
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			data := storetest.Folder(t)
			launch(t, "SAYSO_WEBRTC_PORT=0", "unshare", "--user", "--map-root-user", "--mount", "sh", "-c", script, data,
				self(t), "serve", "--listen", "127.0.0.1:0", "--data", data).fails(data+": ", want)
		})
	}
}
