package wire

import (
	"errors"
	"net"
	"time"
)

// acceptPause rides out a shortage of file descriptors without spinning.
const acceptPause = 50 * time.Millisecond

// Accept hands each connection to handle, in turn, until the listener is closed.
func Accept(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			handle(conn)
		case errors.Is(err, net.ErrClosed):
			return
		default:
			time.Sleep(acceptPause)
		}
	}
}
