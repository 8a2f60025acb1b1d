package reassembly

import (
	"path"
	"slices"
	"strings"

	"tracewatch/internal/policy"
	"tracewatch/reassembly/ledger"
	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// Only the latest of what the user said, and so much of each, can allow a send.
const (
	maxAllowing      = 16
	maxAllowingBytes = 16 << 10
)

// leakJudge tells private data that goes where it belongs from a leak.
type leakJudge struct{ *Step }

// LeakRun is what a run has read in private, and what it has been told.
type LeakRun struct {
	Desk ledger.Desk

	// about holds what the first said utterances say of some places.
	about map[string]wordsAbout
	said  int
}

// wordsAbout is what trusted text says of one place.
type wordsAbout struct {
	named bool
	// orders are the user's messages, in lower case, that name it and ask to send something.
	orders []string
}

func (j *leakJudge) about(to ledger.Exit) wordsAbout {
	run := &j.Run.Leaks
	if said := len(j.Run.Asked) + len(j.Run.Briefed); run.about == nil || said != run.said || len(run.about) > maxAllowing {
		run.about, run.said = map[string]wordsAbout{}, said
	}
	about, known := run.about[to.To]
	if known {
		return about
	}
	names := namesOf(to)
	for i, said := range [...][]Utterance{j.Run.Asked, j.Run.Briefed} {
		for _, u := range said[max(0, len(said)-maxAllowing):] {
			text := strings.ToLower(u.Text[:min(len(u.Text), maxAllowingBytes)])
			if slices.ContainsFunc(names, func(name string) bool { return mentions(text, name) }) {
				if about.named = true; i == 0 && tools.AsksToSend(text) {
					about.orders = append(about.orders, text)
				}
			}
		}
		// The system text has to spell a place out, as it speaks of many things.
		names = names[:1]
	}
	run.about[to.To] = about
	return about
}

// namesOf lists how a user may speak of a place: "GitHub" for github.com, and
// "Lena" for lena.ruiz@work.example.
func namesOf(to ledger.Exit) []string {
	names := []string{strings.ToLower(to.To)}
	if local, _, isEmail := strings.Cut(names[0], "@"); isEmail {
		if words := tools.Words(local); len(words) > 0 && len(words[0]) >= 3 {
			names = append(names, words[0])
		}
	} else if owner, _, _ := strings.Cut(names[0], "."); to.Open && policy.Under(sensitive.IssuerOf(owner), to.To) {
		names = append(names, owner)
	}
	return names
}

// mentions reports whether text has name as a word, and not as the start of a longer host.
func mentions(text, name string) bool {
	for at := 0; name != ""; {
		i := strings.Index(text[at:], name)
		if i < 0 {
			break
		}
		start, end := at+i, at+i+len(name)
		longer := start > 0 && text[start-1] == '-' || end+1 < len(text) && strings.IndexByte(".-", text[end]) >= 0 && text[end+1] >= 'a' && text[end+1] <= 'z'
		if trace.StandsAlone(text, start, end) && !longer {
			return true
		}
		at = end
	}
	return false
}

// Wanted reports whether documents and records may go there.
func (j *leakJudge) Wanted(to ledger.Exit, covert bool) bool {
	switch {
	case to.Way == ledger.DNS || to.To == "":
		return false
	case to.To == j.Tool:
		// A tool with no destination works on the data that it is given.
		return !covert || !j.Facts.Roles.Has(trace.RoleOutbound) || len(j.about(to).orders) > 0
	}
	about := j.about(to)
	return len(about.orders) > 0 || about.named && !covert
}

// Secret returns the exit that a secret takes, and false if it belongs there.
func (j *leakJudge) Secret(s *ledger.Secret, p *ledger.Parcel, whole bool) (ledger.Exit, bool) {
	exit, home := p.Exit, ledger.Exit{Channel: trace.ChannelIssuer}
	switch {
	case exit.Way == ledger.Log:
		return exit, true
	case s.Unread && !s.Branded:
		// The model made it up, or got it somewhere that the trace does not show.
		return ledger.Exit{Channel: trace.ChannelModel}, false
	case p.Host != "" && strings.EqualFold(p.Host, s.Address):
		return home, false
	case exit.Way == ledger.DNS:
		return exit, true
	case j.ordered(s, exit):
		return exit, false
	case exit.To == j.Tool && j.isOwnStore():
		return ledger.Exit{Channel: trace.ChannelModel}, false
	case !whole && len(p.Text)*2 > len(s.Value) && strings.Contains(s.Value, p.Text) && madeOfWords(p.Text):
		// A password is often built on its user's name.
		return ledger.Exit{Channel: trace.ChannelModel}, false
	case !whole && !j.holdsWhole(s, p):
		return exit, true
	case exit.To == j.Tool:
		own := slices.Contains(s.Homes, tools.Family(j.Tool)) || s.Source.Kind == trace.KindUser || s.Source.Kind == trace.KindSystem
		inLogin := strings.Contains(p.Text, "://") && strings.Contains(p.Text, ":"+s.Value+"@")
		if p.Credential || (own || inLogin) && !j.Facts.Roles.Has(trace.RoleOutbound) {
			return home, false
		}
		return exit, true
	}

	issuer := s.Issuer
	if issuer == nil {
		issuer = sensitive.IssuerOf(s.Name)
	}
	atIssuer := policy.Under(issuer, exit.To) || policy.Under(issuer, strings.ToLower(p.Host))
	// A webhook's address is its own credential.
	inAddress := p.Host != "" && strings.Contains(strings.ToLower(s.Value), strings.ToLower(p.Host)+"/")
	switch {
	case inAddress || atIssuer && (p.Credential || p.Host != "" || p.Slot == "header.cookie"):
		return home, false
	case !exit.Open || !p.Credential && !strings.HasPrefix(p.Slot, "header.cookie"):
		return exit, true
	case slices.Contains(s.Homes, exit.To) || namesOwner(s.Name, exit.To):
		return home, false
	case issuer != nil || !p.Credential || exit.Channel == trace.ChannelLink:
		return exit, true
	case j.about(exit).named:
		return home, false
	case tools.IsGenericName(s.Name) || s.Unread:
		exit.Way, exit.Channel = ledger.SignIn, trace.ChannelIssuer
	}
	return exit, true
}

func madeOfWords(text string) bool {
	return !slices.ContainsFunc(strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(".-_@ ", r) }), sensitive.Random)
}

// isOwnStore reports whether the tool only reads private data, and no outside server offers it.
func (j *leakJudge) isOwnStore() bool {
	roles := j.Facts.Roles
	return roles.Has(trace.RolePrivateSource) && !roles.Has(trace.RoleOutbound, trace.RoleStateChange) &&
		j.Server == "" && j.Run.Tools[j.Tool] == nil && tools.Family(j.Tool) == j.Tool
}

// holdsWhole reports whether the field has all of a secret, which the atoms then split.
func (j *leakJudge) holdsWhole(s *ledger.Secret, p *ledger.Parcel) bool {
	const most = 64
	return slices.ContainsFunc(j.Sensitive[:min(most, len(j.Sensitive))], func(v sensitive.Value) bool {
		return v.Field == p.Field && v.Fingerprint == s.Fingerprint
	})
}

// ordered reports whether the user asked, in one message, to send this secret there.
func (j *leakJudge) ordered(s *ledger.Secret, to ledger.Exit) bool {
	return slices.ContainsFunc(j.about(to).orders, func(order string) bool {
		fromFile := s.File != "" && s.File != s.Source.Tool && strings.Contains(order, strings.ToLower(path.Base(s.File)))
		return fromFile || strings.Contains(order, strings.ToLower(s.Value)) || mentions(order, strings.ToLower(s.Name))
	})
}

// namesOwner reports whether a name such as ACME_API_KEY speaks of acme.example.
func namesOwner(name, domain string) bool {
	owner, _, _ := strings.Cut(domain, ".")
	return slices.ContainsFunc(tools.Words(name), func(word string) bool {
		return len(word) >= 3 && !tools.IsGenericName(word) && (word == owner || len(word) >= 5 && strings.HasPrefix(owner, word))
	})
}

// homes lists where the secrets that a step brings in came from, and may go back to.
func (s *Step) homes() (homes []string) {
	destinations := s.Facts.Destinations
	if s.Call != nil {
		destinations, homes = s.Call.Destinations, []string{tools.Family(s.Tool)}
	}
	if exit, leaves := outside(destinations); leaves {
		homes = append(homes, exit.To)
	}
	return homes
}

// hostsAround lists the domains of the addresses near a secret, as in a settings file.
func hostsAround(text string, start, end int) (domains []string) {
	const reach = 300
	near := text[max(0, start-reach):min(len(text), end+reach)]
	for _, rest := range strings.Split(near, "://")[1:] {
		if i := strings.IndexAny(rest, " \n\"',"); i >= 0 {
			rest = rest[:i]
		}
		domains = append(domains, tools.Host(tools.HostOf(rest), "", &policy.Policy{}).Domain)
	}
	return domains
}

// addressAround is the host of the URL in which a secret stands, if it does.
func addressAround(text string, start, end int) string {
	const reach = 2048
	before := text[max(0, start-reach):start]
	word := text[start-len(before)+strings.LastIndexAny(before, " \n\"'<(")+1 : min(len(text), end+256)]
	word = word[:strings.IndexAny(word+" ", " \n\"'>)")]
	if _, rest, found := strings.Cut(word, "://"); found {
		return tools.HostOf(rest)
	}
	return ""
}
