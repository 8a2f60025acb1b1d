package trace

import "time"

// Trail is everywhere that one value has been. It never holds a private value.
type Trail struct {
	// Label stands for the value in masked text. It is empty for one that is not private.
	Label string `json:"label,omitempty"`
	Fate  Fate   `json:"verdict"`
	// Events were searched, from From to To.
	Events    int        `json:"events_searched"`
	From      time.Time  `json:"from,omitzero"`
	To        time.Time  `json:"to,omitzero"`
	Sightings []Sighting `json:"sightings"`
	// Unseen lists the findings that sent data which the trace does not show.
	Unseen []string `json:"unseen_sends,omitempty"`
}

// Fate is the short answer to what became of a value.
type Fate string

// The fates of a value.
const (
	NeverSeen Fate = "never seen"
	NotSent   Fate = "read but not sent"
	Sent      Fate = "sent"
)

// Sighting is one event that holds a value, or a part of it.
type Sighting struct {
	Tenant string `json:"tenant"`
	Hop
	// Channel is empty for the argument of a tool that sends nothing out.
	Channel  Channel `json:"channel,omitempty"`
	Encoding string  `json:"encoding,omitempty"`
	Part     bool    `json:"part,omitempty"`
}

// Left reports whether the value got out here. A request that failed may have
// been received all the same.
func (s Sighting) Left() bool { return s.Channel.Leaks() && s.Outcome != Intercepted }
