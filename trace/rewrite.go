package trace

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"
)

// A Rewriter changes one text. The field's path is that of Event.Fields, or of
// the field that the text quotes; it is empty for keys and for other names.
type Rewriter func(Field) string

func (w Rewriter) all(path string, texts []string) []string {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = w(Field{path, text})
	}
	return texts
}

func (w Rewriter) each(path string, texts ...*string) {
	for _, text := range texts {
		if *text != "" {
			*text = w(Field{path, *text})
		}
	}
}

// Rewritten returns the event with every text rewritten, but for the tenant and
// the ids by which events are stored. It is a copy if any changed. JSON stays valid.
func (e *Event) Rewritten(w Rewriter) *Event {
	draft, changed := *e, false
	draft.rewrite(func(f Field) string {
		text := w(f)
		changed = changed || text != f.Text
		return text
	})
	if !changed {
		return e
	}
	return new(draft)
}

func (e *Event) rewrite(w Rewriter) {
	w.each("content", &e.Content)
	w.each("error", &e.Error)
	w.each("description", &e.Description)
	w.each("key", &e.Key)
	w.each("url", &e.URL)
	w.each("body", &e.Body)
	w.each("response", &e.Response)
	w.each("query", &e.Query)
	w.each("reason", &e.Reason)
	w.each("to", &e.To)
	w.each("", &e.Cwd, &e.Tool, &e.Server, &e.Model, &e.Method, &e.By, &e.Source, (*string)(&e.Layer))
	w.each(IdentityPath, &e.Agent, &e.User, &e.CallID)
	e.Answers, e.ContextAllow = w.all("answers", e.Answers), w.all("", e.ContextAllow)
	e.Args, e.Schema, e.Annotations = w.json("args", e.Args), w.json("schema", e.Schema), w.json("annotations", e.Annotations)
	e.Headers = rewriteMap(w, e.Headers, func(name, text string) string { return w(Field{"headers." + name, text}) })
	e.Extra = rewriteMap(w, e.Extra, func(name string, value json.RawMessage) json.RawMessage { return w.json("extra."+name, value) })
}

func rewriteMap[V any](w Rewriter, values map[string]V, rewrite func(string, V) V) map[string]V {
	if len(values) == 0 {
		return nil
	}
	out := make(map[string]V, len(values))
	for _, name := range slices.Sorted(maps.Keys(values)) {
		out[w(Field{Text: name})] = rewrite(name, values[name])
	}
	return out
}

// json rewrites keys and leaves. A number that changes becomes a string.
func (w Rewriter) json(path string, value json.RawMessage) json.RawMessage {
	if len(value) == 0 {
		return value
	}
	d, walk := jx.GetDecoder(), jsonRewrite{rewrite: w, out: jx.GetEncoder()}
	defer jx.PutDecoder(d)
	defer jx.PutEncoder(walk.out)
	d.ResetBytes(value)
	if err := walk.value(d, path); err != nil {
		walk.out.Reset()
		walk.out.Str(w(Field{path, string(value)}))
	} else if !walk.changed {
		return value
	}
	return slices.Clone(walk.out.Bytes())
}

type jsonRewrite struct {
	rewrite Rewriter
	out     *jx.Encoder
	changed bool
}

func (j *jsonRewrite) text(path, text string) string {
	rewritten := j.rewrite(Field{path, text})
	j.changed = j.changed || rewritten != text
	return rewritten
}

func (j *jsonRewrite) value(d *jx.Decoder, path string) error {
	switch d.Next() {
	case jx.Object:
		j.out.ObjStart()
		defer j.out.ObjEnd()
		return d.Obj(func(d *jx.Decoder, key string) error {
			j.out.FieldStart(j.text("", key))
			return j.value(d, below(path, key))
		})
	case jx.Array:
		j.out.ArrStart()
		defer j.out.ArrEnd()
		index := -1
		return d.Arr(func(d *jx.Decoder) error {
			index++
			return j.value(d, below(path, strconv.Itoa(index)))
		})
	case jx.String:
		text, err := d.Str()
		j.out.Str(j.text(path, text))
		return err
	}
	raw, err := d.Raw()
	text := strings.TrimSpace(string(raw))
	if rewritten := j.text(path, text); rewritten != text {
		j.out.Str(rewritten)
	} else {
		j.out.RawStr(text)
	}
	return err
}

// The paths under which a Rewriter is given text that is no field of an event.
const (
	// DestinationPath is a host, an address or the like.
	DestinationPath = "destination"
	// IdentityPath is an agent, a user or a call's id. People filter by these, so only secrets are masked in them.
	IdentityPath = "identity"
	// ProsePath is a sentence of our own, which may quote the trace.
	ProsePath = "prose"
)

// Rewritten returns a copy of the facts with every text rewritten.
func (f Facts) Rewritten(w Rewriter) Facts {
	name := func(text string) string { return w(Field{Text: text}) }
	f.Destinations, f.Arguments = slices.Clone(f.Destinations), slices.Clone(f.Arguments)
	f.Data, f.Spans, f.WouldBlock = slices.Clone(f.Data), slices.Clone(f.Spans), slices.Clone(f.WouldBlock)
	for i := range f.Destinations {
		d := &f.Destinations[i]
		d.Value, d.Domain, d.Field = w(Field{DestinationPath, d.Value}), w(Field{DestinationPath, d.Domain}), name(d.Field)
	}
	for i := range f.Arguments {
		a := &f.Arguments[i]
		a.Value, a.Field, a.From = w(Field{a.Field, a.Value}), name(a.Field), a.From.rewritten(w)
	}
	for i := range f.Data {
		d := &f.Data[i]
		d.Name, d.Field = w(Field{ProsePath, d.Name}), name(d.Field)
	}
	for i := range f.Spans {
		s := &f.Spans[i]
		s.Text, s.Field, s.From = w(Field{s.Field, s.Text}), name(s.Field), s.From.rewritten(w)
	}
	for i := range f.WouldBlock {
		f.WouldBlock[i] = *f.WouldBlock[i].rewritten(w)
	}
	if f.Memory != nil {
		memory := *f.Memory
		memory.Key = w(Field{"key", memory.Key})
		f.Memory = &memory
	}
	if f.Guard != nil {
		guard := *f.Guard
		guard.Reason = w(Field{"reason", guard.Reason})
		f.Guard = &guard
	}
	return f
}

func (p *Place) rewritten(w Rewriter) *Place {
	if p == nil {
		return nil
	}
	return &Place{p.Ref, p.Step, w(Field{Text: p.Label})}
}

func (i *Interception) rewritten(w Rewriter) *Interception {
	if i == nil {
		return nil
	}
	out := *i
	out.Reason, out.Setting = w(Field{ProsePath, i.Reason}), w(Field{ProsePath, i.Setting})
	return &out
}

// Rewritten returns a copy of the finding with every text rewritten: those of
// each hop by its own Rewriter, and the finding's by that of a nil hop.
func (f Finding) Rewritten(of func(*Hop) Rewriter) Finding {
	w := of(nil)
	prose := func(text string) string { return w(Field{ProsePath, text}) }
	f.Path = slices.Clone(f.Path)
	destination := w(Field{DestinationPath, f.Destination})
	for i := range f.Path {
		hop := &f.Path[i]
		w, same := of(hop), hop.Destination == f.Destination
		hop.Excerpt, hop.Destination, hop.Tool = w(Field{"excerpt", hop.Excerpt}), w(Field{DestinationPath, hop.Destination}), w(Field{Text: hop.Tool})
		if same && hop.Destination != f.Destination {
			destination = hop.Destination
		}
	}
	f.Destination, f.Tool = destination, w(Field{Text: f.Tool})
	f.Agent, f.User = w(Field{IdentityPath, f.Agent}), w(Field{IdentityPath, f.User})
	f.Summary, f.Advice, f.Reasons = prose(f.Summary), prose(f.Advice), w.all(ProsePath, f.Reasons)
	f.InterceptedBy, f.WouldIntercept = f.InterceptedBy.rewritten(w), f.WouldIntercept.rewritten(w)
	if f.Leak != nil {
		leak := *f.Leak
		leak.Name = prose(leak.Name)
		f.Leak = &leak
	}
	return f
}
