// Package jq runs jq filters over an event and its facts, within a budget.
package jq

import (
	"errors"
	"reflect"

	"github.com/itchyny/gojq"
)

// Filter is a compiled jq program. It is safe for concurrent use.
type Filter struct {
	code     *gojq.Code
	needs    needs
	shortcut shortcut
}

// Compile reads a filter that may use the named variables, such as "$total".
func Compile(text string, variables ...string) (*Filter, error) {
	query, err := gojq.Parse(text)
	if err != nil {
		return nil, err
	}
	f := &Filter{needs: needsOf(query), shortcut: shortcutOf(query)}
	guardRepeats(reflect.ValueOf(query))
	f.code, err = gojq.Compile(query, append(functions(), gojq.WithVariables(variables))...)
	return f, err
}

// Run returns the filter's outputs, which gojq.Marshal can write. An error is
// ErrTime, ErrMemory or jq's own, which may quote the input.
func (f *Filter) Run(in *Input, variables ...any) ([]any, error) {
	if f.shortcut != nil {
		if output, known := f.shortcut(in); known {
			return []any{output}, nil
		}
	}
	value := in.with(f.needs)
	outputs, err := f.run(in, value, variables)
	// The heap is shared, so only growth that repeats is this filter's.
	if errors.Is(err, ErrMemory) {
		outputs, err = f.run(in, value, variables)
	}
	return outputs, err
}

func (f *Filter) run(in *Input, value any, variables []any) ([]any, error) {
	in.budget.reset(in.steps())
	var outputs []any
	results := f.code.RunWithContext(&in.budget, value, variables...)
	for {
		output, ok := results.Next()
		if !ok {
			return outputs, nil
		}
		if err, failed := output.(error); failed {
			if halt, ok := output.(*gojq.HaltError); ok && halt.Value() == nil {
				return outputs, nil
			}
			return nil, err
		}
		outputs = append(outputs, output)
	}
}

// Holds reports whether any output is neither false nor null, so that a test
// and a select both work.
func (f *Filter) Holds(in *Input) (bool, error) {
	outputs, err := f.Run(in)
	for _, output := range outputs {
		if output != nil && output != false {
			return true, nil
		}
	}
	return false, err
}
