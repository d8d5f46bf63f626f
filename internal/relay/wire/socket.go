package wire

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"net"
	"slices"
	"sync"
)

const (
	tlsRecord = 16 << 10
	// batchSize is a full pipe.
	batchSize = 4 * tlsRecord
)

// Socket goes beneath TLS and moves several records in one system call, where
// TLS alone would make one for each 16 KiB.
type Socket struct {
	*net.TCPConn
	in *bufio.Reader

	mu      sync.Mutex
	holding bool
	held    []byte
	failed  error
}

// NewSocket wraps a TCP connection.
func NewSocket(conn net.Conn) *Socket {
	return &Socket{TCPConn: conn.(*net.TCPConn), in: bufio.NewReaderSize(conn, batchSize+tlsRecord)}
}

func (s *Socket) Read(p []byte) (int, error) { return s.in.Read(p) }

func (s *Socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.failed != nil:
		return 0, s.failed
	case s.holding:
		s.held = append(s.held, p...)
		return len(p), nil
	default:
		return s.TCPConn.Write(p)
	}
}

// hold starts a batch, or ends and sends it. A failure lasts, since TLS takes the batch for sent.
func (s *Socket) hold(on bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holding = on; !on && s.failed == nil {
		_, s.failed = s.TCPConn.Write(s.held)
		s.held = s.held[:0]
	}
	return s.failed
}

// Write writes to a TLS connection over a Socket. After an error, the count
// includes every byte that may have been sent.
func Write(conn *tls.Conn, p []byte) (written int, err error) {
	if len(p) <= tlsRecord {
		return conn.Write(p)
	}
	socket := conn.NetConn().(*Socket)
	for batch := range slices.Chunk(p, batchSize) {
		_ = socket.hold(true)
		n, err := conn.Write(batch)
		written += n
		if err = cmp.Or(socket.hold(false), err); err != nil {
			return written, err
		}
	}
	return written, nil
}
