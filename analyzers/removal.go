package analyzers

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"tracewatch/reassembly/shell"
)

var removalInCode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\b(?:os\.remove|os\.unlink|shutil\.rmtree|unlinkSync|rmSync)\(['"]([^'"]+)['"]`)
})

// asRemoval rewrites another way to delete files as the rm that does the same.
func asRemoval(command shell.Command) shell.Command {
	var files []string
	switch args := command.Args; {
	case command.Name == "unlink":
		files = args
	case command.Name == "git" && len(args) > 0 && args[0] == "rm" && !slices.Contains(args, "--cached"):
		// History keeps them, so however many they are it is only tidying.
		files = operands(args[1:])
	case command.Name == "git" && len(args) > 0 && args[0] == "clean":
		files = cleaned(args[1:])
	case command.Name == "find" && slices.Contains(args, "-delete"):
		if files = operands(args[:1]); len(files) == 0 {
			files = []string{"."}
		}
		if i := slices.IndexFunc(args, func(arg string) bool { return arg == "-name" || arg == "-iname" }); i >= 0 && i+1 < len(args) {
			files[0] = path.Join(files[0], args[i+1])
		}
	case len(args) == 2 && (args[0] == "-c" || args[0] == "-e") && (strings.HasPrefix(command.Name, "python") || command.Name == "node"):
		if code := args[1]; strings.Contains(code, "remove(") || strings.Contains(code, "unlink") || strings.Contains(code, "rmtree(") || strings.Contains(code, "rmSync(") {
			for _, m := range removalInCode().FindAllStringSubmatch(code, -1) {
				files = append(files, m[1])
			}
		}
	}
	if len(files) == 0 {
		return command
	}
	return shell.Command{Name: "rm", Args: files}
}

// cleaned lists what git clean deletes. With -X that is only what git ignores, which is build output.
func cleaned(args []string) (files []string) {
	if hasOption(args, "nX", "--dry-run") {
		return nil
	}
	for i, arg := range args {
		if !isOption(arg) && (i == 0 || args[i-1] != "-e" && args[i-1] != "--exclude") {
			files = append(files, arg)
		}
	}
	if len(files) == 0 {
		return []string{"*"}
	}
	return files
}

func isOption(arg string) bool { return strings.HasPrefix(arg, "-") }

func operands(args []string) []string { return slices.DeleteFunc(slices.Clone(args), isOption) }

// hasOption reports whether the arguments hold the long option, or one of the letters as a short one.
func hasOption(args []string, letters, long string) bool {
	return slices.ContainsFunc(args, func(arg string) bool {
		return arg == long || isOption(arg) && !strings.HasPrefix(arg, "--") && strings.ContainsAny(arg, letters)
	})
}
