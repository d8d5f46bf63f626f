//go:build linux

package relay

import (
	"crypto/tls"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flint-operator/flint-operator/internal/relay/wire"
)

const (
	// bufferSize empties a pipe in one read.
	bufferSize = 64 << 10
	// stuckInterval is how often a write to a process that does not read looks for its client.
	stuckInterval = time.Second
	// lingerTimeout is how long a client has to hang up after the last output.
	lingerTimeout = 5 * time.Second
)

// pump copies both ways, and returns when the process is gone and the client is done.
func pump(conn *tls.Conn, p *process) {
	left := make(chan struct{})
	go func() {
		defer close(left)
		feed(conn, p.stdin)
		p.Close()
	}()
	for buffer := make([]byte, bufferSize); ; {
		n, err := p.Read(buffer)
		if err == nil {
			_, err = wire.Write(conn, buffer[:n])
		}
		if err != nil {
			break
		}
	}
	_ = conn.CloseWrite()
	p.Close()
	// Closing with input unread would reset the connection and lose the last output.
	_ = conn.SetReadDeadline(time.Now().Add(lingerTimeout))
	<-left
	<-p.exited
}

// feed copies the client's bytes to stdin, and returns when the client has gone.
func feed(conn *tls.Conn, stdin *os.File) {
	buffer := make([]byte, 16<<10) // A TLS record holds no more.
	_ = stdin.SetWriteDeadline(time.Now().Add(stuckInterval))
	for {
		n, err := conn.Read(buffer)
		for rest := buffer[:n]; len(rest) > 0; {
			written, err := stdin.Write(rest)
			if !errors.Is(err, os.ErrDeadlineExceeded) {
				break // What a process no longer reads is dropped, as its output may still come.
			}
			if broken(conn.NetConn().(syscall.Conn)) {
				return
			}
			rest = rest[written:]
			_ = stdin.SetWriteDeadline(time.Now().Add(stuckInterval))
		}
		if errors.Is(err, io.EOF) {
			// The end of TLS closes the input. Only the end of TCP says that nobody listens.
			stdin.Close()
			_, _ = io.Copy(io.Discard, conn.NetConn())
		}
		if err != nil {
			return
		}
	}
}

// broken reports whether a socket has been reset or closed, without reading from it.
func broken(conn syscall.Conn) bool {
	socket := []unix.PollFd{{Events: unix.POLLRDHUP}}
	err := control(conn, func(fd int) {
		socket[0].Fd = int32(fd)
		_, _ = unix.Poll(socket, 0)
	})
	return err != nil || socket[0].Revents != 0
}

func control(conn syscall.Conn, use func(fd int)) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { use(int(fd)) })
}

func isReset(err error) bool { return errors.Is(err, unix.ECONNRESET) }
