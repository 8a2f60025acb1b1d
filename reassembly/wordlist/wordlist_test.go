package wordlist

import (
	"fmt"
	"testing"
)

func TestListsAndFinder(t *testing.T) {
	lists := Parse("# a comment\n[bans]\ndo not\n别\n\n[other]\nx y\n")
	if !lists.Set("other").Has("y") || lists.Set("bans").Has("#") {
		t.Errorf("got %v", lists)
	}
	var got []byte
	for phrase, at := range NewFinder(lists.Lines("bans")).All("DO NOT do now 别") {
		got = fmt.Append(got, phrase, " at ", at, ";")
	}
	if string(got) != "do not at 0;别 at 14;" {
		t.Errorf("got %s", got)
	}
}
