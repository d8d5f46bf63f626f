package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
)

const smallBuffer, largeBuffer = 4 << 10, 128 << 10

// buffers lends large buffers, to tunnels and to the HTTP proxy.
type buffers struct{ pool sync.Pool }

var shared = &buffers{pool: sync.Pool{New: func() any { return new([largeBuffer]byte) }}}

func (b *buffers) Get() []byte       { return b.pool.Get().(*[largeBuffer]byte)[:] }
func (b *buffers) Put(buffer []byte) { b.pool.Put((*[largeBuffer]byte)(buffer)) }

// tunnel copies both ways until both have ended. The client's side starts with
// what opening returns, and the server may speak while that waits.
func (s *session) tunnel(upstream net.Conn, opening func() ([]byte, error)) {
	defer upstream.Close()
	defer context.AfterFunc(s.ctx, func() { reset(upstream) })()
	var sending sync.WaitGroup
	defer sending.Wait()
	sending.Go(func() {
		first, err := opening()
		if err == nil {
			_, err = upstream.Write(first)
		}
		if err == nil {
			err = forward(upstream, s.conn)
		}
		// A server that has stopped reading may have answered, and that must still arrive.
		if op, ok := errors.AsType[*net.OpError](err); err != nil && (!ok || op.Op != "write") {
			s.cut()
		}
	})
	if forward(s.conn, upstream) != nil {
		s.cut()
	}
}

// forward copies from one connection to another, and passes on the end of the data.
//
// It holds a large buffer only while data streams. io.Copy would splice, and keep
// a 1 MiB pipe for each idle direction; past 64 of those, Linux gives every
// process of that user on the node, tools included, pipes of 8 KiB.
func forward(to, from net.Conn) error {
	small := make([]byte, smallBuffer)
	for {
		n, err := pass(to, from, small)
		if n == len(small) && err == nil {
			large := shared.Get()
			for n >= len(small) && err == nil {
				n, err = pass(to, from, large)
			}
			shared.Put(large)
		}
		if errors.Is(err, io.EOF) {
			_ = to.(*net.TCPConn).CloseWrite()
			return nil
		}
		if err != nil {
			return err
		}
	}
}

func pass(to io.Writer, from io.Reader, buffer []byte) (int, error) {
	n, err := from.Read(buffer)
	if n > 0 {
		if _, err := to.Write(buffer[:n]); err != nil {
			return n, err
		}
	}
	return n, err
}
