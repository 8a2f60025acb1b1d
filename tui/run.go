package tui

import (
	"fmt"
	"regexp"
	"slices"
	"time"

	tea "charm.land/bubbletea/v2"

	"tracewatch/trace"
)

// speeds are in steps a second.
var speeds = []float64{0.5, 1, 2, 4, 8, 16, 32}

const (
	normalSpeed = 2
	// Playing lingers so many times longer on a step that a finding cites.
	linger = 2
)

// runScreen replays one run.
type runScreen struct {
	m *model
	*timeline
	// summary is nil for a run that a filter hides.
	summary *trace.Run
	cursor
	// flow is the finding that the keys follow, or nil.
	flow *trace.Finding

	// playing identifies the tick that is awaited, so that an older one is ignored.
	playing *playDue
	speed   int
	search  *regexp.Regexp

	detail *pager
	// reading gives the detail the whole screen, with nothing folded.
	reading    bool
	stepsWidth int
}

// playDue says that it is time for the next step.
type playDue struct{ tick *time.Time }

// openRun starts at the first sign of the run's worst finding.
func (m *model) openRun(key runKey) {
	if s := m.enter(key); s != nil && len(s.findings) > 0 {
		s.follow(s.findings[0])
	}
}

// openHop replays the run of one hop, at that hop.
func (m *model) openHop(f *trace.Finding, i int) {
	if s := m.enter(runKey{f.Tenant, f.Path[i].RunID}); s != nil {
		s.flow = f
		s.goToStep(f.Path[i].Step)
	}
}

// enter puts a run on top. It returns nil, and says why, if the run cannot be read.
func (m *model) enter(key runKey) *runScreen {
	s := &runScreen{m: m, speed: normalSpeed}
	if was, ok := m.top().(*runScreen); ok {
		if was.key == key {
			return was
		}
		s.speed, s.search, s.reading = was.speed, was.search, was.reading
	}
	steps, err := m.source.steps(key)
	if err != nil {
		m.tell("Cannot read run " + key.id + ": " + err.Error())
		return nil
	}
	if len(steps) == 0 {
		m.tell("The steps of run " + key.id + " are no longer kept.")
		return nil
	}
	s.load(key, steps)
	push(m, s)
	return s
}

func (s *runScreen) load(key runKey, steps []trace.Record) {
	s.timeline, s.summary = newTimeline(key, steps, s.m.catalog.byRun[key]), s.m.catalog.run(key)
}

func (s *runScreen) update(n news) {
	steps, step, detail := s.steps, s.event().Step, s.detail
	if n.run == s.key && len(n.steps) > 0 {
		steps = n.steps
	}
	s.load(s.key, steps)
	if s.flow != nil {
		s.flow = n.catalog.latest(s.flow)
	} else if len(s.findings) > 0 {
		s.flow = s.findings[0]
	}
	s.at, _ = s.index(step)
	if s.detail = nil; detail != nil {
		s.pane().top = detail.top
	}
}

func (s *runScreen) event() *trace.Event { return s.steps[s.at].Event }

// pane returns the detail of the current step, which is laid out on first use.
func (s *runScreen) pane() *pager {
	if s.detail == nil {
		s.detail = &pager{paragraphs: s.describe(&s.steps[s.at])}
	}
	return s.detail
}

func (s *runScreen) step(by int) {
	s.move(by, len(s.steps))
	s.playing, s.detail = nil, nil
}

func (s *runScreen) goToStep(step int) {
	i, found := s.index(step)
	if s.step(i - s.at); !found {
		s.m.tell(fmt.Sprintf("Step %d is no longer kept; this is the nearest.", step))
	}
}

func (s *runScreen) scroll(by int) { s.pane().top += by }

func (s *runScreen) keys() []binding {
	play, next, read, escape := "play", "finding", "read", "back"
	vertical := moving("step", s.height, s.step)
	if s.playing != nil {
		play = "pause"
	}
	if s.search != nil {
		next, escape = "match", "clear"
	}
	if s.reading {
		read, vertical = "steps", moving("row", s.height, s.scroll)
	}
	alongHint, flowHint := "follow flow", "flow"
	if s.flow == nil {
		alongHint, flowHint = "", ""
	}
	return append([]binding{
		{"space p", "", "space", play, "play or pause", func(int) { s.togglePlay() }},
		{"right l", "left h", "←→", "step", "previous or next step (also h l)", s.step},
		{"]", "[", "[ ]", alongHint, "previous or next hop of the flow, even in another run", s.along},
		{"f", "", "f", flowHint, "show the whole flow, with its reasons and what to do", func(int) { s.showFlow() }},
		{"n", "N", "n", next, "next finding, or next match of a search (N: previous)", s.next},
		{"esc backspace", "", "esc", escape, "clear the search, or go back", func(int) { s.escape() }},
		{"tab enter", "", "tab", read, "read the step in full, or go back to the steps", func(int) { s.toggleReading() }},
		{"i", "I", "i", "interception", "next step that a layer stopped or would have (I: previous)", s.nextStop},
		{"o", "", "o", "origin", "go to the step that the highlighted text came from", func(int) { s.origin() }},
		{"/", "", "/", "search", "search the text of this run", func(int) { s.m.prompt = &prompt{label: "search", done: s.find} }},
		{"+ =", "- _", "- +", "speed", "play slower or faster", s.changeSpeed},
		{"J", "K", "K J", "", "scroll the detail", s.scroll},
	}, vertical...)
}

func (s *runScreen) wheel(x, _, direction int) {
	if s.reading || x >= s.stepsWidth {
		s.scroll(direction * wheelRows)
		return
	}
	s.step(direction)
}

func (s *runScreen) click(x, y int) {
	if i, ok := s.pointed(y-headRows-1, len(s.steps)); ok && !s.reading && x < s.stepsWidth {
		s.step(i - s.at)
	}
}

func (s *runScreen) escape() {
	switch {
	case s.search != nil:
		s.find("")
	case s.reading:
		s.toggleReading()
	default:
		s.m.back()
	}
}

func (s *runScreen) toggleReading() { s.reading, s.detail = !s.reading, nil }

func (s *runScreen) togglePlay() {
	if s.playing != nil {
		s.playing = nil
		return
	}
	if s.at == len(s.steps)-1 && !s.m.options.Live {
		s.step(-far)
	}
	s.awaitStep()
}

func (s *runScreen) awaitStep() {
	wait := time.Duration(float64(time.Second) / speeds[s.speed])
	if len(s.cited[s.event().ID]) > 0 {
		wait *= linger
	}
	due := playDue{new(time.Time)}
	s.playing = &due
	s.m.later(tea.Tick(wait, func(time.Time) tea.Msg { return due }))
}

// advance plays one step. On a live store it waits at the end for more.
func (s *runScreen) advance(due playDue) {
	if s.playing == nil || *s.playing != due {
		return
	}
	if s.at < len(s.steps)-1 {
		s.step(1)
	}
	if s.playing = nil; s.at < len(s.steps)-1 || s.m.options.Live {
		s.awaitStep()
	} else if s.flow != nil && s.reached(s.flow, s.event().Step) < len(s.flow.Path) {
		s.m.tell("The run ends here, but the flow goes on in another: press ] to follow it.")
	}
}

func (s *runScreen) changeSpeed(direction int) {
	if s.speed = max(0, min(s.speed+direction, len(speeds)-1)); s.playing != nil {
		s.awaitStep()
	}
}

func (s *runScreen) follow(f *trace.Finding) {
	if s.flow = f; s.entry(f) >= 0 {
		s.goToStep(f.Path[s.entry(f)].Step)
	}
}

// hop returns how many hops of the flow have passed, and whether this step is the last of them.
func (s *runScreen) hop() (reached int, here bool) {
	reached = s.reached(s.flow, s.event().Step)
	return reached, reached > 0 && s.flow.Path[reached-1].Ref == s.event().Ref()
}

const noFinding = "This run has no finding."

func (s *runScreen) along(direction int) {
	if s.flow == nil {
		s.m.tell(noFinding)
		return
	}
	target, here := s.hop()
	if direction < 0 {
		if target--; here {
			target--
		}
	}
	switch {
	case target < 0:
		s.m.tell("The flow has no earlier hop.")
	case target >= len(s.flow.Path):
		s.m.tell("The flow has no later hop; f shows all of it.")
	default:
		if id := s.flow.Path[target].RunID; id != s.key.id {
			s.m.tell("Followed the flow into run " + id + ".")
		}
		s.m.openHop(s.flow, target)
	}
}

func (s *runScreen) showFlow() {
	if s.flow == nil {
		s.m.tell(noFinding)
		return
	}
	reached, _ := s.hop()
	s.playing = nil
	s.m.openFlow(s.flow, reached-1)
}

func (s *runScreen) next(direction int) {
	switch n := len(s.findings); {
	case s.search != nil:
		s.nextMatch(direction, direction)
	case n == 0:
		s.m.tell(noFinding)
	default:
		s.follow(s.findings[(slices.Index(s.findings, s.flow)+direction+n)%n])
	}
}

func (s *runScreen) nextStop(direction int) {
	n := len(s.stops)
	if n == 0 {
		s.m.tell("No layer stopped anything in this run.")
		return
	}
	i, here := slices.BinarySearch(s.stops, s.event().Step)
	if here || direction < 0 {
		i += direction
	}
	s.goToStep(s.stops[(i+n)%n])
}

func (s *runScreen) origin() {
	from := cameFrom(&s.steps[s.at])
	if from == nil {
		s.m.tell("Nothing in this step is known to come from an earlier one.")
		return
	}
	there := s.m.enter(runKey{s.key.tenant, from.RunID})
	if there == nil {
		return
	}
	if s.flow != nil && there.entry(s.flow) >= 0 {
		there.flow = s.flow
	} else if len(there.findings) > 0 {
		there.flow = there.findings[0]
	}
	there.goToStep(from.Step)
}

func (s *runScreen) find(query string) {
	if s.search, s.detail = nil, nil; query == "" {
		return
	}
	var err error
	if s.search, err = regexp.Compile("(?i)" + regexp.QuoteMeta(query)); err != nil {
		s.m.tell("Cannot search for that: " + err.Error())
		return
	}
	s.nextMatch(0, 1)
}

// nextMatch looks from so many steps away, all the way round the run.
func (s *runScreen) nextMatch(from, direction int) {
	n, matches := len(s.steps), func(f trace.Field) bool { return s.search.MatchString(f.Text) }
	for i := range n {
		at := (s.at + from + i*direction + n) % n
		e := s.steps[at].Event
		if s.search.MatchString(e.Tool) || slices.ContainsFunc(append(fieldsOf(e), extrasOf(e)...), matches) {
			s.step(at - s.at)
			return
		}
	}
	s.search = nil
	s.m.tell("No step of this run holds that text.")
}
