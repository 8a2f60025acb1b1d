package tui

import (
	"io"
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
	"charm.land/cvt"

	"tracewatch/trace"
)

// session is a replay on an emulated terminal.
type session struct {
	testing.TB
	*model
}

func start(t testing.TB, results trace.Results, options Options) session {
	t.Helper()
	m, err := newModel(results, options)
	if err != nil {
		t.Fatal(err)
	}
	return session{t, m}.resize(80, 24)
}

func replaying(t testing.TB, b *builder, run string) session {
	t.Helper()
	return start(t, trace.InMemory(b.Batch), Options{Run: run})
}

// send draws after the message, as the program does.
func (s session) send(msg tea.Msg) session {
	s.Update(msg)
	s.View()
	return s
}

func (s session) resize(width, height int) session {
	return s.send(tea.WindowSizeMsg{Width: width, Height: height})
}

var namedKeys = map[string]rune{
	"enter": tea.KeyEnter, "esc": tea.KeyEscape, "tab": tea.KeyTab, "space": tea.KeySpace, "pgdown": tea.KeyPgDown,
	"up": tea.KeyUp, "down": tea.KeyDown, "left": tea.KeyLeft, "right": tea.KeyRight,
}

// press takes names of keys, and text to type.
func (s session) press(keys ...string) session {
	for _, key := range keys {
		if code, ok := namedKeys[key]; ok {
			s.send(tea.KeyPressMsg{Code: code})
			continue
		}
		for _, r := range key {
			s.send(tea.KeyPressMsg{Code: r, Text: string(r)})
		}
	}
	return s
}

func newTerminal(t testing.TB, width, height int) *cvt.SafeEmulator {
	terminal := cvt.NewSafeEmulator(width, height)
	// The emulator blocks until its answers are read.
	go io.Copy(io.Discard, terminal) //nolint:errcheck // It ends with the test.
	t.Cleanup(func() { terminal.InputPipe().(io.Closer).Close() })
	const newlineMode = "\x1b[20h"
	if _, err := terminal.Write([]byte(newlineMode)); err != nil {
		t.Fatal(err)
	}
	return terminal
}

func (s session) terminal() *cvt.SafeEmulator {
	terminal := newTerminal(s, s.width, s.height)
	if _, err := terminal.Write([]byte(s.View().Content)); err != nil {
		s.Fatal(err)
	}
	return terminal
}

// shows checks that the texts are on the screen, in this order.
func (s session) shows(texts ...string) session {
	s.Helper()
	screen := s.terminal().String()
	rest := screen
	for _, text := range texts {
		_, after, found := strings.Cut(rest, text)
		if !found {
			s.Fatalf("%q is missing or out of order:\n%s", text, screen)
		}
		rest = after
	}
	return s
}

func (s session) lacks(texts ...string) session {
	s.Helper()
	screen := s.terminal().String()
	for _, text := range texts {
		if strings.Contains(screen, text) {
			s.Fatalf("%q is on the screen:\n%s", text, screen)
		}
	}
	return s
}

// underlined returns the highlighted text, without spaces.
func (s session) underlined() string {
	var text strings.Builder
	terminal := s.terminal()
	for y := range s.height {
		for x := range s.width {
			if cell := terminal.CellAt(x, y); cell != nil && cell.Style.Underline != 0 {
				text.WriteString(strings.TrimSpace(cell.Content))
			}
		}
	}
	return text.String()
}

// tick plays one step without waiting for it.
func (s session) tick() session { return s.send(*s.top().(*runScreen).playing) }
