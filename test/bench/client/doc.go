// Package client holds the benchmarks of the flintd client. Run them with "make bench".
package client
