package policy

// Schema is a JSON Schema for a tool's arguments.
type Schema struct{}
