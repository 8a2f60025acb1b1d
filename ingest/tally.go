package ingest

// The causes for which something is left out, as they are shown before a count.
const (
	NoTraces  = "files that are no traces"
	tornLines = "torn last lines"
)

const maxProblems = 20

// Tally counts what was read and what was left out.
type Tally struct {
	Files int
	Bytes int64
	// Skipped counts what was ordinary to leave out, by cause. The cause is
	// shown before the count: "files that are no traces: 2".
	Skipped map[string]int
	// Notes tell the user about lost coverage, and how to get it.
	Notes []string
	// Problems name the first inputs that could not be read, with file, line and
	// cause. Unreadable counts them all.
	Problems   []error
	Unreadable int
}

func (t *Tally) skip(cause string, n int) {
	if n == 0 {
		return
	}
	if t.Skipped == nil {
		t.Skipped = map[string]int{}
	}
	t.Skipped[cause] += n
}

func (t *Tally) problem(err error) { t.add(Tally{Problems: []error{err}, Unreadable: 1}) }

// add takes in what another tally left out.
func (t *Tally) add(other Tally) {
	for cause, n := range other.Skipped {
		t.skip(cause, n)
	}
	t.Problems = append(t.Problems, other.Problems[:min(len(other.Problems), maxProblems-len(t.Problems))]...)
	t.Unreadable += other.Unreadable
}
