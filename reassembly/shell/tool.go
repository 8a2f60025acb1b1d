package shell

import (
	"slices"
	"strings"

	"tracewatch/reassembly/tools"
	"tracewatch/trace"
)

// OfCall follows the command in a shell tool's arguments, and returns the path
// of the field that holds it. The script is nil if there is none.
func OfCall(tool string, fields []trace.Field) (*Script, string) {
	named := func(list string) (found []trace.Field) {
		names := lists().Set(list)
		for _, f := range fields {
			if names.Has(strings.ToLower(f.Name())) {
				found = append(found, f)
			}
		}
		return found
	}
	given := named("command argument")
	if len(given) == 0 {
		given = named("loose argument")
	} else {
		given = append(given, slices.DeleteFunc(named("list argument"), func(f trace.Field) bool { return f.Path == "args" })...)
	}
	if len(given) == 0 {
		return nil, ""
	}
	texts := make([]string, len(given))
	for i, f := range given {
		texts[i] = f.Text
	}
	field := given[0].Path
	switch language := languageOf(tool, fields); {
	case language != "":
		return ParseCode(language, strings.Join(texts, "\n")), field
	case len(given) > 1 && !strings.Contains(texts[0], " ") && given[0].Name() != "commands":
		return ParseArgv(texts), field
	}
	return Parse(strings.Join(texts, "\n")), field
}

// Attachments lists the files that a sending tool is given by name.
func Attachments(fields []trace.Field) []string {
	var files []string
	for _, f := range fields {
		if lists().Set("attachment argument").Has(strings.ToLower(f.Name())) && len(f.Text) < maxPath && !strings.Contains(f.Text, "\n") {
			files = append(files, f.Text)
		}
	}
	return files
}

// languageOf names the language of a tool that runs code, and is empty for a shell.
func languageOf(tool string, fields []trace.Field) string {
	words, code := tools.Words(tool), false
	for _, f := range fields {
		if code = code || f.Path == "args.code"; f.Path == "args.language" {
			words = append(words, strings.ToLower(f.Text))
		}
	}
	for _, word := range slices.Backward(words) {
		switch kind := programNamed(word).kind; {
		case kind == "shell" && word != "eval", word == "shell", word == "powershell":
			return ""
		case kind == "interpreter":
			return word
		}
	}
	if code {
		return "code"
	}
	return ""
}
