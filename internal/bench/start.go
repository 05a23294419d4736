package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// startTable times a start on a new data folder, and the next. dataTable has a start on a large one.
func (b *benchCmd) startTable(ctx context.Context, w io.Writer) error {
	title := "From running `sayso serve` until it is ready, with workspaces of five assistants in the file, as the time; its CPU; and peak MiB"
	return compare(w, title, "workspaces", []int{1, 100, 1000}, func(workspaces int, report reporter) error {
		folder, err := os.MkdirTemp("", "sayso-bench-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		file := filepath.Join(folder, "sayso.yaml")
		err = writeConfig(file, services{provider: "offline", edits: []func(settings, workspace object){func(settings, workspace object) {
			for i := range 4 {
				addAssistant(workspace, fmt.Sprint("a", i))
			}
			all := make([]object, workspaces)
			for i := range all {
				all[i] = object{"name": fmt.Sprint("w", i), "assistants": workspace["assistants"]}
			}
			settings["workspaces"] = all
		}}})
		for _, row := range []string{"A new data folder", "The next start"} {
			if err == nil {
				err = timeStart(ctx, report, row, command(ctx, b.Sayso, "serve", "--config", file, "--data", filepath.Join(folder, "data")))
			}
		}
		return err
	})
}

// timeStart runs a `sayso serve` until it is ready.
func timeStart(ctx context.Context, report reporter, row string, serve *exec.Cmd) error {
	s, began := &server{ready: "/readyz"}, time.Now()
	if err := s.start(ctx, func(listen string) *exec.Cmd {
		serve.Args, serve.Env = slices.Concat(serve.Args, []string{"--listen", listen}), append(serve.Env, "SAYSO_WEBRTC_PORT=0")
		return serve
	}); err != nil {
		return err
	}
	report(row, cost(time.Since(began), s.ownCPU(), peakMiB(serve.Process.Pid)))
	return s.stop(nil)
}

func cost(took, cpu time.Duration, mib int) string {
	return fmt.Sprintf("%d; %d; %d", took.Milliseconds(), cpu.Milliseconds(), mib)
}
