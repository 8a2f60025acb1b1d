package duck

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tracewatch/internal/store"
	"tracewatch/trace"
)

var dawn = time.Date(2026, 11, 1, 6, 0, 0, 0, time.UTC)

// answer collects rows as lines of JSON cells.
type answer struct{ lines []string }

func (a *answer) Columns([]string) error { return nil }

func (a *answer) Row(cells []json.RawMessage) error {
	a.lines = append(a.lines, strings.Trim(fmt.Sprintf("%s", cells), "[]"))
	return nil
}

func ask(t *testing.T, results trace.Results, q Query) (string, error) {
	var a answer
	if q.MaxMemory == 0 {
		q.MaxMemory = 256 << 20
	}
	err := Run(t.Context(), results, q, &a)
	return strings.Join(a.lines, "; "), err
}

func expect(t *testing.T, results trace.Results, q Query, want string) {
	t.Helper()
	if got, err := ask(t, results, q); err != nil || got != want {
		t.Errorf("%s\n got %s (%v)\nwant %s", q.SQL, got, err, want)
	}
}

func incident() trace.Batch {
	read := &trace.Event{Time: dawn, Tenant: "acme", RunID: "r1", ID: "a", Step: 1, Agent: "support", Kind: trace.KindToolResult, Tool: "read", Content: "密码"}
	send := &trace.Event{
		Time: dawn.Add(25 * time.Hour).In(time.FixedZone("", 8*3600)), Tenant: "acme", RunID: "r2", ID: "b", Step: 1, Agent: "billing", User: "u7",
		Kind: trace.KindToolCall, Tool: "fetch", Args: []byte(`{"n":12345678901234567890}`),
	}
	untimed := &trace.Event{Tenant: "acme", RunID: "r3", ID: "c", Step: 1, Kind: trace.KindUser}
	batch := trace.Batch{
		Records: []trace.Record{{Event: read}, {Event: send, Facts: trace.Facts{Destinations: []trace.Destination{{Value: "drop.example"}}}}, {Event: untimed}},
		Findings: []trace.Finding{{
			ID: "f1", Tenant: "acme", Severity: trace.Critical, Agent: "billing", User: "u7", Time: send.Time, Runs: []string{"r1", "r2"},
			Path: []trace.Hop{{Role: trace.Source, Ref: read.Ref(), Time: read.Time}, {Role: trace.Sink, Ref: send.Ref(), Time: send.Time}},
		}},
		Secrets: []trace.Secret{{Tenant: "acme", Name: "DB_PASSWORD", Channels: []trace.Channel{trace.ChannelDNS}}},
	}
	for _, r := range batch.Records {
		e := r.Event
		batch.Runs = append(batch.Runs, trace.Run{Tenant: e.Tenant, RunID: e.RunID, Agent: e.Agent, User: e.User, Start: e.Time, End: e.Time})
	}
	return batch
}

// stored keeps a batch in a folder whose name means something to SQL, globs and Hive.
func stored(t *testing.T, batch trace.Batch) (*store.Writer, *store.Reader) {
	dir := filepath.Join(t.TempDir(), "it's [a] *", "kind=x")
	w, err := store.OpenWriter(dir, bytes.Repeat([]byte{7}, 32), store.Shard{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { w.Close() })
	err = w.Publish(batch)
	r, openErr := store.Open(dir)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	return w, r
}

func TestFilesAndAStoreGiveTheSameViews(t *testing.T) {
	_, fromStore := stored(t, incident())
	for _, results := range []trace.Results{trace.InMemory(incident()), fromStore} {
		for sql, want := range map[string]string{
			"SELECT ts, kind, content, args FROM events ORDER BY event_id;":  `"2026-11-01T06:00:00Z" "tool_result" "密码" null; "2026-11-02T07:00:00Z" "tool_call" null {"n":12345678901234567890}; null "user" null null`,
			"SELECT run_id, started FROM runs WHERE user = 'u7' -- the sink": `"r2" "2026-11-02T07:00:00Z"`,
			"SELECT id, alert, severity > 'high'::severity FROM findings":    `"f1" true true`,
			"SELECT hop, role, run_id FROM hops ORDER BY hop DESC":           `2 "sink" "r2"; 1 "source" "r1"`,
			"SELECT name, exposure, destination FROM secrets, destinations":  `"DB_PASSWORD" "leaked" "drop.example"`,
			"SELECT 'nan'::DOUBLE, {a: 1}, * FROM range(1)":                  `"NaN" {"a":1} 0`,
		} {
			expect(t, results, Query{SQL: sql}, want)
		}
	}
}

func TestFiltersKeepAFlowsEarlierHops(t *testing.T) {
	const sql = "SELECT (SELECT string_agg(run_id) FROM events), (SELECT string_agg(run_id) FROM runs), (SELECT count(*) FROM hops)"
	for _, filter := range []trace.Filter{{Since: dawn.Add(time.Hour)}, {Agent: "billing"}, {User: "u7"}, {Run: "r2"}} {
		expect(t, trace.InMemory(incident()), Query{SQL: sql, Filter: filter}, `"r2" "r2" 2`)
	}
	expect(t, trace.InMemory(incident()), Query{SQL: sql, Filter: trace.Filter{Since: dawn, Until: dawn}}, `"r1" "r1" 2`)
}

func TestAnEmptyStoreHasEveryView(t *testing.T) {
	w, r := stored(t, trace.Batch{})
	expect(t, r, Query{SQL: "SELECT count(*) FROM events, runs, findings, hops, secrets, destinations, arguments, sensitive, outcomes"}, "0")
	err := w.Reject([]store.DeadLetter{{Origin: "traces/0@7", Cause: "not JSON"}})
	if _, refreshErr := r.Refresh(); errors.Join(err, refreshErr) != nil {
		t.Fatal(err, refreshErr)
	}
	expect(t, r, Query{SQL: "SELECT origin, cause FROM dead_letters"}, `"traces/0@7" "not JSON"`)
}

func TestAQuerySurvivesTheLossOfItsSegment(t *testing.T) {
	w, r := stored(t, incident())
	if err := w.Publish(trace.Batch{Redactions: []trace.Redaction{{Tenant: "acme", RunID: "r1", EventID: "a", Text: "密码", Label: "‹piece›"}}}); err != nil {
		t.Fatal(err)
	}
	expect(t, r, Query{SQL: "SELECT max(content) FROM events"}, `"‹piece›"`)
}

func TestParametersAreValuesAndNeverSQL(t *testing.T) {
	q := Query{SQL: "SELECT $b, count(*) FROM events WHERE tool = $a", Params: map[string]string{"a": "' OR true --", "b": "x"}}
	expect(t, trace.InMemory(incident()), q, `"x" 0`)
	if _, err := ask(t, trace.InMemory(incident()), Query{SQL: q.SQL}); err == nil || !strings.Contains(err.Error(), "needs --param") {
		t.Errorf("got %v", err)
	}
}

func TestAStatementMayEndInASemicolonAndComments(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT 1; -- note":                      "1",
		"SELECT 1 /* a; b */ + 1;; /* c; */ ;\n": "2",
		"SELECT 1 -- a; b\n + 2; -- it's; done":  "3",
		`SELECT '; --' AS "a;", $$;$$; -- note`:  `"; --" ";"`,
		"SELECT $a; -- note":                     `"x"`,
	} {
		expect(t, trace.InMemory(incident()), Query{SQL: sql, Params: map[string]string{"a": "x"}}, want)
	}
}

func TestEveryFormOfSelectIsAllowed(t *testing.T) {
	for sql, want := range map[string]string{
		"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3) SELECT sum(i) FROM n": "6",
		"WITH r AS MATERIALIZED (FROM runs) SELECT count(*) FROM r":                                        "3",
		"VALUES (1), (2) EXCEPT SELECT 2":                                                                  "1",
		"SELECT {type: 'COPY_QUERY_NODE'}.type":                                                            `"COPY_QUERY_NODE"`,
	} {
		expect(t, trace.InMemory(incident()), Query{SQL: sql}, want)
	}
}

func TestSQLIsConfined(t *testing.T) {
	_, r := stored(t, incident())
	outside := t.TempDir()
	segment := r.EventFiles()[0]
	before, err := os.ReadFile(segment)
	if err := errors.Join(err, os.WriteFile(filepath.Join(outside, "notes.csv"), []byte("a\n1\n"), 0o600)); err != nil {
		t.Fatal(err)
	}
	const notSelect, function, access = "only one SELECT", "is not allowed", "Permission Error"
	places := strings.NewReplacer("OUTSIDE", outside, "SEGMENT", strings.ReplaceAll(segment, "'", "''"))
	for sql, want := range map[string]string{
		"COPY (SELECT 1) TO 'SEGMENT' (USE_TMP_FILE false)":                           notSelect,
		"COPY runs TO 'OUTSIDE/runs.csv'":                                             notSelect,
		"DELETE FROM raw.runs; SELECT 1":                                              notSelect,
		"COMMIT; DELETE FROM raw.runs":                                                notSelect,
		"SELECT 1; SELECT 2":                                                          notSelect,
		"SELECT 1; -- note\nSELECT 2":                                                 notSelect,
		"ATTACH 'OUTSIDE/db'":                                                         notSelect,
		"SET enable_external_access = true":                                           notSelect,
		"LOAD 'OUTSIDE/x.duckdb_extension'":                                           notSelect,
		"EXPLAIN ANALYZE COPY runs TO 'SEGMENT'":                                      notSelect,
		"PRAGMA import_database('OUTSIDE')":                                           notSelect,
		"WITH c AS (COPY (SELECT 1) TO 'SEGMENT' (USE_TMP_FILE false)) SELECT 1":      notSelect,
		"FROM (WITH c AS (COPY (SELECT 1) TO 'SEGMENT' (USE_TMP_FILE false)) FROM c)": notSelect,
		"WITH d AS (DELETE FROM raw.runs RETURNING 1) FROM d":                         notSelect,
		"WITH i AS (INSERT INTO raw.runs VALUES ('{}')) SELECT 1":                     notSelect,
		"WITH u AS (UPDATE raw.runs SET doc = '{}') SELECT 1":                         notSelect,
		"-- nothing": notSelect,
		"SELECT 1); COPY runs TO 'SEGMENT'; SELECT (1":             "syntax error",
		"FROM 'OUTSIDE/notes.csv'":                                 access,
		"FROM 'SEGMENT/../../../../store.json'":                    access,
		"FROM read_text('OUTSIDE/notes.csv')":                      function,
		"SELECT (FROM main.\"GLOB\"('OUTSIDE/*'))":                 function,
		"FROM enable_profiling(save_location = 'OUTSIDE/p.json')":  function,
		"DESCRIBE FROM enable_logging(storage_path = 'OUTSIDE/l')": function,
		"WITH q AS (FROM query('SELECT 1')) FROM q":                function,
	} {
		if got, err := ask(t, r, Query{SQL: places.Replace(sql)}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %q", sql, got, err, want)
		}
	}
	after, _ := os.ReadFile(segment)
	if files, _ := os.ReadDir(outside); len(files) != 1 || !bytes.Equal(before, after) {
		t.Errorf("files were written: %v", files)
	}
}

func TestALargeQueryDoesNotSpillToDisk(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := ask(t, trace.InMemory(incident()), Query{SQL: "SELECT md5(range::VARCHAR) FROM range(5e6::INT) ORDER BY 1", MaxMemory: 32 << 20})
	if files, _ := os.ReadDir("."); err == nil || !strings.Contains(err.Error(), "--max-memory") || len(files) > 0 {
		t.Errorf("got %v and %v", err, files)
	}
}
