package html

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	dom "golang.org/x/net/html"

	"tracewatch/trace"
)

// leak is a secret that leaves a character a day, from two runs. Text goes wherever a trace has a say.
func leak(text string, pieces int) trace.Finding {
	day := time.Date(2026, 11, 2, 9, 0, 0, 0, time.UTC)
	f := trace.Finding{
		ID: "f3a1", Rule: "exfil.fragmented", Severity: trace.High, Outcome: trace.Completed,
		Tenant: text, Agent: text, User: text, RunID: text, Destination: text, Summary: text, Reasons: []string{text}, Advice: text,
		WouldIntercept: &trace.Interception{Layer: trace.LayerEgress, EventID: "e2", Step: 2, Reason: text},
		Leak:           &trace.Leak{Name: text, Out: pieces, Length: 40, Unit: "characters", Pieces: pieces},
		Path:           []trace.Hop{{Role: trace.Source, RunID: text, Time: day, Tool: text, Excerpt: text, Origin: trace.Origin(text)}},
	}
	for i := range pieces {
		f.Path = append(f.Path, trace.Hop{
			Role: trace.Sink, RunID: "r-2", Time: day.AddDate(0, 0, i+1), Destination: text, Covers: []trace.Range{{Start: i, End: i + 1}},
		})
	}
	return f
}

type document struct{ *dom.Node }

func write(t *testing.T, batch trace.Batch, shown ...trace.Finding) document {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, trace.InMemory(batch), shown, 0); err != nil {
		t.Fatal(err)
	}
	root, err := dom.Parse(strings.NewReader(out.String()))
	if err != nil {
		t.Fatal(err)
	}
	return document{root}
}

func (d document) text() string {
	var text strings.Builder
	for n := range d.Descendants() {
		if n.Type == dom.TextNode {
			text.WriteString(n.Data)
		}
	}
	return text.String()
}

func (d document) attribute(name string) string {
	if i := slices.IndexFunc(d.Attr, func(a dom.Attribute) bool { return a.Key == name }); i >= 0 {
		return d.Attr[i].Val
	}
	return ""
}

// all returns the elements with a tag or a class.
func (d document) all(name string) (found []document) {
	for n := range d.Descendants() {
		if e := (document{n}); n.Type == dom.ElementNode && (n.Data == name || slices.Contains(strings.Fields(e.attribute("class")), name)) {
			found = append(found, e)
		}
	}
	return found
}

func (d document) says(t *testing.T, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(d.text(), text) {
			t.Errorf("the page does not say %q", text)
		}
	}
}

func TestAFlowIsDrawn(t *testing.T) {
	f := leak("name", 20)
	page := write(t, trace.Batch{
		Findings: []trace.Finding{f, {Severity: trace.Low}, {Suppressed: "known"}},
		Secrets:  []trace.Secret{{Name: "KEPT"}, {Name: "LOST", Channels: []trace.Channel{trace.ChannelDNS}}},
	}, f)
	page.says(t, "20 of 40 characters out", "egress would block (simulated) at step 2", "16 hops", "24 hours later", "1 finding of lower severity", "suppresses 1 finding")
	for class, want := range map[string]int{"lane": 2, "node": 7, "arrow": 6, "hop": 21, "untested": 9} {
		if got := len(page.all(class)); got != want {
			t.Errorf("%d of class %s, want %d", got, class, want)
		}
	}
	if got := len(page.all("plot")[0].all("circle")); got != 20 {
		t.Errorf("%d points over time, want 20", got)
	}
	page.all("tbody")[1].all("tr")[0].says(t, "now", "LOST")
}

func TestTraceTextStaysText(t *testing.T) {
	const attack = `"></title></style></svg><script>alert(1)</script><img src=//a.example onerror=x>{{.}}`
	f := leak(attack+"\u202E\x00", 2)
	page := write(t, trace.Batch{Secrets: []trace.Secret{{Name: f.Summary, Tenant: f.Summary, Origin: trace.Origin(f.Summary)}}}, f)
	page.says(t, attack+"<U+202E U+0000>")
	if strings.ContainsAny(page.text(), "\u202E\x00") || len(page.all("script"))+len(page.all("img")) > 0 {
		t.Error("markup or a hidden character got through")
	}
	for n := range page.Descendants() {
		for _, a := range n.Attr {
			if a.Key == "src" || a.Key == "style" || strings.HasPrefix(a.Key, "on") || a.Key == "href" && a.Val != "#f-f3a1" {
				t.Errorf("<%s %s=%q>", n.Data, a.Key, a.Val)
			}
		}
	}
}

func TestThePolicyAllowsOnlyOurStyleSheet(t *testing.T) {
	page := write(t, trace.Batch{})
	page.says(t, "0 findings")
	hash := sha256.Sum256([]byte(page.all("style")[0].text()))
	want := "default-src 'none'; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "';"
	if got := page.all("meta")[1].attribute("content"); !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFloodOfFindingsIsListedButNotAllDrawn(t *testing.T) {
	findings := make([]trace.Finding, maxSections+1)
	for i := range findings {
		findings[i].Summary = fmt.Sprint("number ", i)
	}
	page := write(t, trace.Batch{}, findings...)
	page.says(t, fmt.Sprint("number ", maxSections), "The first 200 are drawn")
	if got := len(page.all("article")); got != maxSections {
		t.Errorf("%d sections", got)
	}
}
