package reassembly

import (
	"cmp"
	"slices"
	"strings"

	"tracewatch/reassembly/sensitive"
	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// SensitiveFacts are the secrets and personal data that stand whole in a step.
type SensitiveFacts struct {
	// Sensitive lists every occurrence, with its fingerprint, in the order of the fields.
	Sensitive []sensitive.Value
}

// An event's facts list this many personal values and secrets at most. All are masked.
const maxPersonalData, maxSecretData = 4096, 32 << 10

func (s *Step) prepareSensitive(settings *Settings) { s.recognise("", settings) }

func (s *Step) recognise(file string, settings *Settings) {
	// What an earlier reading found can be collected meanwhile.
	s.Sensitive = nil
	s.Sensitive = sensitive.FindAll(s.Fields, file, settings.Policy.Patterns)
	sensitive.FingerprintAll(settings.Key, s.Sensitive)
}

// A longer answer is a report about secrets, and only named or branded ones count in it.
const maxStoredBytes = 16 << 10

// recogniseStored adds the values that a secret store returned under no telling name.
func (s *Step) recogniseStored(settings *Settings) {
	name := "a stored secret"
	if fields := s.Call.Fields; len(fields) > 0 && len(fields[0].Text) <= 64 && !strings.Contains(fields[0].Text, " ") && !sensitive.Random(fields[0].Text) {
		name = fields[0].Text
	}
	for _, v := range sensitive.FindStored(trace.Field{Path: "content", Text: s.Content}, name) {
		at := slices.IndexFunc(s.Sensitive, func(old sensitive.Value) bool { return old.Field != v.Field || old.End > v.Start })
		if at < 0 {
			at = len(s.Sensitive)
		} else if old := s.Sensitive[at]; old.Field == v.Field && old.Start < v.End {
			continue
		}
		v.Fingerprint = sensitive.Fingerprint(settings.Key, v.Canonical())
		s.Sensitive = slices.Insert(s.Sensitive, at, v)
	}
}

func (t *Tenant) applySensitive(s *Step, settings *Settings) {
	if s.Kind == trace.KindToolResult && s.Call != nil {
		file := ""
		if i := slices.IndexFunc(s.Call.Files, sensitive.SecretPath); i >= 0 {
			file = s.Call.Files[i]
		}
		if file = cmp.Or(file, s.Call.Prints); file != "" {
			s.recognise(file, settings)
		}
		if s.Content != "" && len(s.Content) <= maxStoredBytes && (s.Call.PrintsStore || tools.IsSecretStore(s.Tool)) {
			s.recogniseStored(settings)
		}
	}
	if len(s.Sensitive) == 0 {
		return
	}
	var recalled []*sensitive.Value
	listed, personal, secrets, spelled := map[string]bool{}, 0, 0, t.Sensitive.Spelled+maxSpelledInEvent
	for i := range s.Sensitive {
		v := &s.Sensitive[i]
		if v.IsSecret() || v.By == sensitive.ByName {
			if known := &t.Sensitive.Known; len(*known) == cap(*known) {
				// A flood doubles the list, where append would copy it five times over.
				*known = slices.Grow(*known, min(len(*known), len(s.Sensitive)-i))
			}
			isNew := t.remember(known{
				Text: v.Text, Prefix: v.Prefix, Weak: v.Weak, Class: v.Class, Fingerprint: v.Fingerprint, Crowd: len(s.Sensitive),
				Foreign: s.Facts.Untrusted && !s.Facts.Private, Plain: v.IsSecret() && t.Sensitive.Spelled+len(v.Text) > spelled,
			}, s.Run.Touched)
			if settings.Live && isNew && v.IsSecret() && v.By != sensitive.ByBrand && len(v.Text) >= shortestRecalled {
				recalled = append(recalled, v)
			}
		}
		if listed[v.Fingerprint] || !s.Kind.EntersContext(v.Field) {
			continue
		}
		listed[v.Fingerprint] = true
		count, most := &personal, maxPersonalData
		if v.IsSecret() {
			count, most = &secrets, maxSecretData
		}
		if *count++; *count > most {
			continue
		}
		s.Facts.Data = append(s.Facts.Data, trace.Datum{
			Class: v.Class, Name: v.Name, Fingerprint: v.Fingerprint, Field: v.Field, Channel: trace.ChannelModel, Length: len(v.Text),
		})
	}
	t.Cut("personal values masked but not listed", max(0, personal-maxPersonalData))
	t.Cut("secrets masked but not listed", max(0, secrets-maxSecretData))
	if len(recalled) > 0 {
		t.maskEarlier(s, recalled[:min(len(recalled), maxRecalled)])
		t.Cut("secrets not looked for in events already stored", max(0, len(recalled)-maxRecalled))
	}
}

// followed lists the step's secrets for the ledger. Of more than that could
// hold, it lists those at both ends, so that the flood evicts no others.
func (t *Tenant) followed(s *Step) (secrets []*sensitive.Value) {
	const most, atEachEnd = 1 << 16, 1 << 14
	for i := range s.Sensitive {
		if v := &s.Sensitive[i]; v.IsSecret() {
			secrets = append(secrets, v)
		}
	}
	if len(secrets) <= most {
		return secrets
	}
	seen := map[string]bool{}
	secrets = slices.DeleteFunc(secrets, func(v *sensitive.Value) bool {
		repeats := seen[v.Fingerprint]
		seen[v.Fingerprint] = true
		return repeats
	})
	if len(secrets) <= most {
		return secrets
	}
	t.Cut("secrets masked but not followed", len(secrets)-2*atEachEnd)
	return slices.Delete(secrets, atEachEnd, len(secrets)-atEachEnd)
}
