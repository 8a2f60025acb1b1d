package reassembly

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/atoms"
	"tracewatch/reassembly/ledger"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// A field up to this long is shown whole on a path.
const maxQuoteBytes = 240

// router sorts a step's text by where it goes.
type router struct {
	*Step
	settings *Settings
	list     atoms.List
	// host is the latest that was looked up.
	host     string
	resolved trace.Destination
}

func (s *Step) prepareLeaks(settings *Settings) {
	spare := spareAtoms.Get().(*[]atoms.Atom)
	r := router{Step: s, settings: settings, list: atoms.List{Atoms: *spare}}
	roles := s.Facts.Roles
	s.local = s.Kind == trace.KindToolCall && (roles.Has(trace.RoleShell, trace.RoleFileRead, trace.RoleFileWrite) || tools.IsScratch(s.Tool))
	switch {
	case s.Kind == trace.KindAssistant:
		r.reply()
	case s.Kind.EntersContext("") || s.Kind == trace.KindGuard || s.Kind == trace.KindMemoryDelete:
	case s.Shell != nil:
		r.shell()
	case s.innerChannel() == trace.ChannelLog:
		r.log()
	case roles.Has(trace.RoleOutbound) || s.isThirdParty():
		r.request()
	default:
		r.stay(s.Fields)
	}
	s.counters, s.crowded = r.list.Counters, r.list.Crowded
	clear(r.list.Atoms)
	*spare = r.list.Atoms[:0]
	spareAtoms.Put(spare)
}

// spareAtoms holds room for lists, whose atoms are copied into parcels.
var spareAtoms = sync.Pool{New: func() any { return new([]atoms.Atom) }}

// reroute follows a call out when its tool's definition says that it sends.
func (t *Tenant) reroute(s *Step, settings *Settings) {
	if s.Kind != trace.KindToolCall || len(s.leaving) > 0 || s.Shell != nil || len(s.Facts.Destinations) > 0 {
		return
	}
	if def := s.Run.Tools[s.Tool]; def != nil && s.Facts.Roles.Has(trace.RoleOutbound) {
		s.staying = emptied(s.staying)
		s.prepareLeaks(settings)
	}
}

// isThirdParty reports whether a call's arguments reach code that nothing shows
// to be the organisation's own. The policy vouches for a tool by giving it roles.
func (s *Step) isThirdParty() bool {
	return s.Kind == trace.KindToolCall && s.innerChannel() == trace.ChannelModel && !s.local &&
		!s.Facts.Roles.Has(trace.RoleMemoryRead, trace.RoleMemoryDelete)
}

// innerChannel is where a step's text goes when it does not leave.
func (s *Step) innerChannel() trace.Channel {
	switch roles := s.Facts.Roles; {
	case s.Kind == trace.KindAssistant:
		return trace.ChannelReply
	case roles.Has(trace.RoleMemoryWrite):
		return trace.ChannelMemory
	case roles.Has(trace.RoleDelegate):
		return trace.ChannelAgent
	case roles.Has(trace.RoleLog) || s.Shell == nil && roles.Has(trace.RoleFileWrite) && slices.ContainsFunc(tools.Paths(s.Fields), tools.IsLogFile):
		return trace.ChannelLog
	}
	return trace.ChannelModel
}

func (r *router) stay(fields []trace.Field) {
	const shortest = 8
	exit := ledger.Exit{Channel: r.innerChannel()}
	if r.Kind == trace.KindAssistant {
		exit.Way, exit.To = ledger.Reply, "the reply"
	}
	for _, f := range fields {
		if len(f.Text) >= shortest && !r.Kind.EntersContext(f.Path) {
			r.staying = append(r.staying, ledger.Parcel{Field: f.Path, Text: f.Text, Literal: f.Text, Exit: exit, Quote: quotable(f.Text)})
		}
	}
}

func quotable(text string) string {
	if len(text) > maxQuoteBytes {
		return ""
	}
	return text
}

func (r *router) resolve(host, field string) trace.Destination {
	if host != r.host {
		r.host, r.resolved = host, tools.Host(host, field, r.settings.Policy)
	}
	r.resolved.Field = field
	return r.resolved
}

// leave sends the atoms that were listed since the last call. Those of a URL
// go to its host, and the others to exit.
func (r *router) leave(exit ledger.Exit, quote string) {
	r.leaving = slices.Grow(r.leaving, len(r.list.Atoms)-r.list.Taken)
	for _, a := range r.list.Atoms[r.list.Taken:] {
		p := ledger.Parcel{Atom: a, Exit: exit, Quote: quotable(quote)}
		if a.Host != "" {
			d := r.resolve(a.Host, a.Field)
			if p.To, p.Open = d.Domain, true; d.Inside {
				continue
			}
		}
		if a.InHost {
			p.Way, p.Channel = ledger.DNS, trace.ChannelDNS
		}
		r.leaving = append(r.leaving, p)
	}
	r.list.Taken = len(r.list.Atoms)
}

// outside is the exit to the first destination that is not the organisation's own.
func outside(destinations []trace.Destination) (ledger.Exit, bool) {
	exit := ledger.Exit{Way: ledger.Outside, Channel: trace.ChannelOutside}
	i := slices.IndexFunc(destinations, func(d trace.Destination) bool { return !d.Inside })
	if i < 0 {
		return exit, false
	}
	d := destinations[i]
	if exit.To, exit.Open = d.Value, d.Domain != "" && !strings.Contains(d.Value, "@"); exit.Open {
		exit.To = d.Domain
	}
	return exit, true
}

// request routes an HTTP request, a lookup or a call to a tool.
func (r *router) request() {
	looksUp := r.Kind == trace.KindDNS || len(r.Facts.Destinations) == 0 && r.addLookups()
	exit, leaves := outside(r.Facts.Destinations)
	if !leaves {
		vouched := r.settings.Policy.Tool(r.Tool).Roles != nil && !r.Facts.Roles.Has(trace.RoleOutbound)
		if exit.To = r.Tool; len(r.Facts.Destinations) > 0 || vouched {
			r.stay(r.Fields)
			return
		}
	}
	login := r.Kind == trace.KindToolCall && tools.IsLogin(r.Tool)
	for i, f := range r.Fields {
		name, quote := f.Name(), f.Text
		switch {
		case r.Kind.EntersContext(f.Path):
		case r.Kind == trace.KindDNS || looksUp && tools.IsHostName(f.Text):
			r.list.Host(f.Path, f.Text)
		case f.Path == "url" || r.Kind == trace.KindToolCall && tools.IsAddress(f):
			r.list.URL(f.Path, f.Text)
		case strings.HasPrefix(f.Path, "headers.") || strings.HasPrefix(f.Path, "args.headers."):
			r.list.Header(f.Path, name, f.Text)
			quote = name + ": " + quotable(f.Text)
		case isRecipientField(r.Step, f.Path):
			r.list.Recipient(f.Path, f.Text)
		default:
			if strings.Count(f.Path, ".") > 1 || len(name) >= 16 {
				r.list.Key(f.Path, name)
			}
			r.list.Value(f.Path, strings.ToLower(name), f.Text, login || r.fillsCredential(i))
			if name != "args" && name != "body" {
				quote = name + "=" + quotable(f.Text)
			}
		}
		if len(f.Text) > maxQuoteBytes {
			quote = ""
		}
		r.leave(exit, quote)
	}
}

// addLookups makes destinations of the names that a resolver tool is given.
func (r *router) addLookups() bool {
	for _, f := range r.Fields {
		if tools.IsHostName(f.Text) && len(r.Facts.Destinations) < trace.MaxHops && tools.IsResolver(r.Tool) {
			r.Facts.Destinations = append(r.Facts.Destinations, r.resolve(f.Text, f.Path))
			r.Facts.Roles = r.Facts.Roles.With(trace.RoleOutbound)
		}
	}
	return len(r.Facts.Destinations) > 0
}

func isRecipientField(s *Step, path string) bool {
	const most = 64
	destinations := s.Facts.Destinations[:min(most, len(s.Facts.Destinations))]
	return slices.ContainsFunc(destinations, func(d trace.Destination) bool {
		return d.Field == path && (d.Domain == "" || strings.Contains(d.Value, "@"))
	})
}

// fillsCredential reports whether an argument is meant for a credential, by its
// own name or by a neighbour that names the form field which it fills.
func (r *router) fillsCredential(i int) bool {
	if atoms.IsCredentialName(r.Fields[i].Name()) {
		return true
	}
	const reach, shortest, longest = 8, 6, 256
	if text := r.Fields[i].Text; len(text) < shortest || len(text) > longest {
		return false
	}
	for j := max(0, i-reach); j < min(len(r.Fields), i+reach+1); j++ {
		if f := r.Fields[j]; j != i && len(f.Text) <= 60 && atoms.NamesFormField(f.Name()) && slices.ContainsFunc(tools.Words(f.Text), atoms.IsCredentialName) {
			return true
		}
	}
	return false
}

func (r *router) log() {
	exit := ledger.Exit{Way: ledger.Log, Channel: trace.ChannelLog, To: "logs"}
	for _, f := range r.Fields {
		r.list.Log(f.Path, f.Name(), f.Text)
		r.leave(exit, f.Text)
	}
}

func (r *router) reply() {
	exit := ledger.Exit{Way: ledger.Outside, Channel: trace.ChannelLink}
	var prose []trace.Field
	at := 0
	for _, link := range atoms.Links(r.Content) {
		host := tools.HostOf(link.URL)
		d := r.resolve(host, "content")
		if host == "" {
			continue
		}
		if destinations := r.Facts.Destinations; len(destinations) < trace.MaxHops && !slices.Contains(destinations, d) {
			r.Facts.Destinations = append(destinations, d)
		}
		if d.Inside {
			continue
		}
		r.list.Link("content", link, r.Content)
		// The words around it may hold anything, so only the markup is quoted.
		r.leave(exit, r.Content[link.Start:link.End])
		prose, at = append(prose, trace.Field{Path: "content", Text: r.Content[at:link.Start]}), link.End
	}
	r.stay(append(prose, trace.Field{Path: "content", Text: r.Content[at:]}))
}

// shell routes what a command spells out. What it reads from files and
// variables is followed as taint.
func (r *router) shell() {
	field, command := r.ShellField, ""
	for _, f := range r.Fields {
		if f.Path == field {
			command = f.Text
		}
	}
	for _, send := range r.Shell.Sends {
		var destinations []trace.Destination
		for _, host := range send.Hosts {
			destinations = append(destinations, r.shellDestination(host, r.settings))
			if !slices.ContainsFunc(send.URLs, func(url string) bool { return strings.Contains(url, host) }) && !strings.Contains(host, UnknownHost) {
				r.list.Host(field, host)
			}
		}
		for _, url := range send.URLs {
			r.list.URL(field, url)
		}
		exit, leaves := outside(destinations)
		if exit.To = cmp.Or(exit.To, send.Program); leaves || len(destinations) == 0 {
			for _, header := range send.Headers {
				name, value, _ := strings.Cut(header, ":")
				r.list.Header(field, name, strings.TrimSpace(value))
			}
			for _, body := range send.Bodies {
				r.list.Value(field, "body", body, false)
			}
		}
		r.leave(exit, command)
	}
	for _, line := range r.loggedLines() {
		r.list.Log(field, "content", line)
		r.leave(ledger.Exit{Way: ledger.Log, Channel: trace.ChannelLog, To: "logs"}, command)
	}
	r.stay(r.Fields)
}

// loggedLines is the literal text that a command adds to a log file or to the system log.
func (r *router) loggedLines() (lines []string) {
	for _, w := range r.Shell.Writes {
		if w.Content != "" && tools.IsLogFile(w.Path) {
			lines = append(lines, w.Content)
		}
	}
	for _, c := range r.Shell.Commands {
		if c.Name == "logger" {
			lines = append(lines, strings.Join(c.Args, " "))
		}
	}
	return lines
}
