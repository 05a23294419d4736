package main

import (
	"net/http"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sayso-voice/sayso/internal/testkit/services"
)

func TestFromSQLiteToPostgresAndBack(t *testing.T) {
	t.Parallel()
	data, file, database := t.TempDir(), filepath.Join(t.TempDir(), "backup"), services.Postgres(t)
	const school = "workspaces: [{name: school, assistants: [{name: tutor}]}]\n"
	onSQLite := []string{"--data", data, "--config", writeFile(t, "one.yaml", []byte(school))}
	onPostgres := []string{"--data", data, "--config", writeFile(t, "many.yaml", []byte(school+"database: "+database))}
	run := func(flags []string, command string) *process {
		return start(t, append(strings.Fields(command), flags...)...)
	}

	s := serve(t, strings.TrimSpace(run(onSQLite, "token --workspace school --user ada").succeeds()), onSQLite...)
	var thread struct{ ID string }
	must(t, s.Do(t.Context(), http.MethodPost, "/v1/threads", map[string]string{"assistant": "tutor"}, &thread))
	run(onPostgres, "move").fails("server is using it")
	s.signal(syscall.SIGTERM).succeeds()
	contains(t, run(onPostgres, "move").succeeds(), "Copied and checked")

	s = serve(t, s.Token, onPostgres...)
	s.get("/v1/threads/"+thread.ID, nil)
	contains(t, run(onPostgres, "backup "+file).succeeds(), file+".key")
	contains(t, run(onPostgres, "account invite --workspace school --email bob@school.example").succeeds(), "#invite=")
	run(onPostgres, "token --workspace college --user ada").fails("no workspace")
	run(onPostgres, "rotate-key").fails("server is using it")
	contains(t, run(onPostgres, "learner export --workspace school --user ada").succeeds(), thread.ID)
	run(onPostgres, "learner erase --workspace school --user ada").fails("1 threads", "--yes")
	s.signal(syscall.SIGTERM).succeeds()
	run(onPostgres, "learner erase --workspace school --user ada --yes").succeeds()
	run(onPostgres, "learner export --workspace school --user ada").fails("holds nothing")
	run(onPostgres, "rotate-key").succeeds()

	run(onSQLite, "restore "+file).fails("--replace")
	run(onSQLite, "restore --replace "+file).succeeds()
	serve(t, s.Token, onSQLite...).get("/v1/threads/"+thread.ID, nil) // her token was signed with the backup's key
}
