package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"tracewatch": func() { os.Exit(run()) }})
}

// TestScripts runs the command as a user types it. $TESTDATA is the project's
// testdata folder.
func TestScripts(t *testing.T) {
	testdata, err := filepath.Abs("../../testdata")
	if err != nil {
		t.Fatal(err)
	}
	testscript.Run(t, testscript.Params{Dir: "testdata", Setup: func(env *testscript.Env) error {
		env.Setenv("TESTDATA", testdata)
		env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
		return nil
	}})
}
