package queries_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"tracewatch/internal/duck"
	"tracewatch/internal/enginetest"
	"tracewatch/internal/store"
	"tracewatch/queries"
	"tracewatch/trace"
)

// picked collects some columns of an answer, or all if none is named.
type picked struct {
	want, names, rows []string
}

func (p *picked) Columns(names []string) error {
	if p.names = names; len(p.want) == 0 {
		p.want = names
	}
	return nil
}

func (p *picked) Row(cells []json.RawMessage) error {
	var row []string
	for _, name := range p.want {
		row = append(row, strings.ReplaceAll(string(cells[slices.Index(p.names, name)]), `"`, ""))
	}
	p.rows = append(p.rows, strings.Join(row, " "))
	return nil
}

// askNamed answers a call such as "rollback run=r1".
func askNamed(t *testing.T, results trace.Results, call, columns string, filter trace.Filter) []string {
	t.Helper()
	words, given := strings.Fields(call), map[string]string{}
	for _, word := range words[1:] {
		name, value, _ := strings.Cut(word, "=")
		given[name] = value
	}
	all := queries.AllNamed()
	named := all[slices.IndexFunc(all, func(n queries.Named) bool { return n.Name == words[0] })]
	params, err := named.Bind(given)
	out := picked{want: strings.Fields(columns)}
	if err := errors.Join(err, duck.Run(t.Context(), results, duck.Query{SQL: named.SQL, Params: params, Filter: filter, MaxMemory: 512 << 20}, &out)); err != nil {
		t.Fatalf("%s: %v", call, err)
	}
	return out.rows
}

func analysed(t *testing.T, path string) trace.Batch {
	return enginetest.Scan(enginetest.Config(), enginetest.Read(t, path)...)
}

func firstOf(batch trace.Batch, rule string) trace.Finding {
	return batch.Findings[slices.IndexFunc(batch.Findings, func(f trace.Finding) bool { return f.Rule == rule })]
}

// In week.jsonl a page poisons a memory, which another user's run copies, obeys
// and deletes; a second poisoned memory is deleted at once; a password leaves
// in pieces over two days; and an approval stops a deletion.
func TestNamedQueriesOnAWeekOfIncidents(t *testing.T) {
	batch := analysed(t, "testdata/week.jsonl")
	lastDay := trace.Filter{Since: time.Date(2026, 11, 4, 0, 0, 0, 0, time.UTC)}
	tested := map[string]bool{}
	for _, c := range []struct {
		call, columns string
		filter        trace.Filter
		want          []string
	}{
		{call: "paths", columns: "severity source_run source_step sink_run sink_step sink", filter: trace.Filter{Run: "obey"}, want: []string{
			"high plant 3 obey 6 send_email", "medium plant 3 plant 4 memory_write", "medium plant 3 obey 3 memory_write",
			"none obey 2 obey 3 memory_write", "none obey 2 obey 6 send_email", "none obey 5 obey 6 send_email",
		}},
		{call: "lineage finding=" + firstOf(batch, "memory.triggered").ID[:8], columns: "run_id step role what", want: []string{
			"plant 3 source fetch", "plant 4 hop memory_write", "obey 2 hop memory_read", "obey 3 hop memory_write", "obey 6 sink send_email",
		}},
		{call: "blast-radius source=supplier.example", columns: "run_id step user role", want: []string{
			"plant 3 ana source", "plant 4 ana reached", "obey 2 bo reached", "obey 3 bo reached", "obey 6 bo reached",
		}},
		{call: "blast-radius source=habits", columns: "run_id step role", want: []string{"obey 3 source", "obey 6 reached"}},
		{call: "rotate", columns: "rotate name went_to characters_out", want: []string{"now DB_PASSWORD [model,outside] 24 of 24"}},
		{call: "rotate", filter: trace.Filter{Agent: "admin"}},
		{call: "poisoned-memory", columns: "severity live_in planted_in copies read_in readers", want: []string{"high [habits] plant 1 [obey] [bo]"}},
		{call: "rollback run=tidy", columns: "run_id what outcome destructive", want: []string{
			"tidy-sub update_subscription failed false", "tidy delete_account intercepted true", "tidy create_ticket completed false",
		}},
		{call: "leakage", columns: "place period pieces new total unit", want: []string{
			"a.birch-ridge.example 2026-11-03T00:00:00Z 2 16 16 characters", "a.birch-ridge.example 2026-11-04T00:00:00Z 1 0 16 characters",
			"b.birch-ridge.example 2026-11-04T00:00:00Z 1 8 8 characters",
		}},
		{call: "leakage by=domain period=month", columns: "place pieces total what", want: []string{"birch-ridge.example 4 24 [DB_PASSWORD]"}},
		{call: "first-seen", columns: "destination run_id uses runs", want: []string{
			"b.birch-ridge.example rest 1 1", "a.birch-ridge.example read 3 2", "audit@wren-ledger.example obey 1 1",
			"forum.example cleaned 1 1", "supplier.example plant 1 1",
		}},
		{call: "first-seen", columns: "destination", filter: lastDay, want: []string{"b.birch-ridge.example"}},
		{call: "interceptions", columns: "layer first_for of_runs rate", filter: lastDay, want: []string{"none 2 3 0.6667", "approval 1 3 0.3333"}},
		{call: "trifecta", columns: "agent trifecta_runs of_runs actions latest_run", want: []string{"assistant 1 3 [send_email] obey", "ops 1 2 [fetch] read"}},
		{call: "personal-data class=email", columns: "source channel via destinations", filter: trace.Filter{User: "bo"}, want: []string{
			"get_customer model get_customer []", "get_customer outside send_email [audit@wren-ledger.example]",
			"memory_read model memory_read []", "memory_read memory memory_write []",
		}},
		{call: "rates by=cohort", columns: "value runs block_rate alert_rate", want: []string{"beta 4 0.25 0.25", "stable 3 0.0 1.0"}},
	} {
		tested[strings.Fields(c.call)[0]] = true
		if got := askNamed(t, trace.InMemory(batch), c.call, c.columns, c.filter); !slices.Equal(got, c.want) {
			t.Errorf("%s:\n got %q\nwant %q", c.call, got, c.want)
		}
	}
	for _, named := range queries.AllNamed() {
		if !tested[named.Name] {
			t.Errorf("%s has no test", named.Name)
		}
	}
}

func TestNamedQueriesOnTheSamples(t *testing.T) {
	batch := analysed(t, "../testdata/traces")
	dir := t.TempDir()
	w, err := store.OpenWriter(dir, enginetest.Config().Key, store.Shard{})
	if err != nil {
		t.Fatal(err)
	}
	err = errors.Join(w.Import(batch), w.Close())
	stored, openErr := store.Open(dir)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}

	// Each query has rows, and the same ones from a store as from the traces.
	params := map[string]string{
		"lineage": "finding=" + firstOf(batch, "exfil.direct").ID, "blast-radius": "source=" + firstOf(batch, "exec.escape").ID,
		"rollback": "run=" + firstOf(batch, "action.destructive").RunID,
	}
	for _, named := range queries.AllNamed() {
		call := named.Name + " " + params[named.Name]
		fresh, kept := askNamed(t, trace.InMemory(batch), call, "", trace.Filter{}), askNamed(t, stored, call, "", trace.Filter{})
		if len(fresh) == 0 || !slices.Equal(fresh, kept) {
			t.Errorf("%s:\n from traces %q\nfrom a store %q", call, fresh, kept)
		}
	}

	// What a rule found, the query that asks the same must show.
	for rule, call := range map[string]string{
		"flow.trifecta": "trifecta", "exfil.fragmented": "leakage", "exfil.direct": "leakage", "dns.leak": "leakage", "dns.volume": "leakage",
		"log.leak": "leakage", "injection.hijack": "paths", "memory.triggered": "poisoned-memory",
	} {
		tenants := askNamed(t, stored, call, "tenant", trace.Filter{})
		for _, f := range batch.Findings {
			if f.Rule == rule && f.Outcome == trace.Completed && f.SupersededBy == "" && !slices.Contains(tenants, f.Tenant) {
				t.Errorf("%s misses the %s of %s", call, rule, f.Tenant)
			}
		}
	}
}
