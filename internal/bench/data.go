package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sayso-voice/sayso/internal/store"
	servers "github.com/sayso-voice/sayso/internal/testkit/services"
)

// dataTable times the commands that work on a whole database, or on one learner of it.
func (b *benchCmd) dataTable(ctx context.Context, w io.Writer) (err error) {
	postgres, err := servers.StartPostgres()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, postgres.Close()) }()
	title := "The data commands, as the time; their CPU; and peak MiB. A thread has 10 messages and 2 approved tool calls, and the learner has 1 in 50 threads"
	return compare(w, title, "threads", []int{b.Threads / 10, b.Threads}, func(threads int, report reporter) error {
		folder, err := os.MkdirTemp("", "sayso-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		data, file := filepath.Join(folder, "data"), filepath.Join(folder, "backup")
		url, err := postgres.NewDatabase()
		if err = errors.Join(err, fillThreads(ctx, data, threads)); err != nil {
			return err
		}
		learner := []string{"--workspace", "bench", "--user", "u0"}
		steps := []struct {
			command string
			args    []string
		}{
			{"move", nil}, {"serve", nil}, {"backup", []string{file, "--replace"}}, {"restore", []string{file, "--replace"}},
			{"learner export", learner}, {"learner erase", append(learner, "--yes")},
		}
		for i, step := range slices.Concat(steps, steps[1:]) {
			database, name := url, "PostgreSQL"
			if i >= len(steps) {
				database, name = "", "SQLite"
			}
			cmd := command(ctx, b.Sayso, slices.Concat(strings.Fields(step.command), step.args, []string{"--data", data})...)
			cmd.Env = append(cmd.Env, "SAYSO_DATABASE="+database)
			if row := name + ": " + step.command; step.command == "serve" {
				err = timeStart(ctx, report, row+", until ready", cmd)
			} else {
				err = timeCommand(report, row, cmd)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// timeCommand samples the peak of memory, since the one that wait reports starts from this process's own.
func timeCommand(report reporter, row string, cmd *exec.Cmd) error {
	var complaint bytes.Buffer
	cmd.Stderr = &complaint
	began, ended := time.Now(), make(chan error)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { ended <- cmd.Wait() }()
	for mib := 0; ; {
		select {
		case err := <-ended:
			if err != nil {
				return fmt.Errorf("%v: %w: %s", cmd.Args, err, &complaint)
			}
			report(row, cost(time.Since(began), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), mib))
			return nil
		case <-time.After(5 * time.Millisecond):
			mib = max(mib, peakMiB(cmd.Process.Pid))
		}
	}
}

var peakMemory = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// peakMiB is the most that a process has had resident, or 0 once it has ended.
func peakMiB(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	match := peakMemory.FindSubmatch(status)
	if match == nil {
		return 0
	}
	kib, _ := strconv.Atoi(string(match[1]))
	return kib >> 10
}

// fillThreads makes a data folder, with a thread begun each minute up to now.
func fillThreads(ctx context.Context, dir string, threads int) error {
	draft, err := store.NewDraft(ctx, dir, store.Format(), false)
	if err != nil {
		return err
	}
	defer draft.Close()
	perThread := map[string]int{"threads": 1, "messages": 10, "tool_calls": 2, "approvals": 2, "approval_history": 2, "usage": 1}
	first := time.Now().Add(-time.Duration(threads) * time.Minute)
	for _, table := range draft.Tables {
		each := perThread[table.Name]
		_, err := draft.Load(ctx, table, func(yield func([]any, error) bool) {
			for i := range threads * each {
				at := first.Add(time.Duration(i/each) * time.Minute)
				if !yield(sampleRow(table, at, i/each, i%each), nil) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
	}
	return draft.Install(ctx)
}

func sampleRow(table store.Table, at time.Time, thread, n int) []any {
	id := func(n int) string { return fmt.Sprintf("%s-7000-8000-%012x", store.FirstID(at), n) }
	learner := fmt.Sprint("u", thread%5000)
	if thread%50 == 0 {
		learner = "u0"
	}
	values := map[string]any{
		"id": id(n), "approval_id": id(n), "provider_call_id": id(n), "thread_id": id(0), "seq": int64(n), "revision": int64(2*thread + n),
		"workspace": "bench", "learner": learner, "email": learner + "@school.example", "created_at": at.UnixMicro(),
		"text":      fmt.Sprint("Could you go through question ", thread, " of the worksheet with me again? I lost track at step ", n, "."),
		"arguments": `{"to":"tutor@school.example","subject":"The essay that is due on Friday"}`, "result": "The message was sent.",
		"connector": fmt.Sprint("c", thread%20), "tool": fmt.Sprint("t", thread%997), "decision": "approve",
		"state": "approved", "run": "succeeded", "status": "succeeded", "outcome": "succeeded",
	}
	zero := map[string]any{"TEXT": "", "BOOLEAN": false, "BIGINT": int64(0), "INTEGER": int64(0)}
	row := make([]any, len(table.Columns))
	for i, column := range table.Columns {
		if row[i] = values[column.Name]; row[i] == nil {
			row[i] = zero[column.Type]
		}
	}
	return row
}
