package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/mcptest"
	"github.com/sayso-voice/sayso/media"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

// resultTable has large tool results arrive in a call while both sides talk.
func (b *benchCmd) resultTable(ctx context.Context, w io.Writer) error {
	const results, talkTime = 4, warmUp + 4*time.Second
	sound := speech(talkTime)
	mic := frames(sound)
	numbers, err := numberFrames(mic, client.WebSocket)
	if err != nil {
		return err
	}
	title := "Tool results of JSON in a call with speech both ways. One is timed from the tool's return to its event, " + timings
	return compare(w, title, "KiB", []int{800, 8000}, func(kib int, report reporter) error {
		result := onTheWire(recordsJSON(rand.New(rand.NewPCG(5, 5)), kib<<10), kib<<10)
		m, release := &meter{numbers: numbers, total: len(mic)}, make(chan struct{}, results)
		var replies atomic.Int64
		c := newCast("openai", emulator.Script{Deaf: true, Tap: m.tap, Speak: func(text string, _ int) []int16 {
			if text != instantReply || replies.Add(1) > 1 { // the spoken prompts, and what is said of the results
				return nil
			}
			m.replying()
			return sound
		}})
		c.addRecords(mcptest.New(mcptest.Tool{Name: "dump", Run: func(ctx context.Context, _ json.RawMessage) (string, error) {
			select {
			case <-release:
			case <-ctx.Done():
			}
			return result, nil
		}}))
		return b.perform(ctx, c, func(s *server, _ *client.Client) error {
			call, err := ring(ctx, s.stranger(), assistant, m.hear, "tool.finished")
			if err != nil {
				return err
			}
			c.cue("records__dump", slices.Repeat([]string{`{}`}, results)...)
			err = call.Type("Fetch them.")
			began := time.Now()
			var talking sync.WaitGroup
			talking.Go(func() {
				for n, frame := range mic {
					sleepUntil(ctx, began.Add(time.Duration(n)*media.FrameTime))
					m.sending()
					call.Speak(frame)
				}
			})
			sleepUntil(ctx, began.Add(warmUp))
			if err == nil {
				err = s.timeEachUpTo(results-1, report, probe{"A result", func(func()) error {
					release <- struct{}{}
					finished, err := call.await("tool.finished")
					if err == nil && finished.Step.Status != "succeeded" {
						err = errors.New(finished.Step.Result)
					}
					return err
				}})
			}
			talking.Wait()
			sleepUntil(ctx, time.Now().Add(drainTime))
			var r loadResult
			m.addTo(&r)
			report("Frames up, p50 / p99", spread(r.up, 99))
			report("Frames down, behind their best pace", spread(aboveLeast(r.down), 99))
			report("Frames lost, up / down", fmt.Sprintf("%d / %d", r.lostUp, r.lostDown))
			report("Peak MiB", fmt.Sprint(peakMiB(s.process.Process.Pid)))
			return errors.Join(err, call.Hangup())
		})
	})
}

func aboveLeast(delays []time.Duration) (above []time.Duration) {
	slices.Sort(delays)
	for _, delay := range delays {
		above = append(above, delay-delays[0])
	}
	return above
}

// onTheWire cuts text so that it takes about size bytes as a JSON string, which is what the limit on a result counts.
func onTheWire(text string, size int) string {
	quoted, _ := json.Marshal(text)
	return strings.ToValidUTF8(text[:len(text)*size/len(quoted)], "")
}
