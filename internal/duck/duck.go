// Package duck answers SQL about results with an in-memory DuckDB. The SQL can
// read those results and nothing else, and can change nothing.
package duck

import (
	"context"
	"database/sql/driver"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"slices"

	"github.com/duckdb/duckdb-go/v2"

	"tracewatch/internal/store"
	"tracewatch/trace"
)

//go:embed views.sql
var views string

// A query starts over this often when a writer deletes a segment under it.
const maxAttempts = 5

// Query is one SELECT statement, and what it is to see.
type Query struct {
	SQL string
	// Params holds the text of each $name in the statement.
	Params map[string]string
	Filter trace.Filter
	// MaxMemory is in bytes.
	MaxMemory int
}

// Rows receives an answer: first its columns, then each row with its cells as JSON.
type Rows interface {
	Columns(names []string) error
	Row(cells []json.RawMessage) error
}

// Run answers a query.
func Run(ctx context.Context, results trace.Results, q Query, out Rows) error {
	for attempt := 1; ; attempt++ {
		started, err := runOnce(ctx, results, q, out)
		if err == nil || started || attempt == maxAttempts || !lostSegment(results) {
			return err
		}
		if _, err := results.Refresh(); err != nil {
			return err
		}
	}
}

func lostSegment(results trace.Results) bool {
	stored, ok := results.(*store.Reader)
	return ok && slices.ContainsFunc(stored.EventFiles(), func(path string) bool {
		_, err := os.Stat(path)
		return errors.Is(err, fs.ErrNotExist)
	})
}

type database struct{ conn *duckdb.Conn }

// runOnce reports whether it has begun to write to out.
func runOnce(ctx context.Context, results trace.Results, q Query, out Rows) (bool, error) {
	settings := url.Values{
		"autoinstall_known_extensions": {"false"}, "autoload_known_extensions": {"false"}, "allow_community_extensions": {"false"},
		"allow_persistent_secrets": {"false"}, "memory_limit": {fmt.Sprint(q.MaxMemory, "B")},
	}
	connector, err := duckdb.NewConnector(":memory:?"+settings.Encode(), nil)
	if err != nil {
		return false, err
	}
	defer connector.Close()
	conn, err := connector.Connect(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	db := &database{conn.(*duckdb.Conn)}
	// With no temporary folder, nothing spills to disk.
	if err := db.exec(ctx, "SET temp_directory = ''; SET TimeZone = 'UTC'"); err != nil {
		return false, err
	}
	if err := db.load(ctx, results, q.Filter); err != nil {
		return false, explain(err)
	}
	if err := db.exec(ctx, "SET enable_external_access = false; SET lock_configuration = true;\n"+views); err != nil {
		return false, err
	}
	started, err := db.answer(ctx, q, out)
	return started, explain(err)
}

func (db *database) exec(ctx context.Context, sql string, args ...driver.NamedValue) error {
	_, err := db.conn.ExecContext(ctx, sql, args)
	return err
}

// row returns the first row of one of our own queries.
func (db *database) row(ctx context.Context, sql string, texts ...string) ([]driver.Value, error) {
	args := make([]driver.NamedValue, len(texts))
	for i, text := range texts {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: text}
	}
	rows, err := db.conn.QueryContext(ctx, sql, args)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := make([]driver.Value, len(rows.Columns()))
	return values, rows.Next(values)
}

// explain replaces advice about settings that are locked.
func explain(err error) error {
	if failure, ok := errors.AsType[*duckdb.Error](err); ok && failure.Type == duckdb.ErrorTypeOutOfMemory {
		return errors.New("the query needs more memory: narrow it, or raise --max-memory")
	}
	return err
}

func (db *database) answer(ctx context.Context, q Query, out Rows) (bool, error) {
	// The statement is checked as typed, so that its errors point at the user's text.
	typed, err := db.prepareSelect(ctx, q.SQL)
	if err != nil {
		return false, err
	}
	defer typed.Close()
	args, err := arguments(typed, q.Params)
	if err != nil {
		return false, err
	}
	subquery, err := db.withoutTerminator(ctx, q.SQL)
	if err != nil {
		return false, err
	}
	// DuckDB itself turns each of its many types into JSON.
	asJSON, err := db.prepareSelect(ctx, "SELECT cell(COLUMNS(*)) FROM (\n"+subquery+"\n)")
	if err != nil {
		return false, err
	}
	defer asJSON.Close()
	// The whole answer is computed here, so no error comes after the first row.
	rows, err := asJSON.QueryContext(ctx, args)
	if err != nil {
		return false, err
	}
	defer rows.Close()
	return true, copyRows(rows, out)
}

// withoutTerminator cuts one statement at the semicolon that ends it. Only DuckDB's
// parser can tell that one from those in strings and comments.
func (db *database) withoutTerminator(ctx context.Context, sql string) (string, error) {
	for i, c := range sql {
		if c != ';' {
			continue
		}
		same, err := db.row(ctx, "SELECT json_serialize_sql(?::VARCHAR) = json_serialize_sql(?::VARCHAR)", sql[:i], sql)
		if err != nil || same[0] == true {
			return sql[:i], err
		}
	}
	return sql, nil
}

func arguments(statement *duckdb.Stmt, params map[string]string) ([]driver.NamedValue, error) {
	args := make([]driver.NamedValue, statement.NumInput())
	for i := range args {
		name, err := statement.ParamName(i + 1)
		if err != nil {
			return nil, err
		}
		value, given := params[name]
		if !given {
			return nil, fmt.Errorf("the query needs --param %s=VALUE", name)
		}
		args[i] = driver.NamedValue{Name: name, Value: value}
	}
	return args, nil
}

func copyRows(rows driver.Rows, out Rows) error {
	names := rows.Columns()
	values, cells := make([]driver.Value, len(names)), make([]json.RawMessage, len(names))
	err := out.Columns(names)
	for err == nil {
		if err = rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for i, value := range values {
			cells[i] = cell(value)
		}
		err = out.Row(cells)
	}
	return err
}

func cell(value driver.Value) json.RawMessage {
	text, ok := value.(string)
	if !ok {
		return json.RawMessage("null")
	}
	if raw := json.RawMessage(text); json.Valid(raw) {
		return raw
	}
	// DuckDB writes NaN and Infinity bare. A string always encodes.
	quoted, _ := json.Marshal(text)
	return quoted
}
