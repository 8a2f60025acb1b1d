package duck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/duckdb/duckdb-go/v2"
)

var errNotSelect = errors.New("only one SELECT statement is allowed")

// pureTableFunctions make rows from their arguments. Some others change locked
// settings from inside a SELECT (enable_profiling), or run more SQL (query).
var pureTableFunctions = []string{"generate_series", "histogram", "json_each", "json_tree", "range", "repeat", "unnest"}

// inspect gives why DuckDB cannot parse the text as SELECTs, the table functions that it
// calls, and whether a part does more than read: WITH can hold COPY, INSERT, UPDATE or DELETE.
const inspect = `
SELECT tree ->> 'error_type', (
	SELECT string_agg(DISTINCT lower(value ->> '$'), ' ') FROM json_tree(tree)
	WHERE key = 'function_name' AND ends_with(path, '.function')
), EXISTS (
	FROM json_tree(tree) WHERE key = 'type' AND ends_with(value ->> '$', '_NODE')
	AND (value ->> '$') NOT IN ('SELECT_NODE', 'SET_OPERATION_NODE', 'RECURSIVE_CTE_NODE'))
FROM (SELECT json_serialize_sql(?::VARCHAR, skip_null := true, skip_empty := true) AS tree)`

// prepareSelect refuses all but one SELECT without side effects. Closing off
// the file system is not enough, as COPY could overwrite a segment; and the
// driver's PrepareContext would run every statement but the last.
func (db *database) prepareSelect(ctx context.Context, sql string) (*duckdb.Stmt, error) {
	if err := db.checkSyntax(ctx, sql); err != nil {
		return nil, err
	}
	prepared, err := db.conn.Prepare(sql)
	if _, fromDuckDB := errors.AsType[*duckdb.Error](err); fromDuckDB {
		return nil, err
	} else if err != nil {
		return nil, errNotSelect
	}
	statement := prepared.(*duckdb.Stmt)
	if kind, err := statement.StatementType(); err != nil || kind != duckdb.STATEMENT_TYPE_SELECT {
		return nil, errors.Join(errNotSelect, err, statement.Close())
	}
	return statement, nil
}

// checkSyntax only parses, as merely to prepare a statement can have effects.
func (db *database) checkSyntax(ctx context.Context, sql string) error {
	found, err := db.row(ctx, inspect, sql)
	if err != nil {
		return err
	}
	// Prepare reports a syntax error, with its place.
	if found[0] != nil && found[0] != "parser" || found[2] == true {
		return errNotSelect
	}
	called, _ := found[1].(string)
	for name := range strings.FieldsSeq(called) {
		if !slices.Contains(pureTableFunctions, name) {
			return fmt.Errorf("%s is not allowed: a query reads only the views, and %s", name, strings.Join(pureTableFunctions, ", "))
		}
	}
	return nil
}
