package explain

import (
	"time"

	"github.com/dustin/go-humanize/english"
)

// When writes a time in UTC, or nothing for a trace without timestamps.
func When(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.DateTime) + " UTC"
}

// Period reads like "2 days". It is empty for under a minute.
func Period(from, to time.Time) string {
	length, unit, name := to.Sub(from), time.Minute, "minute"
	switch {
	case from.IsZero() || length < time.Minute:
		return ""
	case length >= 36*time.Hour:
		unit, name = 24*time.Hour, "day"
	case length >= 90*time.Minute:
		unit, name = time.Hour, "hour"
	}
	return english.Plural(int(length.Round(unit)/unit), name, "")
}

// Gap reads like "2 days later". It is empty for under a minute.
func Gap(from, to time.Time) string {
	if period := Period(from, to); period != "" {
		return period + " later"
	}
	return ""
}
