//go:build linux

package netcheck

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/flint-operator/flint-operator/internal/relay/wire"
)

const (
	retryPause    = 50 * time.Millisecond
	answerTimeout = 3 * time.Second
	// silence is how long the forbidden port must stay quiet where a policy drops
	// packets instead of refusing them. It grows with the round trip.
	silence = 100 * time.Millisecond
	// knocks is how many connections are tried at once, so that one lost packet proves nothing.
	knocks = 3
)

// Await returns nil once the policy bites, asking the Server behind address. If
// ctx ends first it returns a *wire.Fault with what it last saw.
func Await(ctx context.Context, address string) error {
	var fault *wire.Fault
	for {
		// A try is brief and runs to its end. Cut short, it would hide what the earlier ones saw.
		reached, err := try(address)
		switch {
		case err == nil && !reached.IsValid():
			return nil
		case err == nil:
			fault = wire.Faultf(wire.NetworkPolicyNotEnforced,
				"the pod can reach %s, which its NetworkPolicy forbids, so the tool was not started; "+
					"use a network plugin that enforces NetworkPolicy, remove any policy that lets this pod out, "+
					"or install the operator without the network check (see docs/security.md)", reached)
		default:
			fault = wire.Faultf(wire.NetworkCheckUnreachable,
				"cannot tell whether the NetworkPolicy is enforced, so the tool was not started: %v; "+
					"see that the Service flint-check in the operator's namespace has ready pods", err)
		}
		select {
		case <-ctx.Done():
			return fault
		case <-time.After(retryPause):
		}
	}
}

// try returns the forbidden address if it answered, or the zero address if it is shut.
func try(address string) (netip.AddrPort, error) {
	start := time.Now()
	allowed, forbidden, err := ask(address)
	if err != nil {
		return netip.AddrPort{}, err
	}
	// Plain sockets keep the verdict the kernel's. A dial that times out in a
	// starved process would read as a shut port.
	sockets := make([]unix.PollFd, knocks)
	for i := range sockets {
		fd, err := knock(forbidden)
		if err != nil {
			return netip.AddrPort{}, fmt.Errorf("connecting to %s: %w", forbidden, err)
		}
		defer unix.Close(fd)
		sockets[i] = unix.PollFd{Fd: int32(fd), Events: unix.POLLOUT}
	}
	for end := time.Now().Add(silence + min(4*time.Since(start), answerTimeout)); time.Now().Before(end); {
		if _, err := unix.Poll(sockets, int(max(time.Until(end).Milliseconds(), 1))); !errors.Is(err, unix.EINTR) {
			break
		}
	}
	// The replica answers this later request, so it was up to see the knocks.
	if _, _, err := ask(allowed.String()); err != nil {
		return netip.AddrPort{}, err
	}
	for _, socket := range sockets {
		if _, err := unix.Getpeername(int(socket.Fd)); err == nil {
			return forbidden, nil
		}
	}
	return netip.AddrPort{}, nil
}

func ask(address string) (allowed, forbidden netip.AddrPort, err error) {
	conn, err := net.DialTimeout("tcp", address, answerTimeout)
	if err != nil {
		return allowed, forbidden, err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(answerTimeout))
	var first, second string
	if _, err = fmt.Fscanf(io.LimitReader(conn, 256), answerFormat, &first, &second); err == nil {
		err = errors.Join(allowed.UnmarshalText([]byte(first)), forbidden.UnmarshalText([]byte(second)))
	}
	if err != nil {
		err = fmt.Errorf("reading the answer of %s: %w", address, err)
	}
	return allowed, forbidden, err
}

// knock starts to connect, and returns the socket without waiting.
func knock(address netip.AddrPort) (int, error) {
	family, to := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())})
	if address.Addr().Is4() {
		family, to = unix.AF_INET, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	switch err := unix.Connect(fd, to); err {
	case nil, unix.EINPROGRESS, unix.ECONNREFUSED, unix.EPERM, unix.EACCES, unix.EHOSTUNREACH:
		return fd, nil
	default:
		unix.Close(fd)
		return 0, err
	}
}
