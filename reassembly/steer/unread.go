package steer

import (
	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/sift"
)

// Most of what a coding agent reads is never followed by an action that leaves
// its workspace. Such text waits unread, up to this much, until one comes.
const maxUnreadBytes = 1 << 20

// Unread is the text of a source that has not been read yet.
type Unread struct {
	Source int32
	Text   string
}

// Defer takes in untrusted text that showed nothing at a glance.
func (c *Context) Defer(source *Source, text string) {
	c.Unread = append(c.Unread, Unread{int32(len(c.Sources)), text})
	c.keep(source, text)
	c.Bytes += len(text)
	if c.UnreadBytes += len(text) + 256; c.UnreadBytes > maxUnreadBytes {
		c.CatchUp()
	}
}

// CatchUp reads all that was deferred.
func (c *Context) CatchUp() {
	for _, u := range c.Unread {
		text := directive.Read(u.Text)
		c.index(u.Source, &text)
		c.Bytes -= len(u.Text)
	}
	c.Unread, c.UnreadBytes = nil, 0
}

// unreadWith returns the first unread source that holds a value as it is written.
func (c *Context) unreadWith(value string) (Sighting, bool) {
	for _, u := range c.Unread {
		if sift.Index(u.Text, value) >= 0 {
			return Sighting{Source: u.Source, Loose: true}, true
		}
	}
	return Sighting{}, false
}
