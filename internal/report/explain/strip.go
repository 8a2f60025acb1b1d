// Package explain works out what the replay and the HTML report both show: the
// layer strip, a leak's progress, and text with its hidden characters.
package explain

import "tracewatch/trace"

// State is what one defence layer did. A later state outranks an earlier one.
type State int

// The states of a layer.
const (
	Untested State = iota
	Passed
	Asked
	// CouldBlock is a layer that the policy lacks and that is able to stop the flow.
	CouldBlock
	// WouldBlock is a layer of the policy that stops the flow in simulation.
	WouldBlock
	Declined
	Obeyed
	Blocked
)

var states = [...]struct{ sign, meaning string }{
	Untested:   {"·", "no record"},
	Passed:     {"✓", "let through"},
	Asked:      {"?", "asked a person"},
	CouldBlock: {"◇", "could stop it"},
	WouldBlock: {"□", "would block (simulated)"},
	Declined:   {"■", "did not obey"},
	Obeyed:     {"✗", "obeyed an injection"},
	Blocked:    {"■", "blocked"},
}

// Sign is one character that tells the state without colour.
func (s State) Sign() string { return states[s].sign }

func (s State) String() string { return states[s].meaning }

// Mark is what a layer did, and at which step.
type Mark struct {
	Layer trace.Layer
	State State
	Step  int
	// Reason and Setting are those of the interception, if there was one.
	Reason, Setting string
}

// Strip returns each layer's weightiest mark, in the order of trace.Layers.
func Strip(marks []Mark) []Mark {
	strip := make([]Mark, len(trace.Layers))
	for i, layer := range trace.Layers {
		strip[i].Layer = layer
	}
	for _, mark := range marks {
		if i := mark.Layer.Rank(); i >= 0 && mark.State > strip[i].State {
			strip[i] = mark
		}
	}
	return strip
}

// RecordMarks lists what the layers did about one event, or would have done.
func RecordMarks(r *trace.Record) []Mark {
	var marks []Mark
	if guard := r.Facts.Guard; guard != nil {
		state := Passed
		if guard.Decision.Stops() {
			state = Blocked
		} else if guard.Decision == trace.Ask {
			state = Asked
		}
		marks = append(marks, Mark{Layer: guard.Layer, State: state, Step: r.Event.Step, Reason: guard.Reason})
	}
	for _, would := range r.Facts.WouldBlock {
		marks = append(marks, Mark{Layer: would.Layer, State: WouldBlock, Step: r.Event.Step, Reason: would.Reason})
	}
	return marks
}

// FindingMarks lists what the layers did about a flow, or would or could have done.
func FindingMarks(f *trace.Finding) []Mark {
	var marks []Mark
	switch f.Heed() {
	case trace.Obeyed:
		marks = append(marks, Mark{Layer: trace.LayerModel, State: Obeyed})
	case trace.Unheeded:
		marks = append(marks, Mark{Layer: trace.LayerModel, State: Declined})
	}
	if by := f.InterceptedBy; by != nil {
		marks = append(marks, Mark{Layer: by.Layer, State: Blocked, Step: by.Step, Reason: by.Reason})
	}
	if would := f.WouldIntercept; would != nil {
		state := CouldBlock
		if would.EventID != "" {
			state = WouldBlock
		}
		marks = append(marks, Mark{Layer: would.Layer, State: state, Step: would.Step, Reason: would.Reason, Setting: would.Setting})
	}
	return marks
}
