// Package generator holds the benchmarks of flint-toolgen. Run them with "make bench".
package generator
