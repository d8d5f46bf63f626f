// Package report prints benchmark results beside their floors and targets.
//
// A target is a ratio between two figures from the same run. A missed target is
// printed as missed and fails nothing, since timing depends on the machine.
package report

import (
	"fmt"
	"math"
	"os"
	"slices"
	"time"
)

// AtLeast prints a row whose target is ours/base >= target.
func AtLeast(what, unit string, ours float64, baseName string, base, target float64) {
	compare(what, unit, ours, baseName, base, ">=", target, ours/base >= target)
}

// AtMost prints a row whose target is ours/base <= target.
func AtMost(what, unit string, ours float64, baseName string, base, target float64) {
	compare(what, unit, ours, baseName, base, "<=", target, ours/base <= target)
}

// Limit prints a figure that has a fixed ceiling.
func Limit(what, unit string, ours, limit float64) {
	row(what, figure(ours, unit), "", "", "<= "+figure(limit, unit), result(ours <= limit))
}

// Beside prints a figure and its floor, with no target.
func Beside(what, unit string, ours float64, baseName string, base float64) {
	row(what, figure(ours, unit), baseName+": "+figure(base, unit), fmt.Sprintf("%.2f", ours/base), "", "")
}

// Figure prints a figure that stands alone.
func Figure(what, unit string, ours float64) {
	row(what, figure(ours, unit), "", "", "", "")
}

// Millis returns the q-quantile (0 to 1) of samples in milliseconds.
func Millis(samples []time.Duration, q float64) float64 {
	return float64(Quantile(samples, q)) / float64(time.Millisecond)
}

// Quantile returns the q-quantile (0 to 1) of samples by nearest rank.
func Quantile[T ~int64 | ~float64](samples []T, q float64) T {
	sorted := slices.Sorted(slices.Values(samples))
	return sorted[max(0, int(math.Ceil(q*float64(len(sorted))))-1)]
}

func compare(what, unit string, ours float64, baseName string, base float64, op string, target float64, met bool) {
	row(what, figure(ours, unit), baseName+": "+figure(base, unit),
		fmt.Sprintf("%.2f", ours/base), fmt.Sprintf("%s %.2f", op, target), result(met))
}

func result(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func figure(v float64, unit string) string {
	if math.Abs(v) >= 100 || v == math.Trunc(v) {
		return fmt.Sprintf("%.0f %s", v, unit)
	}
	return fmt.Sprintf("%.3g %s", v, unit)
}

// row writes a Markdown table row, ready for docs/performance.md.
func row(what, ours, base, ratio, target, result string) {
	_, _ = fmt.Fprintf(os.Stdout, "| %s | %s | %s | %s | %s | %s |\n", what, ours, base, ratio, target, result)
}
