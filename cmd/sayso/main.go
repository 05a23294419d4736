// Sayso is a realtime voice orchestration server in which no tool runs without the learner's say-so.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/sayso-voice/sayso/internal/app"
)

type commands struct {
	Serve     serveCmd     `cmd:"" help:"Run the server."`
	Token     tokenCmd     `cmd:"" help:"Print a learner's bearer token."`
	Account   accountCmd   `cmd:"" help:"Reset a password, invite someone or name an operator, also while the server runs."`
	Call      callCmd      `cmd:"" help:"Place a call from the command line."`
	Doctor    doctorCmd    `cmd:"" help:"Check the set-up, and hold a short exchange with each provider."`
	Backup    backupCmd    `cmd:"" help:"Write the whole database to a file, also while the server runs."`
	Restore   restoreCmd   `cmd:"" help:"Make a backup the database."`
	Move      moveCmd      `cmd:"" help:"Copy the data folder's database to PostgreSQL."`
	Learner   learnerCmd   `cmd:"" help:"Export or erase one learner's data, also while the server runs."`
	RotateKey rotateKeyCmd `cmd:"" help:"Replace the key that encrypts stored secrets and signs tokens."`
}

func main() {
	ctx := untilSignal()
	cli := kong.Parse(&commands{}, kong.Name("sayso"), kong.ShortUsageOnError(), kong.BindTo(ctx, (*context.Context)(nil)),
		kong.Description("Voice calls and text chat in which a gated tool waits for approval."))
	cli.FatalIfErrorf(cli.Run())
}

// untilSignal ends at SIGINT or SIGTERM. A second signal ends the process at once.
func untilSignal() context.Context {
	ctx, stop := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		var cause error
		if <-signals == syscall.SIGTERM {
			cause = app.ErrTerminated
		}
		signal.Stop(signals)
		stop(cause)
	}()
	return ctx
}
