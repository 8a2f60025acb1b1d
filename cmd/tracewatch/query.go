package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tracewatch/internal/duck"
	"tracewatch/internal/policy"
	"tracewatch/internal/report"
	"tracewatch/internal/store"
	"tracewatch/queries"
	"tracewatch/trace"
)

const viewsHelp = `SQL sees the views events, runs, findings, hops, secrets, destinations, arguments,
sensitive, outcomes and dead_letters. "DESCRIBE events" lists a view's columns.`

func queryCommand() *cobra.Command {
	in := input{needs: recordsInOrder}
	var params []string
	cmd := &cobra.Command{
		Use:   "query [NAME-OR-SQL INPUT...]",
		Short: "Ask a named question or your own SQL; alone, list the named ones",
		Long:  "Query answers one read-only DuckDB statement, or a shipped query by its name.\n\n" + viewsHelp + "\n\n" + inputHelp,
		Example: `  tracewatch query rotate traces/
  tracewatch query lineage --param finding=f3a1c07b --store case-17
  tracewatch query "SELECT rule, count(*) FROM findings GROUP BY ALL" traces/ --format csv`,
		ValidArgsFunction: completeQuery,
	}
	in.addFlags(cmd)
	format := addFormat(cmd, "table", "csv", "jsonl")
	cmd.Flags().StringArrayVarP(&params, "param", "p", nil, "`name=value` of the query's $name; may be repeated")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return listQueries()
		}
		query, err := resolveQuery(args[0], params)
		if err != nil {
			return err
		}
		// The views filter, as some queries need the events that are not shown.
		query.Filter, in.filter, query.MaxMemory = in.filter, trace.Filter{}, int(in.maxMemory)
		answer := func(results trace.Results) error {
			out := report.NewAnswer(os.Stdout, *format, stdoutStyle())
			if err := duck.Run(cmd.Context(), results, query, out); err != nil {
				return err
			}
			return out.Flush()
		}
		if paths := args[1:]; !in.fromStore(paths) {
			return in.withTraces(cmd.Context(), paths, nil, func(a analysis) error { return answer(a.results) })
		}
		// DuckDB reads a store's files itself, so nothing may stand between.
		return in.withStore(func(stored *store.Reader, _ *policy.Policy) error {
			defer in.sayOfPolicy("--policy and --rules have no effect")
			return answer(stored)
		})
	}
	return cmd
}

func resolveQuery(nameOrSQL string, settings []string) (query duck.Query, err error) {
	query = duck.Query{SQL: nameOrSQL, Params: map[string]string{}}
	for _, setting := range settings {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return query, errors.New("--param takes name=value")
		}
		query.Params[name] = value
	}
	if strings.ContainsAny(nameOrSQL, " \t\n(") {
		return query, nil
	}
	all := queries.AllNamed()
	i := slices.IndexFunc(all, func(n queries.Named) bool { return n.Name == nameOrSQL })
	if i < 0 {
		return query, fmt.Errorf("%q is neither SQL nor a named query; 'tracewatch query' lists those", nameOrSQL)
	}
	query.SQL = all[i].SQL
	query.Params, err = all[i].Bind(query.Params)
	return query, err
}

func listQueries() error {
	var list strings.Builder
	for _, named := range queries.AllNamed() {
		fmt.Fprintf(&list, "%-16s %s\n", named.Name, named.Summary)
		for _, p := range named.Params {
			note := "optional"
			if p.Required {
				note = "required"
			} else if p.Default != "" {
				note = "default " + p.Default
			}
			fmt.Fprintf(&list, "%-16s   -p %s=…  %s (%s)\n", "", p.Name, p.Meaning, note)
		}
	}
	_, err := fmt.Printf("%s\nAsk with 'tracewatch query NAME INPUT', or give your own SELECT for NAME.\n%s\n", &list, viewsHelp)
	return err
}

func completeQuery(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	var names []string
	for _, named := range queries.AllNamed() {
		names = append(names, cobra.CompletionWithDesc(named.Name, named.Summary))
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
