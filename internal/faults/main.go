// Command faults tests real Sayso nodes under racing decisions, crashes and a
// rolling restart. It needs Linux. docs/deployment.md describes what it checks.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/sayso-voice/sayso/internal/client"
	"github.com/sayso-voice/sayso/internal/testkit/fleet"
)

type options struct {
	Sayso     string        `default:"bin/sayso" type:"existingfile" help:"The binary to test."`
	Seed      uint64        `help:"Chooses the faults, their victims and the decisions. By default it is random."`
	Approvals int           `default:"10000" help:"The least number of approvals to drive. 0 leaves the fault run out."`
	Learners  int           `default:"24" help:"How many ask at once."`
	Rest      time.Duration `default:"50ms" help:"A learner's average pause between requests."`
	Faults    []string      `default:"kill,kill,kill-without-redis,freeze,stall,redis,postgres,postgres-crash" enum:"kill,kill-without-redis,freeze,stall,redis,postgres,postgres-crash" help:"Each happens at least once."`
	Calls     int           `default:"50" help:"How many are live during the rolling restart. 0 leaves it out."`
	Drain     time.Duration `default:"8s" help:"The nodes' grace period."`
}

func (o options) Validate() error {
	if o.Approvals <= 0 && o.Calls <= 0 {
		return errors.New("with no approvals and no calls, nothing would be tested")
	}
	return nil
}

func main() {
	var o options
	command := kong.Parse(&o)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	command.FatalIfErrorf(o.run(ctx, os.Stdout))
}

// trial is one service, and all that is known of its cards.
type trial struct {
	options
	*fleet.Fleet
	school  *fleet.School
	history history
	out     io.Writer
	began   time.Time
}

func (o options) run(ctx context.Context, out io.Writer) (err error) {
	const nodes = 3
	if o.Seed == 0 {
		o.Seed = uint64(rand.Uint32()) + 1 //nolint:gosec // no secret
	}
	t := &trial{options: o, school: fleet.NewSchool(), out: out}
	defer t.school.Close()
	t.school.Settings["drain"] = o.Drain.String()
	t.school.Settings["rates"] = map[string]int{"user": 1e6, "address": 1e7} // these learners are far quicker than people
	if t.Fleet, err = fleet.Start(ctx, fleet.Options{Sayso: o.Sayso, Nodes: nodes, Settings: t.school.Settings}); err != nil {
		return err
	}
	defer func() { err = t.Close(err) }()
	t.began = time.Now()
	t.say("%d nodes, seed %d", nodes, o.Seed)
	if o.Approvals > 0 {
		if err := t.faultRun(ctx); err != nil {
			return fmt.Errorf("the fault run with seed %d: %w", o.Seed, err)
		}
	}
	if o.Calls > 0 {
		if err := t.rollingRestart(ctx); err != nil {
			return fmt.Errorf("the rolling restart with seed %d: %w", o.Seed, err)
		}
	}
	return nil
}

func (t *trial) say(format string, args ...any) {
	fmt.Fprintf(t.out, "%6.1fs  %s\n", time.Since(t.began).Seconds(), fmt.Sprintf(format, args...))
}

// dice are one goroutine's share of the seed.
type dice struct{ *rand.Rand }

func (t *trial) dice(stream int) dice { return dice{rand.New(rand.NewPCG(t.Seed, uint64(stream)))} } //nolint:gosec // repeatable on purpose

func (d dice) upTo(most time.Duration) time.Duration {
	return time.Duration(d.Float64() * float64(most))
}

func (d dice) decision() string {
	if d.IntN(3) == 0 {
		return deny
	}
	return approve
}

// as is a user's way in at url.
func (t *trial) as(user, url string) *client.Client {
	return &client.Client{URL: url, Token: t.Token(fleet.Workspace, user)}
}
