package tui

// far is a move that reaches the end of anything.
const far = 1 << 28

// cursor is a place in a list, and the part of the list that is in sight.
type cursor struct{ at, top, height int }

func (c *cursor) move(by, length int) { c.at = max(0, min(c.at+by, length-1)) }

// window scrolls to keep the cursor and its neighbours in sight, and returns
// the range to draw.
func (c *cursor) window(length, height int) (from, to int) {
	c.height = height
	margin := min(2, (height-1)/2)
	c.top = min(c.top, c.at-margin)
	c.top = max(c.top, c.at+margin-height+1)
	c.top = max(0, min(c.top, length-height))
	return c.top, min(length, c.top+height)
}

// pointed returns the item on a row of the window, if there is one.
func (c *cursor) pointed(row, length int) (int, bool) {
	return c.top + row, row >= 0 && row < c.height && c.top+row < length
}
