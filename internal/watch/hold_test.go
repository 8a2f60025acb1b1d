package watch

import (
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"tracewatch/ingest"
	"tracewatch/trace"
)

func eventAt(tenant string, second int64, id string) *trace.Event {
	return &trace.Event{Tenant: tenant, RunID: "r", ID: id, Time: time.Unix(second, 0)}
}

func open(time.Time) bool { return true }

func ids(events []*trace.Event) string {
	var all []string
	for _, e := range events {
		all = append(all, e.ID)
	}
	return strings.Join(all, " ")
}

func TestEventsThatArriveWithinTheLatenessComeOutSorted(t *testing.T) {
	const lateness = 10
	rapid.Check(t, func(t *rapid.T) {
		h, arrivals := newHold(lateness, 1<<30), map[time.Duration][]*trace.Event{}
		delays := rapid.SliceOfN(rapid.IntRange(0, lateness), 1, 60).Draw(t, "delays")
		for i, delay := range delays {
			// Event time need not run at the speed of the clock.
			arrivals[time.Duration(i+delay)] = append(arrivals[time.Duration(i+delay)], eventAt("a", int64(i)*3600, ""))
		}
		var out []*trace.Event
		for now := range time.Duration(len(delays) + 2*lateness) {
			for _, e := range arrivals[now] {
				h.add(e, now)
			}
			out = append(out, h.release(now, open, 1<<30)...)
		}
		if len(out) != len(delays) || !slices.IsSortedFunc(out, ingest.Compare) || h.late+h.count+h.bytes+h.waitingBytes != 0 {
			t.Fatalf("%d of %d came out, %d late", len(out), len(delays), h.late)
		}
	})
}

func TestAWildTimestampHurriesNoOtherTenantAndNothingAfterIt(t *testing.T) {
	h := newHold(10, 1<<30)
	h.add(eventAt("a", 1<<34, "wild"), 0)
	h.add(eventAt("b", 2, "b2"), 5)
	if got := ids(h.release(10, open, 1<<30)); got != "wild" {
		t.Errorf("got %q", got)
	}
	h.add(eventAt("b", 1, "b1"), 11)
	h.add(eventAt("a", 4, "a4"), 11)
	if got := ids(h.release(15, open, 1<<30)); got != "b1 b2" {
		t.Errorf("got %q", got)
	}
	h.add(eventAt("a", 3, "a3"), 16)
	if got := ids(h.release(21, open, 1<<30)); got != "a3 a4" || h.late > 0 {
		t.Errorf("got %q, %d late", got, h.late)
	}
}

func TestALateEventStillComesOutAndIsCounted(t *testing.T) {
	h := newHold(0, 1<<30)
	for _, second := range []int64{5, 6, 7, 1} {
		if h.add(eventAt("a", second, "e"), 0); len(h.release(0, open, 1<<30)) != 1 {
			t.Errorf("second %d was kept", second)
		}
	}
	if h.late != 1 {
		t.Errorf("%d late", h.late)
	}
}

func TestTheGateAndTheBudget(t *testing.T) {
	h := newHold(time.Hour, 2*sizeOf(eventAt("a", 0, "")))
	for i, id := range []string{"a", "b", "c", "d"} {
		h.add(eventAt("a", int64(i), id), 0)
	}
	if got := ids(h.release(0, time.Unix(1, 0).After, 1<<30)); got != "a" {
		t.Errorf("before the gate: %q", got)
	}
	// The event at the gate takes room from those that wait.
	if got, held := ids(h.release(0, open, 1<<30)), ids(h.events()); got != "b c" || held != "d" {
		t.Errorf("over the budget: %q, and %q held", got, held)
	}
}
