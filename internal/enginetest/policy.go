package enginetest

import (
	"testing"
	"time"

	"tracewatch/internal/engine"
	"tracewatch/internal/policy"
)

// WithPolicy is Config under the policy in a YAML text.
func WithPolicy(t testing.TB, text string) engine.Config {
	t.Helper()
	config := Config()
	var err error
	if config.Policy, err = policy.Parse("policy.yaml", []byte(text), time.Time{}, nil); err != nil {
		t.Fatal(err)
	}
	return config
}
