package trace

import (
	"strconv"
	"strings"
	"time"
)

// A fraction of a second is accepted after any of these.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07",
	"2006-01-02T15:04:05 Z07:00", "2006-01-02T15:04:05 Z0700", "2006-01-02T15:04:05 UTC", "2006-01-02T15:04:05 -0700 MST",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", "20060102T150405Z0700", "2006/01/02 15:04:05", time.DateOnly,
	"Mon, 02 Jan 2006 15:04:05 GMT", time.RFC1123Z,
}

// ParseTime reads RFC 3339 and its common variants, or Unix time in s, ms, µs or
// ns. A time with no zone is UTC. Unix time 0 stands for no time.
func ParseTime(text string) (time.Time, bool) {
	text = strings.TrimSpace(text)
	if len(text) > 10 && text[4] == '-' {
		text = strings.ToUpper(text)
		if text[10] == ' ' {
			text = text[:10] + "T" + text[11:]
		}
	} else if at, ok := unixTime(text); ok {
		return at, true
	}
	for _, layout := range timeLayouts {
		if at, err := time.Parse(layout, text); err == nil {
			if at = at.UTC(); at.Year() >= 0 && at.Year() <= 9999 {
				return at, true
			}
		}
	}
	return time.Time{}, false
}

func unixTime(text string) (time.Time, bool) {
	if strings.ContainsAny(text, "eE") {
		number, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return time.Time{}, false
		}
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	digits, fraction, _ := strings.Cut(text, ".")
	whole, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || strings.Trim(fraction, "0123456789") != "" {
		return time.Time{}, false
	}
	perSecond := uint64(1)
	for whole/perSecond >= 1e11 {
		perSecond *= 1000
	}
	billionths, _ := strconv.ParseUint((fraction + "000000000")[:9], 10, 63)
	if whole == 0 && billionths == 0 {
		return time.Time{}, true
	}
	return time.Unix(int64(whole/perSecond), int64((whole%perSecond*1e9+billionths)/perSecond)).UTC(), true
}
