package watch

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"tracewatch/ingest"
	"tracewatch/trace"
)

// hold keeps each event for the lateness, so that earlier ones can still
// overtake it. When an event has waited that long, it goes out after every
// earlier event of its tenant. No watermark is kept, so a wild timestamp
// disturbs only the events that are held with it.
type hold struct {
	lateness time.Duration
	// budget bounds the bytes that are held. Past it, waits are cut short.
	budget int

	lanes map[string]*lane
	// waiting holds the events whose wait is not over, oldest first.
	waiting []*heldEvent
	// due holds the lanes that have something to let out.
	due                 map[*lane]bool
	bytes, waitingBytes int
	count, late         int
	arrivals            uint64
}

// lane is one tenant's events.
type lane struct {
	events queue[*heldEvent]
	// due is the last event whose wait is over.
	due *heldEvent
	// reached is the latest time that two events in a row have passed.
	previous, reached time.Time
}

type heldEvent struct {
	// Event is nil once it is out.
	*trace.Event
	lane    *lane
	arrival uint64
	until   time.Duration
	size    int
	waited  bool
}

func (a *heldEvent) before(b *heldEvent) bool {
	return cmp.Or(ingest.Compare(a.Event, b.Event), cmp.Compare(a.arrival, b.arrival)) < 0
}

func newHold(lateness time.Duration, budget int) *hold {
	return &hold{lateness: lateness, budget: budget, lanes: map[string]*lane{}, due: map[*lane]bool{}}
}

func (h *hold) add(e *trace.Event, now time.Duration) {
	l := h.lanes[e.Tenant]
	if l == nil {
		l = &lane{}
		h.lanes[e.Tenant] = l
	}
	h.arrivals++
	held := &heldEvent{Event: e, lane: l, arrival: h.arrivals, until: now + h.lateness, size: sizeOf(e)}
	l.events.push(held)
	h.waiting = append(h.waiting, held)
	h.count, h.bytes, h.waitingBytes = h.count+1, h.bytes+held.size, h.waitingBytes+held.size
}

// release returns about maxBytes of the events whose turn has come and whose
// time the gate allows. Those of one tenant are in order.
func (h *hold) release(now time.Duration, allows func(time.Time) bool, maxBytes int) []*trace.Event {
	h.endWaits(now)
	var out []*trace.Event
	// Tenants take turns, so that none starves and the engine can run them side by side.
	for floor, lanes := h.bytes-maxBytes, slices.Collect(maps.Keys(h.due)); len(lanes) > 0; {
		lanes = slices.DeleteFunc(lanes, func(l *lane) bool {
			if l.due == nil || h.bytes <= floor || !allows(l.events.first().Time) {
				return true
			}
			out = append(out, h.take(l))
			return false
		})
	}
	return out
}

func (h *hold) endWaits(now time.Duration) {
	room := max(h.budget-h.gatedBytes(), h.budget/2)
	for ; len(h.waiting) > 0; h.waiting[0], h.waiting = nil, h.waiting[1:] {
		held := h.waiting[0]
		if held.Event == nil {
			continue
		}
		if held.until > now && h.waitingBytes <= room {
			return
		}
		held.waited, h.waitingBytes = true, h.waitingBytes-held.size
		if l := held.lane; l.due == nil || l.due.before(held) {
			l.due, h.due[l] = held, true
		}
	}
}

func (h *hold) take(l *lane) *trace.Event {
	held := l.events.pop()
	e := held.Event
	held.Event, h.count, h.bytes = nil, h.count-1, h.bytes-held.size
	if !held.waited {
		h.waitingBytes -= held.size
	}
	if held == l.due {
		l.due = nil
		delete(h.due, l)
	}
	if !e.Time.IsZero() && e.Time.Before(l.reached) {
		h.late++
	} else if !l.previous.Before(l.reached) && !e.Time.Before(l.previous) {
		l.reached = l.previous
	}
	l.previous = e.Time
	return e
}

// gatedBytes is the size of the events that have waited, and are still held.
func (h *hold) gatedBytes() int { return h.bytes - h.waitingBytes }

// events returns all that is held, in order of arrival.
func (h *hold) events() []*trace.Event {
	all := make([]*heldEvent, 0, h.count)
	for _, l := range h.lanes {
		all = append(all, l.events.all()...)
	}
	slices.SortFunc(all, func(a, b *heldEvent) int { return cmp.Compare(a.arrival, b.arrival) })
	events := make([]*trace.Event, len(all))
	for i, held := range all {
		events[i] = held.Event
	}
	return events
}

// sizeOf estimates the memory that an event holds.
func sizeOf(e *trace.Event) int {
	size := 800 + len(e.Content) + len(e.Args) + len(e.Error) + len(e.Description) + len(e.Schema) + len(e.URL) + len(e.Body) + len(e.Response)
	for _, value := range e.Extra {
		size += 64 + len(value)
	}
	for _, value := range e.Headers {
		size += 64 + len(value)
	}
	return size
}
