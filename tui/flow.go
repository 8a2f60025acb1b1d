package tui

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

// Panes sit side by side from this width.
const wideScreen = 120

var roleSigns = map[trace.HopRole]string{trace.Source: "◆", trace.Via: "○", trace.Sink: "●"}

// flowScreen shows one finding: its path across runs, and why it was raised.
type flowScreen struct {
	m        *model
	finding  *trace.Finding
	progress []explain.Progress
	hop      int
	about    pager
	// reading gives the account of the finding the whole screen.
	reading bool
	// first is the hop at the top of the pane, and hopAt the hop on each row of the screen.
	first               int
	hopAt               map[int]int
	pathWidth, pathEnds int
}

func (m *model) openFlow(f *trace.Finding, hop int) {
	s := &flowScreen{m: m, hop: hop}
	s.show(f)
	push(m, s)
}

func (s *flowScreen) show(f *trace.Finding) {
	s.finding, s.progress, s.about = f, leakProgress(f), pager{paragraphs: account(f), top: s.about.top}
	s.move(0)
}

func leakProgress(f *trace.Finding) []explain.Progress {
	if f == nil || f.Leak == nil {
		return nil
	}
	return explain.LeakProgress(f)
}

func (s *flowScreen) update(n news) { s.show(n.catalog.latest(s.finding)) }

func (s *flowScreen) move(by int) { s.hop = max(0, min(s.hop+by, len(s.finding.Path)-1)) }

func (s *flowScreen) keys() []binding {
	move, other := s.move, "details"
	if s.reading {
		move, other = func(by int) { s.about.top += by }, "path"
	}
	return append([]binding{
		{"enter", "", "enter", "replay here", "replay the run at this hop", func(int) { s.replay() }},
		{"] right l", "[ left h", "[ ]", "along the flow", "previous or next hop (also ← →, h l)", s.move},
		{"n", "N", "n", "next finding", "next finding in the list (N: previous)", s.nextFinding},
		{"tab", "", "tab", other, "read the reasons and the advice in full, or go back to the path", func(int) { s.reading = !s.reading }},
		{"J", "K", "K J", "", "scroll the reasons", func(d int) { s.about.top += d }},
		{"esc backspace f", "", "esc", "back", "go back", func(int) { s.m.back() }},
	}, moving("hop", 6, move)...)
}

func (s *flowScreen) replay() {
	if len(s.finding.Path) == 0 {
		s.m.tell("This finding cites no event.")
		return
	}
	s.m.openHop(s.finding, s.hop)
}

func (s *flowScreen) nextFinding(direction int) {
	all := s.m.screens[0].(*home).findings.shown
	next := slices.Index(all, s.finding) + direction
	if next < 0 || next >= len(all) {
		s.m.tell("There are no more findings that way.")
		return
	}
	s.m.openFlow(all[next], 0)
}

func (s *flowScreen) wheel(x, y, direction int) {
	if s.reading || x >= s.pathWidth || y >= s.pathEnds {
		s.about.top += direction * wheelRows
		return
	}
	s.move(direction)
}

func (s *flowScreen) click(x, y int) {
	hop, ok := s.hopAt[y]
	switch {
	case !ok || x >= s.pathWidth:
	case hop == s.hop:
		s.replay()
	default:
		s.hop = hop
	}
}

func findingTitle(f *trace.Finding) line {
	return findingSeverity(f).add(strong, "  "+f.Rule+"  ").join(outcomeLabel(f))
}

func (s *flowScreen) view(width, height int) []line {
	f := s.finding
	rows := []line{spread(spaces(1).join(findingTitle(f)), say(quiet, f.ID+" "), width)}
	rows = append(rows, indented(wrap([]paragraph{text(say(strong, f.Summary))}, width-2, 2))...)
	rows = append(rows, stripRow(explain.Strip(explain.FindingMarks(f)), width))
	var foot []line
	if s.progress != nil {
		// At the source, the question is how much left in all.
		hops := s.hop + 1
		if s.hop == 0 {
			hops = len(f.Path)
		}
		foot = append(foot, coverageRow(f, s.progress, hops, width))
	}
	room, title := height-len(rows)-len(foot), say(strong, "details")
	s.hopAt = map[int]int{}
	switch {
	case s.reading:
		rows = append(rows, s.about.boxed(title, "↓", width, room)...)
	case width >= wideScreen:
		left := width * 3 / 5
		rows = append(rows, beside(s.path(len(rows), left, room), s.about.boxed(title, "J", width-left, room))...)
	default:
		upper := min(room-max(3, room/3), s.rowsNeeded(width-2, room)+2)
		rows = append(rows, s.path(len(rows), width, upper)...)
		rows = append(rows, s.about.boxed(title, "tab", width, room-upper)...)
	}
	return append(rows, foot...)
}

// rowsNeeded counts the rows of the path, up to a limit.
func (s *flowScreen) rowsNeeded(width, limit int) int {
	rows := 0
	for i := 0; i < len(s.finding.Path) && rows < limit; i++ {
		rows += len(s.hopRows(i, width, false))
	}
	return max(1, rows)
}

// path draws the hops that fit, keeping the chosen one in sight.
func (s *flowScreen) path(y, width, height int) []line {
	f, inner := s.finding, width-2
	s.pathWidth, s.pathEnds = width, y+height
	if len(f.Path) == 0 {
		return box(say(strong, "path"), nil, []line{say(quiet, " This finding cites no event.")}, width, height)
	}
	if s.rowsNeeded(inner, height) <= height-2 {
		s.first = 0
	}
	first := s.hop
	for below := 0; first > s.first; first-- {
		if below += len(s.hopRows(first, inner, false)); below+len(s.hopRows(first-1, inner, true)) > height-2 {
			break
		}
	}
	s.first = first
	var rows []line
	for i := first; i < len(f.Path) && len(rows) < height-2; i++ {
		for _, row := range s.hopRows(i, inner, i == first) {
			if rows = append(rows, row); len(rows) <= height-2 {
				s.hopAt[y+len(rows)] = i
			}
		}
	}
	note := fmt.Sprintf("hop %d of %d, %s", s.hop+1, len(f.Path), counted(len(f.Runs), "run"))
	if f.HopsOmitted > 0 {
		note += ", and " + counted(f.HopsOmitted, "hop") + " not listed"
	}
	return box(say(strong, "path"), say(quiet, note), rows, width, height)
}

// hopRows draws one hop, under the name of its run if that has changed or the hop is at the top.
func (s *flowScreen) hopRows(i, width int, atTop bool) []line {
	path := s.finding.Path
	hop, gap := &path[i], ""
	if i > 0 {
		gap = explain.Gap(path[i-1].Time, hop.Time)
	}
	var rows []line
	if atTop || i == 0 || path[i-1].RunID != hop.RunID {
		rows = append(rows, say(accent, " run "+shorten(hop.RunID, 36)).add(quiet, "  "+listed(explain.When(hop.Time), gap)))
	} else if gap != "" {
		rows = append(rows, say(quiet, " │ "+gap))
	}
	head := say(severityTones[s.finding.Severity], roleSigns[hop.Role]+" "+string(hop.Role)).fit(9).
		add(plain, fmt.Sprintf("step %d  ", hop.Step)).add(strong, hop.Label())
	if hop.Destination != "" {
		head = head.add(plain, " → "+hop.Destination)
	}
	if hop.Outcome != "" {
		head = head.add(good, "  "+string(hop.Outcome))
	}
	origin := shortOrigin(hop.Origin, width-head.width()-4)
	rows = append(rows, spread(head, say(quiet, origin+" "), width-1).chosen(i == s.hop, width))

	rail := " │ "
	if i == len(path)-1 {
		rail = "   "
	}
	excerpt := say(plain, strings.Join(strings.Fields(hop.Excerpt), " "))
	const excerptRows = 3
	for _, row := range wrapAll([]paragraph{text(excerpt.clip((width - 12) * excerptRows))}, width-4) {
		rows = append(rows, say(quiet, rail).join(row))
	}
	return rows
}

// shortOrigin drops the folders of an origin that is too long, or else all of it.
func shortOrigin(origin trace.Origin, width int) string {
	for _, name := range []string{string(origin), filepath.Base(string(origin))} {
		if say(plain, name).width() <= width {
			return name
		}
	}
	return ""
}

// account says what the defences did about a finding, why it was raised and what to do.
func account(f *trace.Finding) []paragraph {
	var page []paragraph
	entry := func(label, body string) {
		if body != "" {
			page = append(page, paragraph{say(quiet, label).fit(6), say(plain, body)})
		}
	}
	entry("muted", f.Suppressed)
	for _, mark := range explain.FindingMarks(f) {
		page = append(page, markParagraph(mark, true))
	}
	entry("do", f.Advice)
	for _, reason := range f.Reasons {
		entry("why", reason)
	}
	entry("who", listed(f.Agent, f.User, "tenant "+f.Tenant))
	entry("to", f.Destination)
	entry("class", listed(slices.Concat([]string{string(f.Stage)}, f.OWASP, f.ATLAS, []string{fmt.Sprintf("confidence %.2f", f.Confidence)})...))
	entry("group", f.Campaign)
	return page
}
