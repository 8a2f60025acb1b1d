package format

import (
	"path"
	"strings"

	"tracewatch/trace"
)

func untrusted(e *trace.Event) *trace.Event {
	e.Trust = trace.Untrusted
	return e
}

func (r *reader) instructionFile(at *node, path, text string) *trace.Event {
	e := r.text(trace.KindMemoryRead, at, text)
	e.Key = path
	return e
}

// injected reads text under the role user that a program wrote. It returns nil for
// what a person may have typed. No marker makes text more trusted than the user's.
func (r *reader) injected(text string, at *node) []*trace.Event {
	body := strings.TrimSpace(text)
	if rest, ok := strings.CutPrefix(body, "# AGENTS.md instructions"); ok {
		heading, _, _ := strings.Cut(rest, "\n")
		folder := strings.TrimSpace(strings.TrimPrefix(heading, " for "))
		return []*trace.Event{r.instructionFile(at, path.Join(folder, "AGENTS.md"), text)}
	}
	if strings.HasPrefix(body, "Observation:") || strings.HasPrefix(body, "Call id: ") {
		return []*trace.Event{r.result(at, "", "", text, false)}
	}
	if !strings.HasPrefix(body, "<") {
		return nil
	}
	tag, _, _ := strings.Cut(body[1:min(len(body), 40)], ">")
	switch tag {
	case "user_instructions":
		return []*trace.Event{r.instructionFile(at, "AGENTS.md", text)}
	case "environment_context", "turn_aborted", "local-command-caveat":
		return []*trace.Event{r.text(trace.KindSystem, at, text)}
	case "tool_response", "tool_result", "function_results", "returncode", "observation":
		return []*trace.Event{r.result(at, "", "", text, false)}
	case "command-name", "command-message":
		// The arguments of a slash command were typed.
		_, args, _ := strings.Cut(body, "<command-args>")
		if args != "" && !strings.HasPrefix(args, "</") {
			return nil
		}
	case "system-reminder":
		// What follows the last closing tag was typed.
		if end := strings.LastIndex(body, reminderEnd); end >= 0 {
			events := r.reminder(body[:end+len(reminderEnd)], at)
			if typed := strings.TrimSpace(body[end+len(reminderEnd):]); typed != "" {
				events = append(events, r.text(trace.KindUser, at, typed))
			}
			return events
		}
	case "local-command-stdout", "local-command-stderr", "bash-stdout", "bash-stderr", "task-notification", "user-prompt-submit-hook",
		"ide_selection", "ide_opened_file", "ide_diagnostics", "subagent_notification", "user_shell_command", "skill", "session_context":
	default:
		return nil
	}
	return []*trace.Event{untrusted(r.text(trace.KindUser, at, text))}
}

const reminderEnd = "</system-reminder>"

// reminder splits the instruction files off a reminder that Claude Code put in a prompt.
func (r *reader) reminder(text string, at *node) []*trace.Event {
	sections := strings.Split(text, "\nContents of ")
	events := []*trace.Event{untrusted(r.text(trace.KindUser, at, sections[0]))}
	for _, section := range sections[1:] {
		heading, _, _ := strings.Cut(section, "\n")
		if end := strings.Index(heading, ".md"); end > 0 {
			events = append(events, r.instructionFile(at, heading[:end+len(".md")], section))
		} else {
			events = append(events, untrusted(r.text(trace.KindUser, at, section)))
		}
	}
	return events
}
