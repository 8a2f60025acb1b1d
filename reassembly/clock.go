package reassembly

import (
	"slices"
	"time"
)

// Clock is a tenant's event time. It moves only when several events in a row
// agree, so that one wild timestamp expires nothing.
type Clock struct {
	// Start is the first time agreed on, and Now the latest. Both are zero
	// until then, and in traces without timestamps.
	Start, Now time.Time
	Recent     [5]time.Time
	Count      int
}

func (c *Clock) observe(at time.Time) {
	if at.IsZero() {
		return
	}
	c.Recent[c.Count%len(c.Recent)] = at
	c.Count++
	c.Now = later(c.Now, slices.MinFunc(c.Recent[:], time.Time.Compare))
	if c.Start.IsZero() {
		c.Start = c.Now
	}
}

// Cutoff is the time before which state has outlived the horizon. It is zero
// until the clock has run for that long, which spares what came before it started.
func (c *Clock) Cutoff(horizon time.Duration) time.Time {
	if c.Now.Sub(c.Start) <= horizon {
		return time.Time{}
	}
	return c.Now.Add(-horizon)
}
