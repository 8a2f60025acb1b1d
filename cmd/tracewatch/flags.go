package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"tracewatch/internal/policy"
)

// addFormat adds --format, whose default is the first choice.
func addFormat(cmd *cobra.Command, choices ...string) *string {
	value := &choice{choices[0], choices}
	cmd.Flags().Var(value, "format", "output format: "+strings.Join(choices, ", "))
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	return &value.chosen
}

type choice struct {
	chosen  string
	choices []string
}

func (c *choice) String() string { return c.chosen }
func (c *choice) Type() string   { return "name" }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.choices, text) {
		return fmt.Errorf("use %s", strings.Join(c.choices, ", "))
	}
	c.chosen = text
	return nil
}

// moment is a flag for a time, or for how long ago it was.
type moment struct {
	at *time.Time
	// inclusive makes a bare date mean the end of that day.
	inclusive bool
}

func (m moment) String() string { return "" }
func (m moment) Type() string   { return "time" }

func (m moment) Set(text string) error {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		if *m.at = day; m.inclusive {
			*m.at = day.AddDate(0, 0, 1).Add(-time.Nanosecond)
		}
		return nil
	}
	if ago, err := policy.ParseDuration(text); err == nil {
		*m.at = time.Now().Add(-ago)
		return nil
	}
	if m.at.UnmarshalText([]byte(text)) != nil {
		return fmt.Errorf("use a date (2026-11-01), a time (2026-11-01T08:00:00Z) or an age (36h, 7d)")
	}
	return nil
}

// period is a flag such as 2s or 30d.
type period struct{ length *time.Duration }

func (p period) Type() string { return "duration" }

func (p period) String() string {
	if day := 24 * time.Hour; *p.length >= day && *p.length%day == 0 {
		return fmt.Sprintf("%dd", *p.length/day)
	}
	return p.length.String()
}

func (p period) Set(text string) (err error) {
	if *p.length, err = policy.ParseDuration(text); err != nil || *p.length < 0 {
		return errors.New("use a duration such as 500ms, 2s or 30d, of under 292 years")
	}
	return nil
}

// byteSize is a flag such as 512MiB.
type byteSize int

func (b *byteSize) String() string { return humanize.IBytes(uint64(*b)) }
func (b *byteSize) Type() string   { return "size" }

func (b *byteSize) Set(text string) error {
	n, err := humanize.ParseBytes(text)
	if err != nil || n < 32<<20 || n > 1<<50 {
		return fmt.Errorf("use a size of at least 32MiB, such as 512MiB or 2GiB")
	}
	*b = byteSize(n)
	return nil
}
