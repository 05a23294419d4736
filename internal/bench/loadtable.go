package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/sayso-voice/sayso/internal/client"
)

// contender is one row of the load table, over all its rounds.
type contender struct {
	name    string
	measure func() (loadResult, error)
	cpu     []float64
	all     loadResult // delays and losses of every round; memory of the last
}

func (c *contender) medianCPU() float64 { return slices.Sorted(slices.Values(c.cpu))[len(c.cpu)/2] }

func (b *benchCmd) contenders(ctx context.Context, transport string, calls int) []*contender {
	constant := func(name string, start starter) *contender {
		return &contender{name: name, measure: func() (loadResult, error) { return measureLoad(ctx, start, transport, calls, b.Window) }}
	}
	all := []*contender{constant("Bare relay", startRelay), constant("Sayso", saysoAt(b.Sayso)), {
		name: "Sayso, taking turns", measure: func() (loadResult, error) {
			r, err := measureNatural(ctx, saysoAt(b.Sayso), transport, calls, b.Window)
			if err == nil && len(r.delays) < r.turns {
				err = fmt.Errorf("only %d of %d turns were answered", len(r.delays), r.turns)
			}
			return loadResult{cpu: r.cpu}, err
		},
	}}
	if transport == client.WebSocket {
		all = slices.Insert(all, 0, constant("OpenAI Agents SDK", b.startAgentsSDK))
	}
	return slices.DeleteFunc(all, func(c *contender) bool {
		return len(b.Servers) > 0 && !slices.ContainsFunc(b.Servers, func(end string) bool { return strings.HasSuffix(c.name, end) })
	})
}

// loadTable measures the servers in turn, round after round, so that the machine's moods fall on all alike.
func (b *benchCmd) loadTable(ctx context.Context, w io.Writer) error {
	const row = "| %-9v | %5v | %-19v | %-21v | %-15v | %-11v | %-12v | %-12v |\n"
	fmt.Fprintf(w, "\nSpeech both ways with no pause, through the OpenAI emulator. CPU is the median of %d rounds, and their range:\n\n", b.Rounds)
	fmt.Fprintf(w, row, "Transport", "Calls", "Server", "CPU", "MiB idle + call", "Up p50/p99", "Down p50/p99", "Lost up/down")
	fmt.Fprintf(w, row, "---", "---", "---", "---", "---", "---", "---", "---")
	var drawn []barGroup
	for _, transport := range b.Transports {
		for _, calls := range b.Calls {
			all := b.contenders(ctx, transport, calls)
			for _, c := range slices.Repeat(all, b.Rounds) {
				r, err := c.measure()
				if err != nil {
					return fmt.Errorf("%s, %d calls over %s: %w", c.name, calls, transport, err)
				}
				r.up, r.down, r.lostUp, r.lostDown = append(r.up, c.all.up...), append(r.down, c.all.down...), r.lostUp+c.all.lostUp, r.lostDown+c.all.lostDown
				c.cpu, c.all = append(c.cpu, r.cpu), r
			}
			for _, c := range all {
				r, cells := c.all, []any{"", "", "", ""}
				if r.idleMiB > 0 {
					cells = []any{fmt.Sprintf("%.0f + %.2f", r.idleMiB, r.callMiB), spread(r.up, 99), spread(r.down, 99), fmt.Sprintf("%d / %d", r.lostUp, r.lostDown)}
				}
				cpu := fmt.Sprintf("%.2f (%.2f to %.2f)", c.medianCPU(), slices.Min(c.cpu), slices.Max(c.cpu))
				fmt.Fprintf(w, row, append([]any{transport, calls, c.name, cpu}, cells...)...)
			}
			drawn = append(drawn, barGroup{fmt.Sprintf("%s, %d calls", map[string]string{client.WebSocket: "WebSocket", client.WebRTC: "WebRTC"}[transport], calls), all})
		}
	}
	if b.Chart == "" {
		return nil
	}
	return drawChart(b.Chart, drawn)
}
