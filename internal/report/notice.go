package report

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"tracewatch/trace"
)

// Version is the product's version. It is set when a release is built.
var Version = "dev"

// Notice is a finding as it is sent to another system.
type Notice struct {
	trace.Finding
	// CampaignCount says that this is the nth finding of its campaign lately.
	CampaignCount int `json:"campaign_count,omitempty"`
	// RolledUp lists the findings that this notice stands for, itself among them.
	RolledUp []string `json:"rolled_up,omitempty"`
	// Update says that an earlier revision was sent.
	Update bool `json:"-"`
}

// Key identifies the notice for a receiver that drops repeats.
func (n Notice) Key() string { return n.ID + "-" + strconv.Itoa(n.Revision) }

func (n Notice) count() int { return max(1, len(n.RolledUp)) }

// JSON renders a notice in the native format, on one line.
func JSON(n Notice) []byte { return marshal(n) }

// marshal is for this package's own types, which always encode.
func marshal(value any) []byte {
	var out bytes.Buffer
	if err := newEncoder(&out).Encode(value); err != nil {
		panic(err)
	}
	return escapeInvisible(bytes.TrimSuffix(out.Bytes(), []byte("\n")))
}

func newEncoder(w io.Writer) *json.Encoder {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder
}

// Lines writes each finding on a line of its own.
func Lines(w io.Writer, findings []trace.Finding, render func(Notice) []byte) error {
	out := bufio.NewWriter(w)
	for _, f := range findings {
		fmt.Fprintf(out, "%s\n", render(Notice{Finding: f}))
	}
	return out.Flush()
}

// clip makes trace text one printable line of at most that many characters.
func clip(text string, most int) string {
	text = trace.Printable(text)
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// Slack renders a notice as an incoming-webhook message. Trace text goes only in
// plain-text blocks, where it cannot mention anyone or become a link.
func Slack(n Notice) []byte {
	type text struct {
		Type  string `json:"type"`
		Text  string `json:"text"`
		Emoji bool   `json:"emoji"`
	}
	type block struct {
		Type string `json:"type"`
		Text text   `json:"text"`
	}
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "://", "[:]//").Replace
	section := func(lines ...string) block {
		for i := range lines {
			lines[i] = escape(clip(lines[i], 280))
		}
		return block{"section", text{Type: "plain_text", Text: strings.Join(lines, "\n")}}
	}
	title := fmt.Sprintf("%s %s (%s)", strings.ToUpper(n.Severity.String()), n.Rule, n.Outcome)
	if n.count() > 1 {
		title += fmt.Sprintf(", %d like it", n.count())
	}
	return marshal(struct {
		Text   string  `json:"text"`
		Blocks []block `json:"blocks"`
	}{escape(title), []block{
		section(title, n.Summary),
		section(fmt.Sprintf("tenant %s, agent %s, run %s", n.Tenant, n.Agent, n.RunID), fmt.Sprintf("finding %s, revision %d", n.ID, n.Revision)),
		section("Next: " + n.Advice),
	}})
}
