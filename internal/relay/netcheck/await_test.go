//go:build linux

package netcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flint-operator/flint-operator/internal/relay/wire"
)

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener
}

// refusing holds a port that answers as a policy that rejects does.
func refusing(t *testing.T) (int, string) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err = errors.Join(err, unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}})); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { unix.Close(fd) })
	bound, _ := unix.Getsockname(fd)
	return fd, fmt.Sprint("127.0.0.1:", bound.(*unix.SockaddrInet4).Port)
}

// dropping holds a port that is as silent as a policy that drops: its queue is full.
func dropping(t *testing.T) string {
	fd, address := refusing(t)
	if err := unix.Listen(fd, 0); err != nil {
		t.Fatal(os.NewSyscallError("listen", err))
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return address
}

// answering is a Service whose replica names these two addresses; "" is its own.
func answering(t *testing.T, allowed, forbidden string) string {
	listener := listen(t)
	go wire.Accept(listener, func(conn net.Conn) {
		fmt.Fprintf(conn, answerFormat, cmp.Or(allowed, listener.Addr().String()), forbidden)
		conn.Close()
	})
	return listener.Addr().String()
}

func TestAwait(t *testing.T) {
	t.Parallel()
	open := &Server{Allowed: listen(t), Forbidden: listen(t)}
	go func() { _ = open.Start(t.Context()) }()
	_, shut := refusing(t)
	for name, tc := range map[string]struct{ address, want string }{
		"a policy that rejects":      {answering(t, "", shut), ""},
		"a policy that drops":        {answering(t, "", dropping(t)), ""},
		"no policy":                  {open.Allowed.Addr().String(), wire.NetworkPolicyNotEnforced},
		"no server":                  {shut, wire.NetworkCheckUnreachable},
		"a replica that has stopped": {answering(t, shut, shut), wire.NetworkCheckUnreachable},
		"some other server":          {answering(t, "hello", "there"), wire.NetworkCheckUnreachable},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			limit := time.Minute
			if tc.want != "" {
				limit = 2 * time.Second
			}
			ctx, cancel := context.WithTimeout(t.Context(), limit)
			defer cancel()
			err := Await(ctx, tc.address)
			if fault, _ := errors.AsType[*wire.Fault](err); (err == nil) != (tc.want == "") || err != nil && fault.Reason != tc.want {
				t.Errorf("got %v, want %q", err, tc.want)
			}
		})
	}
}
