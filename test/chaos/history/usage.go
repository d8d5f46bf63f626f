package history

// A process may end with this much more than it began with: idle connections come and go, and
// pools and maps keep their size.
const (
	spareGoroutines = 10
	spareFiles      = 4
	spareBytes      = 4 << 20
)

// Leaks returns what the processes hold beyond what they began with.
func Leaks(footprints []Footprint) []Violation {
	var found findings
	for _, f := range footprints {
		compare := func(promise Promise, before, after, spare int) {
			if after > before+spare {
				found.add(promise, f.Pod, "the %s went from %d to %d", f.Component, before, after)
			}
		}
		compare(GoroutinesReturn, f.Before.Goroutines, f.After.Goroutines, spareGoroutines)
		compare(OpenFilesReturn, f.Before.OpenFiles, f.After.OpenFiles, spareFiles)
		compare(MemoryReturns, f.Before.MemoryBytes, f.After.MemoryBytes, spareBytes+f.Before.MemoryBytes/4)
	}
	return found
}
