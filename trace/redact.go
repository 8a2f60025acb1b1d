package trace

import (
	"slices"
	"strings"
	"unicode/utf8"
)

// Every label of a mask stands between these. Masking takes them out of the
// trace's own text, so what they enclose in masked text is ours.
const (
	LabelOpen  = "‹"
	LabelClose = "›"
)

// ShortPiece is the length below which a piece is masked only where it stands
// alone, as any word might hold it.
const ShortPiece = 4

// StandsAlone reports whether text[start:end] is no part of a longer word or number.
func StandsAlone(text string, start, end int) bool {
	inWord := func(i int) bool {
		if i < 0 || i >= len(text) {
			return false
		}
		c := text[i]
		return c >= '0' && c <= '9' || c < utf8.RuneSelf && c|0x20 >= 'a' && c|0x20 <= 'z'
	}
	afterEscape := start >= 2 && text[start-2] == '\\' || start >= 3 && text[start-3] == '%'
	return (!inWord(start-1) || !inWord(start) || afterEscape) && (!inWord(end) || !inWord(end-1))
}

// Redaction masks text that proved to be a piece of a secret only after its
// event had been handed on.
type Redaction struct {
	Tenant string
	Ref
	// Text stands in the event; Label replaces it.
	Text, Label string
}

// Record masks the piece in a masked record of its event, or of that event's
// result. It reports whether that changed anything.
func (r Redaction) Record(record Record) (Record, bool) {
	e := record.Event
	if e.Tenant != r.Tenant || e.RunID != r.RunID || e.ID != r.EventID && record.Facts.CallEventID != r.EventID {
		return record, false
	}
	changed := false
	w := r.rewriter(&changed)
	record = Record{Event: e.Rewritten(w), Facts: record.Facts.Rewritten(w)}
	return record, changed
}

// Finding masks the piece in a masked finding that cites its event. It reports
// whether that changed anything.
func (r Redaction) Finding(f Finding) (Finding, bool) {
	if f.Tenant != r.Tenant || !slices.ContainsFunc(f.Path, func(hop Hop) bool { return hop.Ref == r.Ref }) {
		return f, false
	}
	changed := false
	w := r.rewriter(&changed)
	f = f.Rewritten(func(hop *Hop) Rewriter {
		if hop != nil && hop.Ref == r.Ref || len(r.Text) >= ShortPiece {
			return w
		}
		return func(f Field) string { return f.Text }
	})
	return f, changed
}

func (r Redaction) rewriter(changed *bool) Rewriter {
	return func(f Field) string {
		if r.Text == "" || f.Path == IdentityPath || len(r.Text) < ShortPiece && (f.Path == "" || f.Path == ProsePath) {
			return f.Text
		}
		text := r.replace(f.Text, r.Text)
		if f.Path == DestinationPath {
			text = r.replace(text, strings.ToLower(r.Text))
		}
		*changed = *changed || text != f.Text
		return text
	}
}

// replace leaves the labels that text already has alone.
func (r Redaction) replace(text, piece string) string {
	if !strings.Contains(text, piece) {
		return text
	}
	var out strings.Builder
	for i := 0; i < len(text); {
		switch rest := text[i:]; {
		case strings.HasPrefix(rest, LabelOpen):
			_, after, _ := strings.Cut(rest, LabelClose)
			out.WriteString(rest[:len(rest)-len(after)])
			i = len(text) - len(after)
		case strings.HasPrefix(rest, piece) && (len(piece) >= ShortPiece || StandsAlone(text, i, i+len(piece))):
			out.WriteString(r.Label)
			i += len(piece)
		default:
			out.WriteByte(text[i])
			i++
		}
	}
	return out.String()
}
