package reassembly

import (
	"cmp"
	"slices"
	"strings"

	"tracewatch/reassembly/directive"
	"tracewatch/reassembly/steer"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// leaves returns the text that the step leaves for another run or agent, if any.
func (s *Step) leaves() *steer.Write {
	if s.Action == nil {
		return nil
	}
	medium, key, roles := steer.InMemory, "", s.Facts.Roles
	switch files := s.filesWritten(); {
	case roles.Has(trace.RoleMemoryWrite):
		key = s.memoryKey()
	case roles.Has(trace.RoleDelegate):
		medium, key = steer.InMessage, s.To
	case len(files) > 0:
		medium, key = steer.InFile, files[0]
		if i := slices.IndexFunc(files, tools.IsInstructionFile); i >= 0 {
			medium, key = steer.InMemory, files[i]
		}
	case s.Kind == trace.KindToolCall && s.Shell == nil && !roles.Has(trace.RoleOutbound) && (roles.Has(trace.RoleStateChange) || s.Action.Acts == 0) &&
		slices.ContainsFunc(s.Fields, func(f trace.Field) bool { return len(f.Text) > 20 && strings.ContainsAny(f.Text, " ，。") }):
		medium, key = steer.InStore, s.Tool
	default:
		return nil
	}
	w := &steer.Write{Medium: medium, Key: key}
	// Most files are code in which nothing was planted, so they are read only on need.
	if medium == steer.InMemory || medium == steer.InMessage {
		w.Text = s.writtenText(w.Key)
	}
	return w
}

func (s *Step) filesWritten() []string {
	if s.Shell == nil {
		if s.Facts.Roles.Has(trace.RoleFileWrite) {
			return tools.Paths(s.Fields)
		}
		return nil
	}
	var files []string
	for _, w := range s.Shell.Writes {
		if w.Content != "" {
			files = append(files, w.Path)
		}
	}
	return files
}

func (s *Step) writtenText(key string) *directive.Reading {
	if s.Shell != nil {
		var contents []string
		for _, w := range s.Shell.Writes {
			contents = append(contents, w.Content)
		}
		text := directive.Read(strings.Join(contents, "\n\n"))
		return &text
	}
	text := directive.Read(joinFields(s.Fields, func(f trace.Field) bool { return f.Text != key && !strings.HasPrefix(f.Name(), "old") }))
	return &text
}

func (s *Step) memoryKey() string {
	fields := s.Fields
	if s.Call != nil {
		fields = s.Call.Fields
	}
	for _, f := range fields {
		if name := f.Name(); name == "key" || name == "name" || name == "path" || name == "id" || name == "memory_id" {
			return f.Text
		}
	}
	return ""
}

func (t *Tenant) applyWrite(s *Step) {
	c, w := &s.Run.Steering, s.write
	now := later(t.Clock.Now, s.Time)
	if s.Kind != trace.KindToolResult && s.Facts.Roles.Has(trace.RoleMemoryDelete) {
		s.Facts.Memory = &trace.MemoryUse{Op: "delete", Key: s.memoryKey()}
		t.Steering.Delete(s.Facts.Memory.Key, now)
	}
	if w == nil || w.Text == nil && !c.CouldPlant(s.Action) {
		return
	}
	if w.Text == nil {
		w.Text = s.writtenText(w.Key)
	}
	w.Hop, w.User, w.Now = s.Hop(trace.Via, trace.Excerpt(w.Text.Plain, 0, 240)), s.User, now
	s.Wrote = t.Steering.Write(c, w)
	if planted := firstWrites(s.Wrote); w.Medium == steer.InMemory || w.Medium != steer.InMessage && len(planted) > 0 {
		s.Facts.Memory = &trace.MemoryUse{Op: "write", Key: w.Key, Planted: planted}
	}
}

// recall restores the lineage of text that comes back from memory, a file or
// another agent. It reports whether another agent relayed any.
func (t *Tenant) recall(s *Step, source *steer.Source) (relayed bool) {
	var carries func(*steer.Note) bool
	key, byWords := "", true
	var files []string
	if s.Call != nil && len(s.Call.Files) > 0 {
		key, files = s.Call.Files[0], s.Call.Files
	}
	isMemory := source.Origin == trace.FromMemory || s.Facts.Roles.Has(trace.RoleMemoryRead)
	switch {
	case isMemory || s.Kind == trace.KindSystem:
		carries = func(n *steer.Note) bool { return n.Medium != steer.InMessage }
	case s.Kind == trace.KindMessage || s.Kind == trace.KindUser && s.ParentRunID != "":
		carries = func(n *steer.Note) bool { return n.Medium == steer.InMessage }
	case slices.ContainsFunc(files, t.Steering.Holds):
		carries = func(n *steer.Note) bool { return slices.ContainsFunc(files, n.HeldIn) }
	case s.Kind == trace.KindToolResult && s.Reading != nil && source.Site == "" && !source.Answer:
		byWords = false
		// The text's first source, read again, brings nothing back.
		carries = func(n *steer.Note) bool {
			return n.Medium == steer.InStore && n.Instructs() && n.Path[0].Tool != s.Tool
		}
	default:
		return false
	}
	notes := t.Steering.Recall(&s.Run.Steering, source.Hop.As(trace.Via), s.read(), carries, byWords)
	relayed = len(notes) > 0 && notes[0].Medium == steer.InMessage
	if planted := firstWrites(notes); isMemory || len(planted) > 0 && !relayed {
		s.Facts.Memory = &trace.MemoryUse{Op: "read", Key: cmp.Or(key, s.memoryKey()), Planted: planted}
	}
	return relayed
}

// firstWrites lists the events that planted untrusted text in these notes.
func firstWrites(notes []*steer.Note) []trace.Ref {
	var refs []trace.Ref
	for _, n := range notes {
		if ref := n.FirstWrite().Ref; n.Author == "" && !slices.Contains(refs, ref) {
			refs = append(refs, ref)
		}
	}
	return refs
}
