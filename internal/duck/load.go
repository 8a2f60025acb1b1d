package duck

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/duckdb/duckdb-go/v2"

	"tracewatch/internal/store"
	"tracewatch/trace"
)

// load fills the schema "raw". The small tables are always copied in, so that
// which row stands is decided in one place; a store's events stay in their files.
func (db *database) load(ctx context.Context, results trace.Results, filter trace.Filter) error {
	if err := db.exec(ctx, "CREATE SCHEMA raw"); err != nil {
		return err
	}
	var letters []store.DeadLetter
	var files []string
	if stored, ok := results.(*store.Reader); ok {
		var err error
		if letters, err = stored.DeadLetters(); err != nil {
			return err
		}
		files = stored.EventFiles()
	}
	shown := filter.Narrow(results)
	runs, runsErr := shown.Runs()
	findings, findingsErr := shown.Findings()
	secrets, secretsErr := shown.Secrets()
	if err := errors.Join(runsErr, findingsErr, secretsErr); err != nil {
		return err
	}
	err := errors.Join(loadDocs(ctx, db, "runs", runs), loadDocs(ctx, db, "findings", findings),
		loadDocs(ctx, db, "secrets", exposed(secrets)), loadDocs(ctx, db, "dead_letters", letters), db.setFilter(ctx, filter))
	if err != nil {
		return err
	}
	if len(files) > 0 {
		return db.viewEvents(ctx, files)
	}
	return db.loadEvents(ctx, results)
}

type exposedSecret struct {
	trace.Secret
	Exposure string `json:"exposure"`
}

func exposed(secrets []trace.Secret) []exposedSecret {
	names := map[trace.Exposure]string{trace.Read: "read", trace.Copied: "copied", trace.Leaked: "leaked"}
	rows := make([]exposedSecret, len(secrets))
	for i, s := range secrets {
		rows[i] = exposedSecret{s, names[s.Exposure()]}
	}
	return rows
}

func (db *database) setFilter(ctx context.Context, filter trace.Filter) error {
	set := func(name, sqlType string, value driver.Value) error {
		return db.exec(ctx, `SET VARIABLE "`+name+`" = ?::`+sqlType, driver.NamedValue{Ordinal: 1, Value: value})
	}
	return errors.Join(set("since", "TIMESTAMPTZ", orNull(filter.Since)), set("until", "TIMESTAMPTZ", orNull(filter.Until)),
		set("agent", "VARCHAR", filter.Agent), set("user", "VARCHAR", filter.User), set("run", "VARCHAR", filter.Run))
}

func orNull(t time.Time) driver.Value {
	if t.IsZero() {
		return nil
	}
	return t
}

func (db *database) fill(ctx context.Context, table, columns string, add func(*duckdb.Appender) error) error {
	if err := db.exec(ctx, "CREATE TABLE raw."+table+" ("+columns+")"); err != nil {
		return err
	}
	rows, err := duckdb.NewAppenderFromConn(db.conn, "raw", table)
	if err != nil {
		return err
	}
	return errors.Join(add(rows), rows.Close())
}

func loadDocs[T any](ctx context.Context, db *database, table string, values []T) error {
	return db.fill(ctx, table, "doc VARCHAR", func(rows *duckdb.Appender) error {
		for i := range values {
			doc, err := json.Marshal(&values[i])
			if err != nil {
				return err
			}
			if err := rows.AppendRow(valid(string(doc))); err != nil {
				return err
			}
		}
		return nil
	})
}

// eventColumns are those of a store's segments that the views use.
const eventColumns = `ts TIMESTAMPTZ, tenant VARCHAR, run_id VARCHAR, id VARCHAR, step BIGINT, kind VARCHAR,
	agent VARCHAR, "user" VARCHAR, tool VARCHAR, doc VARCHAR, facts VARCHAR`

func (db *database) loadEvents(ctx context.Context, results trace.Results) error {
	return db.fill(ctx, "events", eventColumns, func(rows *duckdb.Appender) error {
		for r, err := range results.Records() {
			if err != nil {
				return err
			}
			e := r.Event
			facts, err := json.Marshal(&r.Facts)
			if err != nil {
				return err
			}
			err = rows.AppendRow(orNull(e.Time), valid(e.Tenant), valid(e.RunID), valid(e.ID), int64(e.Step), string(e.Kind),
				valid(e.Agent), valid(e.User), valid(e.Tool), valid(string(e.AppendJSON(nil))), string(facts))
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// valid repairs text, which the appender would otherwise turn into NULL.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// viewEvents also makes these files the only ones that SQL can name.
func (db *database) viewEvents(ctx context.Context, files []string) error {
	quoted := make([]string, len(files))
	for i, file := range files {
		// A relative path could be taken for a URL or a home folder.
		path, err := filepath.Abs(file)
		if err != nil {
			return err
		}
		quoted[i] = "'" + strings.ReplaceAll(path, "'", "''") + "'"
	}
	list := "[" + strings.Join(quoted, ", ") + "]"
	return db.exec(ctx, "SET allowed_paths = "+list+"; CREATE VIEW raw.events AS FROM read_parquet("+list+", hive_partitioning = false)")
}
