package tui

import (
	"tracewatch/internal/report/explain"
)

// helpPage lists the keys of the screen in view, then what the signs mean.
func helpPage(bindings []binding) []paragraph {
	const keyColumn = 12
	var page []paragraph
	entry := func(key line, meaning string) {
		page = append(page, paragraph{key.fit(keyColumn), say(plain, meaning)})
	}
	for _, b := range bindings {
		entry(say(strong, b.label), b.help)
	}
	entry(say(strong, "mouse"), "the wheel scrolls, a click selects; hold shift to copy text")

	page = append(page, paragraph{}, text(say(strong, "The layer strip: the defences, in the order that an attack meets them")))
	for state, meaning := range [...]string{
		explain.Untested:   "the trace holds no decision of this layer",
		explain.Passed:     "it let something through",
		explain.Asked:      "it asked a person",
		explain.CouldBlock: "it could stop this flow, once the policy has the setting named",
		explain.WouldBlock: "the policy would have blocked here: simulated, not recorded",
		explain.Declined:   "on model: it read an injection and did not obey",
		explain.Obeyed:     "the model obeyed an injection",
		explain.Blocked:    "it blocked, as the trace records",
	} {
		entry(say(stateTones[state], explain.State(state).Sign()), meaning)
	}

	page = append(page, paragraph{}, text(say(strong, "Steps and text")))
	entry(say(danger, "◆ ○ ●"), "the source, a hop and a sink of a flow")
	entry(say(directiveText, "instruction"), "untrusted text that asks the agent for something")
	entry(say(untrustedText, "untrusted"), "a value that an outsider may have written")
	entry(say(privateText, "private"), "a secret or personal data, masked")
	entry(say(hiddenText, "<U+200B>"), "characters that a reader of the original would not see")
	return page
}
