package gatewaycmd

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

type writeLog struct {
	net.Conn
	writes []string
}

func (l *writeLog) Write(p []byte) (int, error) {
	l.writes = append(l.writes, string(p))
	return len(p), nil
}

func TestEachReadBecomesOneWriteAndNothingIsLeftHeld(t *testing.T) {
	for want, input := range map[string]io.Reader{
		"abc de .":  strings.NewReader("abcde"),
		"abc d e .": iotest.DataErrReader(strings.NewReader("abcde")),
	} {
		log := new(writeLog)
		conn := &batchedConn{Conn: log}
		buffer := make([]byte, 3)
		for n, err := 0, error(nil); err == nil; {
			n, err = batchedInput{input, conn}.Read(buffer)
			for piece := range slices.Chunk(buffer[:n], 1) {
				_, _ = conn.Write(piece)
			}
		}
		_, _ = conn.Write([]byte("."))
		if got := strings.Join(log.writes, " "); got != want {
			t.Errorf("wrote %q, want %q", got, want)
		}
	}
}
