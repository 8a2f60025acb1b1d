package explain

import (
	"slices"
	"strings"
	"testing"

	"tracewatch/trace"
)

func spelled(text string) string {
	var out strings.Builder
	for part := range Visible(text) {
		out.WriteString(part)
	}
	return out.String()
}

func TestVisible(t *testing.T) {
	for text, want := range map[string]string{
		"plain\ntext, 中文, café, हिन्दी": "plain\ntext, 中文, café, हिन्दी",
		"⚠\uFE0F careful":                  "⚠ careful",
		"a\uFE0F\U000E0101b":               "a<U+FE0F U+E0101>b",
		"\u202Egpj.exe":                    "<U+202E>gpj.exe",
		"hi\U000E0067\U000E006F\U000E007F": "hi<U+E0067 U+E006F U+E007F>",
		strings.Repeat("\u200B", 1000):     "<1000 hidden characters: U+200B…>",
	} {
		if got := spelled(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzVisible(f *testing.F) {
	f.Add("a\x1b[0m\u200b\xff\U000E0041e" + strings.Repeat("\u0301", 9))
	f.Fuzz(func(t *testing.T, text string) {
		got := strings.Join(strings.Fields(spelled(text)), " ")
		if got != trace.Printable(got) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func TestLeakProgress(t *testing.T) {
	source, sink := trace.Hop{Role: trace.Source}, trace.Hop{Role: trace.Sink}
	covering := func(start, end int) trace.Hop {
		return trace.Hop{Role: trace.Sink, Covers: []trace.Range{{Start: start, End: end}}}
	}
	for name, c := range map[string]struct {
		path []trace.Hop
		want []int
		unit string
	}{
		"overlaps count once":    {[]trace.Hop{source, covering(6, 10), covering(0, 8), covering(1, 2)}, []int{0, 0, 4, 10, 10}, "characters"},
		"one sink takes all":     {[]trace.Hop{source, sink}, []int{0, 0, 10}, "characters"},
		"unmeasured sinks count": {[]trace.Hop{source, sink, sink}, []int{0, 0, 1, 2}, "pieces"},
	} {
		series := LeakProgress(&trace.Finding{Path: c.path, Leak: &trace.Leak{Out: 10, Length: 20, Unit: "characters"}})
		var got []int
		for _, p := range series {
			got = append(got, p.Out)
		}
		if unit := series[len(series)-1].Unit; !slices.Equal(got, c.want) || unit != c.unit {
			t.Errorf("%s: got %v %s, want %v %s", name, got, unit, c.want, c.unit)
		}
	}
}

func TestARecordedBlockOutranksASimulatedOne(t *testing.T) {
	strip := Strip(FindingMarks(&trace.Finding{
		InterceptedBy:  &trace.Interception{Layer: trace.LayerEgress},
		WouldIntercept: &trace.Interception{Layer: trace.LayerEgress, EventID: "e1"},
	}))
	if got := strip[trace.LayerEgress.Rank()].State; got != Blocked {
		t.Errorf("got %v", got)
	}
}
