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

const description = `Sayso is a voice and chat server on which a gated tool runs only with the learner's say-so.

To try it with no key and no configuration, run "sayso serve --demo".`

type commands struct {
	Serve  serveCmd  `cmd:"" group:"Running:" help:"Run the server."`
	Doctor doctorCmd `cmd:"" group:"Running:" help:"Check the set-up, and try each provider."`
	Call   callCmd   `cmd:"" group:"Running:" help:"Place a call from the command line."`

	Token   tokenCmd   `cmd:"" group:"People:" help:"Print a learner's bearer token."`
	Account accountCmd `cmd:"" group:"People:" help:"Reset a password, invite someone or name an operator, also while the server runs."`
	Learner learnerCmd `cmd:"" group:"People:" help:"Export or erase one learner's data, also while the server runs."`

	Backup    backupCmd    `cmd:"" group:"Data:" help:"Write the database to a file, also while the server runs."`
	Restore   restoreCmd   `cmd:"" group:"Data:" help:"Rebuild the database from a backup."`
	Move      moveCmd      `cmd:"" group:"Data:" help:"Copy the data folder's database to PostgreSQL."`
	RotateKey rotateKeyCmd `cmd:"" group:"Data:" help:"Replace the key that seals secrets and signs tokens."`

	Version     versionCmd       `cmd:"" group:"This program:" help:"Print the version."`
	Completion  completionCmd    `cmd:"" group:"This program:" help:"Print a completion script for bash, zsh or fish."`
	Suggest     suggestCmd       `cmd:"" hidden:""`
	VersionFlag kong.VersionFlag `name:"version" hidden:""`
}

func main() {
	parser := newParser(untilSignal())
	command, err := parser.Parse(arguments(os.Args[1:]))
	parser.FatalIfErrorf(err)
	parser.FatalIfErrorf(command.Run())
}

func newParser(ctx context.Context) *kong.Kong {
	return kong.Must(&commands{}, kong.Name("sayso"), kong.Description(description), kong.Vars{"version": versionLine()},
		kong.ShortUsageOnError(), kong.HelpOptions{Compact: true, FlagsLast: true, WrapUpperBound: 120}, kong.BindTo(ctx, (*context.Context)(nil)))
}

// arguments reads "sayso" and "sayso help COMMAND" as requests for help.
func arguments(given []string) []string {
	switch {
	case len(given) == 0:
		return []string{"--help"}
	case given[0] == "help":
		return append(given[1:], "--help")
	}
	return given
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
