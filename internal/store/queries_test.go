package store_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/sayso-voice/sayso/internal/testkit/services"
)

// builtAtRunTime are the functions whose SQL cannot be read from the source, and the
// test in internal/scenarios that runs each on PostgreSQL.
var builtAtRunTime = map[string]string{
	"internal/audit.query":         "TestOnPostgres",
	"internal/audit.rarest":        "TestOnPostgres",
	"internal/backup.disown":       "TestErasure",
	"internal/cluster.whileMember": "TestOnPostgres",
	"internal/caps.Usage":          "TestOnPostgres",
	"internal/privacy.aliases":     "TestErasure",
	"internal/privacy.deleteAll":   "TestErasure, TestRetention",
	"internal/privacy.holding":     "TestErasure",
	"internal/privacy.pages":       "TestErasure",
}

// large are the tables that grow with use, which no query may read whole.
var large = strings.Fields(`activities approval_history approval_revisions approvals changes credentials grants
	messages oauth_grants plans sessions threads timelines tool_calls usage`)

var wholeScan = regexp.MustCompile(`Seq Scan on (\w+)`)

// TestEveryQueryWorksOnPostgres has PostgreSQL check each query's syntax, names and
// parameter types, and find an index for it.
func TestEveryQueryWorksOnPostgres(t *testing.T) {
	t.Parallel()
	ctx, place := t.Context(), services.Postgres(t)
	open(t, place)
	conn := must(pgx.Connect(ctx, place))
	defer conn.Close(ctx)
	must(conn.Exec(ctx, `SET enable_seqscan = off; SET plan_cache_mode = force_generic_plan; SET jit = off`))

	proven := map[string]bool{}
	for _, q := range findQueries("../..") {
		if strings.HasPrefix(q.function, "internal/store.") && q.function != "internal/store.NextSeq" && q.function != "internal/store.DeleteThread" || proven[q.sql] {
			continue // the store's own are for one database or the other
		}
		if strings.Contains(q.sql, unknown) {
			if builtAtRunTime[q.function] == "" {
				t.Errorf("%s: cannot read all of %q; test %s on PostgreSQL, and add it to builtAtRunTime", q.place, q.sql, q.function)
			}
			continue
		}
		proven[q.sql] = true
		name := fmt.Sprint("q", len(proven))
		statement, err := conn.Prepare(ctx, name, q.sql)
		if err != nil {
			t.Errorf("%s: %v\n%s", q.place, err, q.sql)
			continue
		}
		explain := "EXPLAIN (COSTS OFF) EXECUTE " + name
		if n := len(statement.ParamOIDs); n > 0 {
			explain += "(NULL" + strings.Repeat(", NULL", n-1) + ")"
		}
		rows, _ := conn.Query(ctx, explain, pgx.QueryExecModeSimpleProtocol)
		plan, err := pgx.CollectRows(rows, pgx.RowTo[string])
		if err != nil {
			t.Errorf("%s: %v\n%s", q.place, err, q.sql)
		}
		for _, scan := range wholeScan.FindAllStringSubmatch(strings.Join(plan, "\n"), -1) {
			if slices.Contains(large, scan[1]) {
				t.Errorf("%s: no index serves %s in\n%s", q.place, scan[1], q.sql)
			}
		}
	}
	if t.Logf("%d queries", len(proven)); len(proven) < 150 {
		t.Error("most of the queries were not found")
	}
}
