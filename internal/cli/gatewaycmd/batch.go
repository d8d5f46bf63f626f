package gatewaycmd

import (
	"bytes"
	"io"
	"net"
	"sync"
)

// batchedConn sends what comes of one read of the input as one write. A WebSocket
// client writes 4 KiB at a time, and through a port-forward each write is costly.
type batchedConn struct {
	net.Conn

	mu      sync.Mutex
	holding bool
	held    [][]byte
}

func (c *batchedConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.holding {
		return c.Conn.Write(p)
	}
	c.held = append(c.held, bytes.Clone(p))
	return len(p), nil
}

// batchedInput holds a connection's writes from each read until the next.
type batchedInput struct {
	io.Reader
	conn *batchedConn
}

func (in batchedInput) Read(p []byte) (int, error) {
	if err := in.conn.release(); err != nil {
		return 0, err
	}
	n, err := in.Reader.Read(p)
	in.conn.mu.Lock()
	defer in.conn.mu.Unlock()
	// After an error no read follows that would release them.
	in.conn.holding = err == nil
	return n, err
}

// release writes without the lock, so that a peer that does not read cannot hold up TLS's Close.
func (c *batchedConn) release() error {
	for {
		c.mu.Lock()
		held := c.held
		c.held, c.holding = nil, len(held) > 0
		c.mu.Unlock()
		if len(held) == 0 {
			return nil
		}
		if _, err := c.Conn.Write(bytes.Join(held, nil)); err != nil {
			return err
		}
	}
}
