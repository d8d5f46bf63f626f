package report

import (
	"bytes"
	"io"
	"testing"
	"time"
)

// RoundTrips times messages of one size through a stream that echoes them.
func RoundTrips(t testing.TB, stream io.ReadWriter, size, rounds int) (took []time.Duration) {
	sent, got := bytes.Repeat([]byte("x"), size), make([]byte, size)
	for range rounds {
		start := time.Now()
		// What fits the buffers on the way needs no second goroutine.
		if write := func() { _, _ = stream.Write(sent) }; size <= 4<<10 {
			write()
		} else {
			go write()
		}
		_, err := io.ReadFull(stream, got)
		took = append(took, time.Since(start))
		if err != nil || !bytes.Equal(got, sent) {
			t.Fatalf("the echo differs: %v", err)
		}
	}
	return took
}
