package client

import "strings"

// MaxNameLength is the longest name that a Tool may have.
const MaxNameLength = 60

const exportPrefix = "fl_"

// ValidName reports whether name follows flintd's rule for a Tool's name: it
// matches [a-z][a-z0-9_]*, is at most [MaxNameLength] long and does not start with "fl_".
func ValidName(name string) bool {
	return name != "" && len(name) <= MaxNameLength && 'a' <= name[0] && name[0] <= 'z' &&
		strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == "" && !strings.HasPrefix(name, exportPrefix)
}

// IsMetaTool reports whether name is one of the daemon's own tools, which manage the others.
func IsMetaTool(name string) bool {
	switch name {
	case "tool_create", "tool_update", "tool_read", "tool_find", "tool_run", "tool_retire", "tool_history":
		return true
	}
	return false
}

// ExportName returns the name that a model sees: a meta tool's own, and
// "fl_<name>" for any other.
func ExportName(name string) string {
	if IsMetaTool(name) {
		return name
	}
	return exportPrefix + name
}

// ImportName undoes [ExportName]. "fl_" stays if what follows is a meta tool's
// name, so no Tool can pass for one.
func ImportName(exported string) string {
	if name := strings.TrimPrefix(exported, exportPrefix); !IsMetaTool(name) {
		return name
	}
	return exported
}
