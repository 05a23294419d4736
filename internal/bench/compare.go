package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"text/tabwriter"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sayso-voice/sayso/internal/client"
)

// timings explains the cells that timeEachUpTo reports.
const timings = "as the first request; p50 / p95 of the rest; and the server's CPU for each"

// reporter fills the current size's cell in a row.
type reporter func(row, cell string)

// compare prints a table with a column for each size of a job.
func compare(w io.Writer, title, unit string, sizes []int, measure func(size int, report reporter) error) error {
	rows := [][]string{{""}, {"---"}}
	place := map[string]int{}
	for _, size := range sizes {
		rows[0], rows[1] = append(rows[0], fmt.Sprint(size, " ", unit)), append(rows[1], "---")
		err := measure(size, func(row, cell string) {
			if place[row] == 0 {
				place[row], rows = len(rows), append(rows, []string{row})
			}
			rows[place[row]] = append(rows[place[row]], cell)
		})
		if err != nil {
			return fmt.Errorf("%d %s: %w", size, unit, err)
		}
	}
	fmt.Fprintf(w, "\n%s:\n\n", title)
	aligned := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	for _, cells := range rows {
		fmt.Fprintf(aligned, "| %s\t|\n", strings.Join(cells, "\t| "))
	}
	return aligned.Flush()
}

// serving runs measure against a Sayso of its own.
func (b *benchCmd) serving(ctx context.Context, with services, measure func(s *server, admin *client.Client) error) error {
	s, err := saysoAt(b.Sayso)(ctx, with)
	if err != nil {
		return err
	}
	admin, err := s.admin()
	if err == nil {
		err = measure(s, admin)
	}
	return s.stop(err)
}

// probe is something that a user does. run may call done early, to leave its tidying up out of the delay.
type probe struct {
	name string
	run  func(done func()) error
}

func (s *server) timeEach(report reporter, probes ...probe) error {
	return s.timeEachUpTo(40, report, probes...)
}

// timeEachUpTo runs each probe once, and then most times or for a second, but at least 3 times.
func (s *server) timeEachUpTo(most int, report reporter, probes ...probe) error {
	const fewest, enough = 3, time.Second
	for _, p := range probes {
		first, err := p.time()
		var delays []time.Duration
		began, before := time.Now(), s.ownCPU()
		for err == nil && len(delays) < most && (len(delays) < fewest || time.Since(began) < enough) {
			var delay time.Duration
			delay, err = p.time()
			delays = append(delays, delay)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
		cpu := (s.ownCPU() - before) / time.Duration(len(delays))
		report(p.name, fmt.Sprintf("%s; %s; %s", millis(first), spread(delays, 95), millis(cpu)))
	}
	return nil
}

func (p probe) time() (took time.Duration, _ error) {
	began := time.Now()
	done := func() {
		if took == 0 {
			took = time.Since(began)
		}
	}
	err := p.run(done)
	done()
	return took, err
}

// ownCPU is finer than usage, and leaves out the processes that the server starts.
func (s *server) ownCPU() time.Duration {
	var spent unix.Timespec
	_ = unix.ClockGettime(int32(^s.process.Process.Pid<<3|2), &spent) // as clock_getcpuclockid(3) names it; a dead server fails its requests
	return time.Duration(spent.Nano())
}

func millis(d time.Duration) string { return fmt.Sprintf("%.1f", d.Seconds()*1000) }

// download is a probe that reads a route's answer to its end.
func download(ctx context.Context, name string, as *client.Client, path string) probe {
	return probe{name, func(func()) error { return save(ctx, io.Discard, as, path) }}
}

func save(ctx context.Context, to io.Writer, as *client.Client, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, as.URL+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(as.Token))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New("the server answered " + response.Status)
	}
	_, err = io.Copy(to, response.Body)
	return err
}
