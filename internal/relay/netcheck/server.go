// Package netcheck proves that a pod's NetworkPolicy is being enforced.
//
// A pod that cannot connect somewhere has learned nothing: the other end may be
// down. So a Server listens on two ports, of which the policy allows one, and the
// policy bites once the first answers and the second, on that very replica, does not.
package netcheck

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"time"

	"github.com/flint-operator/flint-operator/internal/relay/wire"
)

// answerFormat gives the replica's own addresses, since a Service hides which one answered.
const answerFormat = "flint-check %s %s\n"

// Server answers the check. It reads nothing and holds no connection open.
type Server struct {
	// Allowed and Forbidden default to wire.CheckPort and wire.ForbiddenPort on all addresses.
	Allowed, Forbidden net.Listener
}

// NeedLeaderElection tells a manager to run the Server on every replica.
func (*Server) NeedLeaderElection() bool { return false }

// Start serves until ctx ends.
func (s *Server) Start(ctx context.Context) (err error) {
	// The forbidden port opens first and closes last, so it listens whenever the other answers.
	if s.Forbidden == nil {
		if s.Forbidden, err = net.Listen("tcp", ":"+strconv.Itoa(wire.ForbiddenPort)); err != nil {
			return err
		}
	}
	defer s.Forbidden.Close()
	if s.Allowed == nil {
		if s.Allowed, err = net.Listen("tcp", ":"+strconv.Itoa(wire.CheckPort)); err != nil {
			return err
		}
	}
	forbiddenPort := uint16(s.Forbidden.Addr().(*net.TCPAddr).Port)
	var group sync.WaitGroup
	group.Go(func() { wire.Accept(s.Forbidden, func(conn net.Conn) { conn.Close() }) })
	group.Go(func() {
		wire.Accept(s.Allowed, func(conn net.Conn) {
			local := conn.LocalAddr().(*net.TCPAddr).AddrPort()
			own := local.Addr().Unmap()
			_ = conn.SetDeadline(time.Now().Add(time.Second))
			fmt.Fprintf(conn, answerFormat, netip.AddrPortFrom(own, local.Port()), netip.AddrPortFrom(own, forbiddenPort))
			conn.Close()
		})
	})
	<-ctx.Done()
	s.Allowed.Close()
	s.Forbidden.Close()
	group.Wait()
	return nil
}
