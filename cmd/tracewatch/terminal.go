package main

import (
	"os"

	"golang.org/x/term"

	"tracewatch/internal/report"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// stdoutStyle colours and wraps only for a terminal.
func stdoutStyle() report.Style {
	width, _, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil {
		return report.Style{}
	}
	return report.Style{Colour: os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb", Width: width}
}
