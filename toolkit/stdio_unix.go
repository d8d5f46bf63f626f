//go:build unix

package toolkit

import (
	"os"

	"golang.org/x/sys/unix"
)

// claimStdio moves the stream to private descriptors, which also keeps it from
// C code, child processes and loggers that saved os.Stdout.
func claimStdio() (in, out *os.File, err error) {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return nil, nil, err
	}
	defer null.Close()
	if in, err = swap(unix.Stdin, int(null.Fd()), "standard input"); err != nil {
		return nil, nil, err
	}
	out, err = swap(unix.Stdout, unix.Stderr, "standard output")
	return in, out, err
}

// swap points fd at standIn, and returns what it was.
func swap(fd, standIn int, name string) (*os.File, error) {
	private, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(private), name), unix.Dup2(standIn, fd)
}
