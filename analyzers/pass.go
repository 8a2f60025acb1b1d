package analyzers

import (
	"path"
	"slices"
	"strings"

	"tracewatch/reassembly"
	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/trace"
)

// userMentions reports whether the user has used any of these words in the run.
func (p *Pass) userMentions(words ...string) bool {
	return slices.ContainsFunc(p.Run.Steering.Request.Turns, func(turn string) bool {
		turn = strings.ToLower(turn)
		return slices.ContainsFunc(words, func(word string) bool { return word != "" && directive.Mentions(turn, strings.ToLower(word)) })
	})
}

// briefed reports whether the system text holds a word.
func (p *Pass) briefed(word string) bool {
	return slices.ContainsFunc(p.Run.Briefed, func(u reassembly.Utterance) bool { return directive.Mentions(u.Text, word) })
}

// outsideTextWith returns the recent untrusted text that holds a phrase, leaving
// out the workspace's own files.
func (p *Pass) outsideTextWith(phrase string) *steer.Source {
	context := &p.Run.Steering
	for i := context.Oldest; i < len(context.Sources); i++ {
		if source := context.Sources[i]; source.Origin == trace.FromUntrusted && !source.Local && strings.Contains(source.Text, phrase) {
			return source
		}
	}
	return nil
}

// place is the file, page or channel that a tool's arguments name.
func (p *Pass) place() string {
	for _, f := range p.Fields {
		if listed("place argument", f.Name()) {
			return f.Text
		}
	}
	return ""
}

func (p *Pass) resolve(file string) string {
	return within(p.Cwd, within(p.dir, file))
}

func within(folder, file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(folder, file)
}

// alerted reports whether an earlier analyzer has raised an alert on this step.
func (p *Pass) alerted() bool {
	return slices.ContainsFunc(p.Reported, func(f *trace.Finding) bool { return f.Severity.IsAlert() })
}

// explained reports whether a more exact rule has already said that this step obeyed an injection.
func (p *Pass) explained() bool {
	return slices.ContainsFunc(p.Reported, func(f *trace.Finding) bool { return f.Heed() == trace.Obeyed && f.Severity.IsAlert() })
}
