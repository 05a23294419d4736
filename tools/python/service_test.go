package python

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"

	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/bus"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/tools"
)

// namedByID are assistants that all exist.
type namedByID struct{}

func (namedByID) HasAssistant(_, _ string) bool     { return true }
func (namedByID) AssistantID(_, name string) string { return name }

func TestAChangeReachesTheOtherNode(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		must := func(err error) {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		cfg := config.Default()
		cfg.Data = t.TempDir()
		db, err := store.Open(t.Context(), cfg.Store())
		must(err)
		defer db.Close()
		options := Options{DB: db, Bus: &bus.Bus{}, Assistants: namedByID{}, Limits: cfg.Limits, Log: slog.New(slog.DiscardHandler)}
		must(options.DB.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
			_, err := tx.ExecContext(ctx, `INSERT INTO workspaces (name, title, created_at) VALUES ('school', '', 0)`)
			return err
		}))
		here, err := Open(t.Context(), options)
		must(err)
		defer here.Close()
		there, err := Open(t.Context(), options)
		must(err)
		defer there.Close()

		admin := auth.Learner{Workspace: "school", ID: "root", Role: auth.RoleAdmin}
		saved, err := here.Save(t.Context(), admin, "", PythonToolForm{Code: tool("", "return 1"), PythonRules: PythonRules{Attachments: []PythonAttachment{{AssistantID: "tutor"}}}})
		must(err)
		first := there.Attached(admin, "tutor")
		if len(first) != 1 || first[0].InService.Err() != nil || there.Attached(admin, "coach") != nil {
			t.Fatalf("the other node has %v", first)
		}
		_, err = here.Save(t.Context(), admin, saved.ID, PythonToolForm{Code: tool("", "return 2")})
		must(err)
		output, err := there.Attached(admin, "tutor")[0].Source.Run(t.Context(), tools.Request{Arguments: []byte("{}")})
		if err != nil || output.Text != "2" || first[0].InService.Err() == nil {
			t.Errorf("the other node answers %q (%v), and its cards for the first version end with %v", output.Text, err, first[0].InService.Err())
		}
		must(here.Remove(t.Context(), admin, saved.ID, "f"))
		if left := there.Attached(admin, "tutor"); left != nil {
			t.Errorf("the other node keeps %v", left)
		}
	})
}
