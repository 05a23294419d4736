package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/client"
)

// idleCycle covers all that an idle stream does: it gets six heartbeats, and its token is checked once.
const idleCycle = 30 * time.Second

// fillListeners gives each of $1 learners a thread with their own name.
const fillListeners = `WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < $1)
INSERT INTO threads (id, workspace, learner, assistant, created_at) SELECT 'u' || i, 'bench', 'u' || i, 'bench', 0 FROM n`

// listenerTable measures open pages on which nothing happens.
func (b *benchCmd) listenerTable(ctx context.Context, w io.Writer) error {
	title := "Idle event streams over WebSocket, each of another learner. A line is timed from sending it to its event, " + timings
	return compare(w, title, "listeners", []int{1000, 10_000}, func(listeners int, report reporter) error {
		return b.serving(ctx, services{provider: "offline"}, func(s *server, _ *client.Client) error {
			if err := s.fill(ctx, fillListeners, listeners); err != nil {
				return err
			}
			a := &audience{heard: make(chan string, 1)}
			defer a.leave()
			return a.measure(ctx, s, listeners, report)
		})
	})
}

type audience struct {
	threads []thread
	streams []stream
	readers sync.WaitGroup
	heard   chan string // the thread in which a learner's line came back
	dropped atomic.Int64
}

func (a *audience) measure(ctx context.Context, s *server, listeners int, report reporter) error {
	empty, err := s.usage()
	for i := 0; i < listeners && err == nil; i++ {
		err = a.join(ctx, s, fmt.Sprint("u", i))
	}
	if err != nil {
		return err
	}
	full, fullErr := s.usage()
	cpu, mib, err := s.watch(ctx, time.Now(), idleCycle, 1)
	if err := errors.Join(fullErr, err); err != nil {
		return err
	}
	report("CPU to open one", fmt.Sprintf("%.2f", (full.cpu-empty.cpu).Seconds()*1000/float64(listeners)))
	report("KiB each", fmt.Sprintf("%.0f", (mib-empty.mib)*1024/float64(listeners)))
	report("Idle CPU of them all, a second", fmt.Sprintf("%.1f", cpu))
	next := 0
	err = s.timeEach(report, probe{"A line among them", func(func()) error {
		next = (next + 7919) % listeners
		if err := a.threads[next].say(ctx); err != nil {
			return err
		}
		select {
		case id := <-a.heard:
			if id == a.threads[next].ID {
				return nil
			}
		case <-time.After(startTime):
		}
		return errors.New("the line did not reach its listener")
	}})
	report("Dropped", fmt.Sprint(a.dropped.Load()))
	return err
}

func (a *audience) join(ctx context.Context, s *server, id string) error {
	token, err := s.tokens.Issue(auth.Learner{Workspace: "bench", ID: id}, time.Hour)
	if err != nil {
		return err
	}
	t := thread{&client.Client{URL: s.url, Token: token}, id}
	events, err := t.follow(ctx, 0)
	if err != nil {
		return err
	}
	a.threads, a.streams = append(a.threads, t), append(a.streams, events)
	a.readers.Go(func() { // reading also answers the server's pings
		defer a.dropped.Add(1)
		for data, _, err := events.Receive(); err == nil; data, _, err = events.Receive() {
			if bytes.Contains(data, []byte(`"role":"user"`)) {
				select {
				case a.heard <- id:
				default:
				}
			}
		}
	})
	return nil
}

func (a *audience) leave() {
	for _, events := range a.streams {
		_ = events.Close()
	}
	a.readers.Wait()
}
