package store

import (
	"time"

	"tracewatch/trace"
)

// DeadLetter records a message that could not be read. It never holds the payload.
type DeadLetter struct {
	Origin trace.Origin `json:"origin"`
	Cause  string       `json:"cause"`
	// Time is when the record was written. The writer sets it.
	Time time.Time `json:"ts"`
}

// Reject keeps dead letters. One with the origin and cause of another replaces it.
func (w *Writer) Reject(letters []DeadLetter) error {
	return w.commit("reject", func(c *change) (err error) {
		rows := make([]row, len(letters))
		for i, letter := range letters {
			letter.Time = w.now().UTC()
			if rows[i], err = resultRow(kindDeadLetter, w.rows.identity(kindDeadLetter, string(letter.Origin), letter.Cause), letter); err != nil {
				return err
			}
		}
		return w.addRows(c, deadLettersTable, rows)
	})
}
