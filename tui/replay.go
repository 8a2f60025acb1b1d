// Package tui is the replay: a terminal view of runs, their steps and the flows
// across them. It shows trace.Results and analyses nothing.
package tui

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"tracewatch/trace"
)

const (
	refreshEvery        = time.Second
	minWidth, minHeight = 50, 14
	wheelRows           = 3
)

// Options say where the replay starts.
type Options struct {
	// Run opens the run with this id. Finding opens the flow whose id starts so.
	Run, Finding string
	// Live keeps looking for what a writer adds.
	Live bool
	// Unreadable counts the input that is missing from the results.
	Unreadable int
	// Welcome is shown until the first key.
	Welcome string
}

// Replay shows results on the terminal until the user leaves. Keys come from
// the terminal even when stdin is a pipe.
func Replay(ctx context.Context, results trace.Results, options Options) error {
	m, err := newModel(results, options)
	if err != nil {
		return err
	}
	defer m.source.release()
	_, err = tea.NewProgram(m, tea.WithContext(ctx)).Run()
	return err
}

// screen is one view: the lists, a run or a flow.
type screen interface {
	view(width, height int) []line
	keys() []binding
	wheel(x, y, direction int)
	click(x, y int)
	update(news)
}

// model routes messages to the screen on top of its stack.
type model struct {
	source  *source
	catalog *catalog
	options Options
	// stale is why the last refresh failed.
	stale error

	screens []screen
	help    *pager
	prompt  *prompt
	// notice replaces the key hints until the next key.
	notice line
	// commands collects what the handling of one message wants done next.
	commands []tea.Cmd

	theme         *theme
	width, height int
}

// prompt is a line being typed. Changed, if set, sees each edit.
type prompt struct {
	label, text   string
	changed, done func(string)
}

func newModel(results trace.Results, options Options) (*model, error) {
	c, err := readCatalog(results)
	if err != nil {
		return nil, err
	}
	m := &model{source: &source{results: results}, catalog: c, options: options, theme: newTheme(true)}
	m.screens = []screen{newHome(m)}
	m.tell(options.Welcome)
	switch {
	case options.Finding != "":
		f, err := c.finding(options.Finding)
		if err != nil {
			return nil, err
		}
		m.openFlow(f, 0)
	case options.Run != "":
		named := slices.DeleteFunc(slices.Clone(c.runs), func(r *trace.Run) bool { return r.RunID != options.Run })
		if len(named) == 0 {
			return nil, fmt.Errorf("no run has the id %q; 'tracewatch runs' lists them", options.Run)
		}
		// Several tenants can use one id, and then the list is the way to choose.
		if len(named) == 1 {
			m.openRun(keyOf(named[0]))
		}
	}
	return m, nil
}

func (m *model) top() screen { return m.screens[len(m.screens)-1] }

// push shows a screen in place of any other of its kind, so that the way back stays short.
func push[S screen](m *model, next S) {
	m.screens = append(slices.DeleteFunc(m.screens, func(s screen) bool { _, same := s.(S); return same }), next)
}

func (m *model) back() {
	if len(m.screens) > 1 {
		m.screens = m.screens[:len(m.screens)-1]
	}
}

func (m *model) tell(notice string) { m.notice = say(caution, notice) }

func (m *model) later(command tea.Cmd) { m.commands = append(m.commands, command) }

type refreshDue struct{}

func nextRefresh() tea.Cmd {
	return tea.Tick(refreshEvery, func(time.Time) tea.Msg { return refreshDue{} })
}

func (m *model) Init() tea.Cmd {
	if m.options.Live {
		return tea.Batch(tea.RequestBackgroundColor, nextRefresh())
	}
	return tea.RequestBackgroundColor
}

func (m *model) Update(message tea.Msg) (tea.Model, tea.Cmd) {
	m.commands = nil
	switch msg := message.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
	case tea.BackgroundColorMsg:
		m.theme = newTheme(msg.IsDark())
	case tea.KeyPressMsg:
		m.key(msg)
	case tea.PasteMsg:
		if m.prompt != nil {
			m.prompt.set(m.prompt.text + strings.TrimSpace(msg.Content))
		}
	case tea.MouseWheelMsg:
		m.wheel(msg.Mouse())
	case tea.MouseClickMsg:
		if m.help == nil && m.prompt == nil && msg.Button == tea.MouseLeft {
			m.top().click(msg.X, msg.Y)
		}
	case playDue:
		if run, ok := m.top().(*runScreen); ok {
			run.advance(msg)
		}
	case refreshDue:
		m.refresh()
	case news:
		m.takeIn(msg)
	}
	return m, tea.Batch(m.commands...)
}

func (m *model) refresh() {
	var open runKey
	for _, s := range m.screens {
		if run, ok := s.(*runScreen); ok {
			open = run.key
		}
	}
	force := m.stale != nil
	m.later(func() tea.Msg { return m.source.refresh(open, force) })
}

func (m *model) takeIn(n news) {
	m.later(nextRefresh())
	if m.stale = n.err; n.err != nil || n.catalog == nil {
		return
	}
	m.catalog = n.catalog
	for _, s := range m.screens {
		s.update(n)
	}
}

func (m *model) wheel(mouse tea.Mouse) {
	direction := map[tea.MouseButton]int{tea.MouseWheelUp: -1, tea.MouseWheelDown: 1}[mouse.Button]
	if m.help != nil {
		m.help.top += direction * wheelRows
		return
	}
	m.top().wheel(mouse.X, mouse.Y, direction)
}

func (m *model) key(key tea.KeyPressMsg) {
	m.notice = nil
	switch {
	case key.String() == "ctrl+c":
		m.later(tea.Quit)
	case m.prompt != nil:
		m.edit(key)
	default:
		press(m.keys(), key.String())
	}
}

func (m *model) keys() []binding {
	if m.help != nil {
		return append(moving("row", m.height-3, func(by int) { m.help.top += by }),
			binding{"esc q ? enter", "", "esc", "close", "", func(int) { m.help = nil }})
	}
	return append(m.top().keys(),
		binding{"q", "", "q", "quit", "quit", func(int) { m.later(tea.Quit) }},
		binding{"?", "", "?", "help", "this help", func(int) { m.help = &pager{paragraphs: helpPage(m.keys())} }})
}

func (m *model) edit(key tea.KeyPressMsg) {
	p := m.prompt
	switch key.String() {
	case "esc":
		m.prompt = nil
		p.done("")
	case "enter", "up", "down":
		m.prompt = nil
		p.done(p.text)
	case "backspace", "ctrl+h":
		_, size := utf8.DecodeLastRuneInString(p.text)
		p.set(p.text[:len(p.text)-size])
	case "ctrl+u":
		p.set("")
	default:
		p.set(p.text + key.Text)
	}
}

func (p *prompt) set(text string) {
	if p.text = text; p.changed != nil {
		p.changed(text)
	}
}

func (m *model) View() tea.View {
	view := tea.NewView(render(m.rows(), m.width, m.theme))
	view.AltScreen, view.MouseMode = true, tea.MouseModeCellMotion
	return view
}

func (m *model) rows() []line {
	if m.width < minWidth || m.height < minHeight {
		return wrap([]paragraph{text(say(plain, fmt.Sprintf("The replay needs %d columns and %d rows. Enlarge the window, or press q.", minWidth, minHeight)))}, m.width, m.height)
	}
	if m.help != nil {
		return append(m.help.boxed(say(strong, "Keys"), "↓", m.width, m.height-1), m.foot())
	}
	return append(exactly(m.top().view(m.width, m.height-1), m.height-1), m.foot())
}

func (m *model) foot() line {
	switch {
	case m.prompt != nil:
		return say(accent, " "+m.prompt.label+": ").add(plain, m.prompt.text).add(plain, "▏").add(quiet, "  enter accepts, esc clears")
	case m.notice != nil:
		return spaces(1).join(m.notice)
	case m.stale != nil:
		return say(alarm, " Not up to date: "+m.stale.Error())
	}
	return hints(m.keys(), m.width)
}
