// Command bench measures real Sayso processes against the providers' emulators,
// beside a bare relay and other voice stacks. It needs Linux. docs/performance.md describes the method.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/sayso-voice/sayso/internal/bench/relay"
	"github.com/sayso-voice/sayso/voiceproviders/registry"
)

type benchCmd struct {
	Sayso        string        `default:"bin/sayso" type:"existingfile" help:"The binary to measure."`
	Peers        string        `default:"internal/bench/peers" help:"The folder of the peers' programs."`
	LiveKit      string        `name:"livekit" default:"livekit-server" help:"LiveKit's media server."`
	Rounds       int           `default:"3" help:"How often the first table is measured."`
	Chart        string        `help:"Draw the first table into this SVG file."`
	HeldCalls    []int         `default:"150,160,170,180,200,225,250,300,400,500" help:"The steps by which Sayso's calls are added until it cannot hold them."`
	LiveKitCalls []int         `name:"livekit-calls" default:"6,8,9,10,12,15,20,30" help:"The same for LiveKit."`
	Calls        []int         `default:"25,100" help:"How many calls at once, for the first table."`
	Transports   []string      `default:"websocket,webrtc" enum:"websocket,webrtc" help:"For the first table."`
	Servers      []string      `help:"Measure only the first table's rows whose names end in one of these, such as Sayso."`
	Providers    []string      `help:"For the second table. The default is all."`
	TurnCalls    int           `default:"25" help:"How many calls at once, for the second table."`
	Window       time.Duration `default:"10s" help:"How long each row is measured."`
	AuditRows    int           `default:"1000000" help:"How many tool calls the larger audit log holds."`
	UsageRows    int           `default:"1000000" help:"How many conversations the larger usage covers."`
	Threads      int           `default:"30000" help:"How many threads the larger database holds, for the data table."`
	OpenCards    int           `default:"1000" help:"How many cards are open in the table of several nodes."`
	Only         []string      `help:"Print only these tables, such as load, turns or audit."`
}

type relayCmd struct {
	Listen   string `arg:""`
	Provider string `arg:""`
}

func main() {
	var cli struct {
		Run   benchCmd `cmd:"" default:"withargs" help:"Run the benchmark."`
		Soak  soakCmd  `cmd:"" help:"Keep a server under troubled calls, and check that it does not leak or slow down."`
		Relay relayCmd `cmd:"" hidden:""`
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command := kong.Parse(&cli, kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}

func (r *relayCmd) Run(ctx context.Context) error { return relay.Serve(ctx, r.Listen, r.Provider) }

func (b *benchCmd) Validate() error {
	if slices.Min(append(b.Calls, b.TurnCalls, b.Rounds)) < 1 || b.Window < turnCycle || b.Window > longestWindow {
		return fmt.Errorf("there must be at least one call and one round, and the window must be from %v to %v", turnCycle, longestWindow)
	}
	for _, name := range b.Only {
		if !slices.ContainsFunc(b.tables(), func(t table) bool { return t.name == name }) {
			return fmt.Errorf("there is no table %q", name)
		}
	}
	for _, name := range b.Providers {
		if !slices.Contains(registry.Names(), name) {
			return fmt.Errorf("there is no emulator for %q", name)
		}
	}
	return nil
}

func (b *benchCmd) Run(ctx context.Context) error {
	if os.Getenv(inNamespace) != "" {
		return b.capacityTable(ctx, os.Stdout)
	}
	fmt.Printf("%d cores, shared by the server, the callers and the emulators. %v a row.\n", runtime.NumCPU(), b.Window)
	fmt.Println("CPU is the server's milliseconds per call per second. Delays are in milliseconds.")
	for _, t := range b.tables() {
		if len(b.Only) == 0 || slices.Contains(b.Only, t.name) {
			if err := t.print(ctx, os.Stdout); err != nil {
				return err
			}
		}
	}
	return nil
}

type table struct {
	name  string
	print func(context.Context, io.Writer) error
}

func (b *benchCmd) tables() []table {
	return []table{
		{"load", b.loadTable},
		{"capacity", b.capacityTable},
		{"moments", b.momentTable},
		{"quality", b.qualityTable},
		{"turns", b.turnTable},
		{"connectors", b.connectorTable},
		{"tools", b.toolTable},
		{"results", b.resultTable},
		{"video", b.videoTable},
		{"chat", b.chatTable},
		{"plans", b.planTable},
		{"listeners", b.listenerTable},
		{"mcp", b.mcpTable},
		{"python", b.pythonTable},
		{"nodes", b.nodeTable},
		{"audit", b.auditTable},
		{"usage", b.usageTable},
		{"data", b.dataTable},
		{"start", b.startTable},
		{"sizes", b.sizeTable},
	}
}

func (b *benchCmd) turnTable(ctx context.Context, w io.Writer) error {
	const row = "| %-18v | %6v | %-21v | %-14v |\n"
	fmt.Fprintf(w, "\nTaking turns, %d calls over WebSocket, with emulators that answer at once:\n\n", b.TurnCalls)
	fmt.Fprintf(w, row, "Provider", "CPU", "Reply delay p50/p95", "Answered")
	fmt.Fprintf(w, row, "---", "---", "---", "---")
	for _, provider := range registry.Names() {
		if len(b.Providers) > 0 && !slices.Contains(b.Providers, provider) {
			continue
		}
		r, err := measureTurns(ctx, saysoAt(b.Sayso), provider, b.TurnCalls, b.Window)
		if err != nil {
			return fmt.Errorf("%s: %w", provider, err)
		}
		fmt.Fprintf(w, row, provider, fmt.Sprintf("%.2f", r.cpu), spread(r.delays, 95), fmt.Sprintf("%d of %d", len(r.delays), r.turns))
	}
	return nil
}

// spread gives the median and one high percentile, in milliseconds.
func spread(delays []time.Duration, high int) string {
	if len(delays) == 0 {
		return "none"
	}
	slices.Sort(delays)
	at := func(percent int) float64 { return delays[len(delays)*percent/100].Seconds() * 1000 }
	return fmt.Sprintf("%.1f / %.1f", at(50), at(high))
}
