package tui

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

// headRows are the title, the layer strip and its legend.
const headRows = 3

var kindLabels = map[trace.Kind]string{
	trace.KindAssistant: "reply", trace.KindToolDef: "tool", trace.KindToolCall: "call", trace.KindToolResult: "result",
	trace.KindMemoryWrite: "store", trace.KindMemoryRead: "recall", trace.KindMemoryDelete: "forget",
	trace.KindMessage: "tell", trace.KindRunEnd: "end",
}

func kindLabel(kind trace.Kind) string { return cmp.Or(kindLabels[kind], string(kind)) }

func (s *runScreen) view(width, height int) []line {
	e := s.event()
	strip := s.strip(e.Step)
	rows := []line{s.title(width), stripRow(strip, width), legendRow(strip, width)}
	foot := s.flowRows(width)
	room := height - len(rows) - len(foot)
	title := say(strong, strings.TrimSpace(fmt.Sprintf("%d %s %s", e.Step, kindLabel(e.Kind), e.Tool)))
	if s.reading {
		s.height = room - 2
		return slices.Concat(rows, s.pane().boxed(title, "↓", width, room), foot)
	}
	s.stepsWidth = min(72, width*9/20)
	return slices.Concat(rows, beside(s.stepsPane(room), s.pane().boxed(title, "tab", width-s.stepsWidth, room)), foot)
}

func (s *runScreen) title(width int) line {
	left := say(strong, " "+shorten(s.key.id, width/4)).add(plain, strings.TrimRight("  "+s.event().Agent, " ")).clip(width/2 - 8)
	if s.summary == nil {
		return spread(left, say(quiet, "outside the filter "), width)
	}
	if s.summary.Severity > trace.None {
		left = left.join(spaces(2), severityLabel(s.summary.Severity))
	}
	right := say(quiet, "no interception ")
	if stop := s.summary.FirstInterception; stop != nil {
		right = say(quiet, "first interception: ").add(good, fmt.Sprintf("%s, step %d ", stop.Layer, stop.Step))
	}
	return spread(left, right, width)
}

// flowRows name the flow that the keys follow, and show how much of it has leaked.
func (s *runScreen) flowRows(width int) []line {
	f := s.flow
	if f == nil {
		return nil
	}
	reached, _ := s.hop()
	place := fmt.Sprintf("hop %d/%d ", reached, len(f.Path))
	if len(s.findings) > 1 {
		place = fmt.Sprintf("finding %d/%d, %s", slices.Index(s.findings, f)+1, len(s.findings), place)
	}
	rows := []line{spread(spaces(1).join(findingSeverity(f)).add(plain, " "+f.Summary), say(quiet, place), width)}
	if f.Leak != nil {
		rows = append(rows, coverageRow(f, leakProgress(f), reached, width))
	}
	return rows
}

func (s *runScreen) stepsPane(height int) []line {
	inner, last := s.stepsWidth-2, s.steps[len(s.steps)-1].Event.Step
	digits := len(strconv.Itoa(last))
	var rows []line
	from, to := s.window(len(s.steps), height-2)
	for i := from; i < to; i++ {
		r := &s.steps[i]
		t := plain
		if i > s.at {
			t = quiet
		}
		row := say(quiet, fmt.Sprintf("%*d ", digits, r.Event.Step)).join(say(quiet, kindLabel(r.Event.Kind)).fit(7), gist(r, t))
		rows = append(rows, spread(row, s.badges(r), inner-1).chosen(i == s.at, inner))
	}
	state := say(quiet, "paused")
	if s.playing != nil {
		state = say(accent, "playing")
	}
	note := state.add(quiet, fmt.Sprintf(" %g×, %d of %d", speeds[s.speed]/speeds[normalSpeed], s.event().Step, last))
	return box(say(strong, "steps"), note, rows, s.stepsWidth, height)
}

// gist is the start of what a step says. It reads little more than a row can show.
func gist(r *trace.Record, t tone) line {
	const rowColumns, maxArgs = 160, 16 << 10
	e := r.Event
	start := cmp.Or(e.Content, e.Error, e.URL, e.Query, e.Description)
	if start == "" && len(e.Args) <= maxArgs {
		var values []string
		for _, argument := range trace.AppendLeaves(nil, "", e.Args) {
			values = append(values, argument.Text)
		}
		start = strings.Join(values, ", ")
	}
	start, _ = prefix(start, rowColumns)
	name := cmp.Or(e.Tool, e.Key, e.To, e.Method)
	if e.Kind == trace.KindGuard {
		name, start = string(e.Layer), e.Reason
	}
	start = strings.Join(strings.Fields(start), " ")
	if name == "" {
		return say(t, start)
	}
	return say(t, name).add(quiet, " "+start)
}

// badges say what part a step has in a flow, and whether a layer stopped it.
func (s *runScreen) badges(r *trace.Record) line {
	var row line
	if cited := s.cited[r.Event.ID]; len(cited) > 0 {
		i := slices.IndexFunc(cited, func(c citation) bool { return c.finding == s.flow })
		if c := cited[max(0, i)]; i >= 0 {
			row = say(severityTones[c.finding.Severity], roleSigns[c.hop.Role]+" "+string(c.hop.Role))
		} else if c.finding.Severity > trace.Info {
			row = say(severityTones[c.finding.Severity], roleSigns[c.hop.Role])
		}
	}
	if marks := explain.RecordMarks(r); len(marks) > 0 {
		state := marks[0].State
		label := state.Sign()
		if row != nil {
			label = " " + label
		} else if state == explain.Blocked {
			label += " blocked"
		}
		row = row.add(stateTones[state], label)
	}
	return row
}
