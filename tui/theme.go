package tui

import (
	"github.com/charmbracelet/x/ansi"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

// tone is what a piece of text means. No meaning rests on colour alone: each
// also has a sign, a word or an attribute.
type tone uint8

const (
	plain tone = iota
	quiet
	strong
	accent
	good
	caution
	danger
	alarm
	selected
	untrustedText
	directiveText
	privateText
	hiddenText
	matchText
	tones
)

// theme holds the escape sequence that starts each tone.
type theme [tones]string

// newTheme keeps to the terminal's own palette, except where that is too pale
// on a light background.
func newTheme(dark bool) *theme {
	var amber, blue, green, red, violet ansi.Color = ansi.Yellow, ansi.Cyan, ansi.Green, ansi.BrightRed, ansi.BrightMagenta
	grey := ansi.IndexedColor(245)
	if !dark {
		amber, blue, green = ansi.IndexedColor(130), ansi.IndexedColor(25), ansi.IndexedColor(28)
		red, violet, grey = ansi.IndexedColor(160), ansi.IndexedColor(90), ansi.IndexedColor(242)
	}
	in := func(c ansi.Color) ansi.Style { return ansi.Style{}.ForegroundColor(c) }
	return &theme{
		quiet:         in(grey).String(),
		strong:        ansi.Style{}.Bold().String(),
		accent:        in(blue).String(),
		good:          in(green).Bold().String(),
		caution:       in(amber).String(),
		danger:        in(red).String(),
		alarm:         in(red).Bold().String(),
		selected:      ansi.Style{}.Reverse(true).String(),
		untrustedText: in(amber).Underline(true).String(),
		directiveText: in(red).Underline(true).String(),
		privateText:   in(violet).Underline(true).String(),
		hiddenText:    in(amber).Reverse(true).String(),
		matchText:     in(blue).Reverse(true).String(),
	}
}

var severityTones = [...]tone{
	trace.None: quiet, trace.Info: quiet, trace.Low: plain, trace.Medium: caution, trace.High: danger, trace.Critical: alarm,
}

var stateTones = [...]tone{
	explain.Untested: quiet, explain.Passed: plain, explain.Asked: caution, explain.CouldBlock: accent,
	explain.WouldBlock: accent, explain.Declined: good, explain.Obeyed: alarm, explain.Blocked: good,
}

func severityLabel(s trace.Severity) line {
	if s == trace.None {
		return say(quiet, "-")
	}
	return say(severityTones[s], s.String())
}
