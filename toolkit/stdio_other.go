//go:build !unix

package toolkit

import "os"

// claimStdio keeps the stream from whatever prints through os.Stdout.
func claimStdio() (in, out *os.File, err error) {
	in, out, os.Stdout = os.Stdin, os.Stdout, os.Stderr
	return in, out, nil
}
