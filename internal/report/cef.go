package report

import (
	"fmt"
	"strconv"
	"strings"

	"tracewatch/trace"
)

var (
	cefSeverity = map[trace.Severity]int{trace.Info: 1, trace.Low: 3, trace.Medium: 5, trace.High: 8, trace.Critical: 10}
	cefHeader   = strings.NewReplacer(`\`, `\\`, `|`, `\|`)
	cefValue    = strings.NewReplacer(`\`, `\\`, `=`, `\=`)
)

// CEF renders a notice as one line of ArcSight's Common Event Format.
func CEF(n Notice) []byte {
	rule := cefHeader.Replace(clip(n.Rule, 512))
	line := fmt.Sprintf("CEF:0|tracewatch|tracewatch|%s|%s|%s|%d|", cefHeader.Replace(clip(Version, 31)), rule, rule, cefSeverity[n.Severity])
	var pairs []string
	add := func(key, value string, most int) {
		if value != "" {
			pairs = append(pairs, key+"="+cefValue.Replace(clip(value, most)))
		}
	}
	custom := func(key, label, value string) {
		if value != "" {
			add(key+"Label", label, 1023)
			add(key, value, 1023)
		}
	}
	add("externalId", n.ID, 40)
	custom("cn1", "revision", strconv.Itoa(n.Revision))
	if !n.Time.IsZero() {
		add("rt", strconv.FormatInt(n.Time.UnixMilli(), 10), 20)
	}
	add("cnt", strconv.Itoa(n.count()), 10)
	add("cat", string(n.Stage), 1023)
	add("outcome", string(n.Outcome), 63)
	if n.InterceptedBy != nil {
		add("act", string(n.InterceptedBy.Layer), 63)
	}
	add("suser", n.User, 1023)
	add("dhost", n.Destination, 1023)
	custom("cs1", "tenant", n.Tenant)
	custom("cs2", "agent", n.Agent)
	custom("cs3", "run", n.RunID)
	custom("cs4", "campaign", n.Campaign)
	custom("cs5", "supersededBy", n.SupersededBy)
	origins := make([]string, len(n.Path))
	for i, hop := range n.Path {
		origins[i] = string(hop.Origin)
	}
	custom("cs6", "path", strings.Join(origins, " > "))
	add("msg", n.Summary, 1023)
	return []byte(line + strings.Join(pairs, " "))
}
