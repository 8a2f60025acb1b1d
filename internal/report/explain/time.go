package explain

import (
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// When writes a time in UTC, or nothing for a trace without timestamps.
func When(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateTime) + " UTC"
}

// Gap reads like "2 days later". It is empty for under a minute.
func Gap(from, to time.Time) string {
	if from.IsZero() || to.Sub(from) < time.Minute {
		return ""
	}
	return strings.TrimSpace(humanize.RelTime(from, to, "later", ""))
}
