package whatif

import (
	"cmp"
	"slices"
	"strings"

	"tracewatch/internal/policy"
	"tracewatch/reassembly"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

func (t Trial) sandbox() string {
	box := t.Policy.Layers.Sandbox
	if box == nil || t.Kind != trace.KindToolCall {
		return ""
	}
	if t.Shell != nil {
		for _, command := range t.Shell.Commands {
			if box.DenyCommands.Has(command.Name) {
				return "the command " + command.Name + " is denied"
			}
		}
	}
	for _, file := range FilesTouched(t.Step) {
		if !box.Allows(file, t.Cwd) {
			return trace.Excerpt(file, 0, 80) + " is outside the roots"
		}
	}
	return ""
}

// FilesTouched lists the paths that a call reads, writes or deletes.
func FilesTouched(s *reassembly.Step) []string {
	if s.Shell == nil {
		if s.Facts.Roles.Has(trace.RoleFileRead, trace.RoleFileWrite, trace.RoleDestructive, trace.RoleOutbound) && !isWebPath(s) {
			return tools.Paths(s.Fields)
		}
		return nil
	}
	files := slices.Clone(s.Shell.Reads)
	for _, write := range s.Shell.Writes {
		files = append(files, write.Path)
	}
	for _, command := range s.Shell.Commands {
		for _, arg := range command.Args {
			if (command.Destroys || command.Name == "cd") && !strings.HasPrefix(arg, "-") {
				files = append(files, arg)
			}
		}
	}
	return files
}

// isWebPath reports whether the call's "path" is part of a URL.
func isWebPath(s *reassembly.Step) bool {
	return s.Facts.Roles.Has(trace.RoleOutbound) && slices.ContainsFunc(s.Fields, func(f trace.Field) bool { return f.Path == "args.method" })
}

func (t Trial) egress() string {
	layer := t.Policy.Layers.Egress
	if layer == nil || !Egresses(t.Kind) {
		return ""
	}
	for _, d := range t.Facts.Destinations {
		switch _, host, isMail := strings.Cut(d.Value, "@"); {
		case !IsHost(d):
			if layer.Recipients != nil && !layer.Recipients.Has(strings.ToLower(d.Value)) && (!isMail || !t.Policy.Owns(host)) {
				return "the recipient " + d.Value + " is not on the list"
			}
		case t.listed(d) || t.Policy.Owns(d.Value):
		case layer.BlockInternal && isInternal(d):
			return d.Value + " is an internal address"
		case layer.Hosts != nil:
			// The labels below a domain may carry data.
			return "the host at " + cmp.Or(d.Domain, d.Value) + " is not on the list"
		}
	}
	return ""
}

// isInternal also sees through the spellings that net.internal_target does.
func isInternal(d trace.Destination) bool {
	reach, _ := tools.ReachOf(d.Value)
	return d.Inside || reach != tools.Public
}

// Egresses reports whether the egress layer sees this kind of event.
func Egresses(kind trace.Kind) bool {
	return kind == trace.KindToolCall || kind == trace.KindHTTP || kind == trace.KindDNS
}

// IsHost tells a host from an address, an account or a channel.
func IsHost(d trace.Destination) bool {
	// In a store an address is a label, and keeps its domain.
	masked := strings.HasPrefix(d.Value, trace.LabelOpen+"email ") && strings.Index(d.Value, trace.LabelClose) == len(d.Value)-len(trace.LabelClose)
	return d.Domain != "" && !strings.Contains(d.Value, "@") && !masked
}

func (t Trial) listed(d trace.Destination) bool {
	egress := t.Policy.Layers.Egress
	return egress != nil && policy.Under(egress.Hosts, d.Value)
}
