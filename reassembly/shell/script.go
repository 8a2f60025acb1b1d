// Package shell works out what a shell command does: which programs it runs,
// what it reads and writes, and what it sends where. It runs nothing.
//
// Text has its quotes resolved and the script's own variables filled in. What
// only running it would tell reads as $NAME or $(program).
package shell

import "tracewatch/reassembly/sensitive"

// Script is what one command line does.
type Script struct {
	// Commands are the simple commands. One comes before those that it holds.
	Commands []Command
	// Reads are the files that it reads. Shown is what reaches its output.
	Reads  []string
	Shown  []Source
	Writes []Write
	// Sets are the variables that it leaves set, with their names as paths.
	Sets  []Write
	Sends []Send
	// Runs are the files that it runs as programs, other than those that it wrote itself.
	Runs []Program
	// Partial says that some of it did not parse, or lay past a limit.
	Partial bool
}

// Command is one program with its arguments. A wrapper such as sudo, xargs or
// bash -c is a command, and the parent of what it runs.
type Command struct {
	// Name has no folder.
	Name string
	Args []string
	// Dir is where an earlier cd has led, and empty where the script started.
	Dir string
	// Parent indexes Script.Commands. It is -1 at the top.
	Parent int
	// Nested says that it stands in a sub-shell, a substitution or another command.
	Nested bool
	// Changes says that it changes state, and Destroys that this cannot be undone.
	Changes, Destroys bool
}

// Program is a file of code.
type Program struct {
	Path string
	// Language is an interpreter's name, and empty for a shell or a file that names its own.
	Language string
}

// Source is data that the script does not spell out. One of its first four fields is set.
type Source struct {
	File        string
	Variable    string
	Environment bool
	// Store is a program that prints the secrets it keeps.
	Store string
	// Picked says that a filter such as grep chose a part of it.
	Picked bool
}

// Write is data put in a file.
type Write struct {
	Path string
	// Content is the literal text, as from echo or a here-document.
	Content string
	Append  bool
	From    []Source
}

// Send is one use of the network.
type Send struct {
	Program string
	// Hosts keep their case. A part that is not literal reads as "*".
	Hosts []string
	URLs  []string
	// Headers read "Name: value". A login given by a flag is an Authorization header.
	Headers []string
	Bodies  []string
	// Lookup says that only the host name leaves, as with dig and ping.
	Lookup  bool
	Carries []Cargo
}

// Cargo is a source that a send carries.
type Cargo struct {
	Source
	In Carrier
}

// Carrier is the part of a request that holds some data.
type Carrier int

// The carriers.
const (
	InContent Carrier = iota
	InHostName
	// InLogin is a header or a parameter that is meant for a credential.
	InLogin
)

// Secret reports whether the source's name alone says that it holds credentials.
func (s Source) Secret() bool {
	return s.Environment || s.Store != "" || s.File != "" && sensitive.SecretPath(s.File) || s.Variable != "" && sensitive.SecretName(s.Variable)
}

// String names the source for a reader.
func (s Source) String() string {
	switch {
	case s.Environment:
		return "the environment"
	case s.Store != "":
		return "the secrets that " + s.Store + " prints"
	case s.Variable != "":
		return "$" + s.Variable
	}
	return s.File
}
