package scenarios

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sayso-voice/sayso/approval"
	"github.com/sayso-voice/sayso/internal/auth"
	"github.com/sayso-voice/sayso/internal/backup"
	"github.com/sayso-voice/sayso/internal/config"
	"github.com/sayso-voice/sayso/internal/privacy"
	"github.com/sayso-voice/sayso/internal/sites"
	"github.com/sayso-voice/sayso/internal/store"
	"github.com/sayso-voice/sayso/internal/store/storetest"
)

func (s *scene) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *scene) dump() storetest.Contents { return storetest.Dump(s, s.cfg.Store()) }

func TestTheReleasedFolderOpensWhole(t *testing.T) {
	before, upgraded := storetest.Dump(t, storetest.ReleasedFolder(t)), storetest.ReleasedFolder(t)
	db, err := store.Open(t.Context(), upgraded)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	after := storetest.Dump(t, upgraded)
	if moved, want := len(after["cap_counters.used"]), len(before["site_counters.used"]); moved != want {
		t.Errorf("%d of %d counters were kept", moved, want)
	}
	for _, column := range []string{"site", "name", "used", "ends_at"} {
		delete(before, "site_counters."+column)
	}
	after.Holds(t, before)

	once(t, func(s *scene) {
		r := storetest.ReleasedFacts(s)
		ada, owner := s.holding(r.AdaToken), s.holding(r.OwnerToken)
		s.holding(r.APIKey)
		s.holding(r.VisitorToken)
		s.stranger().enter("/v1/auth/sign-in", form{"email": ada.Email, "password": passphrase})
		equal(s, "a sealed secret's status", owner.status("POST", "/v1/admin/signing-secret/reveal", nil), http.StatusOK)
		s.learner = ada.Client
		s.wantStored(r.OddThread, "user: "+storetest.OddText, "assistant: Okay.")
		s.wantApproval(r.Card, approval.Cancelled, approval.NotRun)
		s.wantRuns()
	}, cheapPasswords, released)
}

// released starts the server on the released folder, or on PostgreSQL after a move from it.
func released(s *scene) {
	if s.cfg.Data = storetest.ReleasedFolder(s); s.cfg.Database != "" {
		_, err := backup.Move(s.Context(), s.cfg, false)
		s.check(err)
	}
}

func TestACardInABackupNeverRuns(t *testing.T) {
	onBoth(t, func(s *scene) {
		page := s.openTab(s.newThread(), "page")
		page.ask(email, `{"to":"sam"}`)
		card, path := page.card(), filepath.Join(s.TempDir(), "backup")
		_, err := backup.Save(s.Context(), s.cfg, path, false)
		s.check(err)
		s.app.Load().Close()

		file, err := os.ReadFile(path)
		s.check(err)
		s.cfg.Data, s.cfg.Database = s.TempDir(), ""
		_, err = backup.Restore(s.Context(), s.cfg, bytes.NewReader(file), backup.RestoreOptions{KeyFile: backup.KeyFile(path)})
		s.check(err)
		equal(s, "the nodes in the copy", len(s.dump()["nodes.id"]), 0)
		s.start()
		equal(s, "a decision", s.tryDecide(card, "approve"), http.StatusConflict)
		s.wantApproval(card, approval.Cancelled, approval.NotRun)
		s.wantRuns()
	})
}

// impersonal are the tables that erasure does not find by itself, and why it need not.
var impersonal = map[string]string{
	"accounts": "erased by name", "oidc_identities": "go with the account", "former_members": "go with the account",
	"erasures": "only during one", "lti_launches": "emptied when the browser collects its token", "usage_days": "sums that name nobody",
	"assistants": ofWorkspace, "caps": ofWorkspace, "connectors": ofWorkspace, "lti_platforms": ofWorkspace, "oauth_clients": ofWorkspace,
	"python_tools": ofWorkspace, "python_versions": ofWorkspace, "signing_secrets": ofWorkspace, "sites": ofWorkspace, "tool_reviews": ofWorkspace, "workspaces": ofWorkspace,
	"certificates": ofServer, "keyrings": ofServer, "lti_keys": ofServer, "leases": ofServer, "nodes": ofServer, "password_seed": ofServer,
}

const ofWorkspace, ofServer = "a workspace's own", "the server's own"

func TestErasure(t *testing.T) {
	onBoth(t, func(s *scene) {
		r := storetest.ReleasedFacts(s)
		ada, owner := s.holding(r.AdaToken), s.holding(r.OwnerToken)
		s.learner = ada.Client
		thread := s.newThread()
		s.check(s.app.Load().Engine.DB.Write(s.Context(), func(ctx context.Context, tx *store.Tx) (err error) {
			for i := 0; i < 230 && err == nil; i++ { // more than a page and a batch
				err = tx.ExecAll(ctx, []string{
					`INSERT INTO messages (thread_id, id, seq, role, text, interrupted, created_at) SELECT $1, $2, 0, 'notice', $3, FALSE, 1`,
					`INSERT INTO usage (id, workspace, learner, assistant, provider, input_tokens, output_tokens, audio_ms, started_at, ended_at)
						VALUES ($2, 'school', $3, $1, '', 0, 0, 0, 1, 1)`,
				}, thread, store.NewID(), ada.ID)
			}
			return err
		}))

		var export map[string]json.RawMessage
		ada.must("GET", "/v1/me/export", nil, &export)
		tables, err := store.Schema(s.Context(), store.Format())
		s.check(err)
		for _, table := range tables {
			if (export[table.Name] == nil) == (impersonal[table.Name] == "") {
				s.Errorf("table %s must either be exported and erased (give it workspace and learner columns, or let it cascade from threads) or be listed as impersonal", table.Name)
			}
		}
		var found struct{ Learners []privacy.Holding }
		owner.must("GET", "/v1/admin/learners?find=%20Ada@School.example%0A", nil, &found)
		equal(s, "who was found", len(found.Learners) == 1 && found.Learners[0].User == ada.ID, true)
		equal(s, "her messages", found.Learners[0].Records["messages"], 236)
		for table, count := range found.Learners[0].Records {
			var rows []map[string]any
			s.check(json.Unmarshal(export[table], &rows))
			equal(s, "the exported rows of "+table, int64(len(rows)), count)
		}
		text, _ := json.Marshal(export)
		contains(s, "the export", string(text), `Zero \u0000 and`)
		before := s.dump()
		for _, column := range []string{"credentials.sealed", "sessions.digest", "accounts.password"} {
			for _, value := range before[column] {
				_, secret, _ := strings.Cut(value, `= "`)
				equal(s, column+" is in the export", len(secret) > 1 && strings.Contains(string(text), secret), false)
			}
		}

		twin := s.signIn("other", ada.ID)
		s.check(twin.Do(s.Context(), "POST", "/v1/credentials", form{"name": "twin", "value": "a long secret value"}, nil))
		page := s.openTab(thread, "page")
		page.ask(email, `{"to":"her-aunt"}`)
		page.card()
		equal(s, "erasing oneself", owner.status("DELETE", "/v1/admin/learners/"+owner.ID, nil), http.StatusConflict)
		equal(s, "erasing an owner", s.holding(r.APIKey).status("DELETE", "/v1/admin/learners/"+owner.ID, nil), http.StatusConflict)
		equal(s, "an admin's export of an owner", s.holding(r.APIKey).status("GET", "/v1/admin/learners/"+owner.ID+"/export", nil), http.StatusForbidden)
		equal(s, "erasing nobody", (&privacy.Service{DB: s.app.Load().Engine.DB}).Erase(s.Context(), owner.Learner, "") != nil, true)
		owner.must("DELETE", "/v1/admin/learners/"+ada.ID, nil, nil)
		equal(s, "her session", ada.status("GET", "/v1/me", nil), http.StatusUnauthorized)
		equal(s, "erasing her again", owner.status("DELETE", "/v1/admin/learners/"+ada.ID, nil), http.StatusNotFound)

		time.Sleep(4 * time.Minute) // a conversation that lived on would store its ending by now
		s.wantRuns()
		after, traces := s.dump(), []string{"ada@school", "her-aunt", "Zero ", "Go ahead", `"mine"`, thread, r.Thread, r.Card}
		for column, values := range after {
			for _, value := range values {
				mayName := strings.HasPrefix(column, "changes.") || strings.HasPrefix(column, "credentials.")
				if slices.ContainsFunc(traces, func(trace string) bool { return strings.Contains(value, trace) }) || strings.Contains(value, ada.ID) && !mayName {
					s.Errorf("%s still holds %s", column, value)
				}
			}
		}
		equal(s, "the credentials left: the shared one and her twin's", len(after["credentials.id"]), 2)
		equal(s, "the threads of others", len(after["threads.id"]), 1)
		equal(s, "the accounts of others", len(after["accounts.id"]), len(before["accounts.id"])-1)
		s.learner = owner.Client
		equal(s, "the log", s.auditLines("action=learner.erase"), owner.ID+" learner.erase")
		if s.cfg.Database == "" {
			for _, name := range []string{"sayso.db", "sayso.db-wal"} {
				file, _ := os.ReadFile(filepath.Join(s.cfg.Data, name))
				equal(s, "her words are in "+name, bytes.Contains(file, []byte("her-aunt")), false)
			}
		}
	}, released)
}

func TestErasureCoversAnAdminsPreviews(t *testing.T) {
	once(t, func(s *scene) {
		olga := s.setUpOperator()
		adam := olga.addMember("adam@school.example", auth.RoleAdmin)
		preview := func(admin *person, words string) (card string) {
			var token sites.SiteToken
			admin.must("POST", "/v1/admin/sites/partner/preview-token", nil, &token)
			s.learner = s.holding(token.Token).Client
			page := s.openTab(s.newThread(), "page")
			page.ask(email, `{"to":"`+words+`"}`)
			return page.card()
		}
		preview(olga, "her-aunt")
		card := preview(adam, "his-uncle")
		olga.must("DELETE", "/v1/admin/members/"+adam.ID, nil, nil)
		s.wantSignedOut("no longer an admin")
		state, err := store.First(store.Texts(s.Context(), s.app.Load().Engine.DB, `SELECT state FROM approvals WHERE id = $1`, card))
		s.check(err)
		equal(s, "his preview's card", state, "cancelled")

		var export json.RawMessage
		olga.must("GET", "/v1/admin/learners/"+adam.ID+"/export", nil, &export)
		equal(s, "the export has his preview alone", bytes.Contains(export, []byte("his-uncle")) && !bytes.Contains(export, []byte("her-aunt")), true)
		olga.must("DELETE", "/v1/admin/learners/"+adam.ID, nil, nil)
		time.Sleep(time.Minute)
		left := fmt.Sprint(s.dump())
		equal(s, "his preview is left", strings.Contains(left, "his-uncle") || strings.Contains(left, auth.PreviewID("partner", adam.ID)), false)
		contains(s, "what is left", left, "her-aunt")
	}, cheapPasswords, withPartner)
}

func TestRetention(t *testing.T) {
	t.Parallel()
	storetest.OnBoth(t, func(t *testing.T, place string) {
		cfg := config.Default()
		if cfg.Data = storetest.ReleasedFolder(t); store.IsPostgres(place) {
			cfg.Database = place
			if _, err := backup.Move(t.Context(), cfg, false); err != nil {
				t.Fatal(err)
			}
		}
		s, r := &scene{T: t, cfg: cfg}, storetest.ReleasedFacts(t)
		db, err := store.Open(t.Context(), cfg.Store())
		s.check(err)
		defer db.Close()
		// All in the folder is decades old, but for this message.
		s.check(db.Write(t.Context(), func(ctx context.Context, tx *store.Tx) error {
			return tx.ExecAll(ctx, []string{`INSERT INTO messages (thread_id, id, seq, role, text, interrupted, created_at) VALUES ($1, $2, 9, 'user', '', FALSE, 0)`},
				r.Thread, store.FirstID(time.Now().Add(-29*24*time.Hour)))
		}))
		for _, step := range []struct {
			periods config.Retention
			left    string
		}{
			{cfg.Retention, "4 threads, 7 messages, 3 tool_calls, 3 approvals, 1 grants, 31 changes, 3 usage"},
			{config.Retention{Threads: 30}, "1 threads, 5 messages, 3 tool_calls, 3 approvals, 1 grants, 31 changes, 3 usage"},
			{config.Retention{Usage: 30}, "1 threads, 5 messages, 3 tool_calls, 3 approvals, 1 grants, 31 changes, 0 usage"},
			{config.Retention{Audit: 30}, "1 threads, 5 messages, 1 tool_calls, 1 approvals, 0 grants, 0 changes, 0 usage"}, // the open card stays
			{config.Retention{Threads: 28}, "0 threads, 0 messages, 1 tool_calls, 1 approvals, 0 grants, 0 changes, 0 usage"},
		} {
			var nodes errgroup.Group
			for range 2 {
				nodes.Go(func() error {
					return (&privacy.Service{DB: db, Retention: step.periods, Log: slog.New(slog.DiscardHandler)}).Expire(t.Context())
				})
			}
			s.check(nodes.Wait())
			held, left := s.dump(), []string{}
			for table := range strings.FieldsSeq("threads messages tool_calls approvals grants changes usage") {
				left = append(left, fmt.Sprint(len(held[table+".id"]), " ", table))
			}
			equal(s, fmt.Sprintf("what %+v leaves", step.periods), strings.Join(left, ", "), step.left)
		}
	})
}

func TestAServerAppliesItsRetentionPeriods(t *testing.T) {
	once(t, func(s *scene) {
		old, db := store.FirstID(time.Now().AddDate(0, 0, -2)), s.app.Load().Engine.DB
		s.check(db.Write(s.Context(), func(ctx context.Context, tx *store.Tx) error {
			return tx.ExecAll(ctx, []string{`INSERT INTO threads (id, workspace, learner, assistant, created_at) VALUES ($1, 'school', 'ada', 'tutor', 0)`}, old)
		}))
		building := store.FirstID(time.Now().AddDate(0, 0, -3))
		s.check(db.Write(s.Context(), func(ctx context.Context, tx *store.Tx) error {
			return tx.ExecAll(ctx, []string{`INSERT INTO threads (id, workspace, learner, assistant, created_at) VALUES ($1, 'school', 'ada', 'tutor', 0)`,
				`INSERT INTO activities VALUES ('` + store.NewID() + `', 'school', 'ada', $1, 1, '', '', '', '', 'tutor', '', '', 'running', '', '', FALSE, 0)`}, building)
		}))
		s.check(db.Write(s.Context(), func(ctx context.Context, tx *store.Tx) error { return tx.ExecAll(ctx, []string{`DROP TABLE erasures`}) }))
		fresh := s.newThread()
		equal(s, "the old thread at first", s.status("GET", "/v1/threads/"+old, nil), http.StatusOK)
		time.Sleep(61 * time.Second)
		equal(s, "the old thread", s.status("GET", "/v1/threads/"+old, nil), http.StatusNotFound)
		equal(s, "an old thread whose plan has just been started", s.status("GET", "/v1/threads/"+building, nil), http.StatusOK)
		equal(s, "the new thread", s.status("GET", "/v1/threads/"+fresh, nil), http.StatusOK)
		equal(s, "a server with no conversations looked for erasures", strings.Contains(s.logs.String(), "erasures"), false)
	}, func(s *scene) { s.cfg.Retention.Threads = 1 })
}
