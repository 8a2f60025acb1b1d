package whatif

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"tracewatch/internal/policy"
	"tracewatch/trace"
)

const (
	maxAccounts = 100_000
	maxCharges  = 256
)

// Spent is what one run has used.
type Spent struct {
	Calls, Tokens int
	// ByTool counts calls by the policy's pattern.
	ByTool map[string]int
	// Charges are the latest amounts, to be given back if their call does not go through.
	Charges []Charge
}

// Charge is an amount that one call added to a daily total.
type Charge struct {
	EventID, Argument string
	Account           Account
	Amount            float64
}

// Ledger is what a tenant's agents and users have used.
type Ledger struct {
	Days map[Account]*Usage
	// Swept is the day on which past days were last dropped.
	Swept int64
}

// Account is one agent and user's use of the tools that a pattern matches, on one day in UTC.
type Account struct {
	Agent, User, Pattern string
	Day                  int64
}

// Usage is what an account has used.
type Usage struct {
	Calls  int
	Totals map[string]float64
	// Recent holds the times of the latest calls, as many as a minute allows.
	Recent []time.Time
}

// limits charges a call unless it is refused, by them or by another layer.
func (t Trial) limits(refused bool) string {
	limits := t.Policy.Layers.Limits
	if limits == nil {
		return ""
	}
	t.Spent.Tokens += t.Usage.InputTokens + t.Usage.OutputTokens
	t.giveBack()
	if t.Kind != trace.KindToolCall && t.Kind != trace.KindAssistant {
		return ""
	}
	switch {
	case limits.TokensPerRun > 0 && t.Spent.Tokens > limits.TokensPerRun:
		return fmt.Sprintf("the run is over its %d tokens", limits.TokensPerRun)
	case t.Kind == trace.KindAssistant:
		return ""
	case limits.CallsPerRun > 0 && t.Spent.Calls >= limits.CallsPerRun:
		return fmt.Sprintf("the run is over its %d calls", limits.CallsPerRun)
	}
	for pattern, limit := range entriesFor(limits.Tools, t.Tool) {
		if reason := t.exceeds(pattern, limit); reason != "" {
			return t.Tool + " is over its limit of " + reason
		}
	}
	if !refused {
		t.Spent.Calls++
		for pattern, limit := range entriesFor(limits.Tools, t.Tool) {
			t.charge(pattern, limit)
		}
	}
	return ""
}

func (t Trial) account(pattern string) Account {
	return Account{t.Agent, t.User, pattern, dayOf(t.Time)}
}

func dayOf(at time.Time) int64 { return at.Unix() / (24 * 60 * 60) }

func timed(limit policy.ToolLimits) bool {
	return limit.PerMinute > 0 || limit.PerDay > 0 || len(limit.DailyTotal) > 0
}

func (t Trial) exceeds(pattern string, limit policy.ToolLimits) string {
	if limit.PerRun > 0 && t.Spent.ByTool[pattern] >= limit.PerRun {
		return fmt.Sprintf("%d a run", limit.PerRun)
	}
	if !timed(limit) {
		return ""
	}
	if t.Time.IsZero() {
		t.Cut("calls with no timestamp left out of the policy's rates and daily limits", 1)
		return ""
	}
	used := t.usage(t.account(pattern))
	switch n := len(used.Recent); {
	case limit.PerMinute > 0 && n >= limit.PerMinute && t.Time.Sub(used.Recent[n-limit.PerMinute]).Abs() < time.Minute:
		return fmt.Sprintf("%d a minute", limit.PerMinute)
	case limit.PerDay > 0 && used.Calls >= limit.PerDay:
		return fmt.Sprintf("%d a day", limit.PerDay)
	}
	for argument, most := range inOrder(limit.DailyTotal) {
		// Sums of decimal fractions land a hair above their true value.
		if used.Totals[argument]+t.amount(argument) > most+1e-6 {
			return fmt.Sprintf("%s in %s a day", plain(most), argument)
		}
	}
	return ""
}

// usage is the account's, or a fresh one into which the last minute of the day before runs on.
func (t Trial) usage(account Account) *Usage {
	if used := t.Ledger.Days[account]; used != nil {
		return used
	}
	account.Day--
	if before := t.Ledger.Days[account]; before != nil {
		return &Usage{Recent: slices.Clone(before.Recent)}
	}
	return &Usage{}
}

func (t Trial) charge(pattern string, limit policy.ToolLimits) {
	if t.Spent.ByTool == nil {
		t.Spent.ByTool = map[string]int{}
	}
	t.Spent.ByTool[pattern]++
	if !timed(limit) || t.Time.IsZero() {
		return
	}
	account := t.account(pattern)
	used := t.usage(account)
	if !t.Ledger.keep(account, used) {
		t.Cut("calls left out of the policy's rates and daily limits, as too many users were active", 1)
		return
	}
	used.Calls++
	used.Recent = append(used.Recent, t.Time)
	used.Recent = used.Recent[max(0, len(used.Recent)-limit.PerMinute):]
	for argument := range inOrder(limit.DailyTotal) {
		if used.Totals == nil {
			used.Totals = map[string]float64{}
		}
		charge := Charge{t.ID, argument, account, t.amount(argument)}
		used.Totals[argument] += charge.Amount
		t.Spent.Charges = append(t.Spent.Charges[max(0, len(t.Spent.Charges)-maxCharges):], charge)
	}
}

// giveBack undoes the amounts of a call that failed or was really blocked.
func (t Trial) giveBack() {
	if t.Call == nil || t.Kind != trace.KindToolResult || t.WentThrough() {
		return
	}
	t.Spent.Charges = slices.DeleteFunc(t.Spent.Charges, func(c Charge) bool {
		used := t.Ledger.Days[c.Account]
		if c.EventID == t.Call.Hop.EventID && used != nil && used.Totals != nil {
			used.Totals[c.Argument] -= c.Amount
		}
		return c.EventID == t.Call.Hop.EventID
	})
}

func (l *Ledger) keep(account Account, used *Usage) bool {
	if l.Days[account] == nil && len(l.Days) >= maxAccounts {
		return false
	}
	if l.Days == nil {
		l.Days = map[Account]*Usage{}
	}
	l.Days[account] = used
	return true
}

// Expire drops the days before yesterday.
func (l *Ledger) Expire(now time.Time) {
	if today := dayOf(now); !now.IsZero() && today > l.Swept {
		l.Swept = today
		maps.DeleteFunc(l.Days, func(a Account, _ *Usage) bool { return a.Day < today-1 })
	}
}
