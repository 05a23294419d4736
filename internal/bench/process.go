package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// usage is what a server's processes have spent by a moment.
type usage struct {
	at  time.Time
	cpu time.Duration
	mib float64 // resident, with a page that several processes share divided among them
}

func (s *server) usage() (u usage, err error) {
	const userTime, childSystemTime = 11, 14 // the first and last of four fields after the name; see proc(5)
	const tick = 10 * time.Millisecond
	u.at = time.Now()
	for i, pid := range s.pids() {
		stat, statErr := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		memory, memoryErr := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
		if err := errors.Join(statErr, memoryErr); err != nil && i == 0 {
			return u, err
		} else if err != nil {
			continue // a child that has ended counts with its parent
		}
		for _, field := range bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])[userTime : childSystemTime+1] {
			ticks, _ := strconv.Atoi(string(field))
			u.cpu += time.Duration(ticks) * tick
		}
		var kib float64
		_, share, _ := bytes.Cut(memory, []byte("\nPss:"))
		_, _ = fmt.Sscan(string(share), &kib) // a process that is ending has none
		u.mib += kib / 1024
	}
	return u, nil
}

// pids lists the server's process, the one beside it, and all that they started.
func (s *server) pids() []int {
	pids := []int{s.process.Process.Pid}
	if s.beside != nil {
		pids = append(pids, s.beside.process.Process.Pid)
	}
	for i := 0; i < len(pids); i++ {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pids[i]))
		for _, list := range lists {
			children, _ := os.ReadFile(list) // the thread may have ended
			for child := range bytes.FieldsSeq(children) {
				pid, _ := strconv.Atoi(string(child))
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// watch measures the window that begins at from: CPU milliseconds per call per
// second, and memory at its end.
func (s *server) watch(ctx context.Context, from time.Time, window time.Duration, calls int) (cpu, mib float64, err error) {
	sleepUntil(ctx, from)
	before, beforeErr := s.usage()
	sleepUntil(ctx, from.Add(window))
	after, afterErr := s.usage()
	cpu = 1000 * (after.cpu - before.cpu).Seconds() / after.at.Sub(before.at).Seconds() / float64(calls)
	return cpu, after.mib, errors.Join(ctx.Err(), beforeErr, afterErr)
}

func sleepUntil(ctx context.Context, t time.Time) {
	select {
	case <-time.After(time.Until(t)):
	case <-ctx.Done():
	}
}
