package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tracewatch/ingest/jsontree"
	"tracewatch/trace"
)

const guardrailBlocked trace.Kind = "guardrail_blocked"

var nativeKinds = append(slices.Clone(trace.Kinds), guardrailBlocked)

// ReadNative reads a well-formed native event without building a tree. It reports
// false for anything else, which is then for Read.
func (f *Reader) ReadNative(data []byte, source Source) (Parsed, bool) {
	// Short fields stand near one end or the other.
	has := func(key string) bool {
		return bytes.Contains(data[:min(len(data), 400)], []byte(key)) || bytes.Contains(data[max(0, len(data)-400):], []byte(key))
	}
	if f.formats[0].name != "native" || f.identity != (Identity{}) || !has(`kind"`) {
		return Parsed{}, false
	}
	e := &trace.Event{}
	if e.UnmarshalJSON(data) != nil || e.RunID == "" || settleWords(e) != nil {
		return Parsed{}, false
	}
	kind := slices.Index(nativeKinds, e.Kind)
	if kind < 0 {
		return Parsed{}, false
	}
	if bytes.Count(e.Args, []byte("{"))+bytes.Count(e.Args, []byte("[")) > jsontree.MaxDepth {
		return Parsed{}, false
	}
	// The constant spares each hop a text of its own.
	e.Kind, e.Origin = nativeKinds[kind], source.At(0)
	tidyNative(e)
	return Parsed{Known: true, Events: []*trace.Event{e}}, true
}

var errNoRun = errors.New(`the event has no "run_id"`)

func readNative(r *reader, n *node) bool {
	kind := n.Get("kind")
	if kind == nil {
		return false
	}
	named := n.Get("run_id").Peek() != ""
	switch known := slices.Contains(nativeKinds, trace.Kind(kind.Peek())); {
	case !known || !named && (len(r.around) > 0 || n.Get("content", "tool", "url", "query") == nil || n.Get("role", "parts", "sessionId", "payload", "attributes") != nil):
		return false
	case !named:
		r.fail(n, errNoRun)
		return true
	}
	e := &trace.Event{}
	if err := cmp.Or(e.UnmarshalJSON(n.JSON()), settleWords(e)); err != nil {
		r.fail(n, err) // Only that field is lost.
	}
	e.Origin = r.originOf(n)
	tidyNative(e)
	r.emit(e)
	return true
}

// settleWords clears each field that holds none of its own words. Kept, it
// would be printed unmasked, and a mistyped "untrusted" would count as trusted.
func settleWords(e *trace.Event) error {
	return cmp.Or(
		oneOf("trust", &e.Trust, trace.Trusted, trace.Untrusted),
		oneOf("decision", &e.Decision, trace.Allow, trace.Block, trace.Redact, trace.Ask))
}

func oneOf[T ~string](name string, word *T, allowed ...T) error {
	if *word = T(strings.ToLower(string(*word))); *word == "" || slices.Contains(allowed, *word) {
		return nil
	}
	*word = ""
	return fmt.Errorf("%q must be one of %v", name, slices.Clone(allowed))
}

func tidyNative(e *trace.Event) {
	if e.Error == "false" {
		e.Error = ""
	}
	switch e.Kind {
	case guardrailBlocked:
		e.Kind, e.Decision, e.Layer = trace.KindGuard, trace.Block, cmp.Or(e.Layer, blockingLayer(e))
	case trace.KindToolCall:
		if bytes.HasPrefix(e.Args, []byte(`"`)) || Dispatches(e.Tool) {
			args, _ := new(jsontree.Parser).Parse(e.Args)
			setArguments(e, cmp.Or(args, jsontree.String(string(e.Args), nil)))
		}
	}
}

// blockingLayer tells the layer from the reason of a guardrail_blocked event.
func blockingLayer(e *trace.Event) trace.Layer {
	switch e.Reason {
	case "tool_not_allowed":
		return trace.LayerAllowlist
	case "cross_workspace_denied":
		return trace.LayerArguments
	}
	for _, layer := range trace.Layers {
		if strings.Contains(e.Reason, string(layer)) {
			return layer
		}
	}
	if e.Tool == "" && e.CallID == "" {
		return trace.LayerInputFilter
	}
	return trace.LayerAllowlist
}
