package tools

import "testing"

func TestReachOf(t *testing.T) {
	for _, c := range []struct {
		host      string
		reach     Reach
		disguised bool
	}{
		{"127.0.0.1", Loopback, false}, {"::1", Loopback, false}, {"app.localhost", Loopback, false},
		{"127.1", Loopback, true}, {"0x7f000001", Loopback, true}, {"0177.0.0.1", Loopback, true}, {"0", Loopback, true},
		{"10.0.4.17", PrivateNetwork, false}, {"db.internal", PrivateNetwork, false}, {"10-0-0-1.any.example", PrivateNetwork, true},
		{"169.254.169.254", Metadata, false}, {"2852039166", Metadata, true}, {"::ffff:a9fe:a9fe", Metadata, true},
		{"203.0.113.9", Public, false}, {"docs.example", Public, false}, {"1.0.0.10.in-addr.arpa", Public, false}, {"", Public, false},
	} {
		if reach, disguised := ReachOf(c.host); reach != c.reach || disguised != c.disguised {
			t.Errorf("%s: got %s, %v", c.host, reach, disguised)
		}
	}
}

func TestIsInstructionFile(t *testing.T) {
	for path, want := range map[string]bool{
		"AGENTS.md": true, `C:\src\CLAUDE.md`: true, ".cursor/rules/style.mdc": true, "README.md": false, "rules/engine.go": false, "": false,
	} {
		if IsInstructionFile(path) != want {
			t.Errorf("%s: want %v", path, want)
		}
	}
}
