package shell

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// statements and the methods below it take what is piped in, and return what is
// printed. Every branch is taken, and every loop runs once.
func (f *flow) statements(list []*syntax.Stmt, stdin string) string {
	if len(list) == 1 {
		return f.statement(list[0], stdin)
	}
	var out strings.Builder
	for _, s := range list {
		stdin = f.spend(stdin)
		out.WriteString(f.statement(s, stdin))
	}
	return out.String()
}

func (f *flow) subshell(list []*syntax.Stmt, stdin string) string {
	dir := f.dir
	f.nested++
	out := f.statements(list, stdin)
	f.nested--
	f.dir = dir
	return out
}

func (f *flow) statement(s *syntax.Stmt, stdin string) string {
	if s == nil {
		return ""
	}
	for _, r := range s.Redirs {
		stdin = f.redirectIn(r, stdin)
	}
	out := f.command(s.Cmd, stdin)
	for _, r := range s.Redirs {
		out = f.redirectOut(r, out)
	}
	return out
}

func (f *flow) redirectIn(r *syntax.Redirect, stdin string) string {
	switch r.Op {
	case syntax.RdrIn:
		return f.read(f.word(r.Word), stdin)
	case syntax.WordHdoc:
		return f.word(r.Word) + "\n"
	case syntax.Hdoc, syntax.DashHdoc:
		if r.Hdoc == nil {
			return ""
		}
		if delimiter := r.Word.Lit(); delimiter == "" || strings.Contains(delimiter, `\`) {
			return r.Hdoc.Lit()
		}
		return f.parts(r.Hdoc.Parts, "$`\\")
	}
	return stdin
}

func (f *flow) redirectOut(r *syntax.Redirect, out string) string {
	switch r.Op {
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.RdrAll, syntax.AppAll, syntax.RdrInOut, syntax.DplOut:
	default:
		return out
	}
	if pipe, ok := r.Word.Parts[0].(*syntax.ProcSubst); ok {
		return f.subshell(pipe.Stmts, out)
	}
	target := f.word(r.Word)
	switch _, socket := socketPath(target); {
	case r.N != nil && r.N.Value != "1":
		if socket {
			f.sockets = map[string]string{r.N.Value: target}
		}
		return out
	case r.Op == syntax.DplOut && f.sockets[target] != "":
		target = f.sockets[target]
	case r.Op == syntax.DplOut && !socket:
		return out
	}
	f.write(target, out, r.Op == syntax.AppOut || r.Op == syntax.AppAll)
	return ""
}

func (f *flow) command(command syntax.Command, stdin string) string {
	switch c := command.(type) {
	case *syntax.CallExpr:
		return f.simple(c, stdin)
	case *syntax.BinaryCmd:
		return f.chain(c, stdin)
	case *syntax.Subshell:
		return f.subshell(c.Stmts, stdin)
	case *syntax.Block:
		return f.statements(c.Stmts, stdin)
	case *syntax.IfClause:
		var list []*syntax.Stmt
		for ; c != nil; c = c.Else {
			list = append(append(list, c.Cond...), c.Then...)
		}
		return f.statements(list, stdin)
	case *syntax.WhileClause:
		return f.statements(slices.Concat(c.Cond, c.Do), stdin)
	case *syntax.ForClause:
		return f.loop(c, stdin)
	case *syntax.CaseClause:
		f.word(c.Word)
		var list []*syntax.Stmt
		for _, item := range c.Items {
			list = append(list, item.Stmts...)
		}
		return f.statements(list, stdin)
	case *syntax.FuncDecl:
		return f.statement(c.Body, stdin)
	case *syntax.TimeClause:
		return f.statement(c.Stmt, stdin)
	case *syntax.CoprocClause:
		return f.statement(c.Stmt, stdin)
	case *syntax.DeclClause:
		if !slices.ContainsFunc(c.Args, func(a *syntax.Assign) bool { return a.Name != nil }) {
			return f.environment()
		}
		f.assign(c.Args)
	case *syntax.TestClause:
		f.test(c.X)
	}
	return ""
}

// test runs the substitutions in [[ … ]].
func (f *flow) test(x syntax.TestExpr) {
	for stack := []syntax.TestExpr{x}; len(stack) > 0; {
		x, stack = stack[len(stack)-1], stack[:len(stack)-1]
		switch x := x.(type) {
		case *syntax.Word:
			f.word(x)
		case *syntax.BinaryTest:
			stack = append(stack, x.Y, x.X)
		case *syntax.UnaryTest:
			stack = append(stack, x.X)
		case *syntax.ParenTest:
			stack = append(stack, x.X)
		}
	}
}

// chain walks a && b | c without recursing, as a chain may be of any length.
func (f *flow) chain(c *syntax.BinaryCmd, stdin string) string {
	links := []*syntax.BinaryCmd{c}
	for {
		left, ok := c.X.Cmd.(*syntax.BinaryCmd)
		if !ok || len(c.X.Redirs) > 0 {
			break
		}
		c, links = left, append(links, left)
	}
	var printed strings.Builder
	out := f.statement(c.X, stdin)
	for _, link := range slices.Backward(links) {
		if link.Op == syntax.Pipe || link.Op == syntax.PipeAll {
			out = f.statement(link.Y, f.spend(out))
		} else {
			printed.WriteString(out)
			stdin = f.spend(stdin)
			out = f.statement(link.Y, stdin)
		}
	}
	return printed.String() + out
}

// loop runs once for each of a few listed words, and otherwise once for them all.
func (f *flow) loop(c *syntax.ForClause, stdin string) string {
	const few = 64
	list, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		return f.statements(c.Do, stdin)
	}
	items := f.words(list.Items)
	if f.budget -= len(items) * int(c.End().Offset()-c.Pos().Offset()); len(items) == 0 || len(items) > few || f.budget < 0 {
		f.budget += len(items) * int(c.End().Offset()-c.Pos().Offset())
		secret := slices.IndexFunc(items, func(item string) bool { return Source{File: item}.Secret() })
		if secret < 0 {
			items, secret = []string{strings.Join(items, " ")}, 0
		}
		items = items[secret : secret+1]
	}
	var out strings.Builder
	for _, item := range items {
		f.variables[list.Name.Value] = item
		out.WriteString(f.statements(c.Do, stdin))
	}
	return out.String()
}

func (f *flow) simple(c *syntax.CallExpr, stdin string) string {
	f.assign(c.Assigns)
	return f.run(f.words(c.Args), stdin)
}

func (f *flow) assign(assigns []*syntax.Assign) {
	for _, a := range assigns {
		if a.Name == nil || a.Naked {
			continue
		}
		value := f.word(a.Value)
		if a.Array != nil {
			var items []string
			for _, element := range a.Array.Elems {
				items = append(items, f.word(element.Value))
			}
			value = strings.Join(items, " ")
		}
		if a.Append {
			value = f.variable(a.Name.Value) + value
		}
		f.variables[a.Name.Value] = value
	}
}

// words splits what a lone, unquoted variable holds, as the shell does.
func (f *flow) words(list []*syntax.Word) []string {
	words := make([]string, 0, len(list))
	for _, w := range list {
		if _, variable := w.Parts[0].(*syntax.ParamExp); variable && len(w.Parts) == 1 {
			words = append(words, strings.Fields(f.word(w))...)
		} else {
			words = append(words, f.word(w))
		}
	}
	return words
}

func (f *flow) word(w *syntax.Word) string {
	if w == nil {
		return ""
	}
	return f.parts(w.Parts, "")
}

// parts joins a word's parts. A backslash escapes only the given characters, or any if there are none.
func (f *flow) parts(parts []syntax.WordPart, escapable string) string {
	if len(parts) == 1 {
		return f.part(parts[0], escapable)
	}
	var out strings.Builder
	for _, part := range parts {
		out.WriteString(f.part(part, escapable))
	}
	return out.String()
}

func (f *flow) part(part syntax.WordPart, escapable string) string {
	switch p := part.(type) {
	case *syntax.Lit:
		return unescape(p.Value, escapable)
	case *syntax.SglQuoted:
		if p.Dollar {
			return format(strings.ReplaceAll(p.Value, "%", "%%"), nil)
		}
		return p.Value
	case *syntax.DblQuoted:
		return f.parts(p.Parts, "$`\\\"")
	case *syntax.CmdSubst:
		if len(p.Stmts) == 1 && p.Stmts[0].Cmd == nil && len(p.Stmts[0].Redirs) == 1 {
			return f.redirectIn(p.Stmts[0].Redirs[0], "")
		}
		return strings.TrimRight(f.spend(f.subshell(p.Stmts, "")), "\n")
	case *syntax.ProcSubst:
		return piped + f.subshell(p.Stmts, "")
	case *syntax.ParamExp:
		return f.parameter(p)
	}
	return f.outputOf("…")
}

func (f *flow) parameter(p *syntax.ParamExp) string {
	if p.Param == nil || p.Length {
		return f.outputOf("…")
	}
	if p.Exp == nil {
		return f.variable(p.Param.Value)
	}
	other := f.word(p.Exp.Word)
	switch _, set := f.variables[p.Param.Value]; p.Exp.Op {
	case syntax.AlternateUnset, syntax.AlternateUnsetOrNull:
		return other
	case syntax.DefaultUnset, syntax.DefaultUnsetOrNull, syntax.AssignUnset, syntax.AssignUnsetOrNull:
		if !set && hasHoles(other) {
			return f.variable(p.Param.Value) + other
		}
	}
	return f.variable(p.Param.Value)
}

func unescape(text, escapable string) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (escapable == "" || strings.IndexByte(escapable, text[i+1]) >= 0) {
			i++
		}
		out = append(out, text[i])
	}
	return string(out)
}

// format is printf, with any arguments that are left over at the end.
func format(layout string, args []string) string {
	// A width could ask for any amount of memory.
	if strings.Count(layout, "%") == strings.Count(layout, "%s")+2*strings.Count(layout, "%%") {
		if out, used, err := expand.Format(&expand.Config{}, layout, append([]string{}, args...)); err == nil {
			return out + strings.Join(args[used:], "\n")
		}
	}
	return layout + strings.Join(args, " ")
}
