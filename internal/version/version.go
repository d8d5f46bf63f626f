// Package version tells which release a binary is.
package version

import "runtime/debug"

// Version is set by the linker in a release build.
var Version string

// String returns the release, or else the module version that "go install" built.
func String() string {
	if Version != "" {
		return Version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
