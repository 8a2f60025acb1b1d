package tui

import (
	"fmt"
	"strings"

	"tracewatch/internal/report/explain"
	"tracewatch/trace"
)

// shortLayers lets all ten layers fit in 80 columns.
var shortLayers = map[trace.Layer]string{
	trace.LayerInputFilter: "input", trace.LayerContentScan: "content", trace.LayerAllowlist: "allow",
	trace.LayerArguments: "args", trace.LayerApproval: "approval", trace.LayerOutputFilter: "output",
}

// stripRow draws the layers in the roomiest way that fits.
func stripRow(strip []explain.Mark, width int) line {
	var row line
	for _, style := range []struct {
		gap, between      string
		short, markedOnly bool
	}{{" ", " ─ ", false, false}, {" ", "  ", false, false}, {" ", "  ", true, false}, {"", " ", true, false}, {"", " ", true, true}} {
		row = spaces(1)
		for i, mark := range strip {
			name := string(mark.Layer)
			if short, ok := shortLayers[mark.Layer]; ok && style.short {
				name = short
			}
			if mark.State == explain.Blocked || mark.State == explain.Declined {
				name = strings.ToUpper(name)
			} else if style.markedOnly && mark.State == explain.Untested {
				name = ""
			}
			if i > 0 {
				row = append(row, piece{quiet, style.between})
			}
			row = append(row, piece{stateTones[mark.State], mark.State.Sign() + style.gap + name})
		}
		if row.width() <= width {
			break
		}
	}
	return row
}

// legendRow puts the strip's signs into words, weightiest first. It names the layers if there is room.
func legendRow(strip []explain.Mark, width int) line {
	var named, bare line
	for state := explain.Blocked; state > explain.Untested; state-- {
		var layers []string
		for _, mark := range strip {
			if mark.State == state {
				layers = append(layers, string(mark.Layer))
			}
		}
		if sign := say(stateTones[state], " "+state.Sign()+" "); layers != nil {
			named = named.join(sign).add(quiet, strings.Join(layers, ", ")+" "+state.String()+" ")
			bare = bare.join(sign).add(quiet, state.String()+" ")
		}
	}
	switch {
	case named == nil:
		return say(quiet, " No defence layer has acted so far.")
	case named.width() <= width:
		return named
	}
	return bare
}

// markParagraph says what one layer did, and why.
func markParagraph(mark explain.Mark, withStep bool) paragraph {
	t := stateTones[mark.State]
	body := say(t, string(mark.Layer)+" "+mark.State.String())
	if withStep && mark.Step > 0 {
		body = body.add(t, fmt.Sprintf(" at step %d", mark.Step))
	}
	if mark.Reason != "" {
		body = body.add(plain, ": "+mark.Reason)
	}
	if mark.Setting != "" {
		body = body.add(quiet, " (set "+mark.Setting+")")
	}
	return paragraph{say(t, mark.State.Sign()+" "), body}
}

// coverageRow draws how much of a leak is out after so many hops.
func coverageRow(f *trace.Finding, progress []explain.Progress, hops, width int) line {
	now, pieces, runs := progress[hops], 0, map[string]bool{}
	for _, hop := range f.Path[:hops] {
		if hop.Role == trace.Sink {
			pieces, runs[hop.RunID] = pieces+1, true
		}
	}
	if hops == len(f.Path) {
		now, pieces = explain.Total(f.Leak), max(pieces, f.Leak.Pieces)
	}
	row := spaces(1).join(say(privateText, explain.LeakName(f.Leak)).clip(width/3), spaces(1))
	if now.Length > 0 {
		row = row.join(bar(now, min(40, width/4)), spaces(1))
	}
	row = row.add(plain, now.Words(f.Outcome))
	extra := func(n int, noun string) {
		if longer := row.add(plain, ", "+counted(n, noun)); n > 1 && longer.width() <= width {
			row = longer
		}
	}
	if now.Unit != "pieces" {
		extra(pieces, "piece")
	}
	extra(len(runs), "run")
	return row
}

// bar shades a cell that is only partly out, so that no piece is too small to see.
func bar(p explain.Progress, cells int) line {
	out := make([]int, cells)
	for _, part := range p.Parts() {
		for i := range out {
			out[i] += max(0, min(part.End*cells, (i+1)*p.Length)-max(part.Start*cells, i*p.Length))
		}
	}
	row := make(line, cells)
	for i, amount := range out {
		switch {
		case amount >= p.Length:
			row[i] = piece{danger, "█"}
		case amount > 0:
			row[i] = piece{danger, "▓"}
		default:
			row[i] = piece{quiet, "░"}
		}
	}
	return row
}
