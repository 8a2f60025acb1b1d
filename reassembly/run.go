package reassembly

import (
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"tracewatch/trace"
)

// A result or guard finds its call among this many of the run's latest.
const maxRecentCalls = 256

// Run is the state of one run.
type Run struct {
	ID, ParentID string
	// Agent, User and Cwd are the latest that the run's events named.
	Agent, User, Cwd string
	Steps            int
	Touched          time.Time
	// Seen holds a hash of each event id, to drop redeliveries.
	Seen map[uint64]bool
	// Asked is what the user has said, and Briefed the system text, in order.
	Asked, Briefed []Utterance
	// Calls are the latest calls, oldest first.
	Calls []*Call
	// Tools are the definitions in force, by name.
	Tools map[string]*Definition
	// Bytes estimates the memory that the run holds. Whatever keeps something
	// in the run adds to it.
	Bytes int

	Guards   GuardRun
	Leaks    LeakRun
	Shell    ShellState
	Steering SteeringRun
}

// Utterance is trusted text, with where it was said.
type Utterance struct {
	Hop  trace.Hop
	Text string
}

// Call is a tool call, with how it ended.
type Call struct {
	// Hop cites the call as a sink.
	Hop          trace.Hop
	CallID       string
	Fields       []trace.Field
	Roles        trace.Roles
	Destinations []trace.Destination
	// Prints is the secret file or variable whose content a shell command prints.
	Prints string
	// PrintsStore says that it prints what a secret store keeps.
	PrintsStore bool
	// Files are the paths that the call reads.
	Files []string
	// Carries says that private data is known to leave with it.
	Carries  bool
	Answered bool
	Failed   bool
	Approved bool
	// Blocked is the first guard that stopped it.
	Blocked *trace.Interception
	// Held says that a guard asked a person.
	Held   bool
	Answer Answer
}

// admit numbers a new event, and reports false for a redelivery.
func (r *Run) admit(s *Step) bool {
	id := xxhash.Sum64String(s.ID)
	if r.Seen[id] {
		return false
	}
	if r.Seen == nil {
		r.Seen = map[uint64]bool{}
	}
	r.Seen[id] = true
	r.Bytes += 24
	r.Steps++
	// What cites the run's events then shares one copy of its id.
	s.Step, s.Run, s.RunID = r.Steps, r, r.ID
	carry(&r.ParentID, &s.ParentRunID)
	carry(&r.Agent, &s.Agent)
	carry(&r.User, &s.User)
	carry(&r.Cwd, &s.Cwd)
	return true
}

// carry keeps a value that an event names, and gives it to events that do not.
func carry(kept, named *string) {
	if *named == "" || *named == *kept {
		*named = *kept
	}
	*kept = *named
}

func (r *Run) open(call *Call) {
	if len(r.Calls) == maxRecentCalls {
		r.Bytes -= r.Calls[0].size()
		r.Calls = slices.Delete(r.Calls, 0, 1)
	}
	r.Calls = append(r.Calls, call)
	r.Bytes += call.size()
}

func (c *Call) size() int {
	size := 400 + len(c.Hop.Excerpt)
	for _, f := range c.Fields {
		size += 32 + len(f.Path) + len(f.Text)
	}
	return size
}

// callFor finds the call that a result or a guard answers. Call ids may repeat,
// so a result goes to the oldest open call of the latest turn that has its id.
func (r *Run) callFor(e *trace.Event) *Call {
	if e.Kind == trace.KindGuard && e.CallID == "" && e.Tool == "" {
		return nil
	}
	var found *Call
	for _, call := range slices.Backward(r.Calls) {
		if e.CallID != "" && call.CallID != e.CallID || e.CallID == "" && e.Tool != "" && call.Hop.Tool != e.Tool {
			continue
		}
		if found == nil || !call.Answered {
			found = call
		}
		if call.Answered || e.Kind == trace.KindGuard {
			break
		}
	}
	return found
}
