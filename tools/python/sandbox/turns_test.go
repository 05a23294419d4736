package sandbox

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/config"
)

func TestABacklogStarvesNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limits := config.Default().Limits
		limits.PythonRuns = 1
		s := New(echo, limits)
		served := make(chan string)
		// Each pair is a workspace and a learner. The first gets the only place.
		arrivals := strings.Fields("a1 a1 a1 a1 a1 a2 b1")
		for _, who := range arrivals {
			go func() {
				if err := s.takeTurn(t.Context(), auth.Learner{Workspace: who[:1], ID: who[1:]}); err != nil {
					t.Error(err)
				}
				served <- who
			}()
			synctest.Wait()
		}
		var order []string
		for range arrivals {
			order = append(order, <-served)
			synctest.Wait()
			<-s.turns
		}
		if got := strings.Join(order, " "); got != "a1 a1 b1 a2 a1 a1 a1" {
			t.Errorf("they were served as %s", got)
		}

		s.turns <- struct{}{}
		refusals := make(chan error, longestLine+1)
		for range cap(refusals) {
			go func() { refusals <- s.takeTurn(t.Context(), auth.Learner{}) }()
		}
		if synctest.Wait(); len(refusals) != 1 {
			t.Errorf("%d runs were refused at once, want the one past the limit", len(refusals))
		}
		for range cap(refusals) {
			if err := <-refusals; !errors.Is(err, ErrBusy) {
				t.Fatalf("a run with no turn gets %v", err)
			}
		}
		if len(s.lines.byName) > 0 {
			t.Errorf("the lines %v are left", s.lines.byName)
		}
	})
}
