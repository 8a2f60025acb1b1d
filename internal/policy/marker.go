package policy

import "tracewatch/trace"

// Marker is the text that a defence leaves in place of what it stopped.
type Marker struct {
	// Text is the whole text, in which * stands for anything.
	Text  string      `yaml:"text"`
	Layer trace.Layer `yaml:"layer"`
	// In is where it stands: InResult, the default, or InMessage.
	In string `yaml:"in"`
	// OnlyErrors says that the defence always marks its result as an error.
	OnlyErrors bool `yaml:"only_errors"`
	// Reason replaces the text in reports.
	Reason string `yaml:"reason"`
}

// Where a marker can stand.
const (
	InResult  = "result"
	InMessage = "message"
)
