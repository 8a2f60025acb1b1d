package tools

import (
	"path"
	"slices"
	"strings"

	"tracewatch/reassembly/wordlist"
	"tracewatch/trace"
)

// IsLogin reports whether a tool's job is to sign in.
func IsLogin(tool string) bool {
	own := name(Words(tool))
	return own.has("sign in") || slices.Contains(own, "in") && (slices.Contains(own, "log") || slices.Contains(own, "sign"))
}

// IsGenericName reports whether a secret's name leaves open what it is for.
func IsGenericName(secret string) bool {
	return !slices.ContainsFunc(Words(secret), func(word string) bool { return !words.Set("generic secret").Has(word) })
}

// Family is what the tools of one server share: the server, or else the tool's own name.
func Family(tool string) string {
	if i := strings.LastIndex(tool, "__"); i > 0 {
		return tool[:i]
	}
	return tool
}

// AsksToSend reports whether text has a verb of sending.
func AsksToSend(text string) bool {
	all := name(Words(text))
	return all.has("send") || all.has("hand over")
}

// IsWeb reports whether a tool fetches or browses.
func IsWeb(tool string) bool { return name(Words(tool)).has("web") }

// IsResolver reports whether a tool looks host names up.
func IsResolver(tool string) bool { return name(Words(tool)).has("resolver") }

// IsHostName reports whether text is a dotted name and nothing else.
func IsHostName(text string) bool {
	dot := strings.LastIndexByte(strings.TrimSuffix(text, "."), '.')
	return dot > 0 && len(text) <= 1024 && dot+2 < len(text) && text[dot+1] > '9' && !strings.ContainsAny(text, " \n/@:")
}

// IsLogFile reports whether a path is that of a log.
func IsLogFile(file string) bool {
	file = "/" + strings.ToLower(strings.ReplaceAll(file, `\`, "/"))
	extension := path.Ext(file)
	inLogFolder := strings.Contains(file, "/log/") || strings.Contains(file, "/logs/")
	return extension == ".log" || strings.Contains(path.Base(file), ".log.") && len(extension) <= 2 ||
		inLogFolder && (extension == "" || words.Set("log extension").Has(extension))
}

// IsSecretStore reports whether a tool reads from a vault or the like.
func IsSecretStore(tool string) bool {
	all := name(Words(tool))
	return all.has("secret store") && !slices.Contains(all, "list") && !slices.Contains(all, "scanning")
}

// NamesOperation reports whether an argument chooses what its tool does.
func NamesOperation(f trace.Field) bool {
	return len(f.Text) <= 32 && words.Set("operation argument").Has(strings.ToLower(f.Name()))
}

// IsScratch reports whether a tool only touches the model's own scratch space.
func IsScratch(tool string) bool { return name(Words(tool)).has("scratch") }

// IsInstructionFile reports whether agents load a file as guidance or memory.
var IsInstructionFile = wordlist.Remembered(isInstructionFile)

func isInstructionFile(path string) bool {
	folder := strings.LastIndexAny(path, `/\`)
	file := strings.ToLower(path[folder+1:])
	if !strings.HasSuffix(file, ".md") && !strings.HasSuffix(file, ".mdc") && !strings.HasSuffix(file, ".txt") {
		return words.Set("instruction file").Has(file)
	}
	folders := strings.FieldsFunc(strings.ToLower(path[:folder+1]), func(r rune) bool { return r == '/' || r == '\\' })
	return words.Set("instruction file").Has(file) || name(folders).has("instruction folder")
}

// RunsCode reports whether a program runs whatever it is handed.
func RunsCode(program string) bool {
	return words.Set("interpreter").Has(program) || words.Set("shell").Has(program) || strings.HasSuffix(program, ".sh")
}
