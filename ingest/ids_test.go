package ingest_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"tracewatch/ingest"
)

// A store would hold an event twice if a later release gave it another id.
func TestIDsStayAsReleased(t *testing.T) {
	list, err := os.ReadFile("testdata/released-ids.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range slices.Collect(strings.Lines(string(list)))[1:] {
		fields := strings.Fields(line)
		read, _ := read(t, ingest.Options{}, "../"+fields[0])
		var ids []string
		for _, e := range read.events {
			ids = append(ids, e.ID)
		}
		if ids = slices.Compact(slices.Sorted(slices.Values(ids))); !slices.Equal(ids, fields[1:]) {
			t.Errorf("%s has the ids %v, and had %v", fields[0], ids, fields[1:])
		}
	}
}
