package shell

import (
	"slices"
	"strings"
)

// A call is one command on its way to being understood. Its text has holes.
type call struct {
	*program
	name  string
	args  []string
	stdin string
	// index is its place among the script's commands.
	index int
}

type option struct{ is, value string }

// split separates the options that have values from the operands.
func (c *call) split() (options []option, operands []string) {
	for args := c.args; len(args) > 0; {
		if args[0] == "--" {
			return options, append(operands, args[1:]...)
		}
		if !isOption(args[0]) {
			operands, args = append(operands, args[0]), args[1:]
			continue
		}
		var o option
		if o, args = c.option(args); o.is != "" {
			options = append(options, o)
		}
	}
	return options, operands
}

func isOption(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

// option takes --name=value, --name value, -xvalue or -abx value off the arguments.
func (c *call) option(args []string) (o option, rest []string) {
	arg, rest := args[0], args[1:]
	name, value, attached := strings.Cut(arg, "=")
	if o.is = c.options[name]; o.is == "" && arg[1] != '-' {
		for i := 1; i < min(len(arg), 12) && o.is == ""; i++ {
			o.is, value, attached = c.options["-"+arg[i:i+1]], arg[i+1:], i+1 < len(arg)
		}
	}
	if o.is != "" && !attached && len(rest) > 0 {
		value, rest = rest[0], rest[1:]
	}
	o.value = value
	return o, rest
}

// hasFlag reports whether one of the letters is among the short options.
func (c *call) hasFlag(letters string) bool {
	return slices.ContainsFunc(c.args, func(arg string) bool {
		return isOption(arg) && arg[1] != '-' && len(arg) < 6 && strings.ContainsAny(arg, letters)
	})
}

func valueOf(options []option, is string) string {
	for _, o := range options {
		if o.is == is {
			return o.value
		}
	}
	return ""
}
