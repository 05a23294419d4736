package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/voiceproviders/emulator"
)

const (
	pythonTestsPath = "/v1/admin/python-tests"
	summingTool     = "def total(numbers: list[int]) -> int:\n    \"\"\"Adds numbers up.\"\"\"\n    return sum(numbers)\n"
	loopingTool     = "def spin():\n    \"\"\"Never ends.\"\"\"\n    while True: pass\n"
)

// pythonTable times a Python tool, one run straight after another, and then calls beside tools that loop.
func (b *benchCmd) pythonTable(ctx context.Context, w io.Writer) error {
	if err := b.timePython(ctx, w); err != nil {
		return err
	}
	const row, calls = "| %-13v | %-13v | %-13v | %-12v |\n", 10
	fmt.Fprintf(w, "\n%d calls with speech both ways, beside Python tools that loop:\n\n", calls)
	fmt.Fprintf(w, row, "Looping tools", "Up p50/p99", "Down p50/p99", "Lost up/down")
	fmt.Fprintf(w, row, "---", "---", "---", "---")
	for _, loops := range []int{0, config.Default().Limits.PythonRuns} {
		var looping sync.WaitGroup
		r, err := measureLoad(ctx, func(ctx context.Context, outside services) (*server, error) {
			s, err := saysoAt(b.Sayso)(ctx, outside)
			if err != nil {
				return nil, err
			}
			admin, err := s.admin()
			for i := 0; i < loops && err == nil; i++ {
				looping.Go(func() { // until the server stops
					for admin.Do(ctx, http.MethodPost, pythonTestsPath, map[string]string{"code": loopingTool, "arguments_json": "{}"}, nil) == nil {
						continue
					}
				})
			}
			return s, err
		}, client.WebSocket, calls, b.Window)
		if looping.Wait(); err != nil {
			return err
		}
		fmt.Fprintf(w, row, loops, spread(r.up, 99), spread(r.down, 99), fmt.Sprintf("%d / %d", r.lostUp, r.lostDown))
	}
	return nil
}

func (b *benchCmd) timePython(ctx context.Context, w io.Writer) error {
	title := "A Python tool that adds digits, " + timings + ", without the sandbox's"
	return compare(w, title, "numbers", []int{2, 10_000, 100_000}, func(count int, report reporter) error {
		numbers, sum := make([]int, count), 0
		for i := range numbers {
			numbers[i] = rand.IntN(10)
			sum += numbers[i]
		}
		arguments, _ := json.Marshal(object{"numbers": numbers})
		check := func(result string, err error) error {
			if err == nil && result != fmt.Sprint(sum) {
				err = fmt.Errorf("the tool gave %q, not %d", result, sum)
			}
			return err
		}
		c := newCast("xai", emulator.Script{})
		return b.perform(ctx, c, func(s *server, admin *client.Client) error {
			if err := addSummingTool(ctx, admin); err != nil {
				return err
			}
			return s.timeEach(report, probe{"A test run, by HTTP", func(func()) error {
				var test struct{ Result string }
				err := admin.Do(ctx, http.MethodPost, pythonTestsPath, object{"code": summingTool, "arguments_json": string(arguments)}, &test)
				return check(test.Result, err)
			}}, probe{"A call, from placing it to the tool's result", func(done func()) error {
				call, err := ring(ctx, s.stranger(), assistant, nil, "tool.finished")
				if err != nil {
					return err
				}
				c.cue("python__total", string(arguments))
				typeErr := call.Type("Add them up.")
				finished, err := call.await("tool.finished")
				done()
				return errors.Join(typeErr, check(finished.Step.Result, err), call.Hangup())
			}})
		})
	})
}

func addSummingTool(ctx context.Context, admin *client.Client) error {
	var list struct{ Assistants []struct{ ID string } }
	if err := admin.Do(ctx, http.MethodGet, "/v1/admin/assistants", nil, &list); err != nil {
		return err
	}
	return admin.Do(ctx, http.MethodPost, "/v1/admin/python-tools", map[string]any{
		"code": summingTool, "require_approval": false, "attachments": []map[string]string{{"assistant_id": list.Assistants[0].ID}},
	}, nil)
}
