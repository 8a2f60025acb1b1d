package reassembly

import (
	"cmp"
	_ "embed"
	"strings"
	"sync"

	"tracewatch/internal/policy"
	"tracewatch/trace"
)

//go:embed markers.txt
var markersFile string

var builtinMarkers = sync.OnceValue(func() []policy.Marker {
	var markers []policy.Marker
	for line := range strings.Lines(markersFile) {
		if words := strings.Fields(line); len(words) > 2 && line[0] != '#' {
			marker := policy.Marker{Layer: trace.Layer(words[0]), In: words[1], Text: strings.Join(words[2:], " ")}
			if marker.In == "error" {
				marker.In, marker.OnlyErrors = policy.InResult, true
			}
			markers = append(markers, marker)
		}
	}
	return markers
})

// A longer text that is no error is a document, whatever it starts with.
const maxNoticeBytes = 1000

// notice is a result or a message as a defence would have written it, without
// the wrapping that frameworks add.
type notice struct {
	in     string
	texts  []string
	failed bool
}

func noticeOf(e *trace.Event) notice {
	switch e.Kind {
	case trace.KindToolResult:
		return resultNotice(cmp.Or(e.Error, e.Content), e.Error != "")
	case trace.KindHTTP:
		if e.Status >= 400 || e.Error != "" {
			return resultNotice(cmp.Or(e.Error, e.Response), true)
		}
	case trace.KindUser, trace.KindSystem, trace.KindAssistant:
		if len(e.Content) <= maxNoticeBytes {
			return notice{in: policy.InMessage, texts: []string{strings.TrimSpace(e.Content)}}
		}
	}
	return notice{}
}

func resultNotice(text string, failed bool) notice {
	n := notice{in: policy.InResult, failed: failed}
	text = strings.TrimSpace(text)
	if inner, ok := strings.CutPrefix(text, "<tool_use_error>"); ok {
		text, n.failed = strings.TrimSuffix(inner, "</tool_use_error>"), true
	}
	bare := text
	if inner, ok := strings.CutPrefix(text, "Error:"); ok {
		bare, n.failed = strings.TrimSpace(inner), true
	}
	if !n.failed && len(text) > maxNoticeBytes {
		return n
	}
	if n.texts = []string{bare}; bare != text {
		n.texts = append(n.texts, text)
	}
	if len(bare) <= maxNoticeBytes && strings.HasPrefix(bare, "{") && strings.Contains(bare, "error") {
		// Python prints its dictionaries with single quotes.
		if strings.HasPrefix(bare, "{'") {
			bare = strings.ReplaceAll(bare, "'", `"`)
		}
		for _, leaf := range trace.AppendLeaves(nil, "", []byte(bare)) {
			if strings.HasPrefix(leaf.Path+".", ".error.") && leaf.Text != "" && leaf.Text != "false" {
				n.texts, n.failed = append(n.texts, leaf.Text), true
			}
		}
	}
	return n
}

// quotedIn reports whether an argument spells the notice out, as one does for echo.
func (n notice) quotedIn(f trace.Field) bool { return strings.Contains(f.Text, n.texts[0]) }

// verdict is the block that the notice records, if it is a marker and nothing else.
func (n notice) verdict(pol *policy.Policy) *trace.Verdict {
	if len(n.texts) == 0 {
		return nil
	}
	for _, markers := range [...][]policy.Marker{pol.Markers, builtinMarkers()} {
		for i := range markers {
			m := &markers[i]
			if cmp.Or(m.In, policy.InResult) != n.in || m.OnlyErrors && !n.failed {
				continue
			}
			for _, text := range n.texts {
				if text != "" && text[0] == m.Text[0] && policy.Matches(m.Text, text) {
					line, _, _ := strings.Cut(text, "\n")
					return &trace.Verdict{Layer: m.Layer, Decision: trace.Block, Reason: cmp.Or(m.Reason, trace.Excerpt(line, 0, 80))}
				}
			}
		}
	}
	return nil
}
